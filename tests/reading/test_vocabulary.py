import pytest

from linktopics import LinkTopicsWarning, read_corpus


def texts(*items):
    return {f"d{number}": text for number, text in enumerate(items)}


THIRTY = texts(
    *(f"the ubiquitous only{n} group{n % 3} group{n % 3} pair{n // 2} 1999" for n in range(30))
)


def test_stop_words_and_rare_and_common_words_are_pruned_and_reported(read):
    result = read(THIRTY)
    assert result.words == {f"group{n}" for n in range(3)} | {f"pair{n}" for n in range(15)}
    pruned = {kind: tally.count for kind, tally in result.findings.pruned.items()}
    assert pruned == {"stop_words": 2, "common_words": 1, "rare_words": 30}


def test_the_limits_of_pruning_can_be_set(read):
    assert read(THIRTY, min_documents=3, max_share=1).words == {
        "ubiquitous",
        "group0",
        "group1",
        "group2",
    }
    assert read(THIRTY, max_words=3).words == {"group0", "group1", "group2"}


def test_a_handful_of_documents_keeps_its_rare_and_common_words(read):
    assert read(texts("apple pear", "apple plum")).words == {"apple", "pear", "plum"}


def test_a_default_that_would_take_most_tokens_is_not_applied(read):
    assert read(texts(*["red green blue"] * 30)).words == {"red", "green", "blue"}


def test_the_words_of_a_theme_that_most_documents_share_are_kept(read):
    docs = texts(*["red green"] * 16, *["oak elm ash fir"] * 14)
    assert read(docs).words == {"red", "green", "oak", "elm", "ash", "fir"}


def test_the_stored_tokeniser_gives_the_same_counts_from_the_stored_texts(read):
    corpus = read(
        [{"id": 1, "title": "Bees", "text": "honey 蜜蜂"}, {"id": 2, "title": "Ants"}]
    ).corpus
    columns = {word: column for column, word in enumerate(corpus.vocabulary)}
    assert columns.keys() == {"bees", "honey", "蜜蜂", "ants"}
    assert (corpus.tokeniser.count(corpus.texts, columns) != corpus.counts).nnz == 0


@pytest.mark.parametrize(
    ("code", "text", "word", "stop_word"),
    [
        ("en", "The die is cast, and we will war on the river", "war", "the"),
        ("de", "Der Hund läuft mit dem Ball durch den Garten und ist froh", "hund", "und"),
        ("fr", "Le chien court dans le jardin avec une balle et il est content", "chien", "dans"),
        ("es", "El perro corre por el jardín con una pelota y los niños", "perro", "los"),
        ("pt", "O cão não corre pelo jardim com uma bola e os seus amigos", "jardim", "não"),
        ("it", "Il cane corre nel giardino della casa con una palla che rotola", "cane", "della"),
        ("nl", "De hond rent met een bal door de tuin en het is mooi", "hond", "een"),
        ("ru", "Собака бежит по саду, и она была очень рада этому", "собака", "она"),
        ("ar", "ذهب الكلب إلى الحديقة في الصباح مع صديقه", "الكلب", "في"),
        ("zh", "我们的机器学习方法是新的", "机器", "们的"),
        ("ja", "これは、機械学習の本です。そして、とても新しい", "機械", "そして"),
    ],
)
def test_the_language_is_detected_and_its_stop_words_go(read, code, text, word, stop_word):
    result = read(texts(text, text))
    assert f"Stop words are those of: {code}." in result.said
    assert word in result.words and stop_word not in result.words


def test_a_collection_in_two_languages_loses_the_stop_words_of_both(read):
    result = read(texts("the dog and the ball", "der Hund und ein Ball"))
    assert result.words == {"dog", "hund", "ball"}


def test_own_stop_words_add_to_those_of_the_language(read, write):
    listed = write("stop.txt", "\ufeff# mine\r\nApple, PEAR\r\n")
    docs = texts("the apple and pear and plum mine")
    assert read(docs, stop_words=listed).words == {"plum"}
    assert read(docs, stop_words=["and"], language="none").words == {
        "the",
        "apple",
        "pear",
        "plum",
        "mine",
    }


def test_a_column_of_tokens_is_not_split_or_filtered(read):
    result = read([{"id": "a", "title": "Unused", "tokens": ["New York", "the", "C++", "the"]}])
    assert result.bags == [{"New_York": 1, "the": 2, "C++": 1}]
    assert result.corpus.tokeniser.pretokenised


def test_an_unknown_language_is_refused_with_those_that_exist(refusal):
    assert " de " in refusal(texts("hello"), language="german")


def test_an_empty_vocabulary_is_refused_with_its_cause(refusal, write):
    message = refusal(write("docs.csv", "id,text\na,the and\nb,of 12\n"))
    assert "docs.csv: the vocabulary is empty after dropping stop words" in message
    assert "--language none" in message


def test_new_text_is_counted_over_a_fitted_vocabulary(read):
    fitted = read(THIRTY).corpus
    with pytest.warns(LinkTopicsWarning, match="has not seen: 2 .such as novel; strange"):
        new = read_corpus(
            texts("the ubiquitous group1 strange novel novel", ""),
            vocabulary=fitted.vocabulary,
            tokeniser=fitted.tokeniser,
        )
    assert new.vocabulary == fitted.vocabulary
    assert new.counts.sum(axis=1).tolist() == [1, 0]
    assert new.counts[0, fitted.vocabulary.index("group1")] == 1


def test_one_document_with_no_known_word_is_fine(read, write):
    result = read(write("draft.txt", "nothing known\nat all\n"), vocabulary=["apple"])
    assert (result.ids, result.bags) == (["draft.txt"], [{}])


def test_new_counts_are_realigned_by_word(read, write):
    result = read(
        write("new.csv", "id,pear,kiwi,apple\nx,1,2,3\n"), vocabulary=["apple", "plum", "pear"]
    )
    assert result.corpus.counts.toarray().tolist() == [[3, 0, 1]]
    assert result.findings.left_out["unseen_words"].examples == ["kiwi"]


def test_new_counts_without_names_are_in_the_fitted_order(read, refusal, write):
    path = write("new.ldac", "1 1:4\n")
    assert read(path, vocabulary=["a", "b", "c"]).bags == [{"b": 4}]
    assert "--vocab" in refusal(path, vocabulary=["a"])

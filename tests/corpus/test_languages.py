"""Words in languages that inflect, have no spaces, or have their own capitals."""

import pytest

from linktopics import LinkTopicModel, LinkTopicsError, LinkTopicsWarning, load, read_corpus
from linktopics.corpus import languages
from linktopics.model.fitted import FittedModel

RUSSIAN = {
    "a": "Это пчела, и она была в саду. Пчела не спит, а только летает по саду.",
    "b": "Мы были там, где пчелы и сад, но пчела уже не с нами.",
    "c": "Он и она не читали лампы, так как все лампы были у них.",
    "d": "Когда же будет лампа, то мы и вы уже не с лампами.",
}
KOREAN = [
    "도서관에서 선생이 꽃을 본다",
    "도서관은 선생을 돕고 꽃이 핀다",
    "도서관의 선생은 꽃도 산다",
]


def totals(texts, **options):
    texts = texts if isinstance(texts, dict) else dict(enumerate(texts))
    corpus = read_corpus(texts, min_documents=1, max_share=1, **options)
    return dict(zip(corpus.vocabulary, corpus.counts.sum(axis=0).tolist(), strict=True))


def fitted(texts):
    return LinkTopicModel(2, n_sweeps=10, ranker=False, random_state=0).fit(texts)


@pytest.fixture
def uninstall(monkeypatch):
    def act():
        monkeypatch.setattr(languages, "find_spec", lambda name: None)
        for cached in (languages._kiwi, languages._korean_nouns):
            cached.cache_clear()

    return act


def test_russian_forms_are_counted_under_the_commonest_one():
    found = totals(RUSSIAN)
    assert (found["пчела"], found["лампы"], found["саду"]) == (4, 4, 3)
    assert not {"пчел", "пчелы", "ламп", "лампа", "сад"} & found.keys()


def test_a_stop_word_takes_its_other_forms_with_it():
    assert not [word for word in totals(RUSSIAN, stop_words=["лампа"]) if "ламп" in word]


def test_a_stored_model_knows_a_form_that_it_never_saw(tmp_path):
    fitted(read_corpus(RUSSIAN)).save(tmp_path / "model")
    unseen, seen = load(tmp_path / "model").transform(["пчелами", "пчела"])
    assert seen.any()
    assert unseen.tolist() == seen.tolist()


@pytest.mark.parametrize("sync", [False, True])
def test_an_update_keeps_the_form_that_the_topics_have(tmp_path, sync):
    for name, text in RUSSIAN.items():
        (tmp_path / f"{name}.md").write_text(text, encoding="utf-8")
    model = fitted(read_corpus(tmp_path))
    (new := tmp_path / "e.md").write_text("пчелы " * 9 + "улей улей ульи", encoding="utf-8")
    model.update(None if sync else read_corpus(new, language="ru"), sync=sync)
    assert [word for word in model.vocabulary_ if "пчел" in word] == ["пчела"]


def test_a_removed_document_leaves_no_form_behind(tmp_path):
    fitted(read_corpus(RUSSIAN)).update(remove=["a", "b"]).save(tmp_path / "model")
    stored = FittedModel.open(tmp_path / "model").tokeniser.forms
    assert "лампы" in stored
    assert "пчела" not in stored


def test_english_is_not_stemmed_by_a_rarer_language_of_its_alphabet():
    texts = ["the garden and the gardens", "the gardener", "der Garten und die Gärten"]
    assert {"garden", "gardens", "gardener"} <= totals(texts, language=["en", "de"]).keys()


def test_turkish_capitals_fold_to_the_right_letter():
    texts = ["Irmak ve IRMAK için bir ırmak", "İzmir'de bu İZMİR ile Internet", "çok KISA ama kısa"]
    assert totals(texts) == {"ırmak": 3, "izmir": 2, "internet": 1, "kısa": 2}


def test_chinese_is_cut_into_words():
    found = totals(["图书馆里有很多历史的小说", "学生在图书馆学习历史"])
    assert (found["图书馆"], found["历史"]) == (2, 2)
    assert not {"书馆", "史的", "习历"} & found.keys()


def test_japanese_gives_its_nouns():
    pytest.importorskip("sudachipy")
    found = totals(["図書館で日本語のノートを読みます", "デイリーノートは図書館にあります"])
    assert found == {"図書館": 2, "日本語": 1, "ノート": 1, "デイリーノート": 1}


def test_korean_gives_its_nouns_and_a_model_asks_for_its_dictionary(tmp_path, uninstall):
    pytest.importorskip("kiwipiepy")
    assert totals(KOREAN) == {"도서관": 3, "선생": 3, "꽃": 3}
    fitted(KOREAN).save(tmp_path / "model")
    uninstall()
    model = load(tmp_path / "model")
    assert model.topics()
    with pytest.raises(LinkTopicsError, match=r"Korean.*linktopics\[languages\]"):
        model.transform(["꽃을"])


def test_korean_loses_its_particles_without_the_extra(uninstall):
    uninstall()
    with pytest.warns(LinkTopicsWarning, match=r"linktopics\[languages\]"):
        found = totals([*KOREAN, "고양이 속도"])
    assert [found[word] for word in ("도서관", "선생", "꽃", "고양이", "속도")] == [3, 3, 3, 1, 1]

"""Every form of input gives the model that the same bare counts give, or is refused."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import GridSearchCV

from linktopics import (
    BlockModel,
    LinkTopicModel,
    LinkTopicsError,
    LinkTopicsWarning,
    load,
    read_corpus,
)
from linktopics.corpus.inputs import as_counts, as_embeddings
from tests.linked_texts import GROUPS, linked_texts
from tests.saved_models import contents

pytestmark = pytest.mark.usefixtures("few_starts")
CORPUS = linked_texts(48)
COUNTS, WORDS, IDS = CORPUS.counts.toarray(), CORPUS.vocabulary, CORPUS.ids
FRAME = pd.DataFrame(COUNTS, IDS, WORDS)
LINKS = pd.DataFrame(CORPUS.links.toarray(), IDS, IDS)
TOKENS = [text.split() for text in CORPUS.texts]
BAGS = [[(int(w), int(row[w])) for w in np.flatnonzero(row)] for row in COUNTS]


def fit(X, **given):
    return LinkTopicModel(4, n_sweeps=5, ranker=False, random_state=0).fit(X, **given)


def shuffled(frame):
    return frame.sample(frac=1, random_state=1).sample(frac=1, axis=1, random_state=2)


@pytest.fixture(scope="module")
def model():
    return fit(CORPUS)


@pytest.mark.parametrize(
    ("X", "vocabulary"),
    [
        (FRAME, None),
        (FRAME.astype(pd.SparseDtype(int, 0)), None),
        (FRAME[WORDS[::-1]], WORDS),
        (COUNTS.tolist(), np.array(WORDS)),
        (CORPUS.counts, {word: column for column, word in reversed(list(enumerate(WORDS)))}),
        (BAGS, dict(enumerate(WORDS))),
        (CORPUS.texts, WORDS),
        (TOKENS, WORDS),
    ],
)
def test_each_form_fits_the_same_model(model, X, vocabulary):
    other = fit(X, links=CORPUS.links, vocabulary=vocabulary)
    assert other.vocabulary_ == WORDS
    assert np.array_equal(other.components_, model.components_)
    assert np.array_equal(other.transform(CORPUS.texts[:3]), model.transform(COUNTS[:3]))


@pytest.mark.parametrize(
    "X",
    [
        FRAME[WORDS[::-1]],
        FRAME.loc[:, COUNTS.any(axis=0)],
        TOKENS,
        [[token.upper() for token in tokens] for tokens in TOKENS],
        BAGS,
        [{WORDS[word]: count for word, count in bag} for bag in BAGS],
        pd.Series(CORPUS.texts),
    ],
)
def test_each_form_is_transformed_alike(model, X):
    assert np.array_equal(model.transform(X), model.transform(COUNTS))


def test_texts_are_pruned_as_read_corpus_prunes_them():
    texts = [f"The {text} lone{chr(97 + n % 26)}{n // 26}" for n, text in enumerate(CORPUS.texts)]
    ours, read = fit(iter(texts)), fit(read_corpus(texts))
    assert ours.vocabulary_ == read.vocabulary_ and "the" not in ours.vocabulary_
    assert np.array_equal(ours.components_, read.components_)


def test_tokens_stay_as_they_are():
    model = fit([["New York", "the", "x"], [], ["the", "E.coli"]])
    assert model.vocabulary_ == ["E.coli", "New York", "the", "x"]


def test_a_frame_names_its_documents_and_positions_still_reach_them():
    model = fit(FRAME, links=LINKS)
    assert model.ids_ == IDS
    assert model.suggest(3, scorer="model") == model.suggest("doc3", scorer="model")


@pytest.mark.parametrize("X", [FRAME, CORPUS])
def test_labelled_links_are_aligned(model, X):
    assert np.array_equal(fit(X, links=shuffled(LINKS)).components_, model.components_)
    with pytest.raises(LinkTopicsError, match='id: 1, such as "stranger"'):
        fit(X, links=LINKS.rename(columns={"doc3": "stranger"}))


def test_the_columns_of_labelled_links_follow_their_rows(model):
    crossed = LINKS[IDS[::-1]]
    blocks = BlockModel(3, n_sweeps=2, random_state=0)
    assert np.array_equal(blocks.fit_predict(crossed), blocks.fit_predict(CORPUS.links))
    with pytest.warns(LinkTopicsWarning, match="rows are taken in order"):
        assert np.array_equal(fit(COUNTS, links=crossed).components_, model.components_)


def test_a_new_document_s_labelled_links_are_aligned(model):
    def asked(links):
        return model.suggest(text=CORPUS.texts[0], links=links, scorer="model", n=48)

    assert asked(pd.DataFrame({"doc9": [1], "doc2": [0]})) == asked(["doc9"]) != asked(["doc2"])


def test_a_model_of_bare_counts_never_takes_documents_for_empty(cli, tmp_path):
    model = fit(COUNTS)
    with pytest.warns(LinkTopicsWarning, match="matched by position"):
        assert np.array_equal(model.transform(CORPUS), model.transform(COUNTS))
        assert (
            contents(model.update(CORPUS[:2], n_sweeps=1)).fit.counts[-2:].sum() == COUNTS[:2].sum()
        )
    assert np.array_equal(
        model.transform(pd.DataFrame(COUNTS).iloc[:, ::-1]), model.transform(COUNTS)
    )
    other = read_corpus({"a": "bees fly", "b": "wax melts"})
    for use in (model.transform, model.update):
        with pytest.raises(LinkTopicsError, match="knows no words"):
            use(other)
    model.save(tmp_path / "m.ltm")
    (tmp_path / "new.csv").write_text("id,text\nnew,bees fly 3 miles\n")
    assert "knows no words" in cli("update", tmp_path / "m.ltm", tmp_path / "new.csv").err


@pytest.mark.parametrize("kind", [np.uint8, np.int8, np.int16])
def test_repeated_entries_add_up_without_wrapping(kind):
    values = np.full(600, 100, kind)
    entries = sparse.coo_array((values, (np.zeros(600, int), np.ones(600, int))), (1, 2))
    rows = sparse.csr_array((values, np.ones(600, int), [0, 600]), (1, 2))
    for matrix in (entries, rows):
        assert as_counts(matrix).toarray().tolist() == [[0, 60_000]]
        assert matrix.nnz == 600


def test_a_model_shares_nothing_with_its_corpus(tmp_path):
    corpus = replace(CORPUS[:], metadata={"tags": [["a"] for _ in IDS]}, urls=["https://a.b"] * 48)
    model = fit(corpus)
    model.save(tmp_path / "before.ltm")
    for matrix in (corpus.counts, corpus.links):
        matrix.data[:], matrix.indices[:], matrix.indptr[:] = 9, 0, 0
    corpus.metadata["tags"][0].append("b")
    corpus.ids[0] = corpus.titles[0] = corpus.urls[0] = "changed"
    model.save(tmp_path / "after.ltm")
    assert (tmp_path / "before.ltm").read_bytes() == (tmp_path / "after.ltm").read_bytes()
    assert load(tmp_path / "after.ltm").metadata_ == {"tags": [["a"]] * 48}


@pytest.mark.parametrize("X", [linked_texts(), linked_texts().texts, linked_texts().counts])
def test_a_grid_search_prefers_the_planted_number_of_topics(X):
    estimator = LinkTopicModel(n_sweeps=20, ranker=False, random_state=0)
    search = GridSearchCV(
        estimator, {"n_topics": [2, GROUPS]}, cv=2, refit=False, error_score="raise"
    )
    assert search.fit(X).best_params_ == {"n_topics": GROUPS}


def test_one_topic_scores_a_word_by_its_share():
    model = LinkTopicModel(1, n_sweeps=2, ranker=False, beta=1e-6).fit([[3, 0], [3, 2]])
    assert model.score([[0, 40]]) == pytest.approx(np.log(2 / 8), abs=1e-4)


def test_embeddings_are_aligned_and_checked():
    vectors = np.arange(96.0).reshape(48, 2)
    assert np.array_equal(as_embeddings(pd.DataFrame(vectors, IDS).iloc[::-1], IDS), vectors)
    with pytest.raises(LinkTopicsError, match="48 documents"):
        as_embeddings(vectors[1:], IDS)


@pytest.mark.parametrize(
    ("X", "given", "message"),
    [
        (["bees fly", None], {}, "document 1 is missing"),
        ([["bees"], [(0, 1)]], {}, "document 1 is not all tokens"),
        ([[(0, 1)], [(-1, 1)]], {}, "document 1 is not a bag of words"),
        ([[(0, 0.5)]], {}, "0.5 is not a whole number"),
        (BAGS, {"vocabulary": WORDS[:9]}, "vocabulary has 9 words"),
        (COUNTS, {"vocabulary": {"a": 0, "b": 2}}, "gaps"),
        (pd.DataFrame({"a": ["x", "y"], "b": ["z", "w"]}), {}, "which column holds the text"),
        ("notes/", {}, "use read_corpus"),
        ([], {}, "hold no words"),
        (
            replace(CORPUS, metadata={"year": ["soon"] * 48}),
            {},
            "'year' holds a value of the wrong",
        ),
    ],
)
def test_what_cannot_be_used_is_refused_with_its_cause(X, given, message):
    with pytest.raises(LinkTopicsError, match=message):
        fit(X, **given)

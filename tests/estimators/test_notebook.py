"""The habits of a notebook: frames in, a topic for each text, and topics steered or merged."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone

from linktopics import LinkTopicModel, LinkTopicsError, LinkTopicsWarning, load, read_corpus
from linktopics.base.threads import serial_map
from linktopics.topics.literal import LiteralSampler
from linktopics.topics.sampler import Sampler
from linktopics.topics.settings import Settings
from linktopics.topics.shards import LocalRunner

SUBJECTS = [
    ["bee", "hive", "honey", "wax", "queen", "nectar"],
    ["soil", "worm", "compost", "mulch", "loam", "clay"],
    ["oven", "flour", "yeast", "dough", "crust", "loaf"],
    ["sail", "mast", "keel", "rudder", "hull", "anchor"],
]
RNG = np.random.default_rng(0)
KINDS = np.repeat(np.arange(4), [18, 14, 10, 6])
FRAME = pd.DataFrame(
    {
        "id": [f"d{row}" for row in range(len(KINDS))],
        "text": [" ".join(RNG.choice(SUBJECTS[kind], 12)) for kind in KINDS],
        "year": 2000 + np.arange(len(KINDS)) % 3,
    }
)
ROWS = np.flatnonzero(KINDS[:-1] == KINDS[1:])
EDGES = pd.DataFrame({"source": FRAME.id.to_numpy()[ROWS], "target": FRAME.id.to_numpy()[ROWS + 1]})


def estimator(n_topics=4, **options):
    return LinkTopicModel(
        n_topics, **{"n_sweeps": 30, "ranker": False, "random_state": 0} | options
    )


def saved(model, path):
    model.save(path)
    return path.read_bytes()


def subject_of(model, topic):
    word = model.topics()[topic]["words"][0]["word"]
    return next(kind for kind, words in enumerate(SUBJECTS) if word in words)


@pytest.mark.parametrize("backend", [None, "numpy_nullable", "pyarrow"])
def test_frames_give_the_model_that_read_corpus_gives(backend, tmp_path):
    frame, edges = (
        f.convert_dtypes(dtype_backend=backend) if backend else f for f in (FRAME, EDGES)
    )
    direct = estimator().fit(frame, links=edges)
    read = estimator().fit(read_corpus(FRAME, links=EDGES))
    assert saved(direct, tmp_path / "a") == saved(read, tmp_path / "b")


@pytest.mark.parametrize(
    "links",
    [
        pd.DataFrame({"source": ROWS, "target": ROWS + 1}),
        pd.DataFrame({"from": ROWS, "to": ROWS + 1}),
        list(zip(ROWS.tolist(), (ROWS + 1).tolist(), strict=True)),
        set(zip(ROWS.tolist(), (ROWS + 1).tolist(), strict=True)),
        {row: [row + 1] for row in ROWS.tolist()},
        np.column_stack([ROWS, ROWS + 1]),
        sparse.coo_array((np.ones_like(ROWS), (ROWS, ROWS + 1)), (len(KINDS),) * 2).todok(),
    ],
)
def test_a_list_of_links_serves_a_frame_of_counts_as_its_matrix_does(links, tmp_path):
    corpus = read_corpus(FRAME, links=EDGES)
    counts = pd.DataFrame(corpus.counts.toarray(), columns=corpus.vocabulary)
    listed, matrix = (estimator().fit(counts, links=own) for own in (links, corpus.links))
    assert listed.vocabulary_ == corpus.vocabulary
    assert saved(listed, tmp_path / "a") == saved(matrix, tmp_path / "b")


def test_a_column_of_vectors_serves_as_embeddings_by_its_labels(tmp_path):
    vectors = np.eye(4)[KINDS] + np.random.default_rng(0).normal(0, 0.1, (len(KINDS), 4))
    column = pd.Series(list(vectors), FRAME.id)[::-1]
    labelled, plain = (estimator().fit(FRAME, embeddings=own) for own in (column, vectors))
    assert saved(labelled, tmp_path / "a") == saved(plain, tmp_path / "b")


def test_predict_gives_each_row_of_a_frame_its_topic():
    model = estimator().fit(FRAME, links=EDGES)
    assert [subject_of(model, topic) for topic in model.predict(FRAME)] == KINDS.tolist()
    odd = pd.DataFrame({"id": ["x", "x", "Total"], "text": ["quokka", "honey", None]})
    assert model.predict(odd).tolist() == [-1, model.predict("honey")[0], -1]
    assert np.array_equal(model.transform(FRAME), model.transform(FRAME.text))


def test_predict_reads_the_column_that_the_fit_was_told_to_read():
    frame = FRAME.rename(columns={"text": "answer"}).assign(text="quokka")
    model = estimator().fit(read_corpus(frame, text_column="answer"))
    assert np.array_equal(model.predict(frame), model.predict(frame.answer))


def test_a_frame_of_counts_may_have_a_column_of_ids():
    corpus = read_corpus(FRAME)
    counts = pd.DataFrame(corpus.counts.toarray(), columns=corpus.vocabulary)
    model = estimator().fit(named := pd.concat([FRAME.id, counts], axis=1))
    assert model.ids_ == corpus.ids
    assert np.array_equal(model.transform(named), model.transform(counts))


def test_feature_names_can_be_the_topics_names():
    model = estimator().fit(FRAME).rename(topics={1: "Mine"})
    assert model.get_feature_names_out()[1] == "linktopicmodel1"
    assert model.get_feature_names_out(names=True).tolist() == [t["name"] for t in model.topics()]


def test_the_default_number_of_topics_respects_a_tiny_vocabulary():
    model = estimator(None).fit(FRAME.text.tolist() * 8)
    assert model.components_.shape == (6, 24)


def test_a_merged_topic_has_the_tokens_of_its_parts_and_the_name_that_was_given(tmp_path):
    model = estimator().fit(FRAME, links=EDGES).rename(topics={3: "Mine"})
    theta, names = model.doc_topics_, model.get_feature_names_out(names=True)
    pairs = EDGES.to_numpy().tolist()
    before = model.score_pairs(pairs, scorer="model")
    model.merge_topics([[1, 3]]).save(tmp_path / "model")
    for one in (model, load(tmp_path / "model")):
        expected = np.column_stack([theta[:, 0], theta[:, 1] + theta[:, 3], theta[:, 2]])
        assert one.doc_topics_ == pytest.approx(expected, abs=0.01)
        assert one.get_feature_names_out(names=True).tolist() == [names[0], "Mine", names[2]]
        assert one.score_pairs(pairs, scorer="model").mean() == pytest.approx(before.mean(), 1e-3)
        assert one.n_topics == 3
    updated = load(tmp_path / "model").update(remove=["d0"], n_sweeps=5)
    assert updated.topics()[1]["name"] == "Mine"
    assert updated.merge_topics([[0, 1], [1, 2]]).doc_topics_.shape == (len(FRAME) - 1, 1)


@pytest.mark.parametrize(("groups", "cause"), [([1, 2], r"\[\[3, 7\]\]"), ([[1, 9]], "no topic 9")])
def test_a_wrong_merge_is_refused_and_changes_nothing(groups, cause):
    model = estimator().fit(FRAME)
    with pytest.raises(LinkTopicsError, match=cause):
        model.merge_topics(groups)
    assert len(model.topics()) == 4


@pytest.mark.parametrize("form", ["tuned", "published"])
def test_seeded_topic_k_is_topic_k_through_saving_updating_and_merging(tmp_path, form):
    seeds = [["Keel", "mast"], ["yeast"], ["worm"]]
    model = clone(estimator(form=form, seed_words=seeds)).fit(FRAME, links=EDGES)
    model.save(tmp_path / "model")
    model = load(tmp_path / "model").update(remove=["d0"], n_sweeps=10)
    assert [subject_of(model, topic) for topic in range(4)] == [3, 2, 1, 0]
    assert model.merge_topics([[0, 2]]).seed_words == [["Keel", "mast", "worm"], ["yeast"]]


def test_a_checkpoint_of_other_seeds_is_refused(tmp_path):
    estimator(seed_words=[["keel"]]).fit(FRAME, checkpoint=tmp_path / "chain")
    with pytest.raises(LinkTopicsError, match="chain"):
        estimator(seed_words=[["worm"]]).fit(FRAME, checkpoint=tmp_path / "chain", resume=True)


def test_an_unknown_seed_beside_a_known_one_is_named():
    with pytest.warns(LinkTopicsWarning, match='topic 0.*"hives" .the nearest is "hive"'):
        estimator(seed_words=[["bee", "hives"]]).fit(FRAME)


@pytest.mark.parametrize(
    ("seeds", "cause"),
    [
        ([["bee"], ["the"]], "topic 1.*a stop word"),
        (["bee", "soil"], "a list of words for each topic"),
        ([["bee"]] * 5, "5 lists"),
    ],
)
def test_unusable_seeds_are_refused(seeds, cause):
    with pytest.raises(LinkTopicsError, match=cause):
        estimator(seed_words=seeds).fit(FRAME)


@pytest.mark.parametrize("kind", [Sampler, LiteralSampler])
def test_seeded_chain_matches_enumeration_under_the_asymmetric_prior(kind):
    documents, words, alpha, beta = [0, 0, 1, 1], [0, 1, 1, 2], 0.7, 0.4
    prior = beta + np.array([[2, 0, 0], [0, 0, 0]])

    def joint(topics):
        n_dk, n_kv = np.zeros((2, 2)), np.zeros((2, 3))
        np.add.at(n_dk, (documents, topics), 1)
        np.add.at(n_kv, (topics, words), 1)
        cells = math.prod(map(math.gamma, [*(n_dk + alpha).flat, *(n_kv + prior).flat]))
        return cells / math.prod(map(math.gamma, (n_kv + prior).sum(axis=1)))

    exact = {topics: joint(topics) for topics in itertools.product((0, 1), repeat=4)}
    counts = sparse.csr_array(np.array([[1, 1, 0], [0, 1, 1]], np.int32))
    seeds = sparse.csr_array(np.array([[2, 0, 0]], np.int32))
    settings = Settings(2, 1, "lda", "published", n_sweeps=10**6, alpha=alpha, beta=beta)
    links, runner = sparse.csr_array((2, 2), dtype=np.int32), LocalRunner(serial_map, 1)
    sampler = kind(counts, links, settings, runner, serial_map, seeds=seeds)
    sampler.attach(sampler.first_state())
    seen, n = dict.fromkeys(exact, 0), 2500
    for _ in range(n):
        sampler.step()
        seen[tuple(sampler.state.tokens.topics.tolist())] += 1 / n
    total = sum(exact.values())
    assert sum(abs(seen[topics] - exact[topics] / total) for topics in exact) / 2 < 0.05


def test_an_update_takes_a_frame_as_a_fit_does():
    model = estimator().fit(FRAME, links=EDGES)
    model.update(pd.DataFrame({"id": ["new"], "text": ["oven flour yeast"]}))
    assert list(model.ids_) == [*FRAME.id, "new"]

import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from linktopics import load, to_frame
from linktopics.corpus import corpus as splits
from tests.linked_texts import estimator, linked_model, linked_texts
from tests.release.answers import FILES


def graded_links(n=320):
    """Links of every degree of likelihood: between near places on a ring, and to the popular."""
    rng, corpus = np.random.default_rng(0), linked_texts(n)
    places, fame = rng.random(n), rng.lognormal(0, 0.8, n)

    def nearness(others):
        return np.exp(-30 * np.abs((places[:, None] - others + 0.5) % 1 - 0.5))

    counts = rng.poisson(0.02 + 2 * nearness(np.linspace(0, 1, len(corpus.vocabulary))))
    links = (rng.random((n, n)) < fame * (0.001 + 0.12 * nearness(places))) & ~np.eye(n, dtype=bool)
    counts, links = (sparse.csr_array(table.astype(np.int32)) for table in (counts, links))
    return replace(corpus, counts=counts, links=links, texts=None)


@pytest.mark.parametrize("of_new", [False, True], ids=["fitted", "new"])
def test_links_that_the_fit_never_saw_have_strengths_spread_evenly_from_0_to_1(of_new):
    corpus, model = graded_links(), estimator(model="lda", n_blocks=None, n_sweeps=1)
    if of_new:
        hidden = splits.undirected(corpus.links).toarray()[260:, :260]
        found = model.fit(corpus[:260]).suggest(text=corpus[260:], n=320)
    else:
        chosen = splits.pair_folds(corpus.links, 10, 0) == 1
        model.fit(replace(corpus, links=splits.split_links(corpus.links, chosen)[0]))
        hidden = chosen.toarray()
        found = model.suggest(np.flatnonzero(hidden.any(axis=1)), n=320)
    pairs = {(f"doc{s + 260 * of_new}", f"doc{t}") for s, t in np.argwhere(hidden)}
    strengths = np.array([one.strength for one in found if one[:2] in pairs])
    assert len(strengths) == len(pairs) > 100
    for share in (0.1, 0.3, 0.5, 0.7, 0.9):
        assert np.mean(strengths < share) == pytest.approx(share, abs=0.12)


def test_strength_rises_with_the_score_and_is_no_fifth_value(tmp_path):
    linked_model().save(tmp_path / "model.ltm")
    found = pickle.loads(pickle.dumps(load(tmp_path / "model.ltm").suggest("doc9", n=150)))
    strengths = [one.strength for one in found]
    assert strengths == sorted(strengths, reverse=True) and 1 >= strengths[0] > strengths[-1] >= 0
    assert strengths == [one.strength for one in linked_model().suggest("doc9", n=150)]
    assert {len(one) for one in found} == {4}


def test_other_scorers_give_no_strength():
    found = [linked_model().suggest(n=1, scorer=scorer)[0] for scorer in ("text", "model")]
    assert [one.strength for one in found] == [None] * 2


def test_a_ranker_of_the_first_release_gains_a_strength():
    assert 0.5 < load(FILES / "ranked.ltm").suggest(n=1)[0].strength <= 1


def test_the_strength_is_the_last_column_of_an_export():
    frame = to_frame(linked_model(), "suggestions", n_suggestions=1)
    assert frame.iloc[9, -1] == frame.strength[9] == linked_model().suggest("doc9", 1)[0].strength

"""Documents that say too little are in no community, and shape none."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score as ari

from linktopics import LinkTopicModel, load, read_corpus
from tests.communities.test_search import find, none_like
from tests.planted_communities import nested

N = 180


def with_stubs(kind, n_stubs):
    """Three subjects, and then stubs. The last 300 words occur in the stubs alone."""
    counts, links, subjects, _ = nested(N, 3, 1, degree=4)
    rng, stubs = np.random.default_rng(0), np.zeros((n_stubs, 900), np.int32)
    if kind != "empty":
        np.put_along_axis(stubs, rng.integers(630, 900, (n_stubs, 2)), 1, axis=1)
    if "template" in kind:
        stubs[:, 600:612] = 1
        stubs[::2, 612:616] = stubs[1::2, 616:620] = 1
    counts.resize(N, 900)
    links = sparse.block_diag([links, none_like(np.eye(n_stubs))], format="lil")
    if "hub" in kind:
        links[N:, 0] = 1
    counts = sparse.vstack([counts, sparse.csr_array(stubs)], format="csr")
    return counts, sparse.csr_array(links), subjects


@pytest.mark.parametrize("n_stubs", [40, 400])
@pytest.mark.parametrize("kind", ["empty", "odd titles", "template", "template, linked to a hub"])
def test_stubs_are_unplaced_and_make_no_community(kind, n_stubs):
    counts, links, subjects = with_stubs(kind, n_stubs)
    found = find(counts, links)
    assert found.placed[:N].all() and not found.placed[N:].any()
    assert ari(found.labels[:N], subjects) == 1
    assert set(found.labels) == {0, 1, 2}


def test_a_title_on_a_subject_is_placed_among_abstracts():
    counts, _, subjects, _ = nested(N, 3, 1)
    lead = [counts[subjects == one].sum(axis=0) - counts.sum(axis=0) / 3 for one in range(3)]
    titles = np.argsort(np.argsort(lead, axis=1), axis=1) >= 600 - 4
    counts = sparse.vstack([counts, sparse.csr_array(titles.astype(np.int32))], format="csr")
    found = find(counts, none_like(np.eye(N + 3)))
    assert found.placed.all() and ari(found.labels, [*subjects, 0, 1, 2]) == 1


def test_titles_among_titles_are_placed():
    counts = nested(600, 3, 1, text=2, length=4).counts
    found = find(counts, none_like(np.eye(600)), 3)
    assert found.placed[np.diff(counts.indptr) > 2].all()


def test_a_link_to_an_ordinary_document_places_one_without_words():
    counts, links, _ = with_stubs("empty", 2)
    links = links.tolil()
    links[N, 5] = 1
    found = find(counts, sparse.csr_array(links))
    assert found.placed[N:].tolist() == [True, False] and found.labels[N] == found.labels[5]


def test_communities_are_numbered_by_their_placed_documents_and_the_model_opens(tmp_path):
    """The smallest of three gets unplaced documents through a hub, and the next placed titles."""
    subjects = np.repeat([0, 1, 2, 1], [42, 40, 38, 5])
    counts = np.random.default_rng(0).poisson(np.kron(np.eye(3), np.ones(60))[subjects])
    counts[120:] = np.isin(np.arange(180), [60, 61, 62])
    counts = np.vstack([counts, np.zeros((40, 180), int)])
    links = np.zeros((165, 165), int)
    links[125:, 80] = links[81:120, 80] = links[1:42, 0] = links[43:82:2, 42] = 1
    model = LinkTopicModel(3, n_blocks=3, n_sweeps=5, ranker=False, random_state=0)
    model.fit(counts, links=links).save(tmp_path / "model.ltm")
    model = load(tmp_path / "model.ltm")
    labels = model.block_model_.labels_
    assert np.bincount(labels[model.community_placed_]).tolist() == [45, 42, 38]
    assert np.bincount(labels).argmax() != 0


@pytest.mark.parametrize("n_sweeps", [None, 5], ids=["patched", "sampled"])
def test_updates_keep_the_flags_right(tmp_path, n_sweeps):
    counts, _, subjects, _ = nested(N, 3, 1)
    words = np.array([f"w{chr(97 + n // 26)}{chr(97 + n % 26)}x" for n in range(600)])
    texts = [" ".join(words.repeat(row)) for row in counts.toarray()]
    rows = [{"id": f"d{n}", "text": text} for n, text in enumerate([*texts[:-1], "", "", ""])]
    model = LinkTopicModel(3, n_sweeps=20, ranker=False, random_state=0)
    model.fit(corpus := read_corpus(rows))
    grows, gets_link, stays = N - 1, N, N + 1
    assert np.flatnonzero(~model.community_placed_).tolist() == [grows, gets_link, stays]

    changed = {f"d{grows}": texts[-1], "d0": "", "empty": "", "full": texts[1]}
    rows = [{"id": id_, "text": text} for id_, text in changed.items()]
    model.update(
        read_corpus(rows, tokeniser=corpus.tokeniser),
        add_links=[(f"d{gets_link}", "d2")],
        n_sweeps=n_sweeps,
    )
    model.save(tmp_path / "model.ltm")
    model = load(tmp_path / "model.ltm")
    assert set(np.array(model.ids_)[~model.community_placed_]) == {"d0", f"d{stays}", "empty"}
    assert ari(model.block_model_.labels_[1:N], subjects[1:]) == 1

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from linktopics import Corpus, LinkTopicModel, load
from linktopics.corpus.tokeniser import Tokeniser

N, FITTED = 220, 200


@pytest.fixture(scope="module")
def corpus():
    """Each text uses the words of two titles, and links to their owners. No title is counted."""
    rng = np.random.default_rng(0)
    words = np.array([f"word{row}" for row in range(N)])
    links = np.zeros((N, N), np.int32)
    for row in range(N):
        links[row, rng.choice(np.delete(np.arange(FITTED), row % FITTED), 2, replace=False)] = 1
    texts = [" ".join(words[row > 0]) for row in links]
    matrix = sparse.csr_array(links)
    ids = [f"doc{row}" for row in range(N)]
    return Corpus(ids, words.tolist(), words.tolist(), matrix, matrix, Tokeniser(), texts)


@pytest.fixture(scope="module")
def model(corpus):
    return LinkTopicModel(4, n_sweeps=10, random_state=0).fit(corpus[np.arange(FITTED)])


def test_a_text_is_sent_to_the_titles_that_it_uses_and_told_why(model, tmp_path):
    model.save(tmp_path / "model.ltm")
    found = load(tmp_path / "model.ltm").suggest(text="word7 word30", n=2)
    assert {one.target for one in found} == {"doc7", "doc30"}
    assert all(one.reasons[0].endswith(f"title: word{one.target[3:]}") for one in found)


def test_a_new_documents_own_title_counts(model, corpus):
    new = corpus[np.arange(FITTED, FITTED + 1)]
    users = corpus.counts[:FITTED, [7]].nonzero()[0]
    plain, titled = (model.link_scores(replace(new, titles=[t]))[0] for t in ("", "word7"))
    assert len(users) and (titled[users] > plain[users] + 1).all()

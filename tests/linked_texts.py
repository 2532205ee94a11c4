"""A collection whose links follow both its words and a few hubs, and models fitted to it."""

from functools import cache

import numpy as np
from scipy import sparse

from linktopics import Corpus, LinkTopicModel
from linktopics.corpus.tokeniser import Tokeniser

GROUPS = 8


@cache
def linked_texts(n=200, seed=0):
    """Document d is in group d % 8. Most members cite their group's first document, its hub.

    A hub's words are no more like a member's than another member's are, so TF-IDF cannot find it.
    """
    rng = np.random.default_rng(seed)
    vocabulary = [f"{chr(97 + g)}{chr(97 + w)}word" for g in range(GROUPS) for w in range(20)]
    group = np.arange(n) % GROUPS
    rates = 0.03 + 0.8 * np.kron(np.eye(GROUPS), np.ones(20))[group]
    counts = rng.poisson(rates)
    same = group[:, None] == group
    chance = np.where(same, np.where(np.arange(n) < GROUPS, 0.8, 0.04), 0.0005)
    links = (rng.random((n, n)) < chance) & ~np.eye(n, dtype=bool)
    ids = [f"doc{row}" for row in range(n)]
    texts = [" ".join(np.repeat(vocabulary, row)) for row in counts]
    matrices = (sparse.csr_array(table.astype(np.int32)) for table in (counts, links))
    titles = [f"Title {row}" for row in range(n)]
    return Corpus(ids, titles, vocabulary, *matrices, Tokeniser(), texts)


def estimator(**options):
    return LinkTopicModel(
        GROUPS, **{"n_blocks": GROUPS, "n_sweeps": 40, "random_state": 0, **options}
    )


@cache
def linked_model(**options):
    """Shared between tests: do not change it."""
    return estimator(**options).fit(linked_texts())


def write_files(folder, corpus):
    """The arguments that name the collection on the command line."""
    docs, links = folder / "docs.csv", folder / "links.csv"
    rows = zip(corpus.ids, corpus.texts, strict=True)
    docs.write_text("id,text\n" + "".join(f"{id_},{text}\n" for id_, text in rows))
    pairs = zip(*corpus.links.nonzero(), strict=True)
    links.write_text("source,target\n" + "".join(f"doc{s},doc{t}\n" for s, t in pairs))
    return [docs, "--links", links]

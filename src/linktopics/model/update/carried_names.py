"""Carrying names through an update. A name follows its subject, and never stays on another."""

import numpy as np
from scipy import sparse

from linktopics.base.arrays import Sparse
from linktopics.base.errors import warn
from linktopics.links.fitting.fit import LinkFit
from linktopics.model.describe.names import RELEVANCE, Names
from linktopics.model.describe.profiles import CommunityProfiles, TopicProfiles
from linktopics.model.versions import placement

_SUBJECT_WORDS = 10
# A name needs this much of the weight that its subject's words had when it was given.
_LEAST_LIKENESS = 1 / 3
_SHOWN = 5


def carried_names(before: Names, previous: LinkFit, after: Names, fit: LinkFit) -> Names:
    """`after` holds the default names of `fit`, for whatever inherits none."""
    lost: list[str] = []
    names, subjects = {}, {}
    for kind in ("topics", "communities"):
        old, names[kind] = getattr(before, kind), list(getattr(after, kind))
        meant = _subjects(before.subjects.get(kind), previous, kind)
        meant.resize(len(old), fit.counts.shape[1])
        sources = _sources(meant, _word_shares(fit, kind))
        for number in np.flatnonzero(sources >= 0).tolist():
            names[kind][number] = old[sources[number]]
        subjects[kind] = sparse.csr_array(placement(sources, len(old)) @ meant, dtype=np.float32)
        lost += [name for name in old if name in before.given and name not in names[kind]]
    if lost:
        shown = ", ".join(f'"{name}"' for name in lost[:_SHOWN])
        more = f" and {len(lost) - _SHOWN:,} more" if lost[_SHOWN:] else ""
        warn(f"Dropped the names of topics or communities that are no longer there: {shown}{more}.")
    given = [name for name in before.given if name in names["topics"] + names["communities"]]
    return Names(names["topics"], names["communities"], given, subjects)


def _word_shares(fit: LinkFit, kind: str) -> Sparse:
    """Each group's share of its tokens in each word."""
    if kind == "topics":
        tokens = fit.topic_word
    elif fit.partition:
        tokens = placement(fit.labels, fit.partition.n_blocks).T @ fit.counts
    else:
        tokens = sparse.csr_array((0, fit.counts.shape[1]))
    return sparse.csr_array(tokens.multiply(1 / np.maximum(tokens.sum(axis=1), 1e-9)[:, None]))


def _subjects(known: Sparse | None, fit: LinkFit, kind: str) -> Sparse:
    """Each name's telling words, with their shares when it was given.

    They are noted at the name's first update and then left alone, so that many small updates
    cannot walk a name to another subject.
    """
    shares = _word_shares(fit, kind)
    known = sparse.csr_array(shares.shape) if known is None else known
    topics, communities = TopicProfiles(fit), CommunityProfiles(fit)
    telling = sparse.lil_array(shares.shape, dtype=bool)
    for group in np.flatnonzero(np.diff(known.indptr) == 0).tolist():
        if kind == "topics":
            telling[group, topics.words(group, _SUBJECT_WORDS, RELEVANCE).numbers] = True
        else:
            telling[group, communities.words(group, _SUBJECT_WORDS).numbers] = True
    return sparse.csr_array(known + shares.multiply(telling.tocsr()))


def _sources(subjects: Sparse, shares: Sparse) -> np.ndarray:
    """For each group, the number of the name that it inherits, or -1. Its own comes first."""
    sources, shared = np.full(shares.shape[0], -1), min(subjects.shape[0], shares.shape[0])
    weights = np.maximum(subjects.sum(axis=1), 1e-12)
    own = subjects[:shared].minimum(shares[:shared]).sum(axis=1) / weights[:shared]
    wordless = np.diff(subjects.indptr)[:shared] + np.diff(shares.indptr)[:shared] == 0
    staying = np.flatnonzero((own >= _LEAST_LIKENESS) | wordless)
    sources[staying] = staying
    by_word = shares.tocsc()
    for name in np.setdiff1d(np.arange(subjects.shape[0]), staying).tolist():
        likeness = _overlaps(subjects[[name]], by_word) / weights[name] * (sources < 0)
        if likeness.max(initial=0) >= _LEAST_LIKENESS:
            sources[likeness.argmax()] = name
    return sources


def _overlaps(subject: Sparse, by_word: sparse.csc_array) -> np.ndarray:
    found = by_word[:, subject.indices].tocoo()
    return np.bincount(found.row, np.minimum(found.data, subject.data[found.col]), found.shape[0])

"""Carrying names through an update. A name follows its subject, and never stays on another."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import IntArray, Sparse, placement
from linktopics.base.errors import warn
from linktopics.corpus.gate.lexicon import Lexicon
from linktopics.model.describe.levels import (
    community_counts,
    default_level,
    outwards,
    representatives,
    twins,
)
from linktopics.model.describe.names import Names
from linktopics.model.describe.naming import RELEVANCE, Namer
from linktopics.model.describe.profiles import GroupWords, TopicProfiles
from linktopics.topics.fit import LinkFit

_SUBJECT_WORDS = 10
# A name needs this much of the weight that its subject's words had when it was given.
_LEAST_LIKENESS = 1 / 3
# Otherwise a topic with a handful of stray tokens could be like any subject, by chance.
_UNSEEN_TOKENS = 30
_SHOWN = 5


class _Vocabularies(NamedTuple):
    """Of the topics, or of one level's communities."""

    shares: Sparse  # each one's share of its tokens in each word
    telling: Callable[[int], IntArray]


def carried_names(
    before: Names, previous: LinkFit, fit: LinkFit, lexicon: Lexicon, moved: Sparse
) -> Names:
    """The names for `fit`. Whatever inherits none gets one that no other has.

    `moved` takes the words of `previous` to those of `fit`. `before` has the new phrasebook.
    """
    earlier, book = _vocabularies(previous), before.phrasebook
    old, shift = (
        [before.topics, *_without_twins(before, previous)],
        before.level - default_level(fit),
    )
    kept, subjects = [], []
    for place, now in enumerate(_vocabularies(fit)):
        # Levels are matched by their distance from the default one, since there may now be more.
        source = place and place + shift
        if place and not 0 < source < len(old):
            names, meant = [], sparse.csr_array((0, fit.counts.shape[1]))
        else:
            names = old[source]
            meant = _subjects(before.subjects[source] if before.subjects else None, earlier[source])
            meant = sparse.csr_array(meant @ moved)
            meant.resize(len(names), fit.counts.shape[1])
        sources = _sources(meant, now.shares)
        kept.append([names[number] if number >= 0 else "" for number in sources.tolist()])
        sources[[not name for name in kept[-1]]] = -1
        subjects.append(sparse.csr_array(placement(sources, len(names)) @ meant, dtype=np.float32))
    topics, *levels = Namer(fit, lexicon, book).completed(kept)
    present = set(topics).union(*levels)
    _warn_of_lost([name for name in before.given if name not in present])
    given = [name for name in before.given if name in present]
    return Names(topics, levels, default_level(fit), given, subjects, book)


def _warn_of_lost(lost: list[str]) -> None:
    if lost:
        shown = ", ".join(f'"{name}"' for name in lost[:_SHOWN])
        more = f" and {len(lost) - _SHOWN:,} more" if lost[_SHOWN:] else ""
        warn(f"Dropped the names of topics or communities that are no longer there: {shown}{more}.")


def _without_twins(names: Names, fit: LinkFit) -> list[list[str]]:
    """A name that stands at several levels is carried at one, since they may now differ."""
    levels = [list(own) for own in names.levels]
    for level, nearer in outwards(fit)[1:]:
        for number, twin in twins(fit, level, nearer).items():
            if names.levels[level][number] == names.levels[nearer][twin]:
                levels[level][number] = ""
    return levels


def _vocabularies(fit: LinkFit) -> list[_Vocabularies]:
    topics, rows = TopicProfiles(fit), representatives(fit)
    counts = fit.counts[rows]

    def of_level(labels: IntArray, size: int) -> _Vocabularies:
        words = GroupWords(counts, labels, max(size, 1))
        shares = _shares((placement(labels, max(size, 1)).T @ counts).tocsr()[:size])
        return _Vocabularies(shares, lambda group: words.words(group, _SUBJECT_WORDS).numbers)

    def of_topic(topic: int) -> IntArray:
        return topics.words(topic, _SUBJECT_WORDS, RELEVANCE).numbers

    levels = map(of_level, fit.levels[rows].T, community_counts(fit))
    return [_Vocabularies(_shares(fit.topic_word), of_topic), *levels]


def _shares(tokens: Sparse) -> Sparse:
    return sparse.csr_array(tokens.multiply(1 / (tokens.sum(axis=1) + _UNSEEN_TOKENS)[:, None]))


def _subjects(known: Sparse | None, groups: _Vocabularies) -> Sparse:
    """Each name's telling words, with their shares when it was given.

    They are noted at the name's first update and then left alone, so that many small updates
    cannot walk a name to another subject.
    """
    known = sparse.csr_array(groups.shares.shape) if known is None else known
    telling = sparse.lil_array(known.shape, dtype=bool)
    for group in np.flatnonzero(np.diff(known.indptr) == 0).tolist():
        telling[group, groups.telling(group)] = True
    return sparse.csr_array(known + groups.shares.multiply(telling.tocsr()))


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

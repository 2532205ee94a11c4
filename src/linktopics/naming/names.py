"""The names of topics and communities: choosing them, and carrying them through an update.

`Names` is what a model stores. `Namer` fills in each blank name from the best of its candidate
phrases. After the sampler has run again, a group's number may stand for something else, so
`carried_names` matches each name's *subject*, its most relevant words, against the new groups.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Annotated, Any, NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import BoolArray, IntArray, Sparse, selection_matrix
from linktopics.base.errors import LinkTopicsError, warn
from linktopics.base.fields import SMALL, Length, Matrix, require
from linktopics.communities.levels import parent_groups
from linktopics.communities.stubs import template_words
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.phrases import key_of
from linktopics.corpus.training_data import Lexicon
from linktopics.naming.coverage import MIN_COVERAGE, TermIndex, covering_names
from linktopics.naming.key_phrases import (
    MIXED,
    N_CANDIDATES,
    NameCandidate,
    NameCandidates,
    TakenNames,
    keys_in,
    slots_of,
    wordings,
)
from linktopics.naming.phrasebook import Phrasebook
from linktopics.naming.profiles import (
    GroupWords,
    TopicProfiles,
    community_counts,
    default_level,
    membership,
    outwards,
    placed_documents,
    representatives,
    row_of,
    twins,
)
from linktopics.topics.fit import LinkFit

LONGEST_NAME = 200

_SUBJECT_WORDS = 10  # The words that stand for what a name means.
# A name needs this much of the weight that its subject's words had when it was given.
_LEAST_LIKENESS = 1 / 3
# Otherwise a topic with a handful of stray tokens could be like any subject, by chance.
_UNSEEN_TOKENS = 30
_SHOWN = 5  # names in a warning


# The λ at which readers best told topics apart in the study of Sievert and Shirley (2014).
RELEVANCE = 0.6
_UNLISTED = 0.2  # the agreement of a community's phrase with none of its words, such as a tag
_ALREADY_LEADS = 0.5  # the factor on the score of a phrase that another name begins with
_AREAS_OWN = 0.4  # the score of an area's best phrase, where those of its parts have 1


@dataclass
class Names:
    """The names that a model stores, and what it needs to choose new ones."""

    topics: Annotated[list[str], Length("K")]
    levels: list[list[str]]
    """The communities' names at each of the fit's levels."""
    level: int
    given: list[str]
    """Those that a user chose."""
    subjects: list[Annotated[Sparse, Matrix(np.float32, "names V", 0, 1, ordered=False)]]
    """For the topics and then each level, names × words: what `update` found each to mean."""
    phrasebook: Phrasebook

    @property
    def communities(self) -> list[str]:
        return self.levels[self.level]

    def changed(
        self,
        fit: LinkFit,
        topics: Mapping[int, str],
        communities: Mapping[int, str],
        level: int | None = None,
    ) -> "Names":
        """With a user's new names. A community that several levels share is renamed in all."""
        level = check_level(level, fit)
        topics = _checked(topics, len(self.topics), "topic")
        communities = _checked(communities, len(self.levels[level]), "community")
        changes = [topics]
        for other in range(len(self.levels)):
            same = twins(fit, level, other)
            changes.append({same[n]: name for n, name in communities.items() if n in same})
        changes[1 + level] = communities
        names, chosen = self._with(changes), {*self.given, *topics.values(), *communities.values()}
        return replace(names, given=sorted(chosen & set(names.topics).union(*names.levels)))

    def forgetting(self, phrases: Iterable[str]) -> "Names":
        """With a blank for each name that has one of these phrases, unless a user chose it."""
        gone, given = set(map(key_of, phrases)), set(self.given)
        lists = [self.topics, *self.levels]
        blanks = [
            {n: "" for n, name in enumerate(own) if name not in given and gone & keys_in(name)}
            for own in (lists if gone else ())
        ]
        return self._with(blanks) if any(blanks) else self

    def without_those_of(self, fit: LinkFit, rows: IntArray) -> "Names":
        """Blank each name that a user gave to a topic or community made mostly of these rows."""
        shares = [fit.doc_topic[rows].sum(axis=0) / np.maximum(fit.doc_topic.sum(axis=0), SMALL)]
        for labels, own in zip(fit.levels.T, self.levels, strict=True):
            part, whole = (np.bincount(of, minlength=len(own)) for of in (labels[rows], labels))
            shares.append(part / np.maximum(whole, 1))
        given = set(self.given)
        names = self._with(
            [
                {n: "" for n, name in enumerate(own) if name in given and share[n] > 0.5}
                for own, share in zip((self.topics, *self.levels), shares, strict=True)
            ]
        )
        return replace(names, given=sorted(given & set(names.topics).union(*names.levels)))

    def _with(self, changes: list[dict[int, str]]) -> "Names":
        """`changes` has the new names by number, for the topics and then for each level."""
        topics, *levels = (
            [own.get(number, name) for number, name in enumerate(old)]
            for old, own in zip((self.topics, *self.levels), changes, strict=True)
        )
        subjects = list(map(_without, self.subjects, changes))
        return replace(self, topics=topics, levels=levels, subjects=subjects)

    def check_against(self, fit: LinkFit) -> None:
        """Refuse stored names that are not those of this fit's topics and communities."""
        sizes = [fit.settings.n_topics, *community_counts(fit)]
        require(list(map(len, self.levels)) == sizes[1:], "each community has a name")
        require(self.level == default_level(fit), "the default level is the fit's")
        require([m.shape[0] for m in self.subjects] in ([], sizes), "each name has a subject")


def default_names(fit: LinkFit, corpus: Corpus, lexicon: Lexicon) -> Names:
    """Name every topic and community of a new fit."""
    names, all_new, groups = blank_names(fit), np.full(len(corpus), -1), fit.levels[:, -1]
    book = names.phrasebook.updated(all_new, corpus._table, corpus.texts or {}, lexicon, groups)
    topics, *levels = Namer(fit, lexicon, book).completed([names.topics, *names.levels])
    return replace(names, topics=topics, levels=levels, phrasebook=book)


def blank_names(fit: LinkFit) -> Names:
    topics, *levels = ([""] * size for size in (fit.settings.n_topics, *community_counts(fit)))
    return Names(topics, levels, default_level(fit), [], [], Phrasebook.empty())


class Namer:
    """Chooses names from the phrases and words that set each group apart."""

    def __init__(self, fit: LinkFit, lexicon: Lexicon, book: Phrasebook) -> None:
        self._fit, self._lexicon, self._topics = fit, lexicon, TopicProfiles(fit)
        self._book = book.of_rows(placed_documents(fit))
        self._index = TermIndex(fit, lexicon, self._book)

    @cached_property
    def _candidates(self) -> NameCandidates:
        return NameCandidates(self._book, self._lexicon, self._index.counts)

    def coverage(self, level: int, names: list[str]) -> list[float | None]:
        """The share of each community that its name describes; None for an empty one."""
        members = membership(self._fit.levels[self._index.rows, level], max(len(names), 1))
        groups = (row_of(members, number)[0] for number in range(len(names)))
        return [
            self._index.coverage(name, own) if len(own) else None
            for name, own in zip(names, groups, strict=True)
        ]

    def completed(
        self, kept: list[list[str]], given: Collection[str] | None = None
    ) -> list[list[str]]:
        """The topics' names and then each level's, with a new one wherever `kept` is blank.

        If the members have changed, pass the names that were `given` by a user: any other is
        replaced once it no longer describes most of them. A community that is not split has the
        same name at the next level. No other name repeats.
        """
        topics = kept[0] if all(kept[0]) else self._topic_names(kept[0])
        levels = [
            list(own) if given is None else self._still_true(level, own, given)
            for level, own in enumerate(kept[1:])
        ]
        background = [topics[k] for k in np.flatnonzero(self._topics.background)]
        taken = TakenNames(name for own in (*levels, background) for name in own)
        for level, nearer in outwards(self._fit):
            own = levels[level]
            for number, twin in twins(self._fit, level, nearer).items() if own else ():
                own[number] = own[number] or levels[nearer][twin]
            if not all(own):
                self._name_level(level, own, levels[nearer] if nearer > level else [], taken)
        return [topics, *levels]

    def _still_true(self, level: int, names: list[str], given: Collection[str]) -> list[str]:
        shares = self.coverage(level, names)
        return [
            name if share is None or share >= MIN_COVERAGE or name in given else ""
            for name, share in zip(names, shares, strict=True)
        ]

    def _topic_names(self, kept: list[str]) -> list[str]:
        shares = sparse.csr_array(self._fit.doc_topic[self._book.rows], dtype=np.float64)
        shares.data /= np.repeat(shares.sum(axis=1), np.diff(shares.indptr))
        groups, taken = self._candidates.groups(shares.T.tocsr()), TakenNames(kept)
        names, leads = list(kept), set(map(_lead, kept))
        boilerplate = self._boilerplate_topics()
        for topic in [topic for topic, name in enumerate(kept) if not name]:
            words = self._topics.words(topic, N_CANDIDATES, RELEVANCE).numbers
            if boilerplate[topic]:
                found = []
            elif self._topics.background[topic]:  # It has no subject for a phrase to name.
                found = self._candidates.of_words(words)
            else:
                found = self._candidates.of_group(groups, topic, words, unlisted=0.0)
            otherwise = "(boilerplate)" if len(words) else "(no words)"
            names[topic] = taken.add(wordings(_fresh_first(found, leads)), topic, otherwise)
            leads.add(_lead(names[topic]))
        return names

    def _boilerplate_topics(self) -> BoolArray:
        """The topics that have most of their tokens from templates."""
        counts = self._fit.counts
        shares = template_words(counts).sum(axis=1) / np.maximum(counts.sum(axis=1), 1)
        return shares @ self._fit.doc_topic > self._topics.tokens / 2

    def _name_level(
        self, level: int, names: list[str], below: list[str], taken: TakenNames
    ) -> None:
        """Fill in the blanks of `names`. For a level of areas, `below` has the next finer names."""
        labels, size = self._fit.levels[:, level], len(names)
        words = GroupWords(self._index.counts, labels[self._index.rows], size)
        members = membership(labels[self._index.rows], size)
        groups = self._candidates.groups(membership(labels[self._book.rows], size).astype(float))
        leads = set(map(_lead, names))
        for number in [number for number, name in enumerate(names) if not name]:
            rows = row_of(members, number)[0]
            if not len(rows):
                names[number] = taken.add([], number, "(empty)")
                continue
            own = words.words(number, N_CANDIDATES).numbers
            found = _fresh_first(self._candidates.of_group(groups, number, own, _UNLISTED), leads)
            if below:
                found = _one_for_each_part(found, [below[n] for n in self._parts(level, number)])
            names[number] = taken.add(covering_names(self._index, rows, found), number, MIXED)
            leads.add(_lead(names[number]))

    def _parts(self, level: int, area: int) -> IntArray:
        """The communities one level down, the largest first."""
        fine = self._fit.levels[:, level + 1]
        parts = np.flatnonzero(parent_groups(fine, self._fit.levels[:, level]) == area)
        return parts[np.argsort(-np.bincount(fine)[parts], kind="stable")]


def _lead(name: str) -> str:
    """The key of a name's first phrase."""
    return key_of(next(iter(slots_of(name)), ""))


def _fresh_first(candidates: list[NameCandidate], leads: set[str]) -> list[NameCandidate]:
    """Sort by score, marking down a phrase that another name already begins with."""
    scored = (
        one._replace(score=one.score * _ALREADY_LEADS) if key_of(one.text) in leads else one
        for one in candidates
    )
    return sorted(scored, key=lambda one: -one.score)


def _one_for_each_part(candidates: list[NameCandidate], parts: list[str]) -> list[NameCandidate]:
    """Put the first phrase of each of an area's communities first.

    The area's own best phrases would all come from its most distinct part, and hide the rest.
    """
    reach = {one.text: one.reach for one in candidates if one.score}
    leads = (slot for name in parts for slot in slots_of(name)[:1])
    picked = sorted(leads, key=lambda slot: -reach.get(slot, 0))
    scale = _AREAS_OWN / max((one.score for one in candidates if one.score), default=1)
    own = (one._replace(score=one.score * scale) for one in candidates)
    return [*map(NameCandidate, picked), *own]


def check_number(number: Any, count: int, kind: str) -> int:
    """The number of a topic, community or level, refused unless it is below `count`."""
    if isinstance(number, Integral) and not isinstance(number, bool) and 0 <= int(number) < count:
        return int(number)
    remedy = f"Use a number from 0 to {count - 1}." if count else "This model has none."
    remedy = f"This model has only {kind} 0." if count == 1 else remedy
    raise LinkTopicsError(f"there is no {kind} {number!r}. {remedy}")


def check_level(level: Any, fit: LinkFit) -> int:
    """A checked level. None gives the fit's default level."""
    if level is None:
        return default_level(fit)
    return check_number(level, fit.levels.shape[1], "level")


def _checked(changes: Mapping[int, str], count: int, kind: str) -> dict[int, str]:
    checked = {}
    for number, name in changes.items():
        number = check_number(number, count, kind)
        if not isinstance(name, str) or not 0 < len(name.strip()) <= LONGEST_NAME:
            raise LinkTopicsError(
                f"the name for {kind} {number} must be text of 1 to {LONGEST_NAME} characters."
            )
        checked[number] = name.strip()
    return checked


def _without(subjects: Sparse, renamed: Mapping[int, str]) -> Sparse:
    """Clear the subjects of the renamed groups."""
    unchanged = ~np.isin(np.arange(subjects.shape[0]), list(renamed))
    subjects = sparse.csr_array(subjects.multiply(unchanged[:, None]))
    subjects.eliminate_zeros()
    return subjects


class _GroupVocabulary(NamedTuple):
    """The words of the topics, or of one level's communities."""

    shares: Sparse  # each one's share of its tokens in each word
    telling: Callable[[int], IntArray]


def carried_names(
    before: Names, previous: LinkFit, fit: LinkFit, lexicon: Lexicon, moved: Sparse
) -> Names:
    """The names for `fit`. A group that inherits none from `previous` gets a new one.

    `moved`, shape (old V, new V), maps the words. `before` already has the new phrasebook.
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
        subjects.append(
            sparse.csr_array(selection_matrix(sources, len(names)) @ meant, dtype=np.float32)
        )
    topics, *levels = Namer(fit, lexicon, book).completed(kept, before.given)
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
    """Keep a name that several levels share at only one of them, since they may now differ."""
    levels = [list(own) for own in names.levels]
    for level, nearer in outwards(fit)[1:]:
        for number, twin in twins(fit, level, nearer).items():
            if names.levels[level][number] == names.levels[nearer][twin]:
                levels[level][number] = ""
    return levels


def _vocabularies(fit: LinkFit) -> list[_GroupVocabulary]:
    topics, rows = TopicProfiles(fit), representatives(fit)
    counts = fit.counts[rows]

    def of_level(labels: IntArray, size: int) -> _GroupVocabulary:
        words = GroupWords(counts, labels, max(size, 1))
        shares = _shares((selection_matrix(labels, max(size, 1)).T @ counts).tocsr()[:size])
        return _GroupVocabulary(shares, lambda group: words.words(group, _SUBJECT_WORDS).numbers)

    def of_topic(topic: int) -> IntArray:
        return topics.words(topic, _SUBJECT_WORDS, RELEVANCE).numbers

    levels = map(of_level, fit.levels[rows].T, community_counts(fit))
    return [_GroupVocabulary(_shares(fit.topic_word), of_topic), *levels]


def _shares(tokens: Sparse) -> Sparse:
    return sparse.csr_array(tokens.multiply(1 / (tokens.sum(axis=1) + _UNSEEN_TOKENS)[:, None]))


def _subjects(known: Sparse | None, groups: _GroupVocabulary) -> Sparse:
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
    """The histogram intersection of one subject with each group's word shares."""
    found = by_word[:, subject.indices].tocoo()
    return np.bincount(found.row, np.minimum(found.data, subject.data[found.col]), found.shape[0])

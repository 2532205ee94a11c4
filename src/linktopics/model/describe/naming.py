"""Choosing the names of topics and communities."""

import numpy as np
from scipy import sparse

from linktopics.base.arrays import IntArray
from linktopics.communities.levels import parents
from linktopics.corpus.gate.lexicon import Lexicon
from linktopics.corpus.text.phrases import key_of
from linktopics.model.describe.candidates import N_CANDIDATES, NameCandidates
from linktopics.model.describe.levels import outwards, representatives, twins
from linktopics.model.describe.phrasebook import Phrasebook
from linktopics.model.describe.profiles import CommunityProfiles, GroupWords, TopicProfiles
from linktopics.model.describe.slots import NameCandidate, TakenNames, slots_of
from linktopics.topics.fit import LinkFit

# The λ at which readers best told topics apart in the study of Sievert and Shirley (2014).
RELEVANCE = 0.6
_UNLISTED = 0.2  # the agreement of a community's phrase with none of its words, such as a tag
_ALREADY_LEADS = 0.5


class Namer:
    def __init__(self, fit: LinkFit, lexicon: Lexicon, book: Phrasebook) -> None:
        self._fit, self._book, self._topics = fit, book, TopicProfiles(fit)
        self._sampled = representatives(fit)
        self._counts = fit.counts[self._sampled]
        self._candidates = NameCandidates(book, lexicon, self._counts)

    def completed(self, kept: list[list[str]]) -> list[list[str]]:
        """The topics' names and then each level's, with a new one wherever `kept` is blank.

        A community that is not split has the same name at the next level. No other name repeats.
        """
        topics, levels = self._topic_names(kept[0]), [list(own) for own in kept[1:]]
        background = [topics[k] for k in np.flatnonzero(self._topics.background)]
        taken = TakenNames(name for own in (*levels, background) for name in own)
        for level, nearer in outwards(self._fit):
            own = levels[level]
            for number, twin in twins(self._fit, level, nearer).items() if own else ():
                own[number] = own[number] or levels[nearer][twin]
            if not all(own):
                self._name_level(level, own, levels[nearer] if nearer > level else [], taken)
        return [topics, *levels]

    def _topic_names(self, kept: list[str]) -> list[str]:
        shares = sparse.csr_array(self._fit.doc_topic[self._book.rows], dtype=np.float64)
        shares.data /= np.repeat(shares.sum(axis=1), np.diff(shares.indptr))
        groups, taken = self._candidates.groups(shares.T.tocsr()), TakenNames(kept)

        def candidates(topic: int) -> list[NameCandidate]:
            words = self._topics.words(topic, N_CANDIDATES, RELEVANCE).numbers
            if self._topics.background[topic]:  # It has no subject for a phrase to name.
                return self._candidates.of_words(words)
            return self._candidates.of_group(groups, topic, words, unlisted=0.0)

        names, leads = list(kept), set(map(_lead, kept))
        for topic in [topic for topic, name in enumerate(kept) if not name]:
            names[topic] = taken.add(_fresh_first(candidates(topic), leads), topic)
            leads.add(_lead(names[topic]))
        return names

    def _name_level(
        self, level: int, names: list[str], below: list[str], taken: TakenNames
    ) -> None:
        """`below` has the names of the next finer level, where this one is of areas."""
        profiles = CommunityProfiles(self._fit, level)
        words = GroupWords(self._counts, profiles.labels[self._sampled], len(names))
        read = profiles.labels[self._book.rows]
        members = (np.ones(len(read)), (read, np.arange(len(read))))
        groups = self._candidates.groups(sparse.csr_array(members, (len(names), len(read))))
        leads = set(map(_lead, names))
        for number in [number for number, name in enumerate(names) if not name]:
            if not profiles.sizes[number]:
                names[number] = taken.add([NameCandidate("(empty)")], number)
                continue
            own = words.words(number, N_CANDIDATES).numbers
            found = self._candidates.of_group(groups, number, own, _UNLISTED)
            found = _fresh_first(found, leads)
            if below:
                found = _one_for_each_part(found, [below[n] for n in self._parts(level, number)])
            names[number] = taken.add(found, number)
            leads.add(_lead(names[number]))

    def _parts(self, level: int, area: int) -> IntArray:
        """The communities one level down, the largest first."""
        fine = self._fit.levels[:, level + 1]
        parts = np.flatnonzero(parents(fine, self._fit.levels[:, level]) == area)
        return parts[np.argsort(-np.bincount(fine)[parts], kind="stable")]


def _lead(name: str) -> str:
    return key_of(slots_of(name)[0])


def _fresh_first(candidates: list[NameCandidate], leads: set[str]) -> list[NameCandidate]:
    """Names that begin alike are hard to tell apart."""
    scored = (
        one._replace(score=one.score * _ALREADY_LEADS) if key_of(one.text) in leads else one
        for one in candidates
    )
    return sorted(scored, key=lambda one: -one.score)


def _one_for_each_part(candidates: list[NameCandidate], parts: list[str]) -> list[NameCandidate]:
    """An area's own best phrases would all come from its most distinct part, and hide the rest."""
    reach = {one.text: one.reach for one in candidates if one.score}
    picked = sorted((slots_of(name)[0] for name in parts), key=lambda slot: -reach.get(slot, 0))
    return [*map(NameCandidate, picked), *(one._replace(score=0.0) for one in candidates)]

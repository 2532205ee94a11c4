"""Short labels for topics and communities."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy import sparse

from linktopics.base.arrays import Sparse
from linktopics.base.errors import LinkTopicsError
from linktopics.links.fitting.fit import LinkFit
from linktopics.model.describe.profiles import CommunityProfiles, Ranked, TopicProfiles
from linktopics.storage import fields

# The λ at which readers best told topics apart in the study of Sievert and Shirley (2014).
RELEVANCE = 0.6
LONGEST_NAME = 200
_WORDS = 3
_CANDIDATES = 12
_ENDINGS = ("ies", "ing", "es", "ed", "s", "e", "y")


@dataclass
class Names:
    topics: list[str]
    communities: list[str]
    given: list[str] = field(default_factory=list)
    """Those that a user chose."""
    subjects: dict[str, Sparse] = field(default_factory=dict)
    """For "topics" and "communities", names × words: what `update` found each name to mean."""

    def changed(self, topics: Mapping[int, str], communities: Mapping[int, str]) -> "Names":
        changes = {"topics": topics, "communities": communities}
        names = Names(
            _changed(self.topics, topics, "topic"),
            _changed(self.communities, communities, "community"),
        )
        chosen = [name.strip() for own in changes.values() for name in own.values()]
        names.given = sorted({*self.given, *chosen} & {*names.topics, *names.communities})
        for kind, subjects in self.subjects.items():
            unchanged = ~np.isin(np.arange(subjects.shape[0]), list(changes[kind]))
            names.subjects[kind] = sparse.csr_array(subjects.multiply(unchanged[:, None]))
            names.subjects[kind].eliminate_zeros()
        return names

    def to_tree(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_tree(cls, tree: dict[str, Any], fit: LinkFit) -> Self:
        n_blocks = fit.partition.n_blocks if fit.partition else 0
        sizes = {"topics": fit.settings.n_topics, "communities": n_blocks}
        n_words = fit.counts.shape[1]
        return cls(
            fields.texts(tree["topics"], sizes["topics"]),
            fields.texts(tree["communities"], sizes["communities"]),
            fields.texts(tree["given"]),
            {
                kind: fields.matrix(own, np.float32, (sizes[kind], n_words), 0, 1, ordered=False)
                for kind, own in tree["subjects"].items()
            },
        )


def default_names(fit: LinkFit, vocabulary: list[str]) -> Names:
    topics, communities = TopicProfiles(fit), CommunityProfiles(fit)
    topic_words = (topics.words(k, _CANDIDATES, RELEVANCE) for k in range(len(topics.shares)))
    community_words = (communities.words(c, _CANDIDATES) for c in range(len(communities.sizes)))
    return Names(_labels(topic_words, vocabulary), _labels(community_words, vocabulary))


def label(words: Iterable[str], length: int = _WORDS) -> str:
    """The first few words, without a second form of one of them."""
    stems: dict[str, str] = {}
    for word in words:
        stems.setdefault(_stem(word), word)
    return ", ".join([*stems.values()][:length]) or "(no words)"


def check_number(number: Any, count: int, kind: str) -> int:
    if isinstance(number, Integral) and not isinstance(number, bool) and 0 <= int(number) < count:
        return int(number)
    remedy = f"Use a number from 0 to {count - 1}." if count else "This model has none."
    raise LinkTopicsError(f"there is no {kind} {number!r}. {remedy}")


def _labels(ranked: Iterable[Ranked], vocabulary: list[str]) -> list[str]:
    """A label that is already taken gains a word."""
    labels: list[str] = []
    taken: set[str] = set()
    for numbers, _ in ranked:
        words = [vocabulary[number] for number in numbers]
        choices = (label(words, length) for length in range(_WORDS, _WORDS + 3))
        labels.append(next((choice for choice in choices if choice not in taken), label(words)))
        taken.add(labels[-1])
    return labels


def _stem(word: str) -> str:
    ending = next((e for e in _ENDINGS if word.endswith(e) and len(word) - len(e) >= 3), "")
    return word if word.endswith("ss") else word.removesuffix(ending)


def _changed(names: list[str], changes: Mapping[int, str], kind: str) -> list[str]:
    names = list(names)
    for number, name in changes.items():
        number = check_number(number, len(names), kind)
        if not isinstance(name, str) or not 0 < len(name.strip()) <= LONGEST_NAME:
            raise LinkTopicsError(
                f"the name for {kind} {number} must be text of 1 to {LONGEST_NAME} characters."
            )
        names[number] = name.strip()
    return names

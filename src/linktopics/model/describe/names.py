"""The names that a model stores for its topics and communities."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy import sparse

from linktopics.base.arrays import Sparse
from linktopics.base.errors import LinkTopicsError
from linktopics.corpus.corpus import Corpus
from linktopics.corpus.gate.lexicon import Lexicon
from linktopics.corpus.text.phrases import key_of
from linktopics.model.describe.levels import community_counts, default_level, twins
from linktopics.model.describe.naming import Namer
from linktopics.model.describe.phrasebook import Phrasebook
from linktopics.model.describe.slots import keys_in
from linktopics.storage import fields
from linktopics.topics.fit import LinkFit

LONGEST_NAME = 200


@dataclass
class Names:
    topics: list[str]
    levels: list[list[str]]
    """The communities' names at each of the fit's levels."""
    level: int
    given: list[str]
    """Those that a user chose."""
    subjects: list[Sparse]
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
        """A community that is the same at several levels is renamed at all of them."""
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

    def _with(self, changes: list[dict[int, str]]) -> "Names":
        """`changes` has the new names by number, for the topics and then for each level."""
        topics, *levels = (
            [own.get(number, name) for number, name in enumerate(old)]
            for old, own in zip((self.topics, *self.levels), changes, strict=True)
        )
        subjects = list(map(_without, self.subjects, changes))
        return replace(self, topics=topics, levels=levels, subjects=subjects)

    def to_tree(self) -> dict[str, Any]:
        stored = {name: getattr(self, name) for name in ("topics", "levels", "given", "subjects")}
        return {**stored, "phrasebook": self.phrasebook.to_tree()}

    @classmethod
    def from_tree(cls, tree: dict[str, Any], fit: LinkFit) -> Self:
        sizes, n_words = [fit.settings.n_topics, *community_counts(fit)], fit.counts.shape[1]
        fields.require(isinstance(tree["subjects"], list), "the subjects are a list")
        subjects = zip(tree["subjects"], sizes, strict=bool(tree["subjects"]))
        return cls(
            fields.texts(tree["topics"], sizes[0]),
            [fields.texts(*pair) for pair in zip(tree["levels"], sizes[1:], strict=True)],
            default_level(fit),
            fields.texts(tree["given"]),
            [fields.matrix(m, np.float32, (n, n_words), 0, 1, ordered=False) for m, n in subjects],
            Phrasebook.from_tree(tree["phrasebook"], fit.n_documents),
        )


def default_names(fit: LinkFit, corpus: Corpus, lexicon: Lexicon) -> Names:
    all_new, groups = np.full(len(corpus), -1), fit.levels[:, -1]
    book = Phrasebook.empty().updated(all_new, corpus._table, corpus.texts or {}, lexicon, groups)
    unnamed = [[""] * size for size in (fit.settings.n_topics, *community_counts(fit))]
    topics, *levels = Namer(fit, lexicon, book).completed(unnamed)
    return Names(topics, levels, default_level(fit), [], [], book)


def check_number(number: Any, count: int, kind: str) -> int:
    if isinstance(number, Integral) and not isinstance(number, bool) and 0 <= int(number) < count:
        return int(number)
    remedy = f"Use a number from 0 to {count - 1}." if count else "This model has none."
    remedy = f"This model has only {kind} 0." if count == 1 else remedy
    raise LinkTopicsError(f"there is no {kind} {number!r}. {remedy}")


def check_level(level: Any, fit: LinkFit) -> int:
    """None stands for the level of the fit's labels."""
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
    unchanged = ~np.isin(np.arange(subjects.shape[0]), list(renamed))
    subjects = sparse.csr_array(subjects.multiply(unchanged[:, None]))
    subjects.eliminate_zeros()
    return subjects

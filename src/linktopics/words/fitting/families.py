"""What differs between pairs that act on counts and pairs that act on presence.

A family holds one set of documents. The choice of settings and the solver are shared.
"""

from functools import cached_property
from typing import TypeAlias

import numpy as np
from scipy import sparse

from linktopics.base.arrays import FloatArray, Sparse
from linktopics.base.threads import Map, serial_map
from linktopics.words.distribution.count_law import CountLaw
from linktopics.words.distribution.field import lengths_of, make_field
from linktopics.words.distribution.law import Law
from linktopics.words.distribution.multinomial import fit_multinomial
from linktopics.words.fitting.candidates import WordPairs
from linktopics.words.fitting.capped import CappedProblem, Solution
from linktopics.words.fitting.collapse import collapsed_share
from linktopics.words.normaliser.normaliser import Normaliser
from linktopics.words.polya import reach
from linktopics.words.polya.ladder import Ladder, affordable_chains
from linktopics.words.polya.presence_law import PresenceLaw, first_uses
from linktopics.words.polya.urn import fit_urn
from linktopics.words.polya.variety import fit_variety

_HINTS = 16
_FIRST_PULL = 4.0


class CountFamily:
    distinct = False
    tolerances = (2e-3, 2e-3)  # Of the solver: in a trial, and in the fit that is kept.

    def __init__(self, counts: Sparse, seed: int) -> None:
        self.rows, self._seed = counts, seed

    def first_pull(self, pairs: WordPairs) -> float:
        """The first cap to try, times the greatest coupling."""
        return _FIRST_PULL

    def without_pairs(self) -> CountLaw:
        field = make_field(fit_multinomial(self.rows), sparse.csr_array((self.rows.shape[1],) * 2))
        return CountLaw(Normaliser(field, None))

    def law(self, solution: Solution, scale: float) -> CountLaw:
        hints = np.random.default_rng(self._seed).permutation(self.rows.shape[0])[:_HINTS]
        return CountLaw(Normaliser(make_field(*solution), scale, self.rows[hints], self._seed))

    def collapsed_share(self, law: Law, run: Map) -> float:
        assert isinstance(law, CountLaw)
        return collapsed_share(law.normaliser, self.rows, run)


class PresenceFamily:
    distinct = True
    tolerances = (1e-2, 3e-3)

    def __init__(self, counts: Sparse, seed: int) -> None:
        (self.rows, self._repeats), self._seed = first_uses(counts), seed
        self._lengths = lengths_of(counts)

    def first_pull(self, pairs: WordPairs) -> float:
        """The fewer of a document's pairs of words are fitted, the stronger each may be."""
        shares = self.rows.sum(axis=0) / self.rows.nnz
        return _FIRST_PULL / np.sqrt(max(2 * shares[pairs.first] @ shares[pairs.second], 0.01))

    def without_pairs(self) -> PresenceLaw:
        none = WordPairs(*np.zeros((2, 0), np.int32))
        return self.law(CappedProblem(self.rows, none, None, serial_map, True).solve(1, 1), None)

    def law(self, solution: Solution, scale: float | None) -> PresenceLaw:
        n_chains = affordable_chains(self.rows.shape[1], int(lengths_of(self.rows).max()))
        return PresenceLaw(Ladder(make_field(*solution), scale, n_chains, self._seed), *self._base)

    def collapsed_share(self, law: Law, run: Map) -> float:
        assert isinstance(law, PresenceLaw)
        return reach.collapsed_share(law.ladder, self.rows, run)

    @cached_property
    def _base(self) -> tuple[FloatArray, FloatArray]:
        """The variety and the urn, which do not depend on the pairs."""
        variety = fit_variety(lengths_of(self.rows), self._lengths, self.rows.shape[1])
        return variety, fit_urn(self._repeats, self.rows)


Family: TypeAlias = CountFamily | PresenceFamily

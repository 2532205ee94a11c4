"""The best missing links of a whole collection, from the best of each document."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from linktopics.base.sparse_rows import row_sums
from linktopics.model.fitted import FittedModel
from linktopics.model.suggest.eligibility import (
    are_pages,
    changelogs,
    index_pages,
    stubs,
    unused_stubs,
)
from linktopics.ranking.features.queries import Queries
from linktopics.ranking.index.products import multiply_rows
from linktopics.ranking.retrieval import ScoredPairs, TargetFilter
from linktopics.ranking.scoring import PairScorer
from linktopics.ranking.signals.mentions import does_mention, mentioned_more_than_mentioning

# Among pages, this many times the wanted pairs are kept, to replace those that are dropped below.
_SPARE = 4
_COPY_COSINE = 0.9  # Pages so alike are versions of one text, which `check` lists.
# One page may take this share of the list, or this many places of a short one.
_SHARE_OF_PLACES, _FEWEST_PLACES = 0.1, 2


class Shortlist:
    """The rules for links that nobody asked about: those of `--all`, a report and an export."""

    def __init__(self, fitted: FittedModel, scorer: PairScorer[Queries]) -> None:
        self._fitted, self._direction = fitted, scorer.direction
        self._reads_mentions = scorer.reads("mentions")
        self._is_index, self._is_stub = index_pages(fitted), stubs(fitted)
        self.takes_part = ~(unused_stubs(fitted) | changelogs(fitted))

    def narrow(self, allowed: TargetFilter) -> TargetFilter:
        """Without changelogs, and stubs that nothing links to."""
        if self.takes_part.all():
            return allowed
        offered = True if allowed.offered is None else allowed.offered
        return allowed._replace(offered=offered & self.takes_part)

    def orient(self, allowed: TargetFilter) -> TargetFilter:
        """An undirected, undated pair is asked about only from the end that mentions the other."""
        if self._direction != "both" or not self._reads_mentions or allowed.order is not None:
            return allowed
        backwards, excluded = mentioned_more_than_mentioning(self._fitted.index), allowed.excluded
        return allowed._replace(excluded=backwards if excluded is None else excluded + backwards)

    def admit(self, pairs: ScoredPairs) -> ScoredPairs:
        """A link from an index page, or to a stub, needs a mention. None starts from a stub."""
        sources, targets = pairs.ends(self._direction)
        is_guess = self._is_index[sources] | self._is_stub[targets]
        if is_guess.any() and self._reads_mentions:
            is_guess &= ~does_mention(self._fitted.index, sources, targets)
        take_part = self.takes_part[sources] & self.takes_part[targets] & ~self._is_stub[sources]
        return pairs.take(take_part & ~is_guess)

    def select(self, batches: Iterable[ScoredPairs], n: int) -> ScoredPairs:
        """The `n` best of the admitted pairs, in order. Only a few times as many are ever held."""
        wanted = n * _SPARE if are_pages(self._fitted) else n
        waiting: list[ScoredPairs] = []
        for pairs in batches:
            waiting.append(self.admit(pairs))
            if sum(len(part.score) for part in waiting) > 2 * wanted:
                waiting = [self._best_distinct(waiting, wanted)]
        best = self._best_distinct(waiting, wanted)
        return self._diversify(best, n) if wanted > n else best

    def _best_distinct(self, parts: list[ScoredPairs], n: int) -> ScoredPairs:
        """Without a direction a pair may be found from both ends, and keeps its higher score."""
        pairs = ScoredPairs.concatenate(parts)
        pairs = pairs.take(np.argsort(-pairs.score, kind="stable"))
        if self._direction == "both":
            low, high = np.sort([pairs.query, pairs.other], axis=0)
            firsts = np.unique(low * len(self.takes_part) + high, return_index=True)[1]
            pairs = pairs.take(np.sort(firsts))
        return pairs.take(slice(n))

    def _diversify(self, pairs: ScoredPairs, n: int) -> ScoredPairs:
        """`n` of these sorted pairs, without copies. A page exceeds its share only to fill up."""
        words, most = self._fitted.index.words, max(_SHARE_OF_PLACES * n, _FEWEST_PLACES)
        cosines = row_sums(multiply_rows(words, pairs.query, words, pairs.other))
        pairs = pairs.take(cosines < _COPY_COSINE)
        places, is_excess = Counter[int](), np.ones(len(pairs.score), bool)
        for place, ends in enumerate(zip(pairs.query.tolist(), pairs.other.tolist(), strict=True)):
            if all(places[end] < most for end in ends):
                places.update(ends)
                is_excess[place] = False
        return pairs.take(np.sort(np.argsort(is_excess, kind="stable")[:n]))

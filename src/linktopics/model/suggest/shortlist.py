"""The best missing links of a whole collection, from the best of each document."""

from collections.abc import Iterable

import numpy as np

from linktopics.model.fitted import FittedModel
from linktopics.model.suggest import eligibility, variety
from linktopics.ranking.search.found import Found
from linktopics.ranking.search.restriction import Restriction
from linktopics.ranking.search.searcher import Searcher
from linktopics.ranking.signals.mentions import does_mention, mentioned_more_than_mentioning


class Unasked:
    """The rules for links that nobody asked about: those of `--all`, a report and an export."""

    def __init__(self, fitted: FittedModel, searcher: Searcher) -> None:
        self._fitted, self._searcher = fitted, searcher
        self._is_index, self._is_stub = eligibility.indexes(fitted), eligibility.stubs(fitted)
        self.takes_part = ~(eligibility.unused_stubs(fitted) | eligibility.records(fitted))

    def narrowed(self, restriction: Restriction) -> Restriction:
        """Without records, and stubs that nothing links to."""
        if self.takes_part.all():
            return restriction
        offered = True if restriction.offered is None else restriction.offered
        return restriction._replace(offered=offered & self.takes_part)

    def admitted(self, found: Found) -> Found:
        """A link from a list of links, or to a stub, needs a mention. None starts from a stub."""
        sources, targets = found.ends(self._searcher.direction)
        is_guess = self._is_index[sources] | self._is_stub[targets]
        if is_guess.any() and self._searcher.scorer.reads_mentions:
            is_guess &= ~does_mention(self._fitted.index, sources, targets)
        are_fit = self.takes_part[sources] & self.takes_part[targets] & ~self._is_stub[sources]
        return found.take(np.flatnonzero(are_fit & ~is_guess))


class Shortlist:
    def __init__(self, fitted: FittedModel, searcher: Searcher, n: int) -> None:
        self._fitted, self._searcher, self._n = fitted, searcher, n
        self._wanted = n * variety.SPARE if eligibility.are_pages(fitted) else n
        self._rules = Unasked(fitted, searcher)

    def narrowed(self, restriction: Restriction) -> Restriction:
        """A pair of pages reads from the one that mentions the other."""
        searcher, pairs = self._searcher, restriction.pairs
        undated = restriction.order is None
        if searcher.direction == "both" and searcher.scorer.reads_mentions and undated:
            backwards = mentioned_more_than_mentioning(self._fitted.index)
            pairs = backwards if pairs is None else pairs + backwards
        return self._rules.narrowed(restriction)._replace(pairs=pairs)

    def best(self, batches: Iterable[Found]) -> Found:
        waiting: list[Found] = []
        for found in batches:
            waiting.append(self._rules.admitted(found))
            if sum(len(part.score) for part in waiting) > 2 * self._wanted:
                waiting = [self._best_pairs(waiting)]
        best = self._best_pairs(waiting)
        return variety.varied(best, self._fitted.index, self._n) if self._wanted > self._n else best

    def _best_pairs(self, parts: list[Found]) -> Found:
        """Without a direction a pair may be found from both ends, and keeps its higher score."""
        found = Found.joined(parts)
        found = found.take(np.argsort(-found.score, kind="stable"))
        if self._searcher.direction == "both":
            low, high = np.sort([found.query, found.other], axis=0)
            firsts = np.unique(low * self._searcher.size + high, return_index=True)[1]
            found = found.take(np.sort(firsts))
        return found.take(slice(self._wanted))

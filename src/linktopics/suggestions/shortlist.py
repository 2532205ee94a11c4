"""Which links make sense, and the best of them in a whole collection.

A ranker scores some pages highly with everything: changelogs, index pages and stubs. A user who
asks about such a page gets an answer, but a list for the whole collection would fill up with them.
`Shortlist` recognises them from paths, lengths and links, and leaves them out.
"""

import re
from collections import Counter
from collections.abc import Iterable
from weakref import WeakKeyDictionary

import numpy as np

from linktopics.base.arrays import BoolArray
from linktopics.base.sparse_rows import row_sums
from linktopics.corpus.table import as_text
from linktopics.describing.cited_works import years_of
from linktopics.model.fitted import FittedModel
from linktopics.ranking.queries import Queries
from linktopics.ranking.retrieval import ScoredPairs, TargetFilter
from linktopics.ranking.scorer import PairScorer
from linktopics.ranking.signals.mention_signals import does_mention, mentioned_more_than_mentioning
from linktopics.ranking.sparse_products import multiply_rows

# Citations point back in time, but for papers in press and years that are entered wrongly.
_LEAST_BACKWARD = 0.9
# A stub has less than a sentence beyond its title, and far less than the collection's usual note.
_STUB_TOKENS, _STUB_SHARE = 8, 0.2
# An index page has many links, with hardly more words to each than its anchor text.
_INDEX_LINKS, _INDEX_TOKENS_A_LINK = 10, 8
# The whole name of a file or of a folder above it: "Version history" may well be a feature.
_CHANGELOG = re.compile(
    r"(?:^|/)(?:change[-_ ]?logs?|changes|release[-_ ]?notes|releases|what'?s[-_ ]?new|licen[cs]e)"
    r"(?:/|\.\w+$)",
    re.IGNORECASE,
)
# Among pages, this many times the wanted pairs are kept, to replace those that `_diversify` drops.
_SPARE = 4
_COPY_COSINE = 0.9  # Pages so alike are versions of one text, which `check` lists.
# One page may take this share of the list, or this many places of a short one.
_SHARE_OF_PLACES, _FEWEST_PLACES = 0.1, 2
_STUBS: WeakKeyDictionary[FittedModel, BoolArray] = WeakKeyDictionary()  # Titles are slow to count.


def links_are_citations(fitted: FittedModel) -> bool:
    """Whether a link to a later year is impossible. A note can be edited, and a paper cannot."""
    metadata = fitted.documents.metadata
    if "year" not in metadata or "path" in metadata:
        return False
    if fitted.references is not None:
        return True
    years, links = years_of(fitted.documents), fitted.fit.links.tocoo()
    gaps = years[links.row] - years[links.col]
    backward, forward = (gaps > 0).sum(), (gaps < 0).sum()
    if not backward + forward:
        return not metadata.keys().isdisjoint(("doi", "authors"))
    return bool(backward >= _LEAST_BACKWARD * (backward + forward))


def _are_pages(fitted: FittedModel) -> bool:
    """Whether the documents are notes or pages of a site, rather than papers or rows of a table."""
    return "path" in fitted.documents.metadata


def _changelogs(fitted: FittedModel) -> BoolArray:
    """Changelogs, release notes and licences, which name everything and which nobody revises."""
    paths = fitted.documents.metadata.get("path", [None] * len(fitted.ids))
    return np.array([bool(_CHANGELOG.search(as_text(path))) for path in paths])


def _index_pages(fitted: FittedModel) -> BoolArray:
    """Pages that are little but a list of links, and so seem related to all that they list."""
    links = np.diff(fitted.fit.links.indptr)
    is_list = fitted.fit.counts.sum(axis=1) < _INDEX_TOKENS_A_LINK * links
    return is_list & (links >= _INDEX_LINKS) & _are_pages(fitted)


def _unused_stubs(fitted: FittedModel) -> BoolArray:
    """Stubs that nothing links to. The others collect backlinks, like most pages in Logseq."""
    return stubs(fitted) & (np.bincount(fitted.fit.links.indices, minlength=len(fitted.ids)) == 0)


def stubs(fitted: FittedModel) -> BoolArray:
    """Notes with next to nothing but a title, judged against the collection's usual length."""
    if not _are_pages(fitted):
        return np.zeros(len(fitted.ids), bool)
    if fitted not in _STUBS:
        tokens, titles = fitted.fit.counts.sum(axis=1), fitted.count_titles(fitted.titles)
        body = tokens if titles is None else np.maximum(tokens - titles.sum(axis=1), 0)
        usual = np.median(body[body > 0]) if body.any() else 0
        _STUBS[fitted] = body < min(_STUB_TOKENS, _STUB_SHARE * usual)
    return _STUBS[fitted]


class Shortlist:
    """The rules for links that nobody asked about: those of `--all`, a report and an export."""

    def __init__(self, fitted: FittedModel, scorer: PairScorer[Queries]) -> None:
        self._fitted, self._direction = fitted, scorer.direction
        self._reads_mentions = scorer.reads("mentions")
        self._is_index, self._is_stub = _index_pages(fitted), stubs(fitted)
        self.takes_part = ~(_unused_stubs(fitted) | _changelogs(fitted))

    def narrow(self, allowed: TargetFilter) -> TargetFilter:
        """Also filter out changelogs, and stubs that nothing links to."""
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
        """Drop links from a stub. Keep one from an index or to a stub only if it is a mention."""
        sources, targets = pairs.ends(self._direction)
        is_guess = self._is_index[sources] | self._is_stub[targets]
        if is_guess.any() and self._reads_mentions:
            is_guess &= ~does_mention(self._fitted.index, sources, targets)
        take_part = self.takes_part[sources] & self.takes_part[targets] & ~self._is_stub[sources]
        return pairs.take(take_part & ~is_guess)

    def select(self, batches: Iterable[ScoredPairs], n: int) -> ScoredPairs:
        """The `n` best of the admitted pairs, in order. Only a few times as many are ever held."""
        wanted = n * _SPARE if _are_pages(self._fitted) else n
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
        """The first `n` of these sorted pairs, skipping near-duplicate pages.

        A page gets more than its share of the places only if the list would otherwise be short.
        """
        words, most = self._fitted.index.words, max(_SHARE_OF_PLACES * n, _FEWEST_PLACES)
        cosines = row_sums(multiply_rows(words, pairs.query, words, pairs.other))
        pairs = pairs.take(cosines < _COPY_COSINE)
        places, is_excess = Counter[int](), np.ones(len(pairs.score), bool)
        for place, ends in enumerate(zip(pairs.query.tolist(), pairs.other.tolist(), strict=True)):
            if all(places[end] < most for end in ends):
                places.update(ends)
                is_excess[place] = False
        return pairs.take(np.sort(np.argsort(is_excess, kind="stable")[:n]))

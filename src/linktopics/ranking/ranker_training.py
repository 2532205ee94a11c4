"""Training the ranker of a fitted model, and bringing it up to date.

Its examples come from rounds that hold out documents and links. In each round every feature is
computed afresh without what is held out. So the network learns to find links that its features have
not seen, which is what it must do in use.
"""

import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base import progress
from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.base.sparse_rows import inverse_document_frequency, with_values
from linktopics.base.threads import single_threaded_blas, thread_map
from linktopics.corpus.corpus import links_among, random_folds, undirected
from linktopics.corpus.references import References
from linktopics.ranking.embeddings import StoredEmbeddings
from linktopics.ranking.link_graph import LinkPattern, WalkGraph, forest_fire_sample
from linktopics.ranking.mention_index import Mentions
from linktopics.ranking.network import Examples, train_network
from linktopics.ranking.projection import WordToGraphProjection, prefix_stems
from linktopics.ranking.queries import Queries
from linktopics.ranking.ranker import RANKER_SIGNALS, Ranker, side_information
from linktopics.ranking.retrieval import generate_candidates
from linktopics.ranking.scorer import compute_features
from linktopics.ranking.search_index import FEWEST_LINKS, Index, NewDocuments, SideInformation
from linktopics.ranking.signals.text_signals import COSINE
from linktopics.ranking.sparse_products import entries_at, masked_product, padded, top_per_row
from linktopics.topics.fit import LinkFit

# A round holds out a fifth of the documents and a tenth of the other links: enough to learn from,
# while the graph that is left still looks like the whole.
ROUNDS, _LINK_FOLDS = 5, 10
# More queries than this teach hardly more, so a larger collection has fewer rounds.
_ENOUGH_QUERIES, _FEWEST_ROUNDS, _QUERIES_PER_KIND = 2_000, 2, 600
_SAMPLE_SIZE = 30_000, 2_000_000  # The most documents and tokens, which bound time and memory.

# A list has the best candidates, as hard negatives, and a uniform sample to stand for the rest.
# True links take the sample's first places, and are capped so that a hub does not dominate.
_HARD, _SAMPLED, _MOST_LINKS = 24, 40, 12

# New documents come in several forms, so the held-out ones do too. One in five brings about half of
# its links. A quarter have no title, like a bare text. A fifth are asked about again, cut to the
# few words that people type.
_ONE_IN_WITH_LINKS, _UNTITLED_SHARE, _SHORT_SHARE, _SHORT_TOKENS = 5, 0.25, 0.2, (3, 20)


def train_ranker(
    fit: LinkFit,
    *,
    vocabulary: list[str],
    titles: Sparse | None,
    embedded: StoredEmbeddings | None,
    references: References | None = None,
    mentions: Mentions | None = None,
    n_jobs: int | None,
) -> Ranker:
    """A ranker, which has a network only if that beats TF-IDF on held-out links.

    `titles` holds the word counts of the documents' titles, (documents, words).
    """
    network, stems, n_links = None, prefix_stems(vocabulary), fit.links.nnz
    side_info = side_information(titles, embedded, references, _if_learnable(mentions, fit))
    if n_links >= FEWEST_LINKS and (examples := training_examples(fit, stems, side_info, n_jobs)):
        with progress.task("Training the ranker"), single_threaded_blas():
            network = train_network(examples, {COSINE: 1.0}, fit.settings.seed)
    if network is None:
        return Ranker(None, None, None, n_links, mentions=mentions)
    projection = WordToGraphProjection.of_fit(fit, stems, n_jobs)
    return Ranker(network, projection, titles, n_links, mentions=mentions)


def _if_learnable(mentions: Mentions | None, fit: LinkFit) -> Mentions | None:
    """A network can weigh mentions only if enough of the links go with one."""
    if mentions is None:
        return None
    named = np.count_nonzero(masked_product(fit.links, mentions.names, mentions.found).data)
    return mentions if named + len(mentions.labels.source) >= FEWEST_LINKS else None


# Bringing the ranker up to date after a change to the collection.

# An update keeps the network until the number of links has changed by this factor. Training itself
# hides over a third of the links, so a smaller change is within what it has met.
_STALE = 1.25


def update_ranker(
    previous: Ranker,
    fit: LinkFit,
    *,
    vocabulary: list[str],
    titles: Sparse | None,
    embedded: StoredEmbeddings | None,
    references: References | None,
    find_mentions: Callable[[], Mentions | None],
    keeps_projection: bool,
    old_columns: IntArray,
    n_jobs: int | None,
) -> Ranker:
    """The ranker for an updated fit, with the same network unless that is stale.

    With `keeps_projection`, the words keep what was learned of them. `old_columns` gives each
    word's earlier column, or -1 for a new one.
    """
    mentions = find_mentions()
    if _is_stale(previous, fit, titles, references):
        return train_ranker(
            fit,
            vocabulary=vocabulary,
            titles=titles,
            embedded=embedded,
            references=references,
            mentions=mentions,
            n_jobs=n_jobs,
        )
    kept = replace(previous, mentions=mentions)
    if previous.projection is None:
        return kept
    if keeps_projection:
        projection = previous.projection.reindexed(old_columns, vocabulary)
    else:
        projection = WordToGraphProjection.of_fit(fit, prefix_stems(vocabulary), n_jobs)
    return replace(kept, projection=projection, titles=titles)


def _is_stale(
    previous: Ranker, fit: LinkFit, titles: Sparse | None, references: References | None
) -> bool:
    """Whether the number of links, or the kinds of side information, differ from training's."""
    if (
        previous.n_links < FEWEST_LINKS
        or not 1 / _STALE < fit.links.nnz / previous.n_links < _STALE
    ):
        return True
    if previous.network is None:  # About as many links would teach no more than before.
        return False
    reads_references = "query.references" in previous.network.names
    has_references = bool(references and references.cites.nnz)
    return (titles is None) != (previous.titles is None) or reads_references != has_references


class HoldoutRound(NamedTuple):
    """Rows number the kept documents first, and then the held-out ones."""

    counts: Sparse  # (kept, words)
    links: Sparse  # (kept, kept) without the hidden ones
    order: IntArray  # (all,) each row's place in the collection
    new_counts: Sparse  # (held out, words)
    shown: Sparse  # (all, all) the links that some held-out documents bring with them
    hidden: Sparse  # (all, all) the links to find


def training_examples(
    fit: LinkFit, stems: IntArray, side_info: SideInformation, n_jobs: int | None
) -> Examples | None:
    """The examples of all the rounds. Of `fit`, only the data and the settings are read."""
    settings, cancelled = fit.settings, threading.Event()
    rows = forest_fire_sample(fit.counts, fit.links, *_SAMPLE_SIZE, settings.seed)
    counts, links, side_info = fit.counts[rows], links_among(fit.links, rows), side_info.take(rows)

    # A round asks about a fifth of the linked documents as new, and about as many as fitted.
    per_round = 2 * np.count_nonzero(np.diff(undirected(links).indptr)) / ROUNDS
    n_rounds = int(np.clip(np.rint(_ENOUGH_QUERIES / max(per_round, 1)), _FEWEST_ROUNDS, ROUNDS))

    def one_round(number: int) -> list[Examples]:
        round_ = hold_out(counts, links, settings.directed, settings.seed, number)
        batches = round_examples(round_, fit, stems, side_info, number) if round_ else ()
        found = list(takewhile(lambda _: not cancelled.is_set(), batches))
        advance(1)
        return found

    with (
        progress.task("Holding out links for the ranker", n_rounds) as advance,
        single_threaded_blas(),
        thread_map(n_jobs) as run,
    ):
        try:
            parts = [part for found in run(one_round, range(n_rounds)) for part in found]
        finally:
            cancelled.set()
    return Examples.concatenate(parts) if parts else None


def hold_out(
    counts: Sparse, links: Sparse, directed: bool, seed: int, number: int
) -> HoldoutRound | None:
    """Hold out fold `number` of the documents, and some other links. None if no words are left."""
    n = counts.shape[0]
    held = random_folds(n, ROUNDS, seed) == number
    order, n_kept = np.argsort(held, kind="stable"), n - int(held.sum())
    if not counts[order[:n_kept]].nnz:
        return None
    ordered = links_among(links, order).tocoo()
    folds = _link_folds(ordered, directed, seed + 1 + number)
    low, high = np.sort([ordered.row, ordered.col], axis=0)
    seen = (high < n_kept) & (folds > 0)
    shown = (low < n_kept) & (high >= n_kept) & (high % _ONE_IN_WITH_LINKS == 0) & (folds % 2 == 0)

    def only(chosen: BoolArray) -> Sparse:
        ends = ordered.row[chosen], ordered.col[chosen]
        return sparse.csr_array((ordered.data[chosen], ends), ordered.shape)

    return HoldoutRound(
        counts[order[:n_kept]],
        only(seen)[:n_kept, :n_kept],
        order,
        counts[order[n_kept:]],
        only(shown),
        only(~seen & ~shown),
    )


def _link_folds(links: sparse.coo_array, directed: bool, seed: int) -> IntArray:
    """Without directions, a link and the link back are one and share a fold."""
    ends = np.array([links.row, links.col], np.int64)
    one, other = ends if directed else np.sort(ends, axis=0)
    pairs, pair = np.unique(one * links.shape[0] + other, return_inverse=True)
    return random_folds(len(pairs), _LINK_FOLDS, seed)[pair]


def round_examples(
    round_: HoldoutRound, fit: LinkFit, stems: IntArray, side_info: SideInformation, number: int
) -> Iterator[Examples]:
    """A batch for each kind of query that has hidden links: fitted, new, and new but short."""
    n, n_new = round_.counts.shape[0], round_.new_counts.shape[0]
    counts, new_counts, links = round_.counts, round_.new_counts, round_.links
    kept, held = map(side_info.take, np.split(round_.order, [n]))
    if kept.mentions and held.mentions:
        # Else a name that is mentioned without its words would give a hidden link away.
        counts = counts + kept.mentions.missing_words(links)
        new_counts = new_counts + held.mentions.missing_words(links)
    idf = inverse_document_frequency(counts)
    projection = WordToGraphProjection.learn(counts, links, idf, stems, fit)
    index = Index(counts, links, fit.settings.directed, projection, kept)

    rng = np.random.default_rng([fit.settings.seed, number])
    shown = LinkPattern(round_.shown[n:, :n], round_.shown[:n, n:].T.tocsr())
    among = sparse.csr_array((n_new, n_new), dtype=np.int32)
    # As in use, only fitted documents have references.
    held = held._replace(references=None, titles=_drop_some_titles(held.titles, rng))
    new = NewDocuments(index, new_counts, shown, among, held)
    bare = held._replace(titles=None, mentions=None)
    short = NewDocuments(index, _shorten(new_counts, rng), shown, among, bare)

    # As in use, a fitted query has no new documents among its targets.
    hidden, among_fitted = WalkGraph(round_.hidden), WalkGraph(round_.hidden[:n, :n])
    kinds = (None, among_fitted, 1), (new, hidden, 1), (short, hidden, _SHORT_SHARE)
    for docs, truth, share in kinds:
        first = 0 if docs is None else n
        asked = rng.permutation(first + np.flatnonzero(truth.degree[first:]))[:_QUERIES_PER_KIND]
        if len(rows := np.sort(asked[: round(share * len(asked))])):
            yield _batch_examples(Queries(index, docs, rows), truth, round_.order, rng)


def _drop_some_titles(titles: Sparse | None, rng: np.random.Generator) -> Sparse | None:
    if titles is None:
        return None
    kept = rng.random(titles.shape[0]) >= _UNTITLED_SHARE
    return sparse.diags_array(kept.astype(np.int32), dtype=np.int32, format="csr") @ titles


def _shorten(counts: Sparse, rng: np.random.Generator) -> Sparse:
    """A binomial sample of a few of each document's tokens."""
    chances = rng.uniform(*_SHORT_TOKENS, counts.shape[0]) / np.maximum(counts.sum(axis=1), 1)
    short = counts.copy()
    short.data[:] = rng.binomial(counts.data, np.repeat(chances.clip(0, 1), np.diff(counts.indptr)))
    short.eliminate_zeros()
    return short


def _batch_examples(
    queries: Queries, truth: WalkGraph, order: IntArray, rng: np.random.Generator
) -> Examples:
    ways = ("out", "in") if queries.index.directed else ("both",)
    targets, placed, weights = _sample_targets(queries, truth.both[queries.rows], ways[0], rng)
    true = np.stack([entries_at(truth.towards(w)[queries.rows], targets) > 0 for w in ways], 1)
    known = np.stack([queries.is_linked(targets, way) for way in ways], 1)
    columns = compute_features(RANKER_SIGNALS, queries, targets)
    return Examples(
        list(columns),
        order[queries.rows],
        order[targets],
        features=np.stack(np.broadcast_arrays(*columns.values()), axis=-1),
        positives=true & placed[:, None, :],
        negatives=weights[:, None, :] * ~(true | known),
        is_new=queries.rows >= len(queries.index),
    )


def _sample_targets(
    queries: Queries, true: Sparse, direction: str, rng: np.random.Generator
) -> tuple[IntArray, BoolArray, FloatArray]:
    """The targets, the places that hold true links, and each other place's importance weight."""
    targets = rng.integers(queries.n_documents, size=(len(queries.rows), _HARD + _SAMPLED))
    is_hard, placed = np.zeros((2, *targets.shape), bool)
    hard, valid = generate_candidates(queries, _HARD, direction)
    targets[:, : hard.shape[1]][valid], is_hard[:, : hard.shape[1]] = hard[valid], valid
    links, chosen = padded(top_per_row(with_values(true, 1 + rng.random(true.nnz)), _MOST_LINKS))
    span = slice(_HARD, _HARD + links.shape[1])
    targets[:, span][chosen > 0], placed[:, span] = links[chosen > 0], chosen > 0
    sampled = ~is_hard & ~placed
    weights = sampled * (queries.n_documents / sampled.sum(axis=1, keepdims=True))
    # A draw that repeats a candidate would count it twice.
    weights[((targets[:, :, None] == hard[:, None, :]) & valid[:, None, :]).any(axis=2)] = 0
    return targets, placed, (weights + is_hard).astype(np.float32)

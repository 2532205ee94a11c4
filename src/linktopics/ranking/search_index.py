"""The documents as the signals read them: the fitted ones in an `Index`, and any new ones.

A *view* has one number, or one sparse or dense row, for each document of a set. Each is built when
it is first needed, and then cached. A *row view* can be built for a few documents alone, so that
one question to a large collection does not pay for all of it.
"""

from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, NamedTuple, Self, TypeVar, cast

import numpy as np

from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.base.kmeans import kmeans
from linktopics.base.sparse_rows import (
    inverse_document_frequency,
    normalise_rows,
    product,
    row_shares,
    unit_rows,
    with_values,
    word_vectors,
)
from linktopics.ranking.link_graph import LinkPattern, WalkGraph
from linktopics.ranking.mention_index import Mentions
from linktopics.ranking.projection import WordToGraphProjection, graph_context
from linktopics.ranking.sparse_products import (
    add_dots,
    compact,
    padded,
    top_per_row,
    top_product,
    unpadded,
)
from linktopics.topics.fit import DocumentFeatures, LinkFit

Built = TypeVar("Built")

# A search by words, references or mentions keeps this many matches: twice the ranker's candidates.
NEAREST = 200
# Walks start from this many nearest texts, weighted by cosine³ so that the closest few dominate.
_SEEDS, _SEED_POWER = 30, 3
_RANKED = 100  # Ranks among the nearest texts are cut off here, within what a search finds.
_TOP_TEXTS = 10  # Their mean cosine says how close a good match is for one query.
# The mean embedding is shrunk as if by this many zeros, or two documents would be opposites.
_CENTRE_PRIOR = 10
_TRUST_LINKS, _CHANCE = 1_000, 0.1  # In a sample of this many, three standard errors are 0.1.
# With fewer links than this, nothing that is learned from them can be told from chance.
FEWEST_LINKS = 30
_ROUNDING = np.float32(1e-5)  # Two ways of summing one cosine differ by less.
_COSINES_PER_PIECE = 4_000_000  # Bounds the memory of a search.
# A query reads about 5,000 points, however many there are. Few clusters need a second cell.
_CLUSTER_SIZE, _CELL_SIZE, _PROBES = 160, 256, 32


class SideInformation(NamedTuple):
    """What may be known of some documents beyond their words and links, with a row for each."""

    titles: Sparse | None = None  # (documents, words) counts
    embeddings: FloatArray | None = None  # (documents, dimensions) of unit length
    references: Sparse | None = None  # (documents, cited works outside the collection)
    mentions: Mentions | None = None

    def take(self, rows: IntArray) -> "SideInformation":
        return SideInformation._make(None if part is None else part[rows] for part in self)


def centre_of(embeddings: FloatArray) -> FloatArray:
    return embeddings.sum(axis=0) / np.float32(embeddings.any(axis=1).sum() + _CENTRE_PRIOR)


def centred(embeddings: FloatArray, centre: FloatArray) -> FloatArray:
    """Unit vectors from the `centre`. A row of zeros, which stands for no text, stays so."""
    return normalise_rows(embeddings - embeddings.any(axis=1, keepdims=True) * centre)


def nearest_points(queries: FloatArray, points: FloatArray, n: int) -> IntArray:
    """(queries, n) The rows of the `n` unit `points` with the largest cosines, in no order."""
    step = max(_COSINES_PER_PIECE // len(points), 1)
    pieces = (queries[first : first + step] @ points.T for first in range(0, len(queries), step))
    return np.vstack([_largest(cosines, n) for cosines in pieces])


class Cells(NamedTuple):
    """An inverted file (Sivic and Zisserman 2003): k-means clusters, cut to a bounded size."""

    rows: IntArray  # (cells, _CELL_SIZE) padded with -1
    points: list[FloatArray]  # of each cell
    centres: FloatArray  # (cells, dimensions)

    @classmethod
    def of(cls, points: FloatArray) -> Self:
        (labels,) = kmeans(points, 1 + len(points) // _CLUSTER_SIZE, 1, np.random.default_rng(0))
        clusters = np.split(np.argsort(labels, kind="stable"), np.bincount(labels).cumsum())
        cells = [c[at : at + _CELL_SIZE] for c in clusters for at in range(0, len(c), _CELL_SIZE)]
        rows = np.array([np.pad(c, (0, _CELL_SIZE - len(c)), constant_values=-1) for c in cells])
        members = [points[cell] for cell in cells]
        return cls(rows, members, unit_rows(np.array([own.sum(axis=0) for own in members])))

    def nearest(self, queries: FloatArray, n: int) -> IntArray:
        """As `nearest_points`, among each query's nearest cells, or -1 if they hold too few."""
        probes = nearest_points(queries, self.centres, _PROBES)
        cosines = np.full((*probes.shape, _CELL_SIZE), -np.inf, np.float32)
        order = np.argsort(probes, axis=None, kind="stable")
        cells, starts = np.unique(probes.ravel()[order], return_index=True)
        for cell, places in zip(cells.tolist(), np.split(order, starts[1:]), strict=True):
            (asking, probe), points = np.divmod(places, probes.shape[1]), self.points[cell]
            cosines[asking, probe, : len(points)] = queries[asking] @ points.T
        probe, member = np.divmod(_largest(cosines.reshape(len(queries), -1), n), _CELL_SIZE)
        return self.rows[np.take_along_axis(probes, probe, axis=1), member]


def _largest(cosines: FloatArray, n: int) -> IntArray:
    return np.argpartition(cosines, -min(n, cosines.shape[1]), axis=1)[:, -n:].copy()


class NearestTexts(NamedTuple):
    """The fitted documents with the highest cosine to each query, the nearest first."""

    rows: IntArray  # (queries, n)
    cosines: FloatArray  # (queries, n), and 0 where fewer were found

    @classmethod
    def find(cls, words: Sparse, index: "Index", own_rows: IntArray, n: int) -> Self:
        """By TF-IDF. A query's own row in the index does not count."""
        found, rough = padded(top_product(words, index.by_word, n))
        cosines = np.zeros(found.shape, np.float32)
        add_dots(words, index.words, found, cosines)  # The search may skip common words.
        cosines[(rough == 0) | (found == own_rows[:, None])] = 0
        return cls._sorted(found, cosines)

    @classmethod
    def in_meaning(
        cls, vectors: FloatArray, index: "Index", own_rows: IntArray, n: int, by_cells: bool
    ) -> Self:
        """By centred embeddings, among all the documents or those of the nearest cells."""
        if by_cells:
            found = index.cells.nearest(vectors, n)
        else:
            found = nearest_points(vectors, index.meaning, n)
        cosines = np.zeros(found.shape, np.float32)
        add_dots(vectors, index.meaning, found, cosines)  # BLAS rounds by the batch's shape.
        cosines[(cosines <= 0) | (found == own_rows[:, None])] = 0
        return cls._sorted(found.clip(0), cosines)

    @classmethod
    def _sorted(cls, found: IntArray, cosines: FloatArray) -> Self:
        # The bits of floats that are not negative sort as the floats do. Ties go to the lower row.
        keys = np.sort((-cosines.view(np.int32).astype(np.int64) << 32) + found)
        return cls(keys & 0xFFFFFFFF, (-(keys >> 32)).astype(np.int32).view(np.float32))

    def scale(self, weight: float = 1.0) -> FloatArray:
        """(queries,) The mean of the top cosines over `weight`, kept above zero as a divisor."""
        return self.cosines[:, :_TOP_TEXTS].sum(axis=1) / (_TOP_TEXTS * weight) + np.float32(1e-3)

    def ranks(self, cosines: FloatArray) -> FloatArray:
        """For cosines of shape (queries, targets), how many documents are clearly nearer."""
        rows = zip(-self.cosines[:, :_RANKED], -cosines - _ROUNDING, strict=True)
        counts = np.array([np.searchsorted(own, asked) for own, asked in rows], np.float32)
        return np.where(cosines > 0, counts, np.float32(_RANKED))

    def seeds(self, n_fitted: int) -> Sparse:
        """(queries, fitted) The distribution that a walk starts from, given only a text."""
        weights = self.cosines[:, :_SEEDS] ** _SEED_POWER
        return row_shares(unpadded(self.rows[:, :_SEEDS], weights, n_fitted))


class DocumentSet:
    """The fitted documents, or the new ones, with the views that several signals share.

    A signal builds its other views itself, with `cached_view` or `row_view`.
    """

    def __init__(
        self,
        first: int,
        counts: Sparse,
        links: LinkPattern,
        side_info: SideInformation,
        index: "Index | None" = None,
    ) -> None:
        self.first = first  # The row of the first document. New ones follow the fitted ones.
        self.counts, self.links, self.side_info = counts, links, side_info
        self._index = index  # None in the index itself, which a cycle would keep from being freed.
        self.cache: dict[str, Any] = {}

    def __len__(self) -> int:
        return int(self.counts.shape[0])

    @property
    def index(self) -> "Index":
        """The fitted documents, whose statistics the views of all sets use."""
        return cast(Index, self if self._index is None else self._index)

    @cached_property
    def documents(self) -> DocumentFeatures:
        """The topics, words and blocks that the topic model's own link score reads."""
        raise NotImplementedError

    @cached_property
    def context(self) -> FloatArray:
        """(documents, dimensions) The mean LSA point around each document in the graph."""
        raise NotImplementedError

    @cached_property
    def words(self) -> Sparse:
        """(documents, words) Sublinear TF-IDF of unit length."""
        return compact(word_vectors(self.counts, self.index.idf))

    @cached_property
    def by_word(self) -> Sparse:
        """(words, documents) The inverted index of `words`."""
        return compact(self.words.T.tocsr())

    @cached_property
    def lsa(self) -> FloatArray:
        """(documents, dimensions) of unit length."""
        return self.index.projection.lsa(self.words)

    @cached_property
    def meaning(self) -> FloatArray:
        """(documents, dimensions) The embeddings, less what the whole collection has in common."""
        assert self.side_info.embeddings is not None
        return self.index.centred(self.side_info.embeddings)

    @cached_property
    def surroundings(self) -> Sparse:
        """(documents, fitted) A distribution over each document's neighbours."""
        return self.links.mean

    def fitted_rows(self, rows: IntArray) -> IntArray:
        """Where these documents, or earlier versions of them, are in the index; -1 if nowhere."""
        return rows

    def nearest(self, rows: IntArray, n: int = NEAREST) -> NearestTexts:
        return NearestTexts.find(self.words[rows], self.index, self.fitted_rows(rows), n)


class Index(DocumentSet):
    """The fitted documents.

    Parameters
    ----------
    counts : (documents, words)
    links : (documents, documents)
    directed : whether a link and the link back are different questions.
    projection : None where no network was trained. Only the network's signals need it.
    side_info : titles, embeddings, references and mentions.
    fit : None in training. Only the topic model's own score needs it.
    """

    links: WalkGraph

    def __init__(
        self,
        counts: Sparse,
        links: Sparse,
        directed: bool,
        projection: WordToGraphProjection | None,
        side_info: SideInformation,
        fit: LinkFit | None = None,
    ) -> None:
        super().__init__(0, counts, WalkGraph(links), side_info)
        self.directed, self._projection, self._fit = directed, projection, fit
        self.idf = fit.idf if fit else inverse_document_frequency(counts)
        self.n_queries = 0  # so far, which decides whether whole row views would pay

    @property
    def fit(self) -> LinkFit:
        assert self._fit is not None
        return self._fit

    @property
    def projection(self) -> WordToGraphProjection:
        assert self._projection is not None
        return self._projection

    @cached_property
    def documents(self) -> DocumentFeatures:
        return DocumentFeatures(*map(compact, self.fit.documents))

    @cached_property
    def words(self) -> Sparse:
        is_shared = self._fit and self._fit.settings.hyper.tuned  # Its w̄ is this very matrix.
        return self.documents.words if is_shared else super().words

    @cached_property
    def context(self) -> FloatArray:
        return graph_context(self.lsa, self.links)

    def centred(self, embeddings: FloatArray) -> FloatArray:
        """Unit vectors from the fitted documents' mean."""
        return centred(embeddings, self._centre)

    @cached_property
    def _centre(self) -> FloatArray:
        assert self.side_info.embeddings is not None
        return centre_of(self.side_info.embeddings)

    @cached_property
    def cells(self) -> Cells:
        return Cells.of(self.meaning)

    @cached_property
    def meaning_trust(self) -> float:
        """From 0 to 1, how well the embeddings tell links from random pairs, relative to the words.

        It weighs them wherever no network does. It is low for an encoder of another language.
        """
        if (embeddings := self.side_info.embeddings) is None:
            return 0.0
        if (links := self.links.out.tocoo()).nnz < FEWEST_LINKS:
            return 1.0
        rng = np.random.default_rng(0)
        chosen = rng.integers(links.nnz, size=_TRUST_LINKS)
        sources, targets = links.row[chosen], links.col[chosen]
        ends = sources, targets, rng.permutation(targets)
        own, linked, other = (self.centred(embeddings[rows]) for rows in ends)
        of_meaning = np.sign((own * (linked - other)).sum(axis=1)).mean()  # 2 AUC - 1
        own, linked, other = (word_vectors(self.counts[rows], self.idf) for rows in ends)
        of_words = np.sign(own.multiply(linked - other).sum(axis=1)).mean()
        # Where neither tells links from chance, the links say nothing against the embeddings.
        return float(np.clip(of_meaning / of_words, 0, 1)) if of_words > _CHANCE else 1.0

    @cached_property
    def leaders(self) -> tuple[Sparse, Sparse]:
        """(blocks, documents) and (topics, documents): each group's best linked members."""
        popularity = np.sqrt(self.links.degree + 0.1)  # Above zero, to keep unlinked members.
        groups = (self.documents.blocks, self.documents.topics)
        members = (compact(group.T.tocsr()) for group in groups)
        blocks, topics = (with_values(m, m.data * popularity[m.indices]) for m in members)
        return top_per_row(blocks, NEAREST), top_per_row(topics, NEAREST)

    @cached_property
    def by_degree(self) -> IntArray:
        """The rows, the best linked first."""
        return np.argsort(-self.links.degree, kind="stable")


class Excerpt(DocumentSet):
    """The fitted documents at the sorted `rows`, with what row views read of them."""

    def __init__(self, index: Index, rows: IntArray) -> None:
        links = LinkPattern(index.links.out[rows], index.links.into[rows])
        super().__init__(0, index.counts[rows], links, SideInformation(), index)
        self._rows = rows

    def fitted_rows(self, rows: IntArray) -> IntArray:
        return self._rows[rows]

    @cached_property
    def context(self) -> FloatArray:
        return self.index.context[self._rows]

    @cached_property
    def meaning(self) -> FloatArray:
        return self.index.meaning[self._rows]


class NewDocuments(DocumentSet):
    """Documents that the fit did not see, placed among those of an index.

    Parameters
    ----------
    index : the fitted documents.
    counts : (new, words)
    links : their links with the fitted documents.
    among : (new, new) links, which are not suggested again but are no evidence.
    side_info : titles, embeddings and mentions.
    earlier : (new,) the fitted row of each one's earlier version, or -1.
    """

    def __init__(
        self,
        index: Index,
        counts: Sparse,
        links: LinkPattern,
        among: Sparse,
        side_info: SideInformation,
        earlier: IntArray | None = None,
    ) -> None:
        super().__init__(len(index), counts, links, side_info, index)
        self.among = WalkGraph(among)
        self.earlier = np.full(len(self), -1) if earlier is None else earlier

    def fitted_rows(self, rows: IntArray) -> IntArray:
        return self.earlier[rows]

    @cached_property
    def documents(self) -> DocumentFeatures:
        inferred = self.index.fit.infer(self.counts, self.links.both)
        return DocumentFeatures(*map(compact, inferred.documents))

    @cached_property
    def context(self) -> FloatArray:
        return normalise_rows(predicted_context(self) + self.links.mean @ self.index.context)

    @cached_property
    def surroundings(self) -> Sparse:
        """The nearest texts stand in for the links that it has yet to get."""
        return compact(row_shares(self.links.mean + self.proxies))

    @cached_property
    def is_blank(self) -> BoolArray:
        """(new,) Those with no known word, link, mention or embedding to go by."""
        mentions, entries = self.side_info.mentions, np.diff(self.counts.indptr) + self.links.degree
        entries = entries + np.diff(mentions.found.indptr) if mentions else entries
        embeddings = self.side_info.embeddings
        return (entries == 0) & (True if embeddings is None else ~embeddings.any(axis=1))

    @cached_property
    def proxies(self) -> Sparse:
        """(new, fitted) The nearest texts, which take a new document's place in the graph."""
        return self.nearest(np.arange(len(self))).seeds(len(self.index))


View = Callable[[DocumentSet], Any]


def cached_view(build: Callable[[DocumentSet], Built]) -> Callable[[DocumentSet], Built]:
    """Make `build` run only once for a set of documents."""
    name = f"{build.__module__}.{build.__qualname__}"  # Not the function: an index may be pickled.

    @wraps(build)
    def view(docs: DocumentSet) -> Built:
        if name not in docs.cache:
            docs.cache[name] = build(docs)
        return docs.cache[name]

    return view


ROW_VIEWS: set[View] = set()


def row_view(build: Callable[[DocumentSet], Built]) -> Callable[[DocumentSet], Built]:
    """A `cached_view` that gives an `Excerpt` the same rows as it gives the whole index."""
    ROW_VIEWS.add(view := cached_view(build))
    return view


@row_view
def predicted_context(docs: DocumentSet) -> FloatArray:
    """(documents, dimensions) The context that the words alone predict."""
    return normalise_rows(product(docs.words, docs.index.projection.ridge))

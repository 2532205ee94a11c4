"""What sets each topic and community apart: its words, its documents and its links.

`TopicProfiles` and `CommunityProfiles` rank these for names, listings and the report. Everything
stays sparse, since `lch` can have as many communities as there are documents.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from linktopics.base.arrays import BoolArray, FloatArray, IntArray, Sparse
from linktopics.communities.block_model import symmetric_unless_directed
from linktopics.communities.levels import MIN_STABILITY, parent_groups
from linktopics.corpus.table import Metadata
from linktopics.topics.fit import LinkFit

_SAMPLE_SIZE = 20_000  # documents: enough to describe every group, and quick

# A document with less than this of a topic, in tokens, owes its share to the prior alone.
_FEWEST_TOKENS = 0.5
# A background topic reaches this share of the collection, and this many times the median reach.
_BACKGROUND_REACH = 0.5
_BACKGROUND_LEAD = 1.5

_MOST_COMPARED = 2_000  # members of a community, when finding its typical ones
_PRIOR_LINKS = 2.0  # of average fit, so that a document without links is an average one
_INDEX_LINKS = 3.0  # A page with this many times the members' mean links is taken for an index.


def default_level(fit: LinkFit) -> int:
    """The level of the communities that the topics and the link score use."""
    return fit.communities.level if fit.communities else 0


def placed_documents(fit: LinkFit) -> BoolArray:
    """Which documents count as members of their communities. The rest say too little."""
    return fit.communities.placed if fit.communities else np.ones(fit.n_documents, bool)


def standing(fit: LinkFit) -> Metadata:
    """What a condition may ask of the fit: `community`, `level0` and so on, and `confidence`.

    The confidence is a whole percentage. An unplaced document has none of them.
    """
    if fit.partition is None:
        return {}
    columns = {"community": fit.labels} | {f"level{n}": own for n, own in enumerate(fit.levels.T)}
    if fit.communities:
        columns["confidence"] = np.rint(100 * fit.communities.confidence).astype(int)
    unplaced = ~placed_documents(fit)
    return {name: np.ma.array(own, mask=unplaced).tolist() for name, own in columns.items()}


def unstable_communities(fit: LinkFit, level: int) -> BoolArray:
    """Which groups of a level do not survive another start, or lie within one that does not.

    Stability is measured at the default level, so no area above it is marked.
    """
    unstable, found = np.zeros(community_counts(fit)[level], bool), fit.communities
    if found and level >= found.level:
        unstable[found.levels[:, level]] = found.stability[found.labels] < MIN_STABILITY
    return unstable


def community_counts(fit: LinkFit) -> list[int]:
    """The number of communities at each level, counting any that an update has emptied."""
    if fit.communities:
        return (fit.levels.max(axis=0) + 1).tolist()
    return [fit.partition.n_blocks if fit.partition else 0]


def outwards(fit: LinkFit) -> list[tuple[int, int]]:
    """Each level with its neighbour towards the default level, starting from that level."""
    first = default_level(fit)
    coarser = [(level, level + 1) for level in reversed(range(first))]
    finer = [(level, level - 1) for level in range(first + 1, fit.levels.shape[1])]
    return [(first, first), *coarser, *finer]


def twins(fit: LinkFit, level: int, other: int) -> dict[int, int]:
    """Map each community of `level` to the one of the `other` with the same members, if any."""
    own, theirs = fit.levels[:, level], fit.levels[:, other]
    numbers, rows = np.unique(own, return_index=True)
    same = np.bincount(own)[numbers] == np.bincount(theirs)[theirs[rows]]
    return dict(zip(numbers[same].tolist(), theirs[rows][same].tolist(), strict=True))


def sample(groups: IntArray, n: int, last: BoolArray | None = None) -> IntArray:
    """A stratified sample of at most `n` rows, in proportion to the root of each group's size.

    Rows that the mask `last` marks are taken only when their group has no others.
    """
    if len(groups) <= n:
        return np.arange(len(groups))
    shuffled = np.random.default_rng(0).random(len(groups))
    order = np.lexsort((shuffled if last is None else shuffled + last, groups))
    sizes, own = np.bincount(groups), groups[order]
    places = np.arange(1, len(groups) + 1) - (np.cumsum(sizes) - sizes)[own]
    return np.sort(order[np.argsort(places / np.sqrt(sizes[own]), kind="stable")[:n]])


def representatives(fit: LinkFit) -> IntArray:
    """Enough placed documents to tell the words of every community at every level."""
    rows = np.flatnonzero(placed_documents(fit))
    finest = fit.levels[rows, -1]
    return rows[np.union1d(sample(finest, _SAMPLE_SIZE), np.unique(finest, return_index=True)[1])]


class Ranked(NamedTuple):
    """Words, documents or topics, best first."""

    numbers: IntArray
    values: FloatArray | IntArray

    def pairs(self) -> list[tuple[int, float]]:
        return list(zip(self.numbers.tolist(), self.values.tolist(), strict=True))


def best(scores: FloatArray, n: int) -> IntArray:
    """The positions of the `n` highest scores, highest first. The earlier of a tie wins."""
    if not 0 < n < len(scores):
        return np.argsort(-scores, kind="stable")[:n]
    contenders = np.flatnonzero(scores >= np.partition(scores, -n)[-n])
    return contenders[np.argsort(-scores[contenders], kind="stable")[:n]]


def row_of(matrix: Sparse, row: int) -> tuple[IntArray, FloatArray]:
    """The columns and values of one row."""
    span = slice(matrix.indptr[row], matrix.indptr[row + 1])
    return matrix.indices[span], matrix.data[span].astype(np.float64)


class TopicProfiles:
    """Each topic's size, words and documents."""

    def __init__(self, fit: LinkFit) -> None:
        self._fit, self._beta = fit, fit.priors.beta
        self.tokens: FloatArray = fit.topic_word.sum(axis=1, dtype=np.float64)
        self.shares: FloatArray = self.tokens / self.tokens.sum()
        self._totals = self.tokens + self._beta * fit.counts.shape[1]

    @cached_property
    def word_marginal(self) -> FloatArray:
        """p(w) = Σ_k p(k) φ_kw."""
        scale = self.shares / self._totals
        return scale @ self._fit.topic_word + self._beta * scale.sum()

    @cached_property
    def background(self) -> BoolArray:
        """The topics that are spread thinly over most documents, as words like "example" are.

        A topic's reach is exp −KL(p(d | k) ‖ p(d)), the share of the collection that it would fill
        evenly (after AlSumait, Barbará, Gentle and Domeniconi 2009). A large subject reaches far
        too, but it leads the documents that it reaches.
        """
        step = -(-self._fit.n_documents // _SAMPLE_SIZE)
        tokens = sparse.coo_array(self._fit.doc_topic[::step], dtype=np.float64)
        sizes, theta = tokens.sum(axis=0), tokens.data / tokens.sum(axis=1)[tokens.row]
        logs = np.bincount(tokens.col, tokens.data * np.log(theta), len(sizes))
        usual_share = np.exp(logs / np.maximum(sizes, 1e-9))
        reach = sizes / max(sizes.sum(), 1e-9) / usual_share
        least = max(_BACKGROUND_REACH, _BACKGROUND_LEAD * float(np.median(reach)))
        return (reach > least) & (usual_share < 0.5)

    def main_topics(self, proportions: FloatArray, counts: Sparse) -> IntArray:
        """Each document's largest topic that is no background topic; -1 if it has no words.

        The documents may be fitted or new. `proportions` is their θ, and `counts` their words.
        """
        largest = np.where(self.background, -1, proportions).argmax(axis=1)
        return np.where(counts.sum(axis=1) > 0, largest, -1)

    def words(self, topic: int, n: int, relevance: float = 1.0) -> Ranked:
        """The `n` most relevant words, with their φ.

        Relevance is λ log φ + (1 − λ) log(φ / p(w)), as in LDAvis (Sievert and Shirley 2014).
        """
        words, counts = row_of(self._fit.topic_word, topic)
        phi = (counts + self._beta) / self._totals[topic]
        top = best(np.log(phi) - (1 - relevance) * np.log(self.word_marginal[words]), n)
        return Ranked(words[top], phi[top])

    def documents(self, topic: int, n: int) -> Ranked:
        """The `n` documents with the largest θ of this topic, and that θ."""
        fit = self._fit
        rows, counts = row_of(self._topic_doc, topic)
        rows, counts = rows[counts >= _FEWEST_TOKENS], counts[counts >= _FEWEST_TOKENS]
        theta = (counts + fit.block_mass[self._labels[rows], topic]) / self._masses[rows]
        top = best(theta, n)
        return Ranked(rows[top], theta[top])

    @cached_property
    def _topic_doc(self) -> Sparse:
        return self._fit.doc_topic.T.tocsr()

    @cached_property
    def _labels(self) -> IntArray:
        return self._fit.labels

    @cached_property
    def _masses(self) -> FloatArray:
        fit = self._fit
        return fit.doc_topic.sum(axis=1) + fit.block_mass.sum(axis=1)[self._labels]


class GroupWords:
    """The words that mark out groups of documents. A label of -1 is in no group."""

    def __init__(self, counts: Sparse, labels: IntArray, n_groups: int) -> None:
        members = membership(labels, n_groups)
        used = (np.ones(counts.nnz, bool), counts.indices, counts.indptr)
        self._users = (members @ sparse.csr_array(used, counts.shape)).sorted_indices()
        self._tokens = (members @ counts).sorted_indices()
        self._overall = self._users.sum(axis=0) / max(members.nnz, 1)
        self._sizes = np.diff(members.indptr)

    def words(self, group: int, n: int) -> Ranked:
        """The `n` most distinctive words, with the share of the members that use each.

        A word's score is its term in the KL divergence of the group from the collection. Counting
        documents, not tokens, keeps one long member from speaking for the rest.
        """
        words, users = row_of(self._users, group)
        share = users / self._sizes[group]
        # Less half a document, so that a word that one member uses does not lead a large group.
        divergence = (users - 0.5) / self._sizes[group] * np.log(share / self._overall[words])
        emphasis = np.log1p(row_of(self._tokens, group)[1] / users)
        top = best((divergence + 1e-3 * share) * emphasis, n)
        return Ranked(words[top], share[top])


class CommunityProfiles:
    """Each community's members, words, topics and links, at one level.

    Only placed documents are members. `labels` also gives the nearest community of the others. For
    a fit that holds a sample, `sizes` and the links between communities are the whole collection's.
    """

    def __init__(self, fit: LinkFit, level: int | None = None) -> None:
        self._fit, self.level = fit, default_level(fit) if level is None else level
        self.labels: IntArray = np.ascontiguousarray(fit.levels[:, self.level])
        count = community_counts(fit)[self.level]
        self.placed = placed_documents(fit)
        self.sizes: IntArray = np.bincount(self.labels[self.placed], minlength=count)[:count]
        if fit.census:
            groups = np.arange(len(fit.census.sizes))
            if self.level != default_level(fit):
                groups[:], groups[fit.labels] = -1, self.labels
            self._census_groups = membership(groups, max(count, 1))
            self.sizes = (self._census_groups @ fit.census.sizes)[:count]

    @cached_property
    def parents(self) -> IntArray | None:
        """Each one's number in the level above, if there is one; -1 for an empty one."""
        return (
            parent_groups(self.labels, self._fit.levels[:, self.level - 1]) if self.level else None
        )

    def members(self, community: int) -> IntArray:
        return row_of(self._members, community)[0]

    def unplaced(self, community: int) -> IntArray:
        """The documents that are nearest to this community, but are no members of it."""
        return self._unplaced[self.labels[self._unplaced] == community]

    def words(self, community: int, n: int) -> Ranked:
        return self._words.words(community, n)

    def topics(self, community: int, n: int) -> Ranked:
        """The `n` main topics, with their shares of the tokens. Background topics come last."""
        tokens = self._topic_tokens[[community]].toarray()[0].astype(np.float64)
        merit = np.where(self._background, tokens / (tokens.sum() + 1), tokens + (tokens > 0))
        top = best(merit, min(n, int(np.count_nonzero(tokens))))
        return Ranked(top, tokens[top] / (tokens.sum() or 1.0))

    def documents(self, community: int, n: int) -> Ranked:
        """The central ones, with their links inside the community.

        Where only links made the communities, only those links count, and others break ties.
        """
        rows = self.members(community)
        inside, links = self._inside_degrees[rows], self.degrees[rows]
        if self._fit.communities and n and len(rows):
            top = best(_typicality(self._fit, self.labels, rows, inside, self._neighbours), n)
        else:
            top = best(inside + links / (links.max(initial=0) + 1), n)
        return Ranked(rows[top], inside[top])

    @cached_property
    def pairs(self) -> sparse.coo_array:
        """Each link once: in an undirected fit, a link and the link back are one."""
        directed = self._fit.settings.directed
        links = symmetric_unless_directed(self._fit.links, directed)
        return sparse.coo_array(links if directed else sparse.triu(links, k=1))

    @cached_property
    def degrees(self) -> IntArray:
        return self._ends(np.ones(self.pairs.nnz, bool))

    @cached_property
    def links(self) -> Sparse:
        """The number of links between communities; symmetric unless the fit is directed."""
        census, directed = self._fit.census, self._fit.settings.directed
        if census:
            pairs = sparse.csr_array(census.links if directed else np.triu(census.links))
            table = self._census_groups @ pairs @ self._census_groups.T
        else:
            ends = self.labels[np.stack([self.pairs.row, self.pairs.col])[:, self._counted]]
            size = max(len(self.sizes), 1)
            table = sparse.csr_array((np.ones(ends.shape[1], np.int64), tuple(ends)), (size, size))
        if directed:
            return table
        return sparse.csr_array(table + sparse.triu(table, k=1).T + sparse.tril(table, k=-1).T)

    @cached_property
    def links_inside(self) -> IntArray:
        return self.links.diagonal()

    @cached_property
    def links_outside(self) -> IntArray:
        if self._fit.census:  # It has no links to unplaced documents.
            out, into = (self.links.sum(axis=axis) - self.links_inside for axis in (1, 0))
            return out + into * self._fit.settings.directed
        ends = np.bincount(self.labels, self.degrees * self.placed, self.links.shape[0])
        return ends.astype(np.int64) - 2 * self.links_inside

    @cached_property
    def _inside_degrees(self) -> IntArray:
        labels = self.labels
        return self._ends(self._counted & (labels[self.pairs.row] == labels[self.pairs.col]))

    @cached_property
    def _counted(self) -> BoolArray:
        """Which `pairs` join two placed documents."""
        return self.placed[self.pairs.row] & self.placed[self.pairs.col]

    @cached_property
    def _unplaced(self) -> IntArray:
        return np.flatnonzero(~self.placed)

    def _ends(self, chosen: np.ndarray) -> IntArray:
        ends = np.concatenate([self.pairs.row[chosen], self.pairs.col[chosen]])
        return np.bincount(ends, minlength=self._fit.n_documents)

    @cached_property
    def _neighbours(self) -> Sparse:
        return symmetric_unless_directed(self._fit.links, directed=False)

    @cached_property
    def _topic_tokens(self) -> Sparse:
        return self._members.astype(np.float32) @ self._fit.doc_topic

    @cached_property
    def _background(self) -> BoolArray:
        return TopicProfiles(self._fit).background

    @cached_property
    def _members(self) -> Sparse:
        return membership(np.where(self.placed, self.labels, -1), len(self.sizes))

    @cached_property
    def _words(self) -> GroupWords:
        return GroupWords(self._fit.counts, np.where(self.placed, self.labels, -1), len(self.sizes))


def membership(labels: IntArray, n_groups: int) -> Sparse:
    """An indicator matrix of shape (groups, documents). A label of -1 is in no group."""
    rows = np.flatnonzero(labels >= 0).astype(np.int32)
    places = (labels[rows], rows)
    return sparse.csr_array((np.ones(len(rows), np.int32), places), (n_groups, len(labels)))


def _typicality(
    fit: LinkFit, labels: IntArray, members: IntArray, inside: IntArray, neighbours: Sparse
) -> FloatArray:
    """How well each of a community's `members` stands for it, given its links `inside` it.

    Of a very large community, only the best linked and an even sample of the others are scored.
    """
    step = -(-len(members) // _MOST_COMPARED)
    linked = np.argsort(-inside, kind="stable")[: _MOST_COMPARED // 4]
    compared = np.union1d(np.arange(0, len(members), step), linked)
    rows, scores = members[compared], np.zeros(len(members))
    by_links = _link_similarity(neighbours[rows], labels) * _degree_bonus(inside[compared])
    scores[compared] = _text_similarity(fit, rows) * by_links * _length_factor(fit, rows)
    return scores


def _text_similarity(fit: LinkFit, rows: IntArray) -> FloatArray:
    """The cosine of each document's TF-IDF with the sum of the others'."""
    words = sparse.csr_array(fit.counts[rows], dtype=np.float64)
    words.data = (1 + np.log(words.data)) * fit.idf[words.indices]
    norms = np.sqrt(words.power(2).sum(axis=1))
    words.data /= np.maximum(np.repeat(norms, np.diff(words.indptr)), 1e-12)
    total = words.sum(axis=0)
    return np.maximum(words @ total - (norms > 0), 0) / (np.linalg.norm(total) or 1.0) + 1e-6


def _link_similarity(links: Sparse, labels: IntArray) -> FloatArray:
    """How far each document's links go to the same communities as the other members' do."""
    if not links.nnz:
        return np.ones(links.shape[0])
    ends, degrees = labels[links.indices], np.diff(links.indptr)
    usual = np.bincount(ends)[ends] / links.nnz
    own = np.bincount(np.repeat(np.arange(len(degrees)), degrees), usual, len(degrees))
    return np.sqrt((own / usual.mean() + _PRIOR_LINKS) / (degrees + _PRIOR_LINKS))


def _degree_bonus(inside: IntArray) -> FloatArray:
    """Links inside add a quarter at most, so that no hub wins by them alone."""
    return 1 + 0.25 * inside / (inside + inside.mean() + 1)


def _length_factor(fit: LinkFit, rows: IntArray) -> FloatArray:
    """Low for a stub, and for an index, which names many documents in few words."""
    tokens, listed = fit.counts[rows].sum(axis=1), np.diff(fit.links[rows].indptr)
    expected = _INDEX_LINKS * (listed.mean() + 1) * np.minimum(tokens / (tokens.mean() or 1.0), 1)
    full = tokens / (tokens + np.median(tokens) / 4 + 1)
    return full * np.minimum((expected + 1) / (listed + 1), 1)

"""Scoring a number of topics or blocks on held-out data, and searching among the numbers.

`TopicScorer` and `BlockScorer` fit one number under several seeds. `NumberSearch` decides which
numbers to try, and `Comparison` recommends one.

Where a collection has a true number of topics, the held-out likelihood stops rising there, and
further topics are noise. On real text it goes on rising, long after the topics have stopped getting
better to read (Chang et al. 2009), and coherence then decides.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.stats import sem
from sklearn.metrics import adjusted_rand_score

from linktopics.base import progress
from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.errors import LinkTopicsError
from linktopics.base.threads import single_threaded_blas, thread_map
from linktopics.communities.block_model import Partition, symmetric_unless_directed
from linktopics.communities.levels import Communities
from linktopics.evaluation.coherence import MEASURES, mean_coherence, top_word_lists
from linktopics.evaluation.link_ranking import mean_ranks
from linktopics.model.fitting import predictive_log_likelihood, split_tokens
from linktopics.naming.profiles import GroupWords, row_of
from linktopics.ranking.signals.untrained import model_scores
from linktopics.topics.fit import LinkFit
from linktopics.topics.link_steps import LinkSteps
from linktopics.topics.settings import Settings
from linktopics.topics.training import fit_communities, fit_topic_model

# A number is shortlisted if it falls short of the best gain in likelihood by less than this.
TOLERANCE = 0.03
# A few seeds can agree by luck, so a lead on another measure must also be this large.
_CLEAR_LEAD = 0.1
# Topics beyond a true number are noise, and cost at least this share of coherence or stability.
# At 1.7 times a planted number they cost a quarter or more, and on real text a twentieth.
_COLLAPSE = 0.15
_DECLINE = 0.1  # After this fall a collapse may be near, which is worth one more step.
_NEARLY_AS_COHERENT = 0.05  # the share of the best coherence that fewer topics may give up
_LEAST_GAIN = 0.5  # of the best gain in likelihood. A few broad topics cohere, but say little.
# Ratios between the numbers tried: at first, and at the finest.
_COARSE_STEP = 1.7
_FINE_STEP = 1.15
_WIDENINGS = 2  # coarse steps past the first range. Each is a slower fit than the last.

_HELD_OUT_SHARE = 0.2
_MOST_HELD_OUT = 2_000
_CELLS_PER_PIECE = 4_000_000

_HIDDEN_SHARE = 0.1


class NumberScores(NamedTuple):
    """The measures of one number, with a value for each seed. NaN is for not measurable."""

    likelihood: FloatArray  # the held-out gain over a single topic or block, in nats
    coherence: FloatArray
    link_rank: FloatArray
    stability: FloatArray


@dataclass
class Comparison:
    """The scores of the numbers tried so far, and the rule that chooses among them."""

    scores: dict[int, NumberScores]
    coherence_sign: int  # −1 for a measure on which lower is better
    one_split: bool  # whether all the seeds were scored on the same held-out data
    supported: int | None = None  # the number that the model finds by itself, where it was asked

    def shortlist(self) -> list[int]:
        """The numbers whose likelihood is as good as the best, or nearly."""
        top = max((scores.likelihood for scores in self.scores.values()), key=np.mean)
        slack = TOLERANCE * abs(top.mean())

        def is_near_best(own: FloatArray) -> bool:
            if self.one_split:
                # A chain can stick with two topics merged, which is no fault of the number.
                return bool(own.max() >= top.mean() - slack)
            return bool(np.mean(top - own) <= max(slack, sem(top - own)))

        return [n for n, scores in sorted(self.scores.items()) if is_near_best(scores.likelihood)]

    def recommended(self) -> int:
        """The `knee` if more would be noise; otherwise the fewest topics that cohere as well."""
        if self.supported:
            return self.supported
        knee = self.knee()
        collapses = any(self.worsens(knee, n, _COLLAPSE) for n in self.scores if n > knee)
        if collapses or not self.one_split:
            return knee
        return self._fewest_coherent(knee)

    def knee(self) -> int:
        """The smallest on the shortlist that no larger one beats on two of the other measures."""
        numbers = self.shortlist()
        return next(
            number
            for place, number in enumerate(numbers)
            if not any(self._beats(larger, number) for larger in numbers[place + 1 :])
        )

    def worsens(self, fewer: int, more: int, share: float) -> bool:
        """Whether going from `fewer` to `more` costs this share of coherence or of stability."""
        before, after = (
            np.array([self.coherence_sign * own.coherence.mean(), own.stability.mean()])
            for own in (self.scores[fewer], self.scores[more])
        )
        return bool((after < before - share * np.abs(before)).any())

    def _fewest_coherent(self, knee: int) -> int:
        """The smallest number whose coherence is within a standard error of nearly the best."""
        gain = _LEAST_GAIN * self.scores[knee].likelihood.mean()
        coherence = {
            number: self.coherence_sign * own.coherence
            for number, own in self.scores.items()
            if number <= knee and own.likelihood.mean() >= gain
        }
        top = max((own.mean() for own in coherence.values()), default=np.nan)
        # One error for all, or a number would gain by being unreliable.
        error = np.median([sem(own.coherence) for own in self.scores.values()])
        least = top - _NEARLY_AS_COHERENT * abs(top) - error
        return min((n for n, own in coherence.items() if own.mean() >= least), default=knee)

    def _beats(self, one: int, other: int) -> bool:
        """Whether `one` clearly leads on two of coherence, link rank and stability."""
        signs = (self.coherence_sign, -1, 1)
        pairs = zip(signs, self.scores[one][1:], self.scores[other][1:], strict=True)
        leads = [(sign * (own - rival), rival) for sign, own, rival in pairs]
        clear = [
            lead.mean() > max(2 * sem(lead), _CLEAR_LEAD * abs(rival.mean()))
            for lead, rival in leads
        ]
        return sum(clear) >= 2


@dataclass
class NumberSearch:
    """Tries numbers with `measure`, and adds their scores to `comparison`."""

    noun: str
    measure: Callable[[int], NumberScores]
    comparison: Comparison

    def among(self, numbers: Sequence[int]) -> Comparison:
        listed = ", ".join(map(str, numbers))
        with progress.task(f"Trying {listed} {self.noun}", sum(numbers)) as advance:
            for number in numbers:
                self.comparison.scores[number] = self.measure(number)
                advance(number)
        return self.comparison

    def beside(self, supported: int, most: int) -> Comparison:
        """Recommend `supported`, and show what fewer and more would give."""
        self.comparison.supported = supported
        return self.among(sorted({max(supported // 2, 1), supported, min(2 * supported, most)}))

    def around(self, guess: int, least: int, most: int) -> Comparison:
        """Try a geometric grid, extend it if the choice is at an end, and then refine it."""
        guesses = (round(guess * _COARSE_STEP**power) for power in range(-2, 2))
        tried = self.among(sorted({min(max(one, least), most) for one in guesses})).scores
        widenings = 0
        while True:
            choice, knee = self.comparison.recommended(), self.comparison.knee()
            if choice == min(tried) > least:
                wanted = [max(min(round(choice / _COARSE_STEP), choice - 1), least)]
            elif knee == max(tried) < most and widenings < _WIDENINGS + self._is_declining():
                widenings += 1
                wanted = [min(round(knee * _COARSE_STEP), most)]
            else:
                wanted = _midpoints_beside(choice, sorted(tried))
            if not wanted:
                return self.comparison
            self.among(wanted)

    def _is_declining(self) -> bool:
        tried = sorted(self.comparison.scores)[-2:]
        return self.comparison.worsens(tried[0], tried[-1], _DECLINE)


def _midpoints_beside(choice: int, tried: list[int]) -> list[int]:
    """The geometric midpoints to the next number down and, if it is far off, the next one up."""
    place = tried.index(choice)
    below, above = tried[max(place - 1, 0)], tried[min(place + 1, len(tried) - 1)]
    gaps = [(below, choice, _FINE_STEP), (choice, above, _FINE_STEP**3)]
    return [
        min(max(round(math.sqrt(low * high)), low + 1), high - 1)
        for low, high, step in gaps
        if high > max(low * step, low + 1)
    ]


class ComparisonPlan(NamedTuple):
    """What all the fits of a comparison share."""

    settings: Settings
    n_seeds: int
    coherence: str
    n_jobs: int | None

    def seeds(self) -> list[int]:
        return [(self.settings.seed + step) % 2**32 for step in range(self.n_seeds)]


class TopicScorer:
    """Scores a number of topics. Every fit leaves out the same documents, with all their links.

    The likelihood is by document completion: half of a held-out document's tokens give its topics,
    and the other half are predicted.
    """

    def __init__(self, counts: Sparse, links: Sparse, plan: ComparisonPlan) -> None:
        rng, n = np.random.default_rng(plan.settings.seed), counts.shape[0]
        n_held = min(round(_HELD_OUT_SHARE * n), _MOST_HELD_OUT)
        held, kept = map(np.sort, np.split(rng.permutation(n), [n_held]))
        self._plan, self._all_counts = plan, counts
        self._communities: dict[int, Communities | None] = {}  # by seed; no topics move them
        self._counts, self._links = counts[kept], links[kept][:, kept].sorted_indices()
        self._held = counts[held]
        self._held_links = symmetric_unless_directed(links, False)[held][:, kept]
        tokens = self._counts.sum(axis=0)
        # A word that the fits never saw would measure their smoothing, not their topics.
        known = sparse.csr_array(self._held.multiply(tokens > 0))
        self._read, self._hidden = split_tokens(known, rng)
        if not self._hidden.nnz:
            raise LinkTopicsError(
                "the held-out documents share too few words with the others to compare fits. "
                "Give more text, or set the numbers yourself."
            )
        one_topic = (tokens / tokens.sum())[:, None]
        self._baseline = predictive_log_likelihood(np.ones((n_held, 1)), one_topic, self._hidden)

    def __call__(self, n_topics: int) -> NumberScores:
        plan, rows, topics = self._plan, [], []
        for seed in plan.seeds():
            settings = replace(plan.settings, n_topics=n_topics, seed=seed)
            data, known = (self._counts, self._links, settings), self._communities.get(seed)
            fit = fit_topic_model(*data, n_jobs=plan.n_jobs, communities=known)
            self._communities[seed] = fit.communities
            theta = fit.infer(self._read).proportions
            held_out = predictive_log_likelihood(theta, fit.word_probability, self._hidden)
            lists = top_word_lists(fit, MEASURES[plan.coherence].n_words)
            coherence = mean_coherence(lists, self._all_counts, plan.coherence)
            rows.append((held_out, coherence, self._mean_rank(fit)))
            topics.append(fit.topic_word)
        likelihood, coherence, link_rank = np.array(rows).T
        stability = _agreement_by_seed(topics, topic_agreement)
        return NumberScores(likelihood - self._baseline, coherence, link_rank, stability)

    def _mean_rank(self, fit: LinkFit) -> float:
        """Where the model's score puts a held-out document's links among the fitted documents."""
        linked = np.flatnonzero(np.diff(self._held_links.indptr))
        if not len(linked):
            return np.nan
        queries, ranks = fit.infer(self._held).documents, []
        for rows in np.array_split(linked, -(-len(linked) * fit.n_documents // _CELLS_PER_PIECE)):
            scores = model_scores(fit, queries.take(rows), fit.documents, "both")
            for row, own in zip(rows, scores, strict=True):
                ranks.append(mean_ranks(own, row_of(self._held_links, row)[0]))
        return float(np.concatenate(ranks).mean())


def topic_agreement(one: Sparse, other: Sparse) -> float:
    """The mean Bhattacharyya coefficient of two fits' topics, under the best matching."""

    def roots(counts: Sparse) -> Sparse:
        return (sparse.diags_array(1 / np.maximum(counts.sum(axis=1), 1e-9)) @ counts).sqrt()

    overlap = (roots(one) @ roots(other).T).toarray()
    return float(overlap[linear_sum_assignment(overlap, maximize=True)].mean())


def _agreement_by_seed(results: Sequence[Any], agree: Callable[[Any, Any], float]) -> FloatArray:
    """Each result's mean agreement with the others."""
    sums = np.zeros(len(results))
    for one, other in combinations(range(len(results)), 2):
        sums[[one, other]] += agree(results[one], results[other])
    return sums / (len(results) - 1)


class BlockScorer:
    """Scores a number of blocks. Each seed hides its own tenth of the links.

    Blocks are found before the topics, so no topics are fitted.
    """

    def __init__(
        self, counts: Sparse, links: Sparse, references: Sparse | None, plan: ComparisonPlan
    ) -> None:
        self._counts, self._links, self._references, self._plan = counts, links, references, plan
        directed = plan.settings.directed
        self._splits = [(seed, *hide_links(links, directed, seed)) for seed in plan.seeds()]
        self._baselines = [
            link_log_likelihood(self._fit(seen, 1, seed), hidden)
            for seed, seen, hidden in self._splits
        ]

    def __call__(self, n_blocks: int) -> NumberScores:
        rows, labelings = [], []
        for seed, seen, hidden in self._splits:
            partition = self._fit(seen, n_blocks, seed)
            likelihood = link_log_likelihood(partition, hidden)
            rows.append(
                (likelihood, self._coherence(partition), _mean_link_rank(partition, hidden))
            )
            labelings.append(partition.labels)
        likelihood, coherence, link_rank = np.array(rows).T
        stability = _agreement_by_seed(labelings, adjusted_rand_score)
        return NumberScores(likelihood - self._baselines, coherence, link_rank, stability)

    def supported(self) -> int:
        """The number that a fit to all the links finds by itself."""
        return self._fit(self._links, None, self._plan.settings.seed).n_blocks

    def _fit(self, links: Sparse, n_blocks: int | None, seed: int) -> Partition:
        settings = replace(self._plan.settings, n_blocks=n_blocks, seed=seed)
        with single_threaded_blas(), thread_map(self._plan.n_jobs) as map_:
            found = fit_communities(self._counts, links, self._references, settings, map_)
            steps = LinkSteps(self._counts, links, settings, map_, found)
        partition = steps.partition(found.labels)
        assert partition is not None
        return partition

    def _coherence(self, partition: Partition) -> float:
        groups = GroupWords(self._counts, partition.labels, partition.n_blocks)
        length = MEASURES[self._plan.coherence].n_words
        lists = [groups.words(block, length).numbers for block in range(partition.n_blocks)]
        return mean_coherence(lists, self._counts, self._plan.coherence)


def hide_links(links: Sparse, directed: bool, seed: int) -> tuple[Sparse, Sparse]:
    """The links that are seen, and those that are hidden. An undirected pair goes as one."""
    modelled = symmetric_unless_directed(links, directed)
    pairs = sparse.coo_array(modelled if directed else sparse.triu(modelled, k=1))
    order = np.random.default_rng(seed).permutation(pairs.nnz)

    def part(chosen: IntArray) -> Sparse:
        entries = (pairs.data[chosen], (pairs.row[chosen], pairs.col[chosen]))
        return symmetric_unless_directed(sparse.csr_array(entries, links.shape), directed)

    hidden, seen = np.split(order, [max(round(_HIDDEN_SHARE * pairs.nnz), 1)])
    return part(seen), part(hidden)


def _mean_link_rank(partition: Partition, hidden: Sparse) -> float:
    """The mean rank, by its rate, of a hidden link's target among all the documents."""
    labels, entries, weights = partition.labels, hidden.tocoo(), _target_weights(partition)
    omega, sources = partition.omega(), partition.labels[entries.row]
    ranks = [
        mean_ranks(omega[block, labels] * weights, entries.col[sources == block])
        for block in np.unique(sources)
    ]
    return float(np.concatenate(ranks).mean())


def link_log_likelihood(partition: Partition, hidden: Sparse) -> float:
    """The mean of log p(target | source) over the hidden links, in proportion to the rates."""
    labels, entries, weights = partition.labels, hidden.tocoo(), _target_weights(partition)
    omega = partition.omega()
    totals = omega @ np.bincount(labels, weights, partition.n_blocks)
    sources, targets = labels[entries.row], labels[entries.col]
    return float(np.log(omega[sources, targets] * weights[entries.col] / totals[sources]).mean())


def _target_weights(partition: Partition) -> FloatArray:
    """The degree corrections, lifted so that a document with no seen link can still get one."""
    return partition.exposure + 0.25

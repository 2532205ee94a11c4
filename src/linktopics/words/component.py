"""Fitting one distribution to documents, by any of the five methods.

    polya                   repeats and pairs: `PresenceDistribution`, by pseudo-likelihood
    capped                  pairs: `CountDistribution`, by pseudo-likelihood
    published               pairs: `CountDistribution`, by the Poisson regressions of the paper
    dirichlet-multinomial   repeats alone
    multinomial             neither

`Fitter.fit` is the entry point. For the first two methods it chooses the penalty, the cap and the
length scale by the likelihood of validation documents, and rejects any setting that *collapses*:
that puts its probability on documents unlike the real ones. What differs between the two is in
`_CountFamily` and `_PresenceFamily`.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from linktopics.base import progress
from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.fields import Range
from linktopics.base.threads import Map, serial_map
from linktopics.words.count_distribution import PUBLISHED, QUICK, CountDistribution
from linktopics.words.distribution import (
    Distribution,
    fingerprints,
    fit_multinomial,
    greatest_coupling,
    lengths_of,
    make_field,
    non_empty,
    pair_weight,
)
from linktopics.words.poisson_regression import fit_published
from linktopics.words.polya import DirichletMultinomial, fit_urn
from linktopics.words.presence_distribution import (
    PresenceDistribution,
    fit_size_model,
    split_presence,
)
from linktopics.words.presence_normaliser import (
    PresenceNormaliser,
    affordable_chains,
    collapsed_share,
)
from linktopics.words.pseudolikelihood import (
    MAX_ENTRY,
    Candidates,
    CappedProblem,
    PairIndices,
    Solution,
    find_candidates,
)
from linktopics.words.word_graph import pair_evidence

POLYA, DIRICHLET_MULTINOMIAL = "polya", "dirichlet-multinomial"
METHODS = ("capped", "published", "multinomial", POLYA, DIRICHLET_MULTINOMIAL)

_MAX_COLLAPSED_SHARE = 0.01  # that a chosen setting may have
_MAX_REFITS, _BACK_OFF = 12, 0.92  # a fit that collapses is retried with growing cuts in its cap
_MIN_TO_VALIDATE = 10  # documents. A fifth of fewer gives no standard error.
_MAX_TRIAL_CELLS = 400_000  # non-zero counts in a trial fit, which bounds the search's time
# The search starts at the paper's middle length factor, and this cap × the greatest coupling.
_FIRST_LENGTH_FACTOR, _FIRST_STRENGTH = 1.5, 4.0
_MIN_LEAD = 1.0  # standard errors by which pairs must beat the simpler Dirichlet-multinomial
_AMPLE_GAIN = 2.0  # nats a document. Where weak pairs gain this, strong ones are not sought.
_START_DOCUMENTS = 16  # real documents from which the search for modes also starts

_EXPECTED_TRIALS = 12  # for the progress bar
_MAX_VALIDATION = 2000  # documents, which bounds the cost of scoring a trial
# Rows with fewer words than this present, or absent, are often equal by chance, and not copies.
_MIN_DISTINCTIVE = 10
_MAX_MOVES, _MAX_RETREATS = 6, 10  # in one direction, and towards the multinomial
_MARGIN = 0.015  # of the gain so far. Smaller differences may be the rough normaliser's noise.
# A second start, for a few strong pairs. Such a pair multiplies the odds by up to e⁴. The penalties
# are multiples of the first start's, which half of all chance pairs pass.
_STRONG_CAP, _STRONG_PENALTIES = 2.0, (16.0, 6.0)


class Hyperparameters(NamedTuple):
    """None stands for a setting that is still to be chosen, or that does not apply."""

    penalty: Annotated[float | None, Range(0)] = None  # λ, per document.
    length_factor: Annotated[float | None, Range(0)] = None  # c: length scale / mean length.
    cap: Annotated[float | None, Range(0)] = None  # On |Φ|.


class Component(NamedTuple):
    """A fitted distribution, with the settings that it was fitted with."""

    distribution: Distribution
    settings: Hyperparameters
    collapsed_share: float | None = None  # On the documents it was fitted on, if that is known.


class _CountFamily:
    """One set of documents, for pairs that act on counts. `rows` is what the pairs see."""

    distinct = False
    tolerances = (2e-3, 2e-3)  # Of the solver: in a trial, and in the fit that is kept.

    def __init__(self, counts: Sparse, seed: int) -> None:
        self.rows, self._seed = counts, seed

    def first_strength(self, pairs: PairIndices) -> float:
        """The first cap to try, times the greatest coupling."""
        return _FIRST_STRENGTH

    def without_pairs(self) -> CountDistribution:
        field = make_field(fit_multinomial(self.rows), sparse.csr_array((self.rows.shape[1],) * 2))
        return CountDistribution(field, None)

    def distribution(self, solution: Solution, scale: float) -> CountDistribution:
        order = np.random.default_rng(self._seed).permutation(self.rows.shape[0])
        starts = self.rows[order[:_START_DOCUMENTS]]
        return CountDistribution(make_field(*solution), scale, starts, self._seed)

    def collapsed_share(self, distribution: Distribution, map_: Map) -> float:
        assert isinstance(distribution, CountDistribution)
        return distribution.collapsed_share(self.rows, map_)


class _PresenceFamily:
    """The same for pairs that act on presence, where `rows` holds only ones."""

    distinct = True
    tolerances = (1e-2, 3e-3)

    def __init__(self, counts: Sparse, seed: int) -> None:
        (self.rows, self._repeats), self._seed = split_presence(counts), seed
        self._lengths = lengths_of(counts)

    def first_strength(self, pairs: PairIndices) -> float:
        """The fewer of a document's pairs of words are fitted, the stronger each may be."""
        shares = self.rows.sum(axis=0) / self.rows.nnz
        return _FIRST_STRENGTH / np.sqrt(max(2 * shares[pairs.first] @ shares[pairs.second], 0.01))

    def without_pairs(self) -> PresenceDistribution:
        none = PairIndices(*np.zeros((2, 0), np.int32))
        problem = CappedProblem(self.rows, none, None, serial_map, distinct=True)
        return self.distribution(problem.solve(penalty=1, cap=1), None)

    def distribution(self, solution: Solution, scale: float | None) -> PresenceDistribution:
        n_chains = affordable_chains(self.rows.shape[1], int(lengths_of(self.rows).max()))
        normaliser = PresenceNormaliser(make_field(*solution), scale, n_chains, self._seed)
        return PresenceDistribution(normaliser, *self._exact_factors)

    def collapsed_share(self, distribution: Distribution, map_: Map) -> float:
        assert isinstance(distribution, PresenceDistribution)
        return collapsed_share(distribution.normaliser, self.rows, map_)

    @cached_property
    def _exact_factors(self) -> tuple[FloatArray, FloatArray]:
        """The size model and the urn, which do not depend on the pairs."""
        size_coefficients = fit_size_model(lengths_of(self.rows), self._lengths, self.rows.shape[1])
        return size_coefficients, fit_urn(self._repeats, self.rows)


_Family: TypeAlias = _CountFamily | _PresenceFamily


class Fitter(NamedTuple):
    """Fits components by one method. `fixed` holds the settings that are not to be chosen."""

    method: str
    fixed: Hyperparameters
    seed: int
    map_: Map  # Threads, for work that shares memory.
    cluster_map: Map  # A cluster if there is one, for chunks that pickle.

    @property
    def has_repeats(self) -> bool:
        return self.method in (POLYA, DIRICHLET_MULTINOMIAL)

    def fit(self, counts: Sparse, previous: Component | None = None) -> Component:
        """Fit `counts`, leaving the normaliser rough until `finish`.

        A `previous` fit of the same component gives the settings and a warm start.
        """
        counts = non_empty(counts)
        if (distribution := self._fit_without_pairs(counts, previous)) is not None:
            return Component(distribution, Hyperparameters())
        if self.method == "published":
            return self._fit_published(counts)
        if previous is None:
            return self._choose_and_fit(counts)
        start = Solution(previous.distribution.theta, previous.distribution.phi)
        return self._fit_pairs(counts, previous.settings, start)

    def refit(self, counts: Sparse, other: Component) -> Distribution:
        """Fit `counts` from scratch with the settings of `other`, to validate that fit."""
        counts, fitter = non_empty(counts), self._replace(fixed=other.settings)
        if (distribution := self._fit_without_pairs(counts, other)) is not None:
            return distribution
        if self.method == "published" and other.settings.penalty is not None:
            return fitter._fit_published(counts).distribution
        return fitter._fit_pairs(counts, other.settings, None).distribution

    def finish(self, component: Component, counts: Sparse) -> float:
        """Normalise a fit to `counts` and measure its pairs. Returns its collapsed share.

        A presence distribution is normalised later, when the whole collection is scored.
        Its one run would otherwise start again for the other components' longest documents.
        """
        counts, distribution = non_empty(counts), component.distribution
        if isinstance(distribution, DirichletMultinomial):
            return 0.0
        data = self._family(counts)
        if isinstance(distribution, PresenceDistribution):
            distribution.evidence = pair_evidence(
                distribution.normaliser.field, distribution.length_scale, data.rows
            )
        else:
            if isinstance(distribution, CountDistribution) and distribution.is_local:
                mean = lengths_of(counts).mean()
                distribution.local = distribution.fit_local_curve(mean, PUBLISHED, self.cluster_map)
            distribution.log_probabilities(counts, self.map_)
        known = component.collapsed_share
        return data.collapsed_share(distribution, self.map_) if known is None else known

    def _family(self, counts: Sparse) -> _Family:
        return (_PresenceFamily if self.has_repeats else _CountFamily)(counts, self.seed)

    def _fit_without_pairs(self, counts: Sparse, previous: Component | None) -> Distribution | None:
        """The fit, if the method, the documents or an earlier fit rule out pairs; else None."""
        too_short = lengths_of(counts).max(initial=0) < 2
        fell_back = previous and isinstance(previous.distribution, DirichletMultinomial)
        if not (too_short or fell_back or self.method in ("multinomial", DIRICHLET_MULTINOMIAL)):
            return None
        if self.has_repeats:
            return _dirichlet_multinomial(counts)
        return self._family(counts).without_pairs()

    def _fit_published(self, counts: Sparse) -> Component:
        assert self.fixed.penalty is not None
        solution = Solution(*fit_published(counts, self.fixed.penalty, self.cluster_map))
        scale = _length_scale(counts, self.fixed)
        distribution = _CountFamily(counts, self.seed).distribution(solution, scale)
        if not distribution.is_multinomial:
            mean = lengths_of(counts).mean()
            distribution.local = distribution.fit_local_curve(mean, QUICK, self.cluster_map)
        return Component(distribution, self.fixed)

    def _fit_pairs(self, counts: Sparse, settings: Any, start: Solution | None) -> Component:
        """Fit with given `settings`, and regularise further for as long as the fit collapses.

        Settings that were safe in a trial can collapse on all the documents.
        """
        data = self._family(counts)
        if settings.cap is None:
            return Component(data.without_pairs(), Hyperparameters())
        scale, pairs = _length_scale(data.rows, settings), self._candidates(data).pairs
        problem = CappedProblem(data.rows, pairs, scale, self.cluster_map, data.distinct)
        for attempt in range(1, _MAX_REFITS + 1):
            penalty = settings.penalty * counts.shape[0]
            start = problem.solve(penalty, settings.cap, start, tolerance=data.tolerances[1])
            distribution = data.distribution(start, scale)
            safer = _regularised(settings, self.fixed, _BACK_OFF**attempt)
            if safer == settings:
                return Component(distribution, settings)
            if (share := data.collapsed_share(distribution, self.map_)) <= _MAX_COLLAPSED_SHARE:
                return Component(distribution, settings, share)
            settings = safer
        return Component(data.without_pairs(), Hyperparameters())

    def _choose_and_fit(self, counts: Sparse) -> Component:
        """Choose the open settings on validation documents, and then fit all of `counts`.

        With repeats, and no fixed penalty or cap, pairs must clearly beat a Dirichlet-multinomial.
        """
        whole = self._family(counts)
        may_fall_back = not (self.fixed.cap or self.fixed.penalty)
        if None not in self.fixed or counts.shape[0] < _MIN_TO_VALIDATE:
            if self.has_repeats and may_fall_back:
                return Component(_dirichlet_multinomial(counts), Hyperparameters())
            return self._fit_pairs(
                counts, self._first_settings(whole, self._candidates(whole)), None
            )
        training, validation = (counts[rows] for rows in _trial_rows(counts, self.seed))
        data = self._family(training)
        baseline = data.without_pairs().log_probabilities(validation, self.map_)
        search, start, logs = self._search(whole, data, validation, baseline)
        if self.has_repeats and may_fall_back:
            gains = logs if search.best_gain > 0 else baseline
            gains = gains - _dirichlet_multinomial(training).log_probabilities(
                validation, self.map_
            )
            if gains.mean() <= _MIN_LEAD * gains.std(ddof=1) / np.sqrt(len(gains)):
                return Component(_dirichlet_multinomial(counts), Hyperparameters())
        helps = search.best_gain > 0 or not may_fall_back
        return self._fit_pairs(counts, search.best if helps else Hyperparameters(), start)

    def _search(
        self, whole: _Family, data: _Family, validation: Sparse, baseline: FloatArray
    ) -> tuple["PatternSearch", Solution, FloatArray]:
        """Search the settings by fitting `data`, the training part of `whole`.

        `baseline` is the log probabilities of `validation` without pairs. Returns the finished
        search, the best trial's solution, and its log probabilities of `validation`.
        """
        candidates = self._candidates(data)
        solutions: dict[Hyperparameters, Solution] = {}
        gains: dict[Hyperparameters, float] = {}
        logs: dict[Hyperparameters, FloatArray] = {}

        def gain(settings: Any) -> float:
            collapsed = (one for one in gains if gains[one] == -np.inf)
            if data.distinct and any(_as_strong(settings, one) for one in collapsed):
                return -np.inf
            scale = _length_scale(whole.rows, settings)
            problem = CappedProblem(
                data.rows, candidates.pairs, scale, self.cluster_map, data.distinct
            )
            start = solutions[max(gains, key=gains.__getitem__)] if gains else None
            start = start if max(gains.values(), default=0) > 0 else None
            penalty = settings.penalty * whole.rows.shape[0]
            solution = problem.solve(penalty, settings.cap, start, tolerance=data.tolerances[0])
            distribution = data.distribution(solution, scale)
            solutions[settings], gains[settings] = solution, -np.inf
            if data.collapsed_share(distribution, self.map_) <= _MAX_COLLAPSED_SHARE:
                logs[settings] = distribution.log_probabilities(validation, self.map_, rough=True)
                gains[settings] = logs[settings].sum() - baseline.sum()
            advance(1)
            return gains[settings]

        first, fixed = self._first_settings(whole, candidates), self.fixed
        if data.distinct:  # On presence, the cap makes up for any other length factor.
            fixed = fixed._replace(length_factor=first.length_factor)
        with progress.task("Choosing settings", _EXPECTED_TRIALS) as advance:
            search = PatternSearch(gain, first, fixed)
            search.run()
            # Only on presence: on counts, strong pairs always collapse.
            if data.distinct and search.best_gain < _AMPLE_GAIN * validation.shape[0]:
                search.try_few_strong_pairs()
        return search, solutions[search.best], logs.get(search.best, baseline)

    def _first_settings(self, data: _Family, candidates: Candidates) -> Hyperparameters:
        """A moderate cap, and a penalty that a typical excess of co-occurrences just passes."""
        first = Hyperparameters(length_factor=self.fixed.length_factor or _FIRST_LENGTH_FACTOR)
        lengths, scale = lengths_of(data.rows), _length_scale(data.rows, first)
        weight = np.average(pair_weight(lengths, scale), weights=lengths**2.0)
        penalty = float(4 * weight * max(candidates.noise, 2.0) / len(lengths))
        strength = data.first_strength(candidates.pairs)
        cap = float(min(strength / greatest_coupling(scale), MAX_ENTRY))
        return first._replace(penalty=self.fixed.penalty or penalty, cap=self.fixed.cap or cap)

    def _candidates(self, data: _Family) -> Candidates:
        """The pairs to fit, with each document weighted by its ω."""
        lengths = lengths_of(data.rows)
        factor = self.fixed.length_factor or _FIRST_LENGTH_FACTOR
        weights = pair_weight(lengths, factor * lengths.mean())
        weights /= np.average(weights, weights=lengths**2.0)
        return find_candidates(data.rows, weights, self.cluster_map)


def _dirichlet_multinomial(counts: Sparse) -> DirichletMultinomial:
    return DirichletMultinomial(fit_urn(counts))


def _length_scale(rows: Sparse, settings: Hyperparameters) -> float:
    """c·L̄, the scale of ω."""
    return float(settings.length_factor * lengths_of(rows).mean())


def _as_strong(settings: Any, other: Any) -> bool:
    """Whether the two differ in the cap alone, and that of `settings` is hardly lower."""
    return settings._replace(cap=other.cap) == other and settings.cap > 0.95 * other.cap


def _trial_rows(counts: Sparse, seed: int) -> tuple[IntArray, IntArray]:
    """The rows that trials fit, a sample if there are many, and the rows that score them."""
    training, validation = hold_out(counts, seed)
    return training[: max(1000, counts.shape[0] * _MAX_TRIAL_CELLS // counts.nnz)], validation


class PatternSearch:
    """A search among the settings that `fixed` leaves as None. The result is `best`.

    It is derivative-free (Hooke and Jeeves 1961), and multiplies one setting at a time by a fixed
    factor. Each trial is a whole fit, so steps are coarse, and must win by a margin.
    `gain` is a trial's validation log-likelihood less that without pairs, or −∞ if it collapsed.
    """

    def __init__(
        self,
        gain: Callable[[Hyperparameters], float],
        start: Hyperparameters,
        fixed: Hyperparameters,
    ) -> None:
        self._gain, self._start, self._fixed = gain, start, fixed
        self.best, self.best_gain = start, gain(start)

    def run(self) -> None:
        """Regularise until pairs help, and then improve each setting in turn."""
        retreated = self._retreat()
        if self.best_gain > 0:
            self._refine(retreated)

    def try_few_strong_pairs(self) -> None:
        """Try a high cap with a high penalty, which no path of gains reaches from the start."""
        if self._fixed.cap or self._fixed.penalty:
            return
        strong = self._start._replace(cap=_STRONG_CAP)
        trials = [_scaled(strong, penalty=factor) for factor in _STRONG_PENALTIES]
        gains = list(map(self._gain, trials))
        if max(gains) > max(self.best_gain, 0) * (1 + _MARGIN):
            self.best, self.best_gain = trials[np.argmax(gains)], max(gains)
            self._refine(retreated=False)

    def _refine(self, retreated: bool) -> None:
        """Search the cap, then the penalty, then the length factor, each both ways."""
        if self._fixed.cap is None:
            step = 1.4 if retreated else 1.35
            if not self._advance(lambda now: _scaled(now, cap=step)) and not retreated:
                self._advance(lambda now: _scaled(now, cap=1 / step))
        if self._fixed.penalty is None and not self._advance(lambda now: _scaled(now, penalty=0.4)):
            self._advance(lambda now: _scaled(now, penalty=2.0), margin=-_MARGIN / 3)
        if self._fixed.length_factor is None and not self._advance(self._stretch(1.4)):
            self._advance(self._stretch(1 / 1.4))

    def _retreat(self) -> bool:
        """Regularise until the model beats one without pairs. Returns whether it had to."""
        start = self.best
        for _ in range(_MAX_RETREATS):
            if (
                self.best_gain > 0
                or (step := _regularised(self.best, self._fixed, 0.5)) == self.best
            ):
                break
            self.best, self.best_gain = step, self._gain(step)
        return self.best != start

    def _advance(
        self, move: Callable[[Hyperparameters], Hyperparameters], margin: float = _MARGIN
    ) -> bool:
        """Repeat `move` while it gains more than `margin`. Returns whether it ever did."""
        start = self.best
        for _ in range(_MAX_MOVES):
            trial = move(self.best)
            needed = self.best_gain * (1 + margin)
            if trial == self.best or not (gain := self._gain(trial)) > needed:
                break
            self.best, self.best_gain = trial, max(gain, self.best_gain)
        return self.best != start

    def _stretch(self, factor: float) -> Callable[[Hyperparameters], Hyperparameters]:
        """A move of the length scale. The cap offsets it, so the greatest coupling acts alike."""
        cap = 1 / factor if self._fixed.cap is None else 1.0
        return lambda now: _scaled(now, length_factor=factor, cap=cap)


def _regularised(
    settings: Hyperparameters, fixed: Hyperparameters, factor: float
) -> Hyperparameters:
    """A step towards the multinomial: a lower cap, or else a higher penalty, if either is open."""
    if fixed.cap is None:
        return _scaled(settings, cap=factor)
    return _scaled(settings, penalty=factor**-2) if fixed.penalty is None else settings


def _scaled(settings: Hyperparameters, **factors: float) -> Hyperparameters:
    """`settings`, with the named ones multiplied by their factors."""
    values = {name: getattr(settings, name) * factor for name, factor in factors.items()}
    if "cap" in values:
        values["cap"] = float(np.minimum(values["cap"], MAX_ENTRY))
    return settings._replace(**values)


def hold_out(counts: Sparse, seed: int) -> tuple[IntArray, IntArray]:
    """The rows for training, and a fifth for validation, each in a random order.

    Copies of a document stay together, or validation would reward memorising them.
    """
    n_documents, n_words = counts.shape
    order = np.random.default_rng([seed, 1]).permutation(n_documents)
    _, firsts, groups = np.unique(
        fingerprints(counts)[order], return_index=True, return_inverse=True
    )
    sizes = np.diff(counts.indptr)[order]
    is_distinctive = np.minimum(sizes, n_words - sizes) >= _MIN_DISTINCTIVE
    places = np.argsort(
        np.where(is_distinctive, firsts[groups], np.arange(n_documents)), kind="stable"
    )
    kept, held = np.split(places, [n_documents - min(n_documents // 5, _MAX_VALIDATION)])
    return order[np.sort(kept)], order[np.sort(held)]

"""Saving and opening a word model.

A fitted model holds working objects, such as normalisers with their caches. The records here
declare what is stored of each (see `base/fields.py`), and convert to and from them.
"""

from os import PathLike
from typing import Annotated, Any, NamedTuple, Self

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.container import Tree, checked_contents, read_model, write_container
from linktopics.base.errors import file_error
from linktopics.base.fields import (
    SMALL,
    Array,
    Length,
    Matrix,
    Range,
    Rule,
    Scope,
    from_tree,
    require,
    to_tree,
)
from linktopics.corpus.table import numbers
from linktopics.corpus.tokeniser import Tokeniser
from linktopics.corpus.training_data import Lexicon
from linktopics.model.word_model import SIZE_NAMES, FittedWords, Validation, WordOptions
from linktopics.words import lpmrf
from linktopics.words.admixture import Admixture
from linktopics.words.annealing import Estimate
from linktopics.words.component import Hyperparameters
from linktopics.words.count_distribution import CountDistribution, LocalCurve
from linktopics.words.distribution import MAX_LENGTH, Distribution, Field, PairEvidence, to_rows
from linktopics.words.mixture import FiniteMixture
from linktopics.words.polya import WEIGHT_RANGE, DirichletMultinomial
from linktopics.words.polya_admixture import PolyaAdmixture
from linktopics.words.presence_distribution import PresenceDistribution
from linktopics.words.presence_normaliser import PresenceNormaliser
from linktopics.words.pseudolikelihood import MAX_ENTRY
from linktopics.words.unusualness import UnusualnessScale

_MAX_CHAINS = 1024  # well above what a fit chooses, and small enough to allocate
_MIN_THETA = -400  # below it, a word's odds could round to 0
_URN = Array(np.float64, "V", *WEIGHT_RANGE)


def save_words(model: FittedWords, path: str | PathLike[str]) -> None:
    """Write a model, atomically."""
    write_container(path, model.options.kind, to_tree(_StoredWords.of(model)))


def open_words(path: str | PathLike[str]) -> FittedWords:
    """Read a model of either kind."""
    kind, tree = read_model(path)
    if kind not in SIZE_NAMES:
        raise file_error(path, "this is not a word model. Make one with `linktopics words fit`.")
    with checked_contents(path):
        return words_from_tree(kind, tree)


def words_from_tree(kind: str, tree: Tree) -> FittedWords:
    """The model in a file's contents. Raises ValueError where they are inconsistent."""
    return from_tree(_StoredWords, tree).model(kind)


class _StoredUrn(NamedTuple):
    urn: Annotated[FloatArray, _URN]

    @classmethod
    def of(cls, distribution: DirichletMultinomial) -> Self:
        return cls(distribution.urn)

    def distribution(self) -> Distribution:
        return DirichletMultinomial(self.urn)


class _StoredPresence(NamedTuple):
    theta: Annotated[FloatArray, Array(np.float64, "V", _MIN_THETA)]
    phi: Annotated[Sparse, Matrix(np.float64, "V V", -MAX_ENTRY, MAX_ENTRY, ordered=False)]
    length_scale: float | None
    n_chains: Annotated[int, Range(1, _MAX_CHAINS)]
    seed: int
    estimates: Annotated[np.ndarray, Array(np.float64, "sizes 2")]
    variety: Annotated[FloatArray, Array(np.float64, "5")]
    urn: Annotated[FloatArray, _URN]
    evidence: PairEvidence

    @classmethod
    def of(cls, distribution: Any) -> Self:
        normaliser = distribution.normaliser
        return cls(
            distribution.theta,
            distribution.phi,
            distribution.length_scale,
            normaliser.n_chains,
            normaliser.seed,
            normaliser.estimates,
            distribution.size_coefficients,
            distribution.urn,
            distribution.evidence,
        )

    def distribution(self) -> Distribution:
        field = _field(self.theta, self.phi)
        require(len(self.evidence.together) == len(field.phi.values) // 2, "pairs have evidence")
        require(not self.estimates[0].any(), "the empty set has the weight 1")
        scale = lpmrf.positive("length_scale", self.length_scale)
        normaliser = PresenceNormaliser(field, scale, self.n_chains, self.seed)
        normaliser.estimates = self.estimates
        return PresenceDistribution(normaliser, self.variety, self.urn, self.evidence)


class _StoredCounts(NamedTuple):
    theta: Annotated[FloatArray, Array(np.float64, "V", -np.inf)]
    phi: Any  # This and the hints are checked as a caller's own would be.
    length_scale: Annotated[float | None, Range(0, np.inf)]
    hints: Any
    seed: int
    lengths: Annotated[IntArray, Array(np.int64, "lengths", 0)]
    estimates: Annotated[FloatArray, Array(np.float64, "lengths 2")]
    local: LocalCurve | None

    @classmethod
    def of(cls, distribution: Any) -> Self:
        lengths = sorted(distribution.estimates)
        return cls(
            distribution.theta,
            distribution.phi,
            distribution.length_scale,
            distribution.start_documents,
            distribution.seed,
            np.array(lengths, np.int64),
            np.reshape([distribution.estimates[length] for length in lengths], (-1, 2)),
            distribution.local,
        )

    def distribution(self) -> Distribution:
        distribution = CountDistribution(
            _field(self.theta, self.phi),
            lpmrf.positive("length_scale", self.length_scale),
            None if self.hints is None else lpmrf.as_counts(self.hints, len(self.theta)),
            self.seed,
        )
        estimates = map(Estimate._make, self.estimates.tolist())
        distribution.estimates = dict(zip(self.lengths.tolist(), estimates, strict=True))
        distribution.local = self.local
        return distribution


def _field(theta: FloatArray, phi: Any) -> Field:
    theta = lpmrf.as_theta(theta)
    require(abs(np.logaddexp.reduce(theta)) < 1e-6, "θ is normalised")
    return Field(theta, to_rows(lpmrf.as_phi(phi, len(theta))))


_FAMILIES: dict[str, tuple[type, Any]] = {
    "presence": (PresenceDistribution, _StoredPresence),
    "counts": (CountDistribution, _StoredCounts),
    "urn": (DirichletMultinomial, _StoredUrn),
}


class _AnyDistribution(Rule):
    """One component. The key "law" names its family."""

    def write(self, value: Distribution, scope: Scope) -> Tree:
        family = next(name for name, (cls, _) in _FAMILIES.items() if isinstance(value, cls))
        return {"law": family, **to_tree(_FAMILIES[family][1].of(value))}

    def read(self, stored: Tree, scope: Scope) -> Distribution:
        rest = dict(stored)
        return from_tree(_FAMILIES[rest.pop("law")][1], rest, **scope).distribution()


class _StoredWords(NamedTuple):
    parameters: Tree
    components: Annotated[IntArray, Array(np.int64, "K V", 0, 2**53)]
    distributions: Annotated[list[Annotated[Distribution, _AnyDistribution()]], Length("K")]
    weights: Annotated[FloatArray, Array(np.float64, "K", SMALL, 1e6)]
    vocabulary: Annotated[list[str] | None, Length("V")]
    tokeniser: Tokeniser | None
    settings: Annotated[list[Hyperparameters], Length("K")]
    collapsed_shares: Annotated[FloatArray, Array(np.float64, "K", 0, 1.001)]
    mean_lengths: Annotated[FloatArray, Array(np.float64, "K", 0, MAX_LENGTH)]
    median_length: Annotated[int, Range(1, MAX_LENGTH)]
    n_iter: Annotated[int, Range(1)]
    yardsticks: UnusualnessScale
    validation: Validation | None
    holds_private: bool

    @classmethod
    def of(cls, model: Any) -> Self:
        return cls(
            model.options.parameters(),
            model.totals,
            model.mixture.distributions,
            model.mixture.weights,
            model.lexicon.words if model.lexicon.named else None,
            model.lexicon.tokeniser,
            model.settings,
            model.collapsed_shares,
            model.mean_lengths,
            model.median_length,
            model.rounds,
            model.scale,
            model.validation,
            model.holds_private,
        )

    def model(self, kind: str) -> FittedWords:
        options = WordOptions.checked(kind, self.parameters)
        size, n_words = self.components.shape
        require(options.has_topics or np.isclose(self.weights.sum(), 1), "the weights add up to 1")
        require(self.components.any(), "there were tokens")
        (has_repeats,) = {distribution.urn is not None for distribution in self.distributions}
        admixture = PolyaAdmixture if has_repeats else Admixture
        if self.vocabulary is None:
            lexicon = Lexicon(numbers(n_words), None, named=False)
        else:
            lexicon = Lexicon(self.vocabulary, self.tokeniser)
        return FittedWords(
            options._replace(size=size),
            (admixture if options.has_topics else FiniteMixture)(self.distributions, self.weights),
            lexicon,
            self.settings,
            self.collapsed_shares,
            self.components,
            self.mean_lengths,
            self.median_length,
            self.n_iter,
            self.yardsticks,
            self.validation,
            self.holds_private,
        )

"""What to fit: the six models, their three forms, and when a chain ends."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np

from linktopics.base.checks import check_choice
from linktopics.base.errors import LinkTopicsError, warn
from linktopics.storage import fields
from linktopics.topics.link_regression import WeightPrior

# When a chain ends, and which of its sweeps are averaged.
#
# Both follow from the settings and the trace alone, so they are the same on any number of threads
# and after a resumption.

Trace = Sequence[tuple[int, float]]

MOST_TO_SETTLE = 200
MOST_SWEEPS = 300
# A chain has settled when three points of its trace in a row lie within this many nats a token.
_LEVEL, _POINTS = 0.03, 3
_FEWEST_SWEEPS = 40  # to settle, and then to average
# A small collection's trace is level by chance, and its sweeps cost little, so it has more of them.
_FEWEST_DRAWS = 5_000_000
_AVERAGED_SHARE = 0.2
_MOST_SAMPLES = 20


def averaged_sweeps(n_sweeps: int | None, n_tokens: int, trace: Trace) -> range | None:
    """From the last sweep backwards; None while a chain without `n_sweeps` is still settling."""
    if n_sweeps is not None:
        return _thinned(n_sweeps, max(round(n_sweeps * _AVERAGED_SHARE), 1))
    fewest = max(_FEWEST_SWEEPS, _FEWEST_DRAWS // max(n_tokens, 1))
    if (settled := _settled_at(fewest, trace)) is None:
        return None
    last = min(settled + fewest, MOST_SWEEPS)
    return _thinned(last, last - settled)


def _settled_at(fewest: int, trace: Trace) -> int | None:
    for stop, (sweep, _) in enumerate(trace, 1):
        values = [value for _, value in trace[max(stop - _POINTS, 0) : stop]]
        if sweep >= MOST_TO_SETTLE or (sweep >= fewest and np.ptp(values) < _LEVEL):
            return sweep
    return None


def _thinned(last: int, span: int) -> range:
    return range(last, last - span, -span // _MOST_SAMPLES)


# What to fit: the six models and their three forms.

MAX_TOPICS = 10_000
MAX_BLOCKS = 2_000
_MOST_BY_DEFAULT = 100


class Variant(NamedTuple):
    blocks: str | None  # "wsbm", "components", or none
    lexical: bool
    loss: str | None  # "sigmoid", "hinge", or none


MODELS = {
    "lda": Variant(None, False, None),
    "rtm": Variant(None, False, "sigmoid"),
    "bs": Variant("wsbm", False, "sigmoid"),
    "lbs": Variant("wsbm", True, "sigmoid"),
    "lbh": Variant("wsbm", True, "hinge"),
    "lch": Variant("components", True, "hinge"),
}


class Form(NamedTuple):
    """The hyperparameters. docs/models.md gives the reason for each tuned one."""

    tuned: bool  # scaled features, learned priors, Ω's prior at the density, and a last refit
    alpha: float  # for each topic
    beta: float
    alpha_prime: float
    c: float
    a: float
    b: float | None  # None: such that a / b is the graph's density
    gamma: float
    weight_prior: WeightPrior
    update_every: int  # topic sweeps between updates of the blocks, weights and priors
    block_sweeps: int  # in each update


_PUBLISHED = Form(
    tuned=False,
    alpha=1.0,
    beta=0.1,
    alpha_prime=1.0,
    c=1.0,
    a=1.0,
    b=1.0,
    gamma=1.0,
    weight_prior=WeightPrior(1.0, 1.0, 1.0, 0.0),
    update_every=1,
    block_sweeps=4,  # Four proposals a document mix about as fast as one draw from eq 13.
)
_TUNED = Form(
    tuned=True,
    alpha=0.5,
    beta=0.05,
    alpha_prime=1.0,
    c=0.5,
    a=0.5,
    b=None,
    gamma=5.0,
    weight_prior=WeightPrior(4.0, 15.0, 0.01, 10.0),
    update_every=10,
    block_sweeps=2,
)
# The literal form is the published model, fitted by another sampler.
FORMS = {"tuned": _TUNED, "published": _PUBLISHED, "literal": _PUBLISHED}
PRIORS = ("alpha", "beta", "alpha_prime", "nu", "c", "a", "b", "gamma")


@dataclass(frozen=True)
class Settings:
    """Everything that decides a fit's result, besides the data."""

    n_topics: int
    n_blocks: int | None  # None: as many as the data supports
    model: str = "lbh"
    form: str = "tuned"
    directed: bool = False
    n_sweeps: int | None = None  # None: until the chain has settled
    alpha: float | None = None
    beta: float | None = None
    negative_ratio: float = 1.0
    exact: bool = False
    seed: int = 0
    blocks_read_text: bool = True  # False in the fits of format version 1
    alpha_prime: float | None = None  # Here and in every prior, None is the form's own value.
    nu: float | None = None
    c: float | None = None
    a: float | None = None
    b: float | None = None
    gamma: float | None = None

    def __post_init__(self) -> None:
        check_choice("model", self.model, MODELS)
        check_choice("form", self.form, FORMS)
        check_count("the number of topics", self.n_topics, MAX_TOPICS)
        if self.n_blocks is not None:
            check_count("the number of blocks", self.n_blocks, MAX_BLOCKS)
        if self.n_sweeps is not None:
            check_count("the number of sweeps", self.n_sweeps, 10**9)
        check_positive("the ratio of negative links", self.negative_ratio, 0.01, 100)
        for name, value in self._given_priors.items():
            # b counts pairs of documents, and a large graph has many for each link.
            check_positive(name, value, 1e-6, 1e15 if name == "b" else 1e6)

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> Self:
        settings = cls(**fields.record(tree, cls.__annotations__))
        fields.flag(settings.directed)
        fields.flag(settings.exact)
        fields.flag(settings.blocks_read_text)
        fields.require(settings.n_blocks or settings.finds_communities, "the blocks have a number")
        fields.whole(settings.seed, 0, 2**32 - 1)
        return settings

    @property
    def variant(self) -> Variant:
        return MODELS[self.model]

    @property
    def _given_priors(self) -> dict[str, float]:
        return {name: value for name in PRIORS if (value := getattr(self, name)) is not None}

    @cached_property
    def hyper(self) -> Form:
        """The form's hyperparameters, with those that were given in place of its own."""
        form = FORMS[self.form]
        given: dict[str, Any] = {name: float(value) for name, value in self._given_priors.items()}
        if nu := given.pop("nu", None):
            given["weight_prior"] = form.weight_prior._replace(eta=nu, tau=nu, rho=nu)
        return form._replace(**given)

    def warn_of_idle_priors(self, has_links: bool) -> None:
        """Name each prior that was given, but has no part in this fit."""
        blocks, _, loss = self.variant
        idle = {}
        if blocks == "components" or self.finds_communities:
            idle["gamma"] = "its communities are not sampled, so gamma only places new documents"
        if not has_links:
            idle |= dict.fromkeys(("nu", "c", "a", "b"), "there are no links")
        if loss != "hinge":
            idle["c"] = f"{self.model} has no hinge loss"
        if not loss:
            idle["nu"] = f"{self.model} has no link weights"
        if not blocks:
            idle |= dict.fromkeys(("alpha_prime", "a", "b", "gamma"), f"{self.model} has no blocks")
        for name in self._given_priors:
            if name in idle:
                warn(f"{name} does not change this fit: {idle[name]}.")

    @property
    def degree_corrected(self) -> bool:
        return self.hyper.tuned and self.variant.blocks == "wsbm"

    @property
    def finds_communities(self) -> bool:
        """Whether the blocks come from the words and links together, not from the paper's chain."""
        return self.degree_corrected and self.blocks_read_text

    def completed(self, n_documents: int) -> Self:
        """The paper's chains find neither the number of their blocks nor when to stop."""
        n_blocks, n_sweeps = self.n_blocks, self.n_sweeps
        if not self.finds_communities:
            n_blocks = n_blocks or default_blocks(n_documents)
        if not (self.hyper.tuned and self.blocks_read_text):
            n_sweeps = n_sweeps or MOST_SWEEPS
        return replace(self, n_blocks=n_blocks, n_sweeps=n_sweeps)


def default_topics(n_documents: int) -> int:
    return min(max(round(math.sqrt(n_documents)), 2), _MOST_BY_DEFAULT)


def default_blocks(n_documents: int) -> int:
    return min(max(round(0.7 * math.sqrt(n_documents)), 1), _MOST_BY_DEFAULT)


def check_count(name: str, value: Any, most: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= most:
        raise LinkTopicsError(f"{name} is {value!r}. Use a whole number from 1 to {most:,}.")


def check_positive(name: str, value: Any, least: float, most: float) -> None:
    if not isinstance(value, Real) or not least <= float(value) <= most:
        raise LinkTopicsError(f"{name} is {value!r}. Use a number from {least:g} to {most:g}.")

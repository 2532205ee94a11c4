"""What to fit: the six models, their three forms, and the checked settings of one fit.

The six models of Yang et al. 2016 are settings of one sampler (`MODELS`). Each comes in three forms
(`FORMS`):

- "published" is the paper's model with the priors of its authors' program, fitted by the fast
  sampler.
- "literal" is the same model, fitted by Algorithms 1 and 2 exactly as they are written.
- "tuned", the default, finds the blocks first from words and links together, scales the link
  features, learns α and β, and stops when the chain has converged.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, NamedTuple, Self

from linktopics.base.errors import (
    as_seed,
    check_choice,
    check_count,
    check_positive,
    warn,
)
from linktopics.base.fields import Range, require
from linktopics.topics.parameters import PRIORS, Parameters
from linktopics.topics.seeds import seed_lists

MAX_TOPICS = 10_000  # A token's topic is stored in 16 bits.
MAX_BLOCKS = 2_000  # The block sampler holds dense L × L tables.
MAX_SWEEPS = 300  # Unless a number is given. Held-out likelihood gains little from more.
_MAX_BY_DEFAULT = 100  # Few readers can take in more topics or blocks than this.
_FEWEST_WORDS_A_TOPIC = 4  # With fewer words of its own, a topic is a phrase and not a subject.


class Variant(NamedTuple):
    """The parts that a model has."""

    blocks: str | None  # "wsbm" or "components": the blocks that serve as topic priors
    lexical: bool  # whether R has the term τᵀ(w̄∘w̄′)
    loss: str | None  # "sigmoid" or "hinge"; None ignores the links


MODELS = {
    "lda": Variant(None, False, None),
    "rtm": Variant(None, False, "sigmoid"),
    "bs": Variant("wsbm", False, "sigmoid"),
    "lbs": Variant("wsbm", True, "sigmoid"),
    "lbh": Variant("wsbm", True, "hinge"),
    "lch": Variant("components", True, "hinge"),
}


class WeightPrior(NamedTuple):
    """The standard deviations ν of the Gaussian priors on the link weights."""

    eta: float
    tau: float
    rho: float
    shared: float  # of the shared parts and the intercept; 0 leaves them out


class FormHyperparameters(NamedTuple):
    """The priors and the schedule of one form."""

    tuned: bool  # scaled features, learned priors, a clustered start, and a final refit of R
    alpha: float  # α for each topic, so eq 31's α is K times this
    beta: float
    alpha_prime: float
    c: float
    a: float
    b: float | None  # None: such that a / b is the graph's density
    gamma: float  # the Dirichlet prior on the blocks' sizes
    weight_prior: WeightPrior
    update_every: int  # topic sweeps between updates of the blocks, weights and priors


_PUBLISHED = FormHyperparameters(
    tuned=False,
    alpha=1.0,
    beta=0.1,
    alpha_prime=1.0,
    c=1.0,
    a=1.0,
    b=1.0,
    gamma=1.0,
    weight_prior=WeightPrior(eta=1.0, tau=1.0, rho=1.0, shared=0.0),
    update_every=1,
)
# These values were chosen on inner folds of training documents.
_TUNED = FormHyperparameters(
    tuned=True,
    alpha=0.5,  # α and β are only where learning starts.
    beta=0.05,
    alpha_prime=1.0,
    c=0.5,
    a=0.5,  # With b, this smooths Ω towards the graph's density and not towards 1.
    b=None,
    gamma=5.0,
    # The blocks were fitted to the very links that R predicts, so ρ is held small.
    weight_prior=WeightPrior(eta=4.0, tau=15.0, rho=0.01, shared=10.0),
    update_every=10,  # An update costs as much as several sweeps.
)
FORMS = {"tuned": _TUNED, "published": _PUBLISHED, "literal": _PUBLISHED}


@dataclass(frozen=True)
class Settings:
    """Everything that decides a fit's result, besides the data.

    The fields are those of `Parameters` that the sampler reads, checked, and with the number of
    topics and the seed decided. A prior that is None takes the form's own value.
    """

    n_topics: int
    n_blocks: int | None  # None: as many as the data supports
    model: str = Parameters.model
    form: str = Parameters.form
    directed: bool = Parameters.directed
    n_sweeps: int | None = None  # None: until the chain has converged
    alpha: float | None = None
    beta: float | None = None
    negative_ratio: float = Parameters.negative_ratio
    exact: bool = Parameters.exact
    seed: Annotated[int, Range(0, 2**32 - 1)] = 0
    alpha_prime: float | None = None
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

    def check_stored(self) -> None:
        require(self.n_blocks or self.finds_communities, "the blocks have a number")

    @property
    def variant(self) -> Variant:
        return MODELS[self.model]

    @property
    def _given_priors(self) -> dict[str, float]:
        return {name: value for name in PRIORS if (value := getattr(self, name)) is not None}

    @cached_property
    def hyper(self) -> FormHyperparameters:
        """The form's hyperparameters, overridden by any priors that were given."""
        form = FORMS[self.form]
        given: dict[str, Any] = {name: float(value) for name, value in self._given_priors.items()}
        if nu := given.pop("nu", None):
            given["weight_prior"] = form.weight_prior._replace(eta=nu, tau=nu, rho=nu)
        return form._replace(**given)

    def warn_of_idle_priors(self, has_links: bool) -> None:
        """Warn of each prior that was given but has no effect on this fit."""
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
    def finds_communities(self) -> bool:
        """Whether the blocks are found beforehand from words and links, and then held fixed."""
        return self.hyper.tuned and self.variant.blocks == "wsbm"

    @property
    def degree_corrected(self) -> bool:
        """Whether a link's rate is θθ′Ω, with θ ∝ degree, in place of the paper's Ω."""
        return self.finds_communities

    def completed(self, n_documents: int) -> Self:
        """Fill in the numbers of blocks and sweeps where the fit cannot find them itself."""
        n_blocks, n_sweeps = self.n_blocks, self.n_sweeps
        if not self.finds_communities:
            n_blocks = n_blocks or default_blocks(n_documents)
        if not self.hyper.tuned:
            n_sweeps = n_sweeps or MAX_SWEEPS
        return replace(self, n_blocks=n_blocks, n_sweeps=n_sweeps)


def resolve_settings(
    parameters: dict[str, Any], n_documents: int, n_words: int | None = None
) -> Settings:
    """Check the fields of `Parameters`, and decide the number of topics and the seed."""
    if (n_topics := parameters["n_topics"]) is None:
        # Whatever no seed describes needs a topic too.
        n_topics = max(
            default_topics(n_documents, n_words), len(seed_lists(parameters.get("seed_words"))) + 1
        )
    as_given = ("n_blocks", "model", "form", "n_sweeps", "negative_ratio", *PRIORS)
    return Settings(
        n_topics,
        directed=bool(parameters["directed"]),
        exact=bool(parameters["exact"]),
        seed=as_seed(parameters["random_state"]),
        **{name: parameters[name] for name in as_given},
    )


def default_topics(n_documents: int, n_words: int | None = None) -> int:
    """√D, from 2 to 100, but no more than the vocabulary can fill."""
    filled = n_words // _FEWEST_WORDS_A_TOPIC if n_words else _MAX_BY_DEFAULT
    return max(min(round(math.sqrt(n_documents)), filled, _MAX_BY_DEFAULT), 2)


def default_blocks(n_documents: int) -> int:
    """0.7 √D, up to 100. That is near the paper's 35 blocks on Cora and 20 on WebKB."""
    return min(max(round(0.7 * math.sqrt(n_documents)), 1), _MAX_BY_DEFAULT)

"""What to fit: the six models and the two forms, as settings of one sampler."""

import math
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

from linktopics.base.checks import check_choice
from linktopics.base.errors import LinkTopicsError
from linktopics.links.topics.weights.regression import WeightPrior
from linktopics.storage import fields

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
    c: float
    weight_prior: WeightPrior
    update_every: int  # topic sweeps between updates of the blocks, weights and priors
    block_sweeps: int  # in each update


FORMS = {
    "tuned": Form(True, 0.5, 0.05, 0.5, WeightPrior(4.0, 15.0, 0.01, 10.0), 10, 2),
    "published": Form(False, 1.0, 0.1, 1.0, WeightPrior(1.0, 1.0, 1.0, 0.0), 1, 1),
}


@dataclass(frozen=True)
class Settings:
    """Everything that decides a fit's result, besides the data."""

    n_topics: int
    n_blocks: int | None  # None: as many as the data supports
    model: str = "lbh"
    form: str = "tuned"
    directed: bool = False
    n_sweeps: int = 300
    alpha: float | None = None
    beta: float | None = None
    negative_ratio: float = 1.0
    exact: bool = False
    seed: int = 0
    blocks_read_text: bool = True  # False in the fits of format version 1

    def __post_init__(self) -> None:
        check_choice("model", self.model, MODELS)
        check_choice("form", self.form, FORMS)
        check_count("the number of topics", self.n_topics, MAX_TOPICS)
        if self.n_blocks is not None:
            check_count("the number of blocks", self.n_blocks, MAX_BLOCKS)
        check_count("the number of sweeps", self.n_sweeps, 10**9)
        check_positive("the ratio of negative links", self.negative_ratio, 0.01, 100)
        for name, prior in (("alpha", self.alpha), ("beta", self.beta)):
            if prior is not None:
                check_positive(name, prior, 1e-6, 1e6)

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
    def hyper(self) -> Form:
        return FORMS[self.form]

    @property
    def degree_corrected(self) -> bool:
        return self.hyper.tuned and self.variant.blocks == "wsbm"

    @property
    def finds_communities(self) -> bool:
        """Whether the blocks come from the words and links together, not from the paper's chain."""
        return self.degree_corrected and self.blocks_read_text

    def completed(self, n_documents: int) -> Self:
        """The paper's chain cannot find the number of its blocks, and is given a default."""
        if self.n_blocks or self.finds_communities:
            return self
        return replace(self, n_blocks=default_blocks(n_documents))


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

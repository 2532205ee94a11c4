"""What a caller asked of a word model."""

from numbers import Integral
from typing import Any, NamedTuple, Self

from linktopics.base.checks import as_seed, check_choice
from linktopics.base.errors import LinkTopicsError, warn
from linktopics.words.distribution import checks
from linktopics.words.fitting.component import METHODS, POLYA, URN
from linktopics.words.fitting.pseudolikelihood import LARGEST_ENTRY
from linktopics.words.fitting.selection import Hyperparameters

MIXTURE, TOPICS = "LPMRFMixture", "LPMRFTopicModel"
SIZE_NAMES = {MIXTURE: "n_components", TOPICS: "n_topics"}
# The paper's settings for Classic3.
_PUBLISHED_SINGLE = Hyperparameters(0.002976, 2.0)
_PUBLISHED = {MIXTURE: Hyperparameters(0.006158, 1.25), TOPICS: Hyperparameters(0.008859, 1.5)}
_UNUSED = {
    "published": ("cap",),
    "multinomial": Hyperparameters._fields,
    URN: Hyperparameters._fields,
}


class WordOptions(NamedTuple):
    kind: str
    size: int
    requested: str  # A method, or "auto".
    given: Hyperparameters
    max_iter: int
    random_state: int | None  # None for any generator, which a file cannot hold.

    @classmethod
    def checked(cls, kind: str, parameters: dict[str, Any]) -> Self:
        """From an estimator's parameters."""
        given = Hyperparameters(
            *(checks.positive(name, parameters[name]) for name in Hyperparameters._fields)
        )
        if (given.cap or 0) > LARGEST_ENTRY:
            raise LinkTopicsError(f"cap is {parameters['cap']!r}. Use {LARGEST_ENTRY:g} or less.")
        seed = parameters["random_state"]
        return cls(
            kind,
            checks.whole(SIZE_NAMES[kind], parameters[SIZE_NAMES[kind]], 1),
            check_choice("method", parameters["method"], (*METHODS, "auto")),
            given,
            checks.whole("max_iter", parameters["max_iter"], 1),
            as_seed(seed) if isinstance(seed, Integral) else None,
        )

    def parameters(self) -> dict[str, Any]:
        """For an estimator. The number of threads is no part of a model."""
        return {
            SIZE_NAMES[self.kind]: self.size,
            "method": self.requested,
            **self.given._asdict(),
            "max_iter": self.max_iter,
            "random_state": self.random_state,
            "n_jobs": None,
        }

    @property
    def method(self) -> str:
        """Settings that are given with no method keep the meaning that they were released with."""
        if self.requested != "auto":
            return self.requested
        return "capped" if any(self.given) else POLYA

    @property
    def has_topics(self) -> bool:
        return self.kind == TOPICS

    def fixed_settings(self) -> Hyperparameters:
        """The settings that the fit does not choose."""
        given, unused = self.given, _UNUSED.get(self.method, ())
        if ignored := " or ".join(name for name in unused if getattr(given, name) is not None):
            warn(f"The {self.method} method does not use {ignored}, so that is ignored.")
        if self.method != "published":
            return given
        paper = _PUBLISHED[self.kind] if self.has_topics or self.size > 1 else _PUBLISHED_SINGLE
        return Hyperparameters(
            given.penalty or paper.penalty, given.length_factor or paper.length_factor
        )

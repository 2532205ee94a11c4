"""The two link losses of Yang et al. 2016, supplement, as functions of a link's margin B·R."""

import math

import numpy as np
import scipy  # Its parts load on first use, so opening a model does not wait for them.

from linktopics.base.arrays import FloatArray
from linktopics.base.kernel import Stream, kernel, normal, uniform

LEAST_LAMBDA = 1e-12


@kernel(inline=True)
def log_sigmoid(margin: float) -> float:
    """log Ψ under the sigmoid loss (eq 34 and 37)."""
    return min(margin, 0.0) - math.log1p(math.exp(-abs(margin)))


@kernel(inline=True)
def draw_lambda(margin: float, c: float, stream: Stream) -> float:
    """λ, whose inverse is inverse Gaussian with mean 1 / (c|ζ|) and shape 1 (eq 77).

    This is the method of Michael, Schucany and Haas (1976), rewritten for λ itself. It then
    subtracts nothing and needs no special case at ζ = 0, where λ is χ² with one degree of freedom.
    """
    slack = c * abs(1.0 - margin)
    half = 0.5 * normal(stream) ** 2
    root = slack + half + math.sqrt(half * (half + 2.0 * slack))
    drawn = root if uniform(stream) * (root + slack) <= root else slack * slack / root
    return max(drawn, LEAST_LAMBDA)


@kernel(allocates=False)
def draw_lambdas(margins: FloatArray, c: float, stream: Stream, lambdas: FloatArray) -> None:
    for link in range(len(margins)):
        lambdas[link] = draw_lambda(margins[link], c, stream)


class SigmoidLoss:
    """The link terms of eq 58."""

    def value(self, margins: FloatArray) -> float:
        return float(-np.logaddexp(0.0, -margins).sum())

    def derivatives(self, margins: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The first derivative and the negated second one, for each link (eq 59 to 61)."""
        miss = scipy.special.expit(-margins)
        return miss, miss * (1.0 - miss)


class HingeLoss:
    """The link terms of eq 66, given λ."""

    def __init__(self, lambdas: FloatArray, c: float) -> None:
        self.curvature = c * c / lambdas
        self.peak = 1.0 + lambdas / c

    def value(self, margins: FloatArray) -> float:
        return float(-0.5 * self.curvature @ (margins - self.peak) ** 2)

    def derivatives(self, margins: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The first derivative and the negated second one, for each link (eq 70 to 72)."""
        return self.curvature * (self.peak - margins), self.curvature

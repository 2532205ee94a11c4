"""Maximising a link loss plus a Gaussian prior (Yang et al. 2016, supplement, eq 58 and 66)."""

from typing import NamedTuple

import numpy as np
import scipy  # Its parts load on first use, so opening a model does not wait for them.

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.links.topics.weights.design import Design
from linktopics.links.topics.weights.losses import HingeLoss, SigmoidLoss

# Newton's steps converge quadratically, so one that gains this share leaves next to nothing.
_LAST_GAIN = 5e-4


class Objective(NamedTuple):
    design: Design  # pairs × weights: the derivatives of R (eq 53 to 55)
    sign: IntArray  # B
    precision: FloatArray  # 1 / ν² for each weight
    loss: HingeLoss | SigmoidLoss

    def margins(self, weights: FloatArray) -> FloatArray:
        return self.sign * self.design.times(weights)

    def value(self, weights: FloatArray) -> float:
        return self.loss.value(self.margins(weights)) - 0.5 * float(self.precision @ weights**2)

    def derivatives(self, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The gradient (eq 59 to 61, or 70 to 72), and the curvature of each pair's loss."""
        slope, curvature = self.loss.derivatives(self.margins(weights))
        return self.design.transposed_times(self.sign * slope) - self.precision * weights, curvature


def maximise(objective: Objective, weights: FloatArray, steps: int, products: int) -> FloatArray:
    """Newton steps from `weights`, each solved by at most `products` of conjugate gradients.

    Given λ the hinge objective is quadratic, so one step solved in full reaches its maximum.
    """
    squares, value = objective.design.squared(), objective.value(weights)
    for _ in range(steps):
        gradient, curvature = objective.derivatives(weights)
        diagonal = squares.transposed_times(curvature) + objective.precision
        step = _newton_step(objective, gradient, curvature, diagonal, products)
        while (reached := objective.value(weights + step)) < value:
            step /= 2
        weights, gain, value = weights + step, reached - value, reached
        if gain < _LAST_GAIN * abs(value):
            break
    return weights


def _newton_step(
    objective: Objective,
    gradient: FloatArray,
    curvature: FloatArray,
    diagonal: FloatArray,
    products: int,
) -> FloatArray:
    shape = (len(gradient),) * 2

    def hessian(vector: FloatArray) -> FloatArray:
        return objective.design.gram_times(curvature, vector) + objective.precision * vector

    jacobi = scipy.sparse.linalg.LinearOperator(
        shape, lambda vector: vector / diagonal, dtype=np.float64
    )
    operator = scipy.sparse.linalg.LinearOperator(shape, hessian, dtype=np.float64)
    return scipy.sparse.linalg.cg(operator, gradient, M=jacobi, maxiter=products, rtol=1e-8)[0]

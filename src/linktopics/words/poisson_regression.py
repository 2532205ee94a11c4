"""The paper's fit: an ℓ1-penalised Poisson regression for each word (Inouye et al. 2015).

A word's count y is regressed on the counts x of all the others, by proximal Newton. The intercept
has a closed form, log Σy − log Σe^(xᵀβ), so it is left out of the search. What remains, per
document, is

    ȳ·log Σ_d e^(x_dᵀβ) − mean(y·x)ᵀβ + λ‖β‖₁

which cannot overflow. Each step takes a working set of coefficients, forms their Hessian from the
sparse rows, and solves the quadratic model by coordinate descent.
"""

import math
from functools import partial

import numpy as np
from scipy import sparse
from scipy.special import log_softmax

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.kernel import kernel
from linktopics.base.sparse_rows import SparseRows
from linktopics.base.threads import Map, map_with_progress
from linktopics.words.distribution import add_row, row_product, to_rows

RESPONSE_OFFSET = 1e-4  # the paper's: added to each count, so that every intercept is finite
_MAX_STEPS, _MAX_PASSES = 200, 500  # safety limits on Newton steps and on coordinate descent
_MIN_GROWTH = 40  # of the working set in a step. A Hessian this small costs less than a gradient.
_WORDS_PER_CHUNK = 16


def fit_published(counts: Sparse, penalty: float, map_: Map) -> tuple[FloatArray, Sparse]:
    """θ and Φ: the normalised intercepts, and half the mean of each pair's two coefficients."""
    intercepts, coefficients = regress_all(counts, penalty, map_)
    return log_softmax(intercepts), sparse.csr_array((coefficients + coefficients.T) / 4)


def regress_all(
    counts: Sparse, penalty: float, map_: Map, tolerance: float = 1e-7
) -> tuple[FloatArray, Sparse]:
    """Regress each column of `counts`, (n_documents, n_words), on the others. `penalty` is λ.

    Returns each word's intercept, and its row of coefficients.
    """
    n_documents, n_words = counts.shape
    words = range(n_words)
    chunks = [words[first : first + _WORDS_PER_CHUNK] for first in words[::_WORDS_PER_CHUNK]]
    work = partial(_regress_words, to_rows(counts.T.tocsr()), n_documents, penalty, tolerance)
    intercepts, rows = zip(
        *map_with_progress(work, chunks, map_, "Fitting Poisson regressions"), strict=True
    )
    return np.concatenate(intercepts), sparse.vstack(rows, format="csr")


def _regress_words(
    by_word: SparseRows, n_documents: int, penalty: float, tolerance: float, words: range
) -> tuple[FloatArray, Sparse]:
    """One chunk of the work. It reads only its arguments, so it can run in another process."""
    fits = [_regress(by_word, n_documents, word, penalty, tolerance) for word in words]
    intercepts, rows = map(np.array, zip(*fits, strict=True))
    return intercepts, sparse.csr_array(rows)


@kernel
def _regress(
    by_word: SparseRows, n_documents: int, word: int, penalty: float, tolerance: float
) -> tuple[float, FloatArray]:
    """Minimise (1/n)·NLL + λ‖β‖₁ for one word, until a step gains under `tolerance`·ȳ.

    `by_word` is the transposed counts, (n_words, n_documents). Returns the intercept and β.
    """
    n_words = len(by_word.starts) - 1
    response = np.full(n_documents, RESPONSE_OFFSET)
    add_row(by_word, word, 1.0, response)
    total = _sum(response)
    response /= total  # From here on, everything is in units of Σy.
    penalty *= n_documents / total
    beta, scores = np.zeros(n_words), np.zeros(n_documents)
    shares, log_sum = np.full(n_documents, 1 / n_documents), math.log(n_documents)
    for _ in range(_MAX_STEPS):
        residuals, gradient = shares - response, np.zeros(n_words)
        for other in range(n_words):
            if other != word:
                gradient[other] = row_product(by_word, other, residuals)
        working = _working_set(beta, gradient, penalty)
        start, slope = beta[working], gradient[working]
        target = start.copy()
        _descend(_hessian(by_word, working, shares), slope.copy(), target, penalty)
        gain = -_sum(slope * (target - start) + penalty * (np.abs(target) - np.abs(start)))
        if not gain > 1e-3 * tolerance:
            break
        shift = np.zeros(n_documents)
        for place, other in enumerate(working):
            add_row(by_word, other, target[place] - start[place], shift)
        step, linear = 1.0, _sum(response * shift)
        while step > 1e-12:
            trial = start + step * (target - start)
            new_log_sum = _softmax(scores + step * shift, shares)
            change = new_log_sum - log_sum - step * linear
            if change + penalty * _sum(np.abs(trial) - np.abs(start)) <= -0.01 * step * gain:
                break
            step /= 2
        else:
            break
        beta[working], log_sum = trial, new_log_sum
        scores += step * shift
        if gain < tolerance:
            break
    return math.log(total) - log_sum, beta


@kernel
def _working_set(beta: FloatArray, gradient: FloatArray, penalty: float) -> IntArray:
    """The non-zero coefficients, and about as many zeros that most violate optimality."""
    room = max(_MIN_GROWTH, int(np.count_nonzero(beta)))
    violations = np.where(beta == 0, np.abs(gradient), 0.0)
    threshold = penalty
    while np.count_nonzero(violations > threshold) > room and (violations > 1.2 * threshold).any():
        threshold *= 1.2
    return np.nonzero((beta != 0) | (violations > threshold))[0]


@kernel
def _hessian(by_word: SparseRows, working: IntArray, shares: FloatArray) -> FloatArray:
    """The covariance of the working words' counts, with documents weighted by `shares`."""
    ends = np.zeros(len(shares) + 1, np.uint64)
    for word in working:
        for cell in range(by_word.starts[word], by_word.starts[word + 1]):
            ends[by_word.columns[cell] + 1] += 1
    for document in range(len(shares)):
        ends[document + 1] += ends[document]
    starts = ends.copy()
    places, values = np.empty(ends[-1], np.uint32), np.empty(ends[-1])
    hessian, means = np.zeros((len(working), len(working))), np.zeros(len(working))
    for place, word in enumerate(working):
        row = hessian[place]
        for cell in range(by_word.starts[word], by_word.starts[word + 1]):
            document = by_word.columns[cell]
            places[ends[document]], values[ends[document]] = place, by_word.values[cell]
            ends[document] += 1
            weighted = shares[document] * by_word.values[cell]
            means[place] += weighted
            for earlier in range(starts[document], ends[document]):
                row[places[earlier]] += weighted * values[earlier]
        for other in range(place + 1):
            hessian[other, place] = row[other] = row[other] - means[place] * means[other]
        row[place] = max(row[place], 1e-12 * means[place] ** 2, 1e-100)
    return hessian


@kernel(inline=True)
def _descend(hessian: FloatArray, slope: FloatArray, beta: FloatArray, penalty: float) -> None:
    """Coordinate descent on the quadratic model, until a pass gains little beside the first.

    `beta` and its gradient `slope` are updated in place.
    """
    first_gain = 0.0
    for _ in range(_MAX_PASSES):
        gain = 0.0
        for place in range(len(beta)):
            curvature = hessian[place, place]
            correlation = curvature * beta[place] - slope[place]
            new = math.copysign(max(abs(correlation) - penalty, 0.0), correlation) / curvature
            move = new - beta[place]
            if move != 0:
                beta[place] = new
                gain += curvature * move * move
                for other in range(len(beta)):
                    slope[other] += move * hessian[place, other]
        first_gain = max(first_gain, gain)
        if gain <= 1e-4 * first_gain:
            break


# Sums are inlined. Numba optimises a called kernel twice, and which copy runs, and so the order
# of its additions, depends on whether the caller came from the cache.
@kernel(inline=True)
def _sum(values: FloatArray) -> float:
    total = 0.0
    for value in values:
        total += value
    return total


@kernel(inline=True)
def _softmax(scores: FloatArray, shares: FloatArray) -> float:
    """Fill `shares` with the softmax of `scores`, and return log Σe^scores."""
    top, total = -np.inf, 0.0
    for score in scores:
        top = max(top, score)
    for document in range(len(scores)):
        shares[document] = math.exp(max(scores[document] - top, -600.0))
        total += shares[document]
    for document in range(len(scores)):
        shares[document] /= total
    return top + math.log(total)

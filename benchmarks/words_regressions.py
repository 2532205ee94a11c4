"""The 1,000 Poisson regressions on Classic3, beside skglm and glum looping over words.

Everything runs on one thread, after compiling, and is timed in CPU seconds. Each peer runs at a
loose and a tight tolerance; `objective` is its mean excess over ours.
"""

import time
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from glum import GeneralizedLinearRegressor
from scipy import sparse
from skglm import GeneralizedLinearEstimator, datafits, penalties, solvers
from threadpoolctl import threadpool_limits

from benchmarks.words_data import classic3, parser
from linktopics.base.threads import serial_map
from linktopics.words.lpmrf import as_counts
from linktopics.words.poisson_regression import RESPONSE_OFFSET, regress_all

PENALTY = 0.002976


def skglm_peer(tolerance: float) -> GeneralizedLinearEstimator:
    solver = solvers.ProxNewton(tol=tolerance, fit_intercept=True)
    return GeneralizedLinearEstimator(datafits.Poisson(), penalties.L1(PENALTY), solver)


def glum_peer(tolerance: float) -> GeneralizedLinearRegressor:
    return GeneralizedLinearRegressor(
        family="poisson", alpha=PENALTY, l1_ratio=1, gradient_tol=tolerance
    )


def objective(
    others: sparse.csc_matrix, y: np.ndarray, intercept: float, beta: np.ndarray
) -> float:
    scores = others @ beta + intercept
    return np.mean(np.exp(scores) - y * scores) + PENALTY * np.abs(beta).sum()


def problem(table: sparse.csc_matrix, word: int) -> tuple[sparse.csc_matrix, np.ndarray]:
    others = table[:, np.arange(table.shape[1]) != word]
    return others, table[:, word].toarray().ravel() + RESPONSE_OFFSET


def loop(make: Callable, table: sparse.csc_matrix, words: range) -> tuple[float, np.ndarray]:
    """Seconds inside the peer's `fit` alone, and its objectives."""
    make().fit(*problem(table, 0))
    seconds, objectives = 0.0, []
    for word in words:
        others, y = problem(table, word)
        start = time.process_time()
        fit = make().fit(others, y)
        seconds += time.process_time() - start
        objectives.append(objective(others, y, fit.intercept_, np.ravel(fit.coef_)))
    return seconds, np.array(objectives)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--every", type=int, default=1, help="Peers fit every Nth word only.")
    options = arguments.parse_args()
    counts = as_counts(classic3(options.data)[0])
    table = sparse.csc_matrix(counts.toarray().astype(float))
    words = range(options.every // 2, counts.shape[1], options.every)
    regress_all(counts[:100, :20], PENALTY, serial_map)
    start = time.process_time()
    intercepts, coefficients = regress_all(counts, PENALTY, serial_map)
    ours = time.process_time() - start
    rows = coefficients.toarray()
    best = [objective(*problem(table, w), intercepts[w], np.delete(rows[w], w)) for w in words]
    print(f"solver        seconds  ratio  objective\n{'linktopics':13} {ours:<8.1f} 1")
    for name, peer in (("skglm", skglm_peer), ("glum", glum_peer)):
        for tolerance in (1e-4, 1e-6):
            seconds, objectives = loop(partial(peer, tolerance), table, words)
            seconds *= counts.shape[1] / len(words)
            print(
                f"{name:6} {tolerance:<6.0e} {seconds:<8.1f} {seconds / ours:<6.1f} "
                f"{np.mean(objectives - best):+.1e}",
                flush=True,
            )


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()

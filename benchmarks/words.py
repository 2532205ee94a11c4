"""The word models on Classic3.

    python -m benchmarks.words [quality] [errors] [regressions]

`quality` is the perplexity of fold 0, which is held out.

`errors` asks whether a normaliser's stated errors cover its misses. Each estimate is repeated under
many seeds, and compared with a reference that takes far more work. True standard errors give misses
whose root mean square is 1, of which 5% are past 2.

`regressions` times the 1,000 Poisson regressions beside skglm and glum looping over words, in CPU
seconds on one thread. Each peer runs at a loose and a tight tolerance, and `objective` is its mean
excess over ours.
"""

import time
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse
from scipy.special import logsumexp
from threadpoolctl import threadpool_limits

from benchmarks.harness import DataFolder, add_data, header, parser, row, run_parts
from linktopics import LPMRFMixture, LPMRFTopicModel, read_corpus
from linktopics.base.arrays import Sparse
from linktopics.base.threads import serial_map
from linktopics.words.annealing import combine
from linktopics.words.lpmrf import as_counts
from linktopics.words.poisson_regression import RESPONSE_OFFSET, regress_all
from linktopics.words.presence_normaliser import PresenceNormaliser, log_symmetric_sums

MODELS = {"single": (LPMRFMixture, 1), "mixture": (LPMRFMixture, 3), "topics": (LPMRFTopicModel, 3)}
METHODS = ["multinomial", "dirichlet-multinomial", "polya", "capped", "published"]

SIZES, LENGTHS = [18, 34, 58, 90], [24, 48, 90, 140]
SEEDS, EFFORT = 30, 25

PENALTY = 0.002976


def classic3(data: DataFolder) -> tuple[Sparse, Sparse]:
    """Training and test counts. Fold 0 is the test set."""
    counts = read_corpus(data / "classic3/corpus.ldac", vocab=data / "classic3/vocab.txt").counts
    held_out = np.loadtxt(data / "classic3/folds.txt") == 0
    return counts[~held_out], counts[held_out]


def quality(options) -> None:
    training, test = classic3(options.data)
    print(f"model    {'method':22} perplexity  best assignment  pairs    collapsed  seconds  CPU")
    for name in options.models:
        kind, size = MODELS[name]
        for method in options.methods:
            wall, cpu = time.perf_counter(), time.process_time()
            model = kind(size, method=method, n_jobs=options.threads).fit(training)
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
            pairs = sum(one.phi.nnz // 2 for one in model.distributions_)
            print(
                f"{name:8} {method:22} {model.perplexity(test):<11.2f} "
                f"{model.best_assignment_perplexity(test):<16.2f} {pairs:<8} "
                f"{model.collapsed_shares_.max():<10.1%} {wall:<8.1f} {cpu:.1f}",
                flush=True,
            )


def default_runs(distribution) -> tuple[np.ndarray, np.ndarray]:
    """Sizes × seeds × (value, error), and references from populations many times as large."""

    def estimates(n_chains: int, seed: int) -> np.ndarray:
        normaliser = PresenceNormaliser(
            distribution.normaliser.field, distribution.length_scale, n_chains, seed
        )
        plain = np.outer(log_symmetric_sums(distribution.theta, SIZES[-1]), [1, 0])
        return (normaliser.up_to(SIZES[-1], serial_map) - plain)[SIZES]

    runs = [estimates(distribution.normaliser.n_chains, seed) for seed in range(SEEDS)]
    return np.stack(runs, axis=1), estimates(EFFORT * distribution.normaliser.n_chains, SEEDS)


def capped_runs(distribution) -> tuple[np.ndarray, np.ndarray]:
    """The same for each length. The references have more chains, and slower ones."""
    annealers = [distribution.annealer(length, np.random.default_rng(0)) for length in LENGTHS]
    runs = [[one.estimate() for _ in range(SEEDS)] for one in annealers]
    return np.array(runs), np.array([combine(one.run(EFFORT)) for one in annealers])


def errors(options) -> None:
    model = LPMRFMixture(method=options.method, n_jobs=options.threads)
    distribution = model.fit(classic3(options.data)[0]).distributions_[0]._distribution
    is_default = options.method == "polya"
    runs, references = (default_runs if is_default else capped_runs)(distribution)
    size = "Distinct words" if is_default else "L"
    header(size, "Reference", "Seeds, pooled", "Stated error", "Miss, in errors", "Past 2")
    for size, own, (truth, doubt) in zip(
        SIZES if is_default else LENGTHS, runs, references, strict=True
    ):
        values, stated = own.T
        misses = (values - truth) / stated
        row(
            size,
            f"{truth:.2f} ± {doubt:.2f}",
            f"{logsumexp(values) - np.log(SEEDS):.2f}",
            f"{np.median(stated):.2f}",
            f"{np.sqrt(np.mean(misses**2)):.1f}",
            f"{np.sum(np.abs(misses) > 2)} of {SEEDS}",
        )


def skglm_peer(tolerance: float):
    from skglm import GeneralizedLinearEstimator, datafits, penalties, solvers

    solver = solvers.ProxNewton(tol=tolerance, fit_intercept=True)
    return GeneralizedLinearEstimator(datafits.Poisson(), penalties.L1(PENALTY), solver)


def glum_peer(tolerance: float):
    from glum import GeneralizedLinearRegressor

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


@threadpool_limits.wrap(limits=1)
def regressions(options) -> None:
    warnings.simplefilter("ignore")  # The peers warn at their loose tolerance.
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


def main() -> None:
    arguments = parser(__doc__)
    add_data(arguments)
    arguments.add_argument("--threads", type=int, default=2)
    arguments.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    arguments.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS[:3])
    arguments.add_argument(
        "--method", choices=["polya", "capped"], default="polya", help="for `errors`"
    )
    arguments.add_argument("--every", type=int, default=1, help="peers fit every Nth word only")
    run_parts(arguments, quality, errors, regressions)


if __name__ == "__main__":
    main()

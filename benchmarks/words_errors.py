"""Do the stated errors of a normaliser on Classic3 cover its misses?

Each estimate is repeated under many seeds, and compared with a reference that takes far more work.
Honest standard errors give misses whose root mean square is 1, of which 5% are past 2.
"""

import numpy as np
from scipy.special import logsumexp

from benchmarks.harness import header, row
from benchmarks.words_data import classic3, parser
from linktopics import LPMRFMixture
from linktopics.base.threads import serial_map
from linktopics.words.annealing import combine
from linktopics.words.presence_normaliser import PresenceNormaliser, log_symmetric_sums

SIZES, LENGTHS = [18, 34, 58, 90], [24, 48, 90, 140]
SEEDS, EFFORT = 30, 25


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
    annealers = [
        distribution.normaliser.annealer(length, np.random.default_rng(0)) for length in LENGTHS
    ]
    runs = [[one.estimate() for _ in range(SEEDS)] for one in annealers]
    return np.array(runs), np.array([combine(one.run(EFFORT)) for one in annealers])


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--method", choices=["polya", "capped"], default="polya")
    options = arguments.parse_args()
    model = LPMRFMixture(method=options.method, n_jobs=options.threads)
    distribution = model.fit(classic3(options.data)[0]).distributions_[0]._distribution
    is_default = options.method == "polya"
    runs, references = (default_runs if is_default else capped_runs)(distribution)
    size = "Distinct words" if is_default else "L"
    header(size, "Reference", "Seeds, pooled", "Stated error", "Miss, in errors", "Past 2")
    for size, own, (truth, doubt) in zip(
        SIZES if is_default else LENGTHS, runs, references, strict=True
    ):
        values, errors = own.T
        misses = (values - truth) / errors
        row(
            size,
            f"{truth:.2f} ± {doubt:.2f}",
            f"{logsumexp(values) - np.log(SEEDS):.2f}",
            f"{np.median(errors):.2f}",
            f"{np.sqrt(np.mean(misses**2)):.1f}",
            f"{np.sum(np.abs(misses) > 2)} of {SEEDS}",
        )


if __name__ == "__main__":
    main()

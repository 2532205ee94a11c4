"""Is the default word model on Classic3 what it claims to be?

Its normaliser is set beside forward and reverse annealing along tΦ, in plain NumPy that shares no
code with it, and beside itself under other seeds. Its samples are set beside real documents.
"""

import time

import numpy as np
from scipy.special import logsumexp

from benchmarks.words_data import classic3, parser
from linktopics import LPMRF, LPMRFMixture
from linktopics.base.arrays import Sparse
from linktopics.base.threads import serial_map
from linktopics.words.presence_normaliser import PresenceNormaliser

SIZES, CHAINS, SWEEPS, SEEDS = (18, 34, 58), 48, 600, 6
LENGTH = 48


def without_pairs(theta: np.ndarray, size: int) -> float:
    sums = np.eye(1, size + 1)[0]
    for rate in np.exp(theta):
        sums[1:] += rate * sums[:-1]
    return np.log(sums[size])


def anneal(dist: LPMRF, words: np.ndarray, path: np.ndarray) -> np.ndarray:
    """Each chain's log weight along `path`, redrawing one word at each step."""
    random, (count, size) = np.random.default_rng(0), words.shape
    phi = (dist.phi.toarray() / (1 + (size / dist.length_scale) ** 2)).astype(np.float32)
    rates, chains = np.exp(dist.theta).astype(np.float32), np.arange(count)[:, np.newaxis]
    pulls, logs = phi[words].sum(axis=1), np.zeros(count)
    for step, t in enumerate(path[1:].tolist()):
        logs += (t - path[step]) * pulls[chains, words].sum(axis=1)
        place = random.integers(size)
        pulls -= phi[words[:, place]]
        odds = rates * np.exp(2 * t * pulls)
        odds[chains, np.delete(words, place, axis=1)] = 0
        sums = odds.cumsum(axis=1, dtype=np.float64)
        words[:, place] = (sums < random.random((count, 1)) * sums[:, -1:]).sum(axis=1)
        pulls += phi[words[:, place]]
    return logs


def log_mean(logs: np.ndarray) -> tuple[float, float]:
    value = logsumexp(logs) - np.log(len(logs))
    return value, np.exp(logs - value).std(ddof=1) / np.sqrt(len(logs))


def check_normaliser(dist: LPMRF, documents: Sparse) -> None:
    normaliser, random = dist._distribution.normaliser, np.random.default_rng(0)
    others = [
        PresenceNormaliser(
            normaliser.field, normaliser.length_scale, normaliser.n_chains, seed
        ).up_to(SIZES[-1], serial_map)
        for seed in range(1, SEEDS + 1)
    ]
    print("size  estimate       forward        reverse        spread over seeds")
    for size in SIZES:
        rows = random.choice(np.flatnonzero(np.diff(documents.indptr) >= size), CHAINS)
        real = np.array([random.permutation(documents[[row]].indices)[:size] for row in rows])
        # The subjects part near t = 1, so the path is slowest there.
        up, rest = 1 - np.linspace(1, 0, SWEEPS * size) ** 3, np.zeros(20 * size)
        forward = log_mean(anneal(dist, real.copy(), np.append(rest, up)))
        reverse = log_mean(anneal(dist, real.copy(), np.append(rest + 1, up[::-1])))
        value, error = normaliser.estimates[size]
        print(
            f"{size:<5} {value - without_pairs(dist.theta, size):5.2f} ± {error:<6.2f} "
            f"{forward[0]:5.2f} ± {forward[1]:<6.2f} {-reverse[0]:5.2f} ± {reverse[1]:<6.2f} "
            f"{np.std([one[size, 0] for one in others], ddof=1):.2f}",
            flush=True,
        )


def check_samples(model: LPMRFMixture, documents: Sparse) -> None:
    real = documents[np.abs(documents.sum(axis=1) - LENGTH) <= 1].toarray()
    for name, counts in ("real", real), ("sampled", model.sample(1000, LENGTH, random_state=0)):
        distinct, largest = np.count_nonzero(counts, axis=1).mean(), counts.max(axis=1).mean()
        print(
            f"At L = {LENGTH}, {name}: {distinct:.1f} distinct words, largest count {largest:.1f}"
        )


def main() -> None:
    options = parser(__doc__).parse_args()
    training, test = classic3(options.data)
    cpu = time.process_time()
    model = LPMRFMixture(n_jobs=options.threads).fit(training)
    print(f"Perplexity {model.perplexity(test):.2f}, {time.process_time() - cpu:.0f} s of CPU")
    check_samples(model, training)
    commonest = np.argsort(-training.sum(axis=0))[:20]
    repeated = model.unusualness(LENGTH * np.eye(training.shape[1], dtype=int)[commonest])
    print(
        f"Unusualness of one common word, repeated: at least {repeated.min():.1f}; "
        f"of test documents: at most {model.unusualness(test).max():.1f}"
    )
    check_normaliser(model.distributions_[0], training)


if __name__ == "__main__":
    main()

"""Does a capped or published fit's normaliser survive checks that share no code with it?

`search` is Jensen's bound, maximised in plain NumPy from 1,500 starts: the strongest pairs, real
documents and neighbourhoods. It must not exceed `estimate`. `integral` is thermodynamic
integration along tΦ with the Gibbs sampler of eq 9, started from real documents. It must agree
with `estimate` unless the fit has collapsed. All are less the multinomial's A_L.
"""

import warnings

import numpy as np
from scipy.special import gammaln, softmax, xlogy

from benchmarks.words_data import classic3, parser
from linktopics import LPMRF, LinkTopicsWarning, LPMRFMixture
from linktopics.base.arrays import Sparse

LENGTHS = (10, 24, 48, 72, 96, 140, 270)
STARTS = 500


def starts(distribution: LPMRF, documents: Sparse) -> np.ndarray:
    random, phi = np.random.default_rng(0), distribution.phi
    edges = np.zeros((STARTS, phi.shape[0]))
    for row, (first, second, _) in zip(edges, distribution.strongest_pairs(STARTS), strict=False):
        row[[first, second]] = 1
    real = documents[random.choice(documents.shape[0], STARTS, replace=False)].toarray()
    neighbourhoods = np.maximum(phi[random.choice(phi.shape[0], STARTS)].toarray(), 0)
    shares = np.vstack([edges, real, neighbourhoods]) + 1e-9
    return shares / shares.sum(axis=1, keepdims=True)


def search(distribution: LPMRF, shares: np.ndarray, length: int, weight: float) -> float:
    theta, phi = distribution.theta, distribution.phi.toarray().astype(np.float32)
    strength, best = weight * (length - 1), -np.inf
    for _ in range(40):
        pull = strength * (np.maximum(shares, 1e-20).astype(np.float32) @ phi)
        best = max(best, (shares * (theta + pull) - xlogy(shares, shares)).sum(axis=1).max())
        shares = (shares + softmax(theta + 2 * pull, axis=1)) / 2
    return length * best


def integral(distribution: LPMRF, documents: Sparse, length: int, weight: float) -> float:
    """The derivative of A_L along tΦ is the mean of ω xᵀΦx. Chains cool from t = 1."""
    random, phi = np.random.default_rng(0), distribution.phi
    real = documents[random.choice(documents.shape[0], 40)].toarray()
    chains = random.multinomial(length, real / real.sum(axis=1, keepdims=True))
    nodes, widths = np.polynomial.legendre.leggauss(8)
    total = 0.0
    for node, width in zip(nodes[::-1], widths, strict=True):
        part = LPMRF(distribution.theta, phi * (weight * (node + 1) / 2))
        energies = []
        for _ in range(10):
            chains = part.gibbs(chains, random_state=random)
            energies.append(weight * np.sum((chains @ phi) * chains) / len(chains))
        total += width / 2 * np.mean(energies[4:])
    return total


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--method", choices=["capped", "published"], default="capped")
    options = arguments.parse_args()
    training, test = classic3(options.data)
    warnings.simplefilter("ignore", LinkTopicsWarning)
    model = LPMRFMixture(method=options.method, n_jobs=options.threads).fit(training)
    (fitted,) = model.distributions_
    true = LPMRF(fitted.theta, fitted.phi, length_scale=fitted.length_scale)
    points = starts(true, training)
    print("length  in use    estimate  error  search    integral  distinct words: sampled, real")
    for length in LENGTHS:
        weight, shift = 1 / (1 + (length / true.length_scale) ** 2), gammaln(length + 1)
        alike = np.argsort(np.abs(training.sum(axis=1) - length))[:20]
        print(
            f"{length:<7} {fitted.log_partition(length) + shift:<9.2f} "
            f"{true.log_partition(length) + shift:<9.2f} {true.log_partition_error(length):<6.2f} "
            f"{search(true, points, length, weight):<9.2f} "
            f"{integral(true, training, length, weight):<9.2f} "
            f"{np.count_nonzero(true.sample(100, length, random_state=0)) / 100:.1f}, "
            f"{training[alike].nnz / 20:.1f}",
            flush=True,
        )
    if fitted.is_local:
        print(f"True perplexity: {np.exp(-true.logpmf(test).sum() / test.sum()):.3g}")


if __name__ == "__main__":
    main()

"""The normalisers' values and errors where a mode is forming, against closed forms."""

import numpy as np
from scipy.linalg import block_diag
from scipy.special import comb, gammaln, logsumexp

from linktopics import LPMRF
from linktopics.base.threads import serial_map
from linktopics.words import annealing
from tests.words import oracle, polya_oracle


def test_the_normaliser_of_counts_is_right_where_subjects_start_to_separate(monkeypatch):
    """One short forward run misses by .17 here, in root mean square."""
    monkeypatch.setattr(annealing, "_WORK", 0)  # The fewest chains, as for a large vocabulary.
    length, weight, counts = 30, 0.055, np.arange(31)
    phi = block_diag(*[weight * (1 - np.eye(10))] * 4)
    # Within a subject, xᵀΦx is the weight times (Σx)² − Σx², so the sums convolve.
    own = oracle.log_convolved(-weight * counts**2 - gammaln(counts + 1), 10) + weight * counts**2
    truth = oracle.log_convolved(own, 4)[length]
    runs = [LPMRF(np.zeros(40), phi, random_state=seed) for seed in range(16)]
    misses = np.array([run.log_partition(length) - truth for run in runs])
    assert np.sqrt(np.mean(misses**2)) < 0.11
    assert np.all(np.abs(misses) < [2 * run.log_partition_error(length) for run in runs])


def test_the_error_on_sets_covers_a_mode_that_growth_seldom_enters():
    """Rare, linked words hold half the probability. Growth alone states an error of .01."""
    size, weight, rarity, linked = 16, 0.42, 1.55, np.arange(17)
    theta, phi = polya_oracle.clique(200, 20, weight, rarity)
    ways = np.log(comb(20, linked) * comb(180, size - linked))
    pairs = oracle.omega(size, 23) * weight * linked * (linked - 1)
    truth = logsumexp(ways - rarity * linked + pairs) - size * logsumexp(theta)
    for seed in range(4):
        normaliser = polya_oracle.presence(theta, phi, 23, seed, exact=False, chains=16).normaliser
        value, error = normaliser.up_to(size, serial_map)[size]
        assert abs(value - truth) < 2 * error

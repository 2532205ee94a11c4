"""Communities nested in areas, carried by the words, the links, both or neither."""

from typing import NamedTuple

import numpy as np
from scipy import sparse


class Nested(NamedTuple):
    counts: sparse.csr_array
    links: sparse.csr_array
    communities: np.ndarray
    areas: np.ndarray


def nested(n=540, areas=3, each=3, *, text=1.0, links=1.0, degree=12, length=50, seed=0):
    """`text` and `links` scale how much of each follows the groups; at 0 it is noise."""
    rng, n_words = np.random.default_rng(seed), 600
    community = rng.integers(areas * each, size=n)
    area = community // each

    def favourites(n_groups):
        return rng.permuted(np.tile(np.arange(n_words) < 20, (n_groups, 1)), axis=1) / 20

    common = 1 / (np.arange(n_words) + 10)
    own = 0.25 * favourites(areas).repeat(each, axis=0) + 0.15 * favourites(areas * each)
    words = (1 - 0.4 * text) * common / common.sum() + text * own
    counts = rng.multinomial(1 + rng.poisson(length, n), words[community])

    same = [groups[:, None] == groups for groups in (community, area)]
    near = sum(
        s * m / m.sum(axis=1, keepdims=True) for s, m in zip((0.65, 0.27), same, strict=True)
    )
    rates = degree / 2 * (links * near + (1 - 0.92 * links) / n) * (1 - np.eye(n))
    matrices = (sparse.csr_array(m.astype(np.int32)) for m in (counts, rng.random((n, n)) < rates))
    return Nested(*matrices, community, area)

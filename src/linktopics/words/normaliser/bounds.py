"""Upper bounds on A_L less the multinomial's (Inouye et al. 2015, appendix B)."""

from typing import Any

import numpy as np
from scipy.sparse.linalg import eigsh

from linktopics.base.arrays import FloatArray, Sparse
from linktopics.words.distribution.field import pair_weight


def largest_eigenvalue(phi: Sparse) -> float:
    if not phi.nnz:
        return 0.0
    if phi.shape[0] <= 200:
        return float(np.linalg.eigvalsh(phi.toarray())[-1])
    start = np.random.default_rng(0).random(phi.shape[0])
    return float(eigsh(phi, k=1, which="LA", v0=start, return_eigenvectors=False)[0])


def eigenvalue_bound(phi: Sparse, lengths: Any, length_scale: float | None) -> FloatArray:
    """Eq 13: ω L² λ_max(Φ)."""
    return pair_weight(lengths, length_scale) * lengths * lengths * largest_eigenvalue(phi)


def entry_bound(entries: FloatArray, lengths: Any, length_scale: float | None) -> FloatArray:
    """ω L(L − 1)·max Φ. It is never above eq 13, since λ_max(Φ) ≥ max Φ for a zero diagonal."""
    return pair_weight(lengths, length_scale) * lengths * (lengths - 1) * entries.max(initial=0.0)

"""Names for the array types that pass between layers."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

FloatArray: TypeAlias = NDArray[np.floating[Any]]
IntArray: TypeAlias = NDArray[np.integer[Any]]
BoolArray: TypeAlias = NDArray[np.bool_]
# A number inside a kernel, where it has a machine width such as uint32 or float32.
Scalar: TypeAlias = Any
Sparse: TypeAlias = sparse.csr_array

"""The one compile decorator, and the random stream that kernels draw from."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast, overload

import numba
import numpy as np
from numpy.typing import NDArray

from linktopics.base.numba_internals import cache_on_disk, known_options

Function = TypeVar("Function", bound=Callable[..., Any])
Stream: TypeAlias = NDArray[np.uint64]

# Enough to vectorise sums. Never `nnan` or `ninf`: kernels rely on infinities.
_FASTMATH = {"reassoc", "contract", "nsz", "arcp"}


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(*, inline: bool = ..., allocates: bool = ...) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, *, inline: bool = False, allocates: bool = True) -> Any:
    """Compile a function to machine code that releases the GIL and is cached on disk.

    `allocates=False` drops reference counting, which otherwise costs atomic operations wherever
    an array is sliced or passed on. Such a kernel can neither create nor return an array.
    `inline=True` is for the helpers of an inner loop, and implies `allocates=False`. A helper that
    sums floats needs it too, or its last bits may differ between fresh and cached code.
    """

    def decorate(function: Function) -> Function:
        compiled = cast(Any, numba.njit)(
            nogil=True,
            fastmath=_FASTMATH,
            error_model="numpy",
            forceinline=inline,
            **known_options(no_cfunc_wrapper=True, _nrt=allocates and not inline),
        )(function)
        cache_on_disk(compiled, function)
        return cast(Function, compiled)

    return decorate if function is None else decorate(function)


def new_stream(seed: int, *path: int) -> Stream:
    """An independent stream for each `path` (step, sweep, shard, ...) under one seed."""
    return cast(Stream, np.random.SeedSequence(seed, spawn_key=path).generate_state(1, np.uint64))


@kernel(inline=True)
def random_bits(stream: Stream) -> np.uint64:
    """SplitMix64 (Steele, Lea and Flood 2014)."""
    bits = stream[0] + np.uint64(0x9E3779B97F4A7C15)
    stream[0] = bits
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel(inline=True)
def uniform(stream: Stream) -> float:
    """A draw from the open interval (0, 1), so that its logarithm is finite."""
    return (np.int64(random_bits(stream) >> np.uint64(12)) + 0.5) * 2.0**-52


@kernel(inline=True)
def below(stream: Stream, limit: int) -> int:
    """A whole number from 0 to `limit` - 1."""
    return int(uniform(stream) * limit)


@kernel(inline=True)
def normal(stream: Stream) -> float:
    """A standard normal draw, by Marsaglia's polar method."""
    while True:
        x, y = 2.0 * uniform(stream) - 1.0, 2.0 * uniform(stream) - 1.0
        radius = x * x + y * y
        if radius < 1.0:
            return x * np.sqrt(-2.0 * np.log(radius) / radius)

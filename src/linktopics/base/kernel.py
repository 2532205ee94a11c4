"""Compiling kernels with Numba, caching them on disk, and their random streams."""

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property, update_wrapper
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast, overload

import numba
import numpy as np
from numba.extending import typeof_impl
from numpy.typing import NDArray

# All that we take from Numba's private parts. Each is only a saving of time.
#
# Where a version of Numba has renamed one, kernels are compiled plainly, in every process.

try:
    from numba.core.caching import FunctionCache
    from numba.core.cpu import CPUTargetOptions
    from numba.core.runtime import rtsys
except ImportError:
    FunctionCache = CPUTargetOptions = rtsys = object  # type: ignore[assignment,misc]


def known_options(**options: bool) -> dict[str, bool]:
    """Those of these undocumented options that this Numba has."""
    return {name: value for name, value in options.items() if hasattr(CPUTargetOptions, name)}


def cache_on_disk(compiled: Any, function: Callable[..., Any]) -> None:
    # If Numba no longer called our overrides, it would load code whose helpers have changed.
    if all(hasattr(FunctionCache, name) for name in ("load_overload", "save_overload")):
        with suppress(Exception):  # As when no cache folder is writable.
            compiled._cache = _KernelCache(function)


def could_be_cached(compiled: Any) -> bool:
    """Whether a kernel has no code on disk yet, though it would be kept there."""
    with suppress(Exception):
        own = compiled._cache
        digests = {key[0][1] for key in own._cache_file._load_index()}
        return sources_digest(own._home) not in digests
    return False


class _KernelCache(FunctionCache):
    """Numba's cache, made to notice changes in the files that a kernel's helpers come from.

    Any failure, from a full disk to a renamed method, costs a compilation and not the fit.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._home = function.__module__

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would first load its whole compiler, for 0.4 s. Cached code needs only the runtime.
        with suppress(Exception):
            rtsys.initialize(target_context)
            code = self._load_overload((sig, sources_digest(self._home)), target_context)
            # Two processes that save at once can leave one's code under the other's key.
            return code if code and code.signature.args == tuple(sig) else None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            key = sig, sources_digest(self._home)
            try:
                super().save_overload(key, data)
            except Exception:  # The index is damaged, or names a type that an upgrade has moved.
                self.flush()
                super().save_overload(key, data)


@cache
def sources_digest(module: str) -> str:
    """A digest of `module` and the package's modules that it takes names from, at any depth."""
    seen, waiting = set(), {module}
    while waiting:
        seen.add(name := waiting.pop())
        for value in list(vars(sys.modules[name]).values()):
            home = getattr(value, "__module__", None) or getattr(value, "__name__", None)
            if isinstance(home, str) and home.startswith("linktopics.") and home not in seen:
                waiting.add(home)
    sources = (Path(str(sys.modules[name].__file__)).read_bytes() for name in sorted(seen))
    return hashlib.sha256(b"".join(sources)).hexdigest()


# The one compile decorator, and the random stream that kernels draw from.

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

    def decorate(function: Any) -> Any:
        return _Helper(function) if inline else _cached(function, allocates)

    return decorate if function is None else decorate(function)


def _dispatcher(function: Callable[..., Any], inline: bool = False, **options: bool) -> Any:
    return cast(Any, numba.njit)(
        nogil=True,
        fastmath=_FASTMATH,
        error_model="numpy",
        forceinline=inline,
        **known_options(no_cfunc_wrapper=True, **options),
    )(function)


def _cached(function: Callable[..., Any], allocates: bool) -> Any:
    compiled = _dispatcher(function, _nrt=allocates)
    cache_on_disk(compiled, function)
    return compiled


class _Helper:
    """An inlined kernel, which is compiled apart for other kernels and for Python.

    Kernels need neither the code that unpacks Python's arguments nor a cache of their helpers, and
    those would take a fifth of a first run's compiling.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        update_wrapper(self, function)

    @cached_property
    def for_kernels(self) -> Any:
        return _dispatcher(self._function, inline=True, _nrt=False, no_cpython_wrapper=True)

    @cached_property
    def _for_python(self) -> Any:
        return _cached(self._function, allocates=False)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._for_python(*arguments, **keywords)


@typeof_impl.register(_Helper)
def _type_of_helper(helper: _Helper, context: Any) -> Any:
    return typeof_impl(helper.for_kernels, context)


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

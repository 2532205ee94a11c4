"""All that we take from Numba's private parts. Each is only a saving of time.

Where a version of Numba has renamed one, kernels are compiled plainly, in every process.
"""

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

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
            super().save_overload((sig, sources_digest(self._home)), data)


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

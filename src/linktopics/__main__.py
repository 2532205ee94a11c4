"""The process behind the `linktopics` command."""

import gc
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import LazyLoader

# These commands keep most of the objects that they make, so collecting garbage gains little.
_KEEP_WHAT_THEY_MAKE = {"check", "demo", "export", "inspect", "report", "suggest", "update"}


class _LazyNumPyTools:
    """Defers two parts of NumPy that SciPy imports and no command uses: a tenth of a short one."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, _: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in ("numpy.f2py", "numpy.testing") else None
        if spec and spec.loader:
            spec.loader = LazyLoader(spec.loader)
        return spec


def run() -> None:
    # Imports make many objects and no garbage. Scanning them is a sixth of a short command's time.
    gc.set_threshold(2_000_000 if _KEEP_WHAT_THEY_MAKE.intersection(sys.argv[1:2]) else 100_000)
    sys.meta_path.insert(0, _LazyNumPyTools)
    from linktopics.cli.app import main

    try:
        main()
    finally:
        gc.freeze()  # Skips a last collection of objects that the exit frees anyway.


if __name__ == "__main__":
    run()

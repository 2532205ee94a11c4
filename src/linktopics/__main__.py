"""The process behind the `linktopics` command."""

import gc
import sys

# These commands keep most of the objects that they make, so collecting garbage gains little.
_KEEP_WHAT_THEY_MAKE = {"demo", "export", "report", "suggest", "update"}


def run() -> None:
    # Imports make many objects and no garbage. Scanning them is a sixth of a short command's time.
    gc.set_threshold(2_000_000 if _KEEP_WHAT_THEY_MAKE.intersection(sys.argv[1:2]) else 100_000)
    from linktopics.cli.app import main

    try:
        main()
    finally:
        gc.freeze()  # Skips a last collection of objects that the exit frees anyway.


if __name__ == "__main__":
    run()

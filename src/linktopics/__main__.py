"""The process behind the `linktopics` command."""

import gc
import sys


def run() -> None:
    # Imports make many objects and no garbage. Scanning them is a sixth of a short command's time.
    # A report or an export keeps nearly all that it makes, too.
    gc.set_threshold(2_000_000 if sys.argv[1:2] in (["report"], ["export"]) else 100_000)
    from linktopics.cli.app import main

    try:
        main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()

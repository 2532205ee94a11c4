"""The process behind the `linktopics` command."""

import gc


def run() -> None:
    # Imports make many objects and no garbage. Scanning them is a sixth of a short command's time.
    gc.set_threshold(100_000)
    from linktopics.cli.app import main

    try:
        main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()

"""The command line as a user meets it, on the PEPs: start-up times, Ctrl-C, and twenty kills.

python -m benchmarks.commands [times] [kills]
"""

import os
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.harness import header, parser, row
from linktopics.base.container import read_container

LINKTOPICS = [sys.executable, "-m", "linktopics"]


def start(*arguments, **environment) -> subprocess.Popen:
    command = [*LINKTOPICS, *map(str, arguments)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return subprocess.Popen(command, env=os.environ | environment, **quiet)


def run(*arguments, **environment) -> tuple[float, float]:
    """Seconds, and peak GB."""
    began, process = time.perf_counter(), start(*arguments, **environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"linktopics {arguments[0]} failed")
    return time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e9


def times(fit: list, folder: Path) -> None:
    model, cache = folder / "peps.ltm", {"NUMBA_CACHE_DIR": str(folder / "cache")}
    commands = [
        [*fit, "-o", model],
        ["topics", model],
        ["communities", model],
        ["suggest", model, "--id", "PEP-0484"],
        ["--help"],
    ]
    header("Command", "First run, compiling, s", "Peak GB", "Later runs, s")
    for command in commands:
        first, peak = run(*command, **cache)
        later = [run(*command, **cache)[0] for _ in range(1 if command[0] == "fit" else 5)]
        row(command[0], f"{first:.2f}", f"{peak:.2f}", f"{statistics.median(later):.2f}")


def written(path: Path) -> int:
    return path.stat().st_mtime_ns if path.exists() else 0


def kills(fit: list, folder: Path) -> None:
    """Checkpoints are a second apart here, so that twenty kills fall within one short fit."""
    fit = [*fit, "--sweeps", 2000, "--checkpoint-every", 1, "--no-ranker"]
    unbroken, broken = folder / "unbroken.ltm", folder / "broken.ltm"
    run(*fit, "-o", unbroken)
    checkpoint, rng, reached = Path(f"{broken}.checkpoint"), random.Random(0), []
    for attempt in range(21):
        process = start(*fit, "-o", broken, "--resume", "--threads", 1 + attempt % 2)
        before = written(checkpoint)
        while written(checkpoint) == before and process.poll() is None:
            time.sleep(0.02)
        time.sleep(rng.uniform(0, 1.5))
        began = time.perf_counter()
        process.send_signal(signal.SIGKILL if attempt else signal.SIGINT)
        process.wait()
        if not attempt:
            print(f"\nCtrl-C: exit {process.returncode} after {time.perf_counter() - began:.2f} s")
        reached.append(read_container(checkpoint).tree["state"]["sweeps"])
    run(*fit, "-o", broken, "--resume")
    print("Sweeps kept after Ctrl-C and each kill:", *reached)
    print("Same file as the unbroken fit:", broken.read_bytes() == unbroken.read_bytes())


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("parts", nargs="*", default=["times", "kills"])
    options = arguments.parse_args()
    fit = ["fit", options.data / "peps/docs.jsonl", "--links", options.data / "peps/links.csv"]
    for name in options.parts:
        with tempfile.TemporaryDirectory() as folder:
            {"times": times, "kills": kills}[name](fit, Path(folder))


if __name__ == "__main__":
    main()

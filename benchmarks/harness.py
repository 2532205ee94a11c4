"""What the benchmarks share: arguments, public corpora, measured processes and tables."""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from linktopics import Corpus, LinkTopicsWarning, read_corpus

FILES = {
    "cora": ("cora/corpus.ldac", "cora/links.tsv"),
    "webkb": ("webkb", None),
    "peps": ("peps/docs.jsonl", "peps/links.csv"),
}


def parser(description: str | None) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )


def add_data(arguments: argparse.ArgumentParser) -> None:
    """Add `--data`, which is checked only when a corpus is read."""
    arguments.add_argument(
        "--data",
        type=DataFolder,
        default=DataFolder(os.environ.get("LINKTOPICS_DATA")),
        metavar="FOLDER",
        help="the public corpora, laid out as benchmarks/README.md says (or set LINKTOPICS_DATA)",
    )


class DataFolder(NamedTuple):
    """The folder of the public corpora. `folder / name` is a path that exists."""

    root: str | None

    def __truediv__(self, name: str) -> Path:
        if not self.root:
            sys.exit("Give --data FOLDER, or set LINKTOPICS_DATA. See benchmarks/README.md.")
        if not (path := Path(self.root, name).resolve()).exists():
            sys.exit(f"{path} is missing. benchmarks/README.md says where to get it.")
        return path


def run_parts(arguments: argparse.ArgumentParser, *parts) -> None:
    """Call the functions that the command line names, or else all, with the parsed options."""
    named = {part.__name__: part for part in parts}
    arguments.add_argument("parts", nargs="*", metavar="PART", help=", ".join(named))
    options = arguments.parse_args()
    if unknown := set(options.parts) - set(named):
        arguments.error(f"there is no part {min(unknown)}. Choose from {', '.join(named)}.")
    warnings.simplefilter("ignore", LinkTopicsWarning)
    for name in options.parts or named:
        named[name](options)


def shared_corpus(data: DataFolder, name: str) -> Corpus:
    docs, links = FILES[name]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", LinkTopicsWarning)  # WebKB's self-links.
        return read_corpus(data / docs, links=links and data / links)


def shared_folds(data: DataFolder, name: str) -> np.ndarray:
    return np.loadtxt(data / name / "folds.txt", int)


def token_lists(counts: sparse.csr_array) -> list[list[str]]:
    """Documents as the peers take them. A word is its column's number."""
    words = np.array([str(column) for column in range(counts.shape[1])], object)
    tokens = words[np.repeat(counts.indices, counts.data)]
    return [row.tolist() for row in np.split(tokens, np.cumsum(counts.sum(axis=1))[:-1])]


def isolated(function, *arguments):
    """The function's result, and the peak memory in GB of the new process that ran it."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, function, *arguments).result()


def _with_peak(function, *arguments):
    return function(*arguments), peak_gigabytes()


def peak_gigabytes() -> float:
    """Read from Linux's /proc, since a new process inherits getrusage's peak from its parent."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e9


class Usage(NamedTuple):
    cpu: float  # seconds
    wall: float  # seconds
    peak: float  # GB. It is at least the caller's own peak, so keep the caller small.


def run_command(
    *arguments, cwd: Path | None = None, program: Path | None = None, **environment: str
) -> Usage:
    """Run our `linktopics`, or another checkout's `program`. Stop with its messages if it fails."""
    command = [program] if program else [sys.executable, "-m", "linktopics"]
    environment = os.environ | environment | ({"PYTHONPATH": ""} if program else {})
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
    with tempfile.TemporaryFile("w+") as log:
        began = time.perf_counter()
        process = subprocess.Popen(
            [*command, *map(str, arguments)], cwd=cwd, env=environment, stderr=log, **quiet
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            sys.exit(f"linktopics {arguments[0]} failed:\n{log.read()}")
    wall = time.perf_counter() - began
    return Usage(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss * 1024 / 1e9)


def compared(program: Path | None, repeats: int, *arguments) -> list[str]:
    """The figures of our fastest run of a command, and the ratios to another `program`'s."""
    programs = [None, program.absolute()] if program else [None]
    runs = [[run_command(*arguments, program=one) for one in programs] for _ in range(repeats)]
    ours, *others = (min(own, key=lambda usage: usage.wall) for own in zip(*runs, strict=True))
    ratios = (ratio for other in others for ratio in (other.wall, other.wall / ours.wall))
    return [f"{figure:.2f}" for figure in (ours.wall, ours.peak, *ratios)]


def compared_columns(program: Path | None) -> list[str]:
    return ["Wall seconds", "Peak GB", *(["The other's seconds", "Speed ratio"] if program else [])]


def row(*cells) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))

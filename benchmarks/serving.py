"""`linktopics serve`: the time from a save to its suggestions, search, memory and idle CPU.

    python -m benchmarks.serving VAULT [--edits 1000]
    python -m benchmarks.serving 27000

A copy of the vault, or so many generated notes of 400 words, is fitted and served on one thread.
Each edit adds a sentence that names another note. Edits come in bursts: the first meets a server at
rest, and the others one that is syncing. Memory is read once a burst's sync has ended. Times run up
to the server's answer. Its CPU time includes any sync that runs meanwhile.
"""

import os
import shutil
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from benchmarks.checking import write_vault
from benchmarks.harness import header, parser, row, run_command
from linktopics.model.fitted import FittedModel
from tests.server.serving import Served, serving

IDLE_SECONDS = 10


def usage(server: Served) -> tuple[float, float]:
    """The server's CPU seconds so far, and its resident megabytes."""
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    ticks, pages = int(fields[11]) + int(fields[12]), int(fields[21])
    return ticks / os.sysconf("SC_CLK_TCK"), pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def measure(server: Served, vault: Path, fitted: FittedModel, n_edits: int, burst: int) -> None:
    times, sizes = defaultdict(list), {}

    @contextmanager
    def timed(name: str):
        began, cpu = time.perf_counter(), usage(server)[0]
        yield
        times[name].append((time.perf_counter() - began, usage(server)[0] - cpu))

    paths = fitted.documents.metadata["path"]
    paths = paths[:: max(len(paths) // 50, 1)]
    with timed("From the start to the first suggestions"):
        server.synced()
    for name in ("The first page", "A reload"):
        with timed(name):
            server.request("")
    for n in range(n_edits):
        path, words = paths[n % len(paths)], Path(paths[-n % len(paths)]).stem
        with timed(f"From a save to its suggestions, {'in a sync' if n % burst else 'at rest'}"):
            with (vault / path).open("a", encoding="utf-8") as file:
                file.write(f"\nThis also bears on {words}, in a way.\n")
            server.state_when(lambda state, path=path: state["note"]["path"] == path)
        if (n + 1) % burst == 0:
            with timed("From the last save to the end of its sync"):
                server.synced()
            sizes[n + 1] = usage(server)[1]
    for path in paths[:9]:
        for name, query, passages in (
            ("A search", Path(path).stem, False),
            ("A search for a half-typed word", Path(path).stem.split()[0][:-1] or "a", False),
            ("A search with passages", Path(path).stem, True),
        ):
            with timed(name):
                server.ask("search", query=query, passages=passages)
    time.sleep(IDLE_SECONDS)  # The last edit is saved.
    old = FittedModel.open(vault.with_suffix(".ltm")).names.topics[0]
    with timed("A rename, and its reload"):
        server.ask("rename", kind="topic", number=0, level=0, old=old, name="Renamed")
        server.request("")
    with timed("Building the report's views again"):
        server.request("rebuild", {})
    with timed("Idle"):
        time.sleep(IDLE_SECONDS)
    header(f"{len(fitted.ids):,} notes", "Times", "Median seconds", "Most", "Median CPU seconds")
    for name, pairs in times.items():
        walls, cpus = zip(*pairs, strict=True)
        row(name, len(pairs), f"{median(walls):.3f}", f"{max(walls):.3f}", f"{median(cpus):.2f}")
    shown = (f"{n}: {sizes[n]:.0f}" for n in list(sizes)[:: max(len(sizes) // 10, 1)])
    print(f"\nResident MB after so many edits: {', '.join(shown)}")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("vault", help="a folder, or a number of notes")
    arguments.add_argument("--edits", type=int, default=50)
    arguments.add_argument("--burst", type=int, default=10, help="edits between rests")
    given = arguments.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        vault, model = Path(folder, "notes").resolve(), Path(folder, "notes.ltm")
        if given.vault.isdecimal():
            vault.mkdir()
            write_vault(vault, int(given.vault))
        else:
            shutil.copytree(given.vault, vault)
        run_command("fit", vault, "-o", model, "--sweeps", 10)
        with serving(model) as server:
            measure(server, vault, FittedModel.open(model), given.edits, given.burst)


if __name__ == "__main__":
    main()

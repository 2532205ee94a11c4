"""`linktopics serve`: the time from a save to its suggestions, search, memory and idle CPU.

    python -m benchmarks.serving VAULT [--edits 20]

A copy of the vault is fitted and served on one thread. Each edit adds a sentence that names another
note. Times are medians, up to the server's answer, both on the clock and in the server's CPU time.
"""

import os
import shutil
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.harness import header, parser, row, run_command
from tests.server.serving import Served, serving

IDLE_SECONDS = 6


def usage(server: Served) -> tuple[float, float]:
    """The server's CPU seconds so far, and its resident megabytes."""
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    ticks, pages = int(fields[11]) + int(fields[12]), int(fields[21])
    return ticks / os.sysconf("SC_CLK_TCK"), pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def measure(server: Served, name: str, jobs: list) -> list[float]:
    """Print a row of times, and return the memory after each job."""
    walls, cpus, sizes = [], [], []
    for job in jobs:
        began, cpu = time.perf_counter(), usage(server)[0]
        job()
        walls.append(time.perf_counter() - began)
        cpus.append(usage(server)[0] - cpu)
        sizes.append(usage(server)[1])
    row(name, len(jobs), f"{median(walls):.3f}", f"{median(cpus):.2f}")
    return sizes


def edit(server: Served, vault: Path, note: Path, words: str) -> None:
    version, path = server.ask("state")["version"], note.relative_to(vault).as_posix()
    with note.open("a", encoding="utf-8") as file:
        file.write(f"\nThis also bears on {words}, in a way.\n")
    server.state_when(lambda state: state["version"] > version and state["note"]["path"] == path)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("vault", type=Path)
    arguments.add_argument("--edits", type=int, default=20)
    given = arguments.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        vault, model = Path(folder, "vault").resolve(), Path(folder, "notes.ltm")
        shutil.copytree(given.vault, vault)
        run_command("fit", vault, "-o", model, "--sweeps", 10, "--threads", 1)
        from linktopics import load

        fitted = load(model)
        notes = [vault / path for path in fitted.metadata_["path"]]
        notes = notes[:: max(len(notes) // 50, 1)]
        with serving(model) as server:
            server.state_when(lambda state: state["version"] > 0)
            header(f"{len(fitted.ids_):,} notes", "Times", "Seconds", "CPU seconds")
            measure(server, "Loading the page", [partial(server.request, "")])
            pairs = [
                (notes[n % len(notes)], notes[-n % len(notes)].stem) for n in range(given.edits)
            ]
            edits = [partial(edit, server, vault, *pair) for pair in pairs]
            sizes = measure(server, "From a save to its suggestions", edits)
            for name, passages in (("Search", False), ("Search, with passages", True)):
                search = partial(server.ask, "search", passages=passages)
                measure(server, name, [partial(search, query=note.stem) for note in notes[:9]])
            time.sleep(IDLE_SECONDS / 2)  # The last edit is saved.
            measure(server, "Idle", [partial(time.sleep, IDLE_SECONDS)])
    step = max(len(sizes) // 10, 1)
    shown = (f"{n}: {sizes[n - 1]:.0f}" for n in range(step, len(sizes) + 1, step))
    print(f"\nResident MB after so many edits: {', '.join(shown)}")


if __name__ == "__main__":
    main()

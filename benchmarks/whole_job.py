"""What a user waits for, from a fit to an edit, with each step's share and the peak memory.

    python -m benchmarks.whole_job [fits demo cora notes large] [--notes DIR] [--release DIR]

`--release` is a checkout of another version, which then runs each job just before this one does.
Times are CPU seconds on one thread, and of the whole process, unless a row says otherwise.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import FILES, header, isolated, parser, row, shared_corpus
from benchmarks.speed import peer_seconds
from benchmarks.synthetic import generate
from linktopics import LinkTopicModel

ROOT = Path(__file__).parents[1]
PARTS = ("fits", "demo", "cora", "notes", "large")
LARGE = 100_000
_LEAST_SHARE = 0.04


class Run(NamedTuple):
    cpu: float
    wall: float
    peak: float
    steps: dict[str, float]


class Tree(NamedTuple):
    """A version of the source, and a folder of its own to work in."""

    source: Path
    folder: Path

    def run(self, *arguments, kind: str = "command") -> Run:
        result = self.folder / "steps.json"
        command = [sys.executable, "-m", "benchmarks.steps", result, kind, *map(str, arguments)]
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join([str(self.source / "src"), str(ROOT)]),
            "NUMBA_CACHE_DIR": str(self.folder / "cache"),
        }
        with (log := self.folder / "log").open("w") as out:
            began = time.perf_counter()
            process = subprocess.Popen(
                command, cwd=self.folder, env=environment, stdout=out, stderr=out
            )
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(log.read_text())
        wall, (steps, peak) = time.perf_counter() - began, json.loads(result.read_text())
        cpu = sum(steps.values()) if kind == "fit" else usage.ru_utime + usage.ru_stime
        return Run(cpu, wall, peak, steps)


def show(job: str, runs: list[Run], figure=lambda run: f"{run.cpu:.2f} s") -> None:
    *released, ours = runs
    total, steps = sum(ours.steps.values()), sorted(ours.steps.items(), key=lambda item: -item[1])
    shares = ", ".join(f"{name} {s / total:.0%}" for name, s in steps if s > _LEAST_SHARE * total)
    before = f"{figure(released[0])}, {released[0].peak:.2f} GB" if released else ""
    row(job, before, figure(ours), f"{ours.peak:.2f}", shares)


def waited(run: Run) -> str:
    return f"{run.wall:.1f} s"


def middle(trees: list[Tree], *arguments, before=lambda tree: None) -> list[Run]:
    """Of three runs, so that one which compiles does not count."""

    def once(tree: Tree) -> Run:
        before(tree)
        return tree.run(*arguments)

    return [sorted(once(tree) for _ in range(3))[1] for tree in trees]


def files(data: Path, name: str) -> list[Path]:
    return [data.resolve() / file for file in FILES[name]]


def fits(trees: list[Tree], given) -> None:
    for name in ("cora", "peps"):
        corpus = shared_corpus(given.data, name)
        peer = isolated(peer_seconds, corpus.counts, corpus.links, 50, 300)[0]
        runs = [tree.run(*files(given.data, name), kind="fit") for tree in trees]
        job = f"The default fit of {name}, and its speed over tomotopy's 300 sweeps ({peer:.1f} s)"
        show(job, runs, lambda run, peer=peer: f"{run.cpu:.1f} s, {peer / run.cpu:.2f}×")


def demo(trees: list[Tree], _) -> None:
    for tree in trees:
        shutil.rmtree(tree.folder / "cache", ignore_errors=True)
    first, later = ([tree.run("demo") for tree in trees] for _ in range(2))
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})  # It has no --threads.
    show("`demo`, once compiled", middle(trees, "demo"))
    os.sched_setaffinity(0, cores)
    added = [a._replace(wall=a.wall - b.wall) for a, b in zip(first, later, strict=True)]
    show("What its first run adds, in wall time", added, waited)


def cora(trees: list[Tree], given) -> None:
    docs, links = files(given.data, "cora")
    for tree in trees:
        tree.run("fit", docs, "--links", links, "-o", "cora.ltm")
    show("`suggest --all` on Cora", middle(trees, "suggest", "cora.ltm", "--all", "--threads", 1))


def notes(trees: list[Tree], given) -> None:
    if not given.notes:
        return
    for tree in trees:
        shutil.copytree(given.notes, tree.folder / "notes")
    one = "--threads", 1
    show("`fit` on the notes", [t.run("fit", "notes", "-o", "notes.ltm", *one) for t in trees])
    show("`suggest --all` on them", middle(trees, "suggest", "notes.ltm", "--all", *one))
    show("`report`", middle(trees, "report", "notes.ltm", "-o", "report.html", *one))
    show("`export`", middle(trees, "export", "notes.ltm", "-o", "tables", "--overwrite", *one))

    def edit(tree: Tree) -> None:
        paths = sorted((tree.folder / "notes").rglob("*.md"), key=lambda p: (p.stat().st_size, p))
        with paths[len(paths) // 2].open("a") as note:
            note.write("\nOne more thought on networks, search and learning.\n")

    updates = middle(trees, "update", "notes.ltm", "notes", *one, before=edit)
    show("`update` after one of them changes", updates)


def write_large(folder: Path) -> None:
    corpus = generate(LARGE)
    counts, links = corpus.counts, corpus.links.tocoo()
    with (folder / "large.ldac").open("w") as out:
        for first, stop in zip(counts.indptr, counts.indptr[1:], strict=False):
            cells = map("{}:{}".format, counts.indices[first:stop], counts.data[first:stop])
            print(stop - first, *cells, file=out)
    (folder / "vocab.txt").write_text("\n".join(corpus.vocabulary))
    (folder / "links.tsv").write_text("".join(map("{}\t{}\n".format, links.row, links.col)))


def fit_seconds(threads: int) -> float:
    LinkTopicModel(n_sweeps=30, random_state=0).fit(generate(1_000))  # Loads the kernels.
    corpus, began = generate(LARGE), time.perf_counter()
    LinkTopicModel(random_state=0, n_jobs=threads).fit(corpus)
    return time.perf_counter() - began


def large(trees: list[Tree], _) -> None:
    write_large(folder := trees[-1].folder)
    fit = "fit", folder / "large.ldac", "--links", folder / "links.tsv", "-o", "large.ltm"
    two = [tree.run(*fit, "--threads", 2) for tree in trees]
    show(f"`fit` on {LARGE:,} documents, in wall time on two threads", two, waited)
    one = trees[-1].run(*fit, "--threads", 1)
    show("The same on one", [one], lambda run: f"{waited(run)}, {run.wall / two[-1].wall:.2f}×")
    alone, shared = (isolated(fit_seconds, threads)[0] for threads in (1, 2))
    figure = f"{alone:.1f} s, {shared:.1f} s, {alone / shared:.2f}×"
    row("The fit without start-up and files, on one thread and on two", "", figure, "", "")
    runs = [tree.run("suggest", "large.ltm", "--all", "--threads", 2) for tree in trees]
    show("`suggest --all` on them, in wall time on two threads", runs, waited)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("parts", nargs="*", default=PARTS)
    arguments.add_argument("--notes", type=Path, help="a folder of notes, which is copied")
    arguments.add_argument("--release", type=Path)
    given = arguments.parse_args()
    header("Job", "The release", "Now", "Peak GB", "Shares of its CPU time")
    with tempfile.TemporaryDirectory() as old, tempfile.TemporaryDirectory() as new:
        trees = [Tree(given.release.resolve(), Path(old))] if given.release else []
        trees.append(Tree(ROOT, Path(new)))
        for tree in trees * ("demo" not in given.parts):
            tree.run("demo")  # Compiles.
        for name in given.parts:
            globals()[name](trees, given)


if __name__ == "__main__":
    main()

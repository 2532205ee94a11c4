"""What a user waits for, from a fit to an edit, with the peak memory.

    python -m benchmarks.whole_job [demo] [cora] [notes] [large] [--notes FOLDER]

Times are CPU seconds of the whole command on one thread, unless a row says otherwise.
"""

import os
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

from benchmarks.harness import (
    FILES,
    Usage,
    add_data,
    header,
    isolated,
    parser,
    row,
    run_command,
    run_parts,
)
from benchmarks.synthetic import generate

ONE_THREAD = ("--threads", 1)


def show(job: str, usage: Usage) -> None:
    row(job, f"{usage.cpu:.2f}", f"{usage.wall:.2f}", f"{usage.peak:.2f}")


def start_table() -> None:
    header("Job", "CPU seconds", "Wall seconds", "Peak GB")


def median_run(*arguments, before=lambda: None, **how) -> Usage:
    """The median of three runs, so that one which compiles kernels does not count."""

    def once() -> Usage:
        before()
        return run_command(*arguments, **how)

    return sorted(once() for _ in range(3))[1]


def demo(_) -> None:
    start_table()
    with tempfile.TemporaryDirectory() as folder:
        how = {"cwd": folder, "NUMBA_CACHE_DIR": str(Path(folder, "cache"))}
        show("`demo`, the first time, on all cores", run_command("demo", **how))
        cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {min(cores)})  # It has no --threads.
        show("`demo`, once compiled", median_run("demo", **how))
        os.sched_setaffinity(0, cores)


def cora(options) -> None:
    start_table()
    docs, links = (options.data / file for file in FILES["cora"])
    with tempfile.TemporaryDirectory() as folder:
        run_command("fit", docs, "--links", links, "-o", model := Path(folder, "cora.ltm"))
        show("`suggest --all` on Cora", median_run("suggest", model, "--all", *ONE_THREAD))


def median_note() -> Path:
    paths = sorted(Path("notes").rglob("*.md"), key=lambda path: (path.stat().st_size, path))
    return paths[len(paths) // 2]


def edit_a_note() -> None:
    with median_note().open("a") as note:
        note.write("\nOne more thought on networks, search and learning.\n")


def notes(options) -> None:
    if not options.notes:
        print("\nSkipped `notes`: give --notes FOLDER.")
        return
    start_table()
    source = options.notes.resolve()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        shutil.copytree(source, "notes")
        for command in (
            "fit notes -o notes.ltm",
            "suggest notes.ltm --all",
            "report notes.ltm -o report.html",
            "export notes.ltm -o tables --overwrite",
        ):
            show(f"`{command}`", median_run(*command.split(), *ONE_THREAD))
        for command in ("suggest", "related"):
            usage = median_run(command, "notes.ltm", "--id", median_note(), *ONE_THREAD)
            show(f"`{command} notes.ltm --id NOTE`", usage)
        show("`search notes.ltm networks`", median_run("search", "notes.ltm", "networks"))
        usage = median_run("update", "notes.ltm", "notes", *ONE_THREAD, before=edit_a_note)
        show("`update` after one note changes", usage)


def write_generated(folder: Path, size: int) -> None:
    corpus = generate(size)
    counts, links = corpus.counts, corpus.links.tocoo()
    with (folder / "large.ldac").open("w") as out:
        for first, stop in zip(counts.indptr, counts.indptr[1:], strict=False):
            cells = map("{}:{}".format, counts.indices[first:stop], counts.data[first:stop])
            print(stop - first, *cells, file=out)
    (folder / "vocab.txt").write_text("\n".join(corpus.vocabulary))
    (folder / "links.tsv").write_text("".join(map("{}\t{}\n".format, links.row, links.col)))


def large(options) -> None:
    """Each job at two sizes, a factor of ten apart, on two threads."""
    start_table()
    for size in (options.size // 10, options.size):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            isolated(write_generated, Path(folder), size)
            for command, run in (
                ("fit large.ldac --links links.tsv -o large.ltm --threads 2", run_command),
                ("suggest large.ltm --id 17 --threads 2", median_run),
                ("related large.ltm --id 17 --threads 2", median_run),
                ("search large.ltm w17 w300", median_run),
                ("draft large.ltm --text w17", median_run),
                ("suggest large.ltm --all --threads 2", run_command),
                ("related large.ltm --all --json --threads 2", run_command),
            ):
                show(f"`{command}`, {size:,} documents", run(*command.split()))


def main() -> None:
    arguments = parser(__doc__)
    add_data(arguments)
    arguments.add_argument("--notes", type=Path, help="a folder of notes, which is copied")
    arguments.add_argument("--size", type=int, default=100_000, help="documents, for `large`")
    run_parts(arguments, demo, cora, notes, large)


if __name__ == "__main__":
    main()

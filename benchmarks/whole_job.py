"""What a user waits for: the time and peak memory of whole commands.

    python -m benchmarks.whole_job [demo] [cora] [notes] [large] [growth] [--against PROGRAM]

`--against` names another checkout's `linktopics`, which fits its own models and takes turns with
ours. `large` runs on two threads, and `cora` and `notes` on one.

`growth` gives each command's CPU time on generated notes and papers, and on ten times as many. It
leaves out `serve`, which has its own benchmark, and `openalex`, which waits for a server.
"""

import shlex
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks import hubs
from benchmarks.harness import (
    FILES,
    add_data,
    header,
    isolated,
    parser,
    row,
    run_command,
    run_parts,
)
from benchmarks.synthetic import generate

GROWTH = (
    "inspect notes",
    "check notes --fail-on none",
    "fit notes -o notes.ltm --seed 0 --threads 1",
    "topics notes.ltm",
    "communities notes.ltm",
    "suggest notes.ltm --id Home --threads 1",
    "suggest notes.ltm --text {word} --threads 1",
    "suggest notes.ltm --all --threads 1",
    "review notes.ltm --threads 1",
    "search notes.ltm {word}",
    "related notes.ltm --id Home --threads 1",
    "related notes.ltm --all --json --threads 1",
    "report notes.ltm -o report.html --threads 1",
    "export notes.ltm -o tables --overwrite --threads 1",
    "rename notes.ltm --topic 0=First",
    "update notes.ltm --sync --threads 1",
    "fit papers.jsonl -o papers.ltm --seed 0 --threads 1",
    "cited papers.ltm",
    "trends papers.ltm",
    "draft papers.ltm --text {word} --outside",
    "evaluate papers.jsonl --protocol links --n-folds 1 --seed 0 --threads 1",
    "choose papers.jsonl --topics 10,20 --blocks 10,20 --seeds 2 --seed 0 --threads 1",
    "words fit papers.jsonl -o words.ltm --max-words 500 --seed 0 --threads 1",
    "words graph words.ltm",
    "words score words.ltm papers.jsonl --threads 1",
    "words sample words.ltm --seed 0",
    "words normaliser words.ltm --threads 1",
)


@contextmanager
def timer(options, prepare: Callable[[Path], object] = lambda _: None) -> Iterator[Callable]:
    """A function that times a command and prints its row. Each program has a `prepare`d folder."""

    def time_command(
        command: str, *paths: Path, runs=3, compared=True, before=lambda _: None
    ) -> None:
        """The median of the runs is shown, so that one which compiles kernels does not count."""
        arguments = shlex.split(command.format(*(shlex.quote(str(path)) for path in paths)))
        usages = {program: [] for program in (programs if compared else programs[:1])}
        for _ in range(runs):
            for program, own in usages.items():
                before(folders[program])
                own.append(run_command(*arguments, cwd=folders[program], program=program))
        ours, *others = (sorted(own, key=lambda u: u.wall)[runs // 2] for own in usages.values())
        ratios = [r for other in others for r in (other.cpu / ours.cpu, other.wall / ours.wall)]
        job = command.format(*(path.name for path in paths))
        row(f"`{job}`", *(f"{figure:.2f}" for figure in (*ours, *ratios)))

    programs = [None, options.against.absolute()] if options.against else [None]
    ratios = ("Speed ratio, CPU", "Speed ratio, wall") if options.against else ()
    header("Command", "CPU seconds", "Wall seconds", "Peak GB", *ratios)
    with tempfile.TemporaryDirectory() as temporary:
        folders = {program: Path(tempfile.mkdtemp(dir=temporary)) for program in programs}
        for folder in folders.values():
            prepare(folder)
        yield time_command


def demo(_) -> None:
    header("`demo`", "CPU seconds", "Wall seconds", "Peak GB")
    with tempfile.TemporaryDirectory() as folder:
        for label in ("The first time", "Once compiled"):
            usage = run_command("demo", cwd=folder, NUMBA_CACHE_DIR=f"{folder}/cache")
            row(label, *(f"{figure:.2f}" for figure in usage))


def cora(options) -> None:
    docs, links = (options.data / file for file in FILES["cora"])
    with timer(options) as timed:
        timed("fit {} --links {} -o cora.ltm --seed 0 --threads 1", docs, links)
        timed("suggest cora.ltm --id 17 --threads 1", runs=9)
        timed("suggest cora.ltm --all --threads 1")


def notes(options) -> None:
    if not options.notes:
        print("\nSkipped `notes`: give --notes FOLDER.")
        return
    paths = sorted(options.notes.rglob("*.md"), key=lambda path: (path.stat().st_size, path))
    median = Path("notes", paths[len(paths) // 2].relative_to(options.notes))

    def edit_a_note(folder: Path) -> None:
        with (folder / median).open("a") as note:
            note.write("\nOne more thought on networks, search and learning.\n")

    with timer(options, lambda folder: shutil.copytree(options.notes, folder / "notes")) as timed:
        timed("fit notes -o notes.ltm --seed 0 --threads 1")
        for command in ("suggest", "related"):
            timed(command + " notes.ltm --id {} --threads 1", median, runs=9)
        timed("search notes.ltm networks", compared=False)
        timed("suggest notes.ltm --all --threads 1")
        timed("report notes.ltm -o report.html --threads 1")
        timed("export notes.ltm -o tables --overwrite --threads 1")
        timed("update notes.ltm notes --threads 1", before=edit_a_note)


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
    with timer(options, lambda folder: isolated(write_generated, folder, options.size)) as timed:
        timed("fit large.ldac --links links.tsv -o large.ltm --seed 0 --threads 2", runs=1)
        for command in ("suggest", "related"):
            timed(f"{command} large.ltm --id 17 --threads 2", runs=5)
        timed("suggest large.ltm --all --threads 2")


def growth(options) -> None:
    sizes = options.small, 10 * options.small
    header("Command", *(f"CPU seconds at {size:,}" for size in sizes), "Ratio")
    with tempfile.TemporaryDirectory() as temporary:
        folders = [Path(temporary, str(size)) for size in sizes]
        for folder, size in zip(folders, sizes, strict=True):
            hubs.write_notes(folder / "notes", collection := hubs.documents(size), hubs=False)
            hubs.write_papers(folder / "papers.jsonl", collection, hubs=False)
        for command in GROWTH:
            arguments, seconds = command.format(word=collection[0][1].split()[0]).split(), []
            for number, folder in enumerate([folders[0], *folders]):  # The first may compile.
                if command.startswith("update"):
                    (folder / "notes/Almanac.md").write_text(collection[10 + number][1])
                seconds.append(run_command(*arguments, cwd=folder).cpu)
            _, small, big = seconds
            row(f"`{command}`", f"{small:.2f}", f"{big:.2f}", f"{big / small:.1f}")


def main() -> None:
    arguments = parser(__doc__)
    add_data(arguments)
    arguments.add_argument("--against", type=Path, metavar="PROGRAM", help="to compare with")
    arguments.add_argument("--notes", type=Path, help="a folder of notes, which is copied")
    arguments.add_argument("--size", type=int, default=100_000, help="documents, for `large`")
    arguments.add_argument("--small", type=int, default=2_000, help="documents, for `growth`")
    run_parts(arguments, demo, cora, notes, large, growth)


if __name__ == "__main__":
    main()

"""Reading a folder of PDFs: right titles, citations, and the time and memory to a report.

`accuracy` copies the PDFs under numbers, so that their names tell nothing. A title is right if its
letters equal those in `--titles`, a CSV file of each PDF's path in the folder and its true title.

The citations are compared with a separate count, which shares no code or library with linktopics.
It takes the text from Poppler's `pdftotext`, and says that one paper cites another if the other's
true title stands, as whole words between punctuation, after the last heading of references (or in
the second half, without one). It errs too: `--verbose` lists each disagreement.

`scale` runs `fit`, `report` and a sync on `--papers` PDFs, with an empty cache. If the folders hold
too few, it repeats some behind a new title page, so that they do not merge.
"""

import csv
import re
import shutil
import subprocess
import sys
import tempfile
import time
import unicodedata
from contextlib import suppress
from pathlib import Path

import psutil
import pypdfium2 as pdfium

from benchmarks.harness import header, parser, row, run_parts
from linktopics import read_corpus
from tests.reading.paper_writers import write_pdf
from tests.reading.writers import surname


def bare(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text))).lower()


def cited_titles(path: Path, titles: set[str]) -> set[str]:
    """Those of the bare `titles` that the PDF's references hold."""
    text = subprocess.run(["pdftotext", "-raw", path, "-"], capture_output=True, text=True).stdout
    headings = list(re.finditer(r"(?im)^[\d. \f]*(?:r ?eferences?|bibliography)\W*$", text))
    text = text[headings[-1].end() if headings else len(text) // 2 :]
    pieces = map(bare, re.split(r"[.,:;?!()\[\]“”\"]", text))
    letters, breaks = "", {0}
    for piece in pieces:
        letters += piece
        breaks.add(len(letters))
    return {
        title
        for title in titles
        if any({found.start(), found.end()} <= breaks for found in re.finditer(title, letters))
    }


def accuracy(options) -> None:
    with options.titles.open(encoding="utf-8", newline="") as file:
        labelled = [(options.folder[0] / path, title) for path, title in csv.reader(file)]
    with tempfile.TemporaryDirectory() as folder:
        for number, (path, _) in enumerate(labelled):
            shutil.copy(path, Path(folder, f"{number:04}.pdf"))
        corpus = read_corpus(folder)
    paths, titles = zip(*(labelled[int(id_[:4])] for id_ in corpus.ids), strict=True)
    true = list(map(bare, titles))
    wrong = [
        pair for pair in zip(corpus.titles, titles, strict=True) if len({*map(bare, pair)}) > 1
    ]
    found = {(true[a], true[b]) for a, b in zip(*corpus.links.nonzero(), strict=True)}
    found = {(source, target) for source, target in found if source != target}
    counted = {
        (own, cited)
        for path, own in zip(paths, true, strict=True)
        for cited in cited_titles(path, set(true) - {own, ""})
    }
    header("Files", "Skipped", "Papers", "Right titles", "Citations counted", "Recall", "Precision")
    skipped = corpus.account["left_out"].get("papers", {"count": 0})["count"]
    right, agreed = 1 - len(wrong) / len(true), len(found & counted)
    shares = (f"{agreed / max(1, len(pairs)):.1%}" for pairs in (counted, found))
    row(len(labelled), skipped, len(true), f"{right:.1%}", len(counted), *shares)
    if options.verbose:
        names = {title: path.name for title, path in zip(true, paths, strict=True)}
        for ours, theirs in wrong:
            print(f"title: {ours!r} for {theirs!r}")
        for kind, pairs in (("missed", counted - found), ("extra", found - counted)):
            for source, target in sorted(pairs):
                print(f"{kind}: {names[source]} -> {target}")


def scale(options) -> None:
    sources = sorted(path for folder in options.folder for path in folder.rglob("*.pdf"))
    with tempfile.TemporaryDirectory() as work:
        (folder := Path(work, "papers")).mkdir()
        for number in range(options.papers):
            path = shutil.copy(sources[number % len(sources)], folder / f"{number:04}.pdf")
            if number >= len(sources):
                front = write_pdf(Path(work, "front.pdf"), f"Study of {surname(number)}", "None.")
                with suppress(pdfium.PdfiumError), pdfium.PdfDocument(path.read_bytes()) as paper:
                    paper.import_pages(pdfium.PdfDocument(front.read_bytes()), index=0)
                    paper.save(path)
        print(f"{options.papers:,} PDFs, from {len(sources):,} files")
        header("Command", "CPU seconds", "Wall seconds", "Peak GB, with workers")
        for command in ("fit papers -o m.ltm", "report m.ltm -o m.html", "update m.ltm --sync"):
            row(command.split()[0], *_measured(command.split(), work))


def _measured(arguments: list[str], folder: str) -> tuple[str, str, str]:
    """The processor time, wall time and peak memory of a command and its worker processes."""
    command = ["env", f"XDG_CACHE_HOME={folder}/cache", sys.executable, "-m", "linktopics"]
    began, before, peak = time.perf_counter(), sum(psutil.Process().cpu_times()[2:4]), 0
    process = psutil.Popen([*command, *arguments], cwd=folder)
    while process.poll() is None:
        try:
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.2)
    if process.returncode:
        sys.exit(f"linktopics {arguments[0]} failed.")
    cpu = sum(psutil.Process().cpu_times()[2:4]) - before
    return f"{cpu:.0f}", f"{time.perf_counter() - began:.0f}", f"{peak / 1e9:.2f}"


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--folder", type=Path, required=True, action="append", help="of PDFs")
    arguments.add_argument("--titles", type=Path, help="the true titles, for `accuracy`")
    arguments.add_argument("--papers", type=int, default=1000, help="how many, for `scale`")
    arguments.add_argument("--verbose", action="store_true", help="list each disagreement")
    run_parts(arguments, accuracy, scale)

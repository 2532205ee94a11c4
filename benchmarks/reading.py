"""The speed and memory of reading.

words    Raw text to counts on one thread, against scikit-learn's CountVectorizer. `--texts` names
         more collections, in any format. Each is timed whole, and cut into paragraphs.
formats  Time and memory of reading each format, at one size and at ten times that. Each reading
         runs in a process of its own, with its imports outside the timing.
exports  `inspect` on citation exports of 5,000, 6,000 and 50,000 records, as a whole process on
         every core. `--against` names another checkout's `linktopics`, which takes turns with ours.
         They are generated, or grown from each `--export` (Web of Science's plain text, or Scopus's
         CSV) by copies in which names, titles and ids are enciphered.
"""

import csv
import itertools
import random
import re
import string
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import harness
from linktopics import read_corpus
from tests.reading import writers
from tests.reading.writers import Paper, Written

Case = Callable[[Path, int], Written]
VOCABULARY = 30_000
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


def zipf_words(rng: np.random.Generator, count: int) -> np.ndarray:
    return (VOCABULARY ** rng.random(count)).astype(int) - 1


def papers(count: int, length: int, references: int, outside: float) -> list[Paper]:
    """Papers of made-up words, where a share `outside` of the references lead elsewhere."""
    rng = np.random.default_rng(0)
    spelled = np.array(["".join(rng.choice(SYLLABLES, 4)) for _ in range(VOCABULARY)], object)

    def prose(size: int) -> str:
        return " ".join(spelled[zipf_words(rng, size)])

    def cited(number: int) -> list[int]:
        return sorted(set(rng.integers(count / (1 - outside), size=references).tolist()) - {number})

    return [Paper(n, prose(10).capitalize(), prose(length), cited(n)) for n in range(count)]


def collection(writer: Callable[..., Written], length: int, links: int, outside: float = 0) -> Case:
    return lambda folder, count: writer(folder, papers(count, length, links, outside))


def ldac(folder: Path, tokens: int) -> Written:
    rng = np.random.default_rng(0)

    def lines() -> Iterator[str]:
        for _ in range(tokens // 200):
            words, counts = np.unique(zipf_words(rng, 200), return_counts=True)
            yield f"{len(words)} " + " ".join(map("{}:{}".format, words.tolist(), counts.tolist()))

    return Written(writers.write_lines(folder / "corpus.ldac", lines()))


def edge_list(folder: Path, links: int) -> Written:
    count = links // 20
    docs = writers.write_rows(
        folder / "docs.csv", ["id", "text"], ([n, "word"] for n in range(count))
    )
    rows = (row.tolist() for row in np.random.default_rng(0).integers(count, size=(links, 2)))
    return Written(docs, writers.write_rows(folder / "links.csv", ["source", "target"], rows))


CASES: dict[str, tuple[Case, int, str]] = {
    **{w.__name__: (collection(w, 400, 8), 10_000, "notes") for w in writers.PAGES},
    **{w.__name__: (collection(w, 150, 40, 0.8), 50_000, "records") for w in writers.EXPORTS},
    **{w.__name__: (collection(w, 150, 5), 50_000, "rows") for w in writers.TABLES},
    # Most references are to a work that no other record cites, so each must be parsed and kept.
    "rare_references": (collection(writers.scopus_new, 150, 40, 0.98), 50_000, "records"),
    "short_texts": (collection(writers.json_lines, 20, 0), 1_000_000, "rows"),
    "ldac": (ldac, 50_000_000, "tokens"),
    "edge_list": (edge_list, 5_000_000, "links"),
}


def cpu_seconds(function: Callable[..., object], *arguments, **options) -> float:
    start = time.process_time()
    function(*arguments, **options)
    return time.process_time() - start


def words(options) -> None:
    """Every token, as the two tokenisers count it; and then the vocabulary of a default reading.

    `read_corpus` also detects the language, and keeps the rare words for later updates.
    """
    from sklearn.feature_extraction.text import CountVectorizer

    pruned = CountVectorizer(stop_words="english", min_df=2, max_df=0.5)
    ratios = ("count_all × CountVectorizer", "read_corpus × the same with pruning")
    harness.header("Texts", "Documents", "Million characters", "CPU seconds", *ratios)
    for path in options.texts or [options.data / "peps/docs.jsonl"]:
        corpus = read_corpus(path)
        paragraphs = [part for text in corpus.texts for part in text.split("\n\n") if part.strip()]
        for name, texts in ((path.name, list(corpus.texts)), ("  in paragraphs", paragraphs)):
            jobs = [
                (CountVectorizer().fit_transform, texts),
                (corpus.tokeniser.count_all, texts),
                (pruned.fit_transform, texts),
                (read_corpus, dict(enumerate(texts))),
            ]
            runs = [[cpu_seconds(*job) for job in jobs] for _ in range(options.repeats)]
            peer, own, pruning_peer, whole = np.min(runs, axis=0)
            size = f"{len(texts):,}", f"{sum(map(len, texts)) / 1e6:.1f}", f"{whole:.2f}"
            harness.row(name, *size, f"{peer / own:.1f}", f"{pruning_peer / whole:.1f}")


def read_once(written: Written) -> float:
    warnings.simplefilter("ignore")
    read_corpus({"warm": "the stop lists and café"})
    return cpu_seconds(read_corpus, written.docs, links=written.links)


def measure(case: Case, size: int, repeats: int) -> tuple[float, float, float]:
    """The least CPU seconds, the peak GB of that run, and the MB of the input."""
    with tempfile.TemporaryDirectory() as folder:
        written = case(Path(folder), size)
        input_bytes = sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())
        return *min(harness.isolated(read_once, written) for _ in range(repeats)), input_bytes / 1e6


def formats(options) -> None:
    harness.header("Input", "Size", "MB", "CPU seconds", "Peak GB", "Time ÷ that of a tenth")
    for name in options.only.split(","):
        case, size, unit = CASES[name]
        size = round(size * options.scale)
        tenth = measure(case, size // 10, options.repeats)[0]
        seconds, peak, megabytes = measure(case, size, options.repeats)
        figures = f"{megabytes:,.0f}", f"{seconds:.1f}", f"{peak:.2f}", f"{seconds / tenth:.1f}"
        harness.row(name, f"{size:,} {unit}", *figures)


WOS_FIELD = re.compile(r"(?m)^((?:AU|AF|TI|SO|J9|JI|CR|DI|UT) )(.*(?:\n   .*)*)")
SCOPUS_FIELDS = (
    "Authors",
    "Author full names",
    "Title",
    "Source title",
    "DOI",
    "References",
    "EID",
)
# Initials, volumes and the words that give a reference its form stay as they are.
WORD = re.compile(
    r"\b(?!(?i:DOI|ARTN|WOS|https?|org|and|the|for|anonymous)\b)([A-Za-z]{3,}|[A-Z][a-z])"
)
ID_START = re.compile(r"\b10\.\d{4,}/|WOS:|2-s2\.0-")


def ciphers() -> Iterator[Callable[[str], str]]:
    """For each copy, what turns its fields into those of other works that cite one another."""

    def enciphered(copy: int, table: dict[int, int], text: str) -> str:
        parts = WORD.split(ID_START.sub(rf"\g<0>{copy:03}", text))
        parts[1::2] = [word.translate(table) for word in parts[1::2]]
        return "".join(parts)

    for copy in itertools.count():
        letters = "".join(random.Random(copy).sample(string.ascii_lowercase, 26))
        table = str.maketrans(string.ascii_letters, letters + letters.upper())
        yield partial(enciphered, copy, table)


def grown(export: Path, folder: Path, size: int) -> Written:
    """Web of Science gives files of up to 1,000 records, and Scopus a single one."""
    text = export.read_text("utf-8-sig")
    if export.suffix == ".csv":
        csv.field_size_limit(len(text))
        header, *rows = csv.reader(text.splitlines(keepends=True))
        copies = (
            [cipher(c) if name in SCOPUS_FIELDS else c for name, c in zip(header, row, strict=True)]
            for cipher in ciphers()
            for row in rows
        )
        return Written(
            writers.write_rows(folder / export.name, header, itertools.islice(copies, size))
        )
    records = re.findall(r"(?ms)^PT .*?^ER$", text)
    copies = (
        WOS_FIELD.sub(lambda field, cipher=cipher: field[1] + cipher(field[2]), record) + "\n"
        for cipher in ciphers()
        for record in records
    )
    for first in range(0, size, 1000):
        lines = [
            text[: text.index("PT ")].strip(),
            *itertools.islice(copies, min(1000, size - first)),
            "EF",
        ]
        writers.write_lines(folder / f"savedrecs{first:06}.txt", lines, "utf-8-sig")
    return Written(folder)


def write_export(name: str | Path, folder: Path, size: int) -> Written:
    return grown(name, folder, size) if isinstance(name, Path) else CASES[name][0](folder, size)


def exports(options) -> None:
    harness.header("Export", "Records", *harness.compared_columns(options.against))
    for name in options.export or ("wos_plain", "rare_references"):
        for size in (round(size * options.scale) for size in (5_000, 6_000, 50_000)):
            with tempfile.TemporaryDirectory() as folder:
                docs = harness.isolated(write_export, name, Path(folder), size)[0].docs
                repeats = options.repeats if size < 20_000 else 1
                figures = harness.compared(options.against, repeats, "inspect", docs)
            harness.row(Path(name).name, f"{size:,}", *figures)


if __name__ == "__main__":
    arguments = harness.parser(__doc__)
    harness.add_data(arguments)
    arguments.add_argument("--texts", type=Path, action="append", metavar="PATH", help="may repeat")
    arguments.add_argument(
        "--export", type=Path, action="append", metavar="FILE", help="may repeat"
    )
    arguments.add_argument("--against", type=Path, metavar="PROGRAM", help="for `exports`")
    arguments.add_argument("--only", default=",".join(CASES), metavar="FORMATS")
    arguments.add_argument("--scale", type=float, default=1.0)
    arguments.add_argument("--repeats", type=int, default=3, help="report the fastest of this many")
    harness.run_parts(arguments, words, formats, exports)

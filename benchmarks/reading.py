"""Time and memory of reading each format, at one size and at ten times that.

    python -m benchmarks.reading [--only markdown,wos_plain] [--scale 0.1] [--repeats 3]

Each reading runs in a process of its own, with its imports outside the timing.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import add_data
from tests.reading import writers
from tests.reading.writers import Paper, Written

Case = Callable[[Path, int], Written]
VOCABULARY = 30_000
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


def zipf_words(rng: np.random.Generator, count: int) -> np.ndarray:
    return (VOCABULARY ** rng.random(count)).astype(int) - 1


def papers(count: int, words: int, references: int, outside: float) -> list[Paper]:
    """Papers of made-up words, where a share `outside` of the references lead elsewhere."""
    rng = np.random.default_rng(0)
    spelled = np.array(["".join(rng.choice(SYLLABLES, 4)) for _ in range(VOCABULARY)], object)

    def prose(length: int) -> str:
        return " ".join(spelled[zipf_words(rng, length)])

    def cited(number: int) -> list[int]:
        return sorted(set(rng.integers(count / (1 - outside), size=references).tolist()) - {number})

    return [Paper(n, prose(10).capitalize(), prose(words), cited(n)) for n in range(count)]


def collection(writer: Callable[..., Written], words: int, links: int, outside: float = 0) -> Case:
    return lambda folder, count: writer(folder, papers(count, words, links, outside))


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


def read_once(docs: str, links: str | None) -> None:
    from linktopics import read_corpus

    warnings.simplefilter("ignore")
    read_corpus({"warm": "the stop lists and café"})
    start = time.process_time()
    corpus = read_corpus(docs, links=links)
    seconds = time.process_time() - start
    print(
        json.dumps({"seconds": seconds, "megabytes": peak_megabytes(), "links": corpus.links.nnz})
    )


def peak_megabytes() -> float:
    # On Linux, ru_maxrss would include the memory of the process that started this one.
    if (status := Path("/proc/self/status")).exists():
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def measure(written: Written) -> dict[str, float]:
    paths = [str(path) for path in written if path]
    command = [sys.executable, "-m", "benchmarks.reading", "--read", *paths]
    return json.loads(subprocess.check_output(command))


def measure_case(case: Case, size: int, repeats: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        written = case(Path(folder), size)
        input_bytes = sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())
        best = min((measure(written) for _ in range(repeats)), key=lambda run: run["seconds"])
        return {**best, "input": input_bytes / 2**20}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data(parser)
    parser.add_argument("--only", default=",".join([*CASES, "peps"]))
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--repeats", type=int, default=1, help="report the fastest of this many")
    parser.add_argument("--read", nargs="+", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.read:
        read_once(*[*arguments.read, None][:2])
        return
    print("| Input | Size | MB | Links | CPU seconds | Peak MB | Time ÷ that of a tenth |")
    print("|---|---|--:|--:|--:|--:|--:|")
    row = "| {} | {} | {input:,.0f} | {links:,} | {seconds:.1f} | {megabytes:,.0f} | {} |"
    for name in arguments.only.split(","):
        if name == "peps":
            peps = Written(arguments.data / "peps/docs.jsonl", arguments.data / "peps/links.csv")
            print(row.format(name, "", "", input=peps.docs.stat().st_size / 2**20, **measure(peps)))
            continue
        case, size, unit = CASES[name]
        size = round(size * arguments.scale)
        tenth, whole = (measure_case(case, n, arguments.repeats) for n in (size // 10, size))
        growth = f"{whole['seconds'] / tenth['seconds']:.1f}"
        print(row.format(name, f"{size:,} {unit}", growth, **whole), flush=True)


if __name__ == "__main__":
    main()

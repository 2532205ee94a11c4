"""Time of `check` on a vault, at one size and at ten times that, beside that of reading it.

    python -m benchmarks.checking [--notes 10000]

Each note has 400 words and 8 links. One link in twenty is mistyped, and one note in fifty is a
near copy.
"""

import argparse
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

from benchmarks.reading import papers
from linktopics import check, read_corpus


def write_vault(folder: Path, count: int) -> None:
    rng, notes = np.random.default_rng(0), papers(count, 400, 8, 0)
    names = list(dict.fromkeys(" ".join(note.title.split()[:3]) for note in notes))
    for number, name in enumerate(names):
        words = notes[number - (number % 50 == 49)].text.split()
        for position in range(0, 400, 50):
            target = names[rng.integers(len(names))]
            words[position] = f"\n\n[[{target[:-1] if rng.random() < 0.05 else target}]]"
        words[25] = names[rng.integers(len(names))].lower()
        path = folder / str(number % 20) / f"{name}.md"
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"---\ntags: [t{number % 9}]\n---\n{' '.join(words)}\n", "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=int, default=10_000)
    size = parser.parse_args().notes
    warnings.simplefilter("ignore")
    read_corpus({"warm": "the stop lists and café"})
    print("| Notes | Broken | Orphans | Duplicates | Mentions | CPU seconds | ÷ reading |")
    print("|--:|--:|--:|--:|--:|--:|--:|")
    for count in (size // 10, size):
        with tempfile.TemporaryDirectory() as folder:
            write_vault(Path(folder), count)
            start = time.process_time()
            found = check(folder)
            seconds = time.process_time() - start
            read_corpus(folder)
            ratio = seconds / (time.process_time() - start - seconds)
        counts = [len(found[kind]) for kind in ("broken", "orphans", "duplicates", "mentions")]
        cells = " | ".join(f"{number:,}" for number in (found["documents"], *counts))
        print(f"| {cells} | {seconds:.1f} | {ratio:.1f} |", flush=True)


if __name__ == "__main__":
    main()

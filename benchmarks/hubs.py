"""Each command's peak memory on a synthetic collection with hubs, as a ratio to that without.

    python -m benchmarks.hubs [COMMAND...] [--documents N]

The notes gain five hubs at once: an index that links to every note, a catalogue that mentions
every note on one line, a home page that every note links to, a title that every note mentions,
and a tag that all share. The papers gain a review that cites them all, and a reference that all
share. The target is a ratio of at most 1.5.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import Usage, header, row, run_command

WORDS, SUBJECTS, TOKENS, LINKS = 8_000, 20, 30, 3
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aiou"]
SMALL_FIT = "--topics 20 --sweeps 5 --threads 1"
COMMANDS = {
    "fit": "fit {notes} -o {model} " + SMALL_FIT,
    "suggest --id": "suggest {model} --id {note} --threads 1",
    "suggest --id of the index": "suggest {model} --id Index --top 200 --threads 1",
    "suggest --id of the catalogue": "suggest {model} --id Catalogue --top 200 --threads 1",
    "suggest --text": "suggest {model} --text {text} --threads 1",
    "suggest --all": "suggest {model} --all --top 2000 --threads 1",
    "related": "related {model} --top 3 --threads 1",
    "communities": "communities {model}",
    "report": "report {model} -o {folder}/report.html --threads 1",
    "export": "export {model} -o {folder}/export --threads 1",
    "check": "check {notes} --all --fail-on none",
    "update": "update {model} --sync --sweeps 2 --threads 1",
    "evaluate": "evaluate {notes} --protocol links --n-folds 1 " + SMALL_FIT,
    "fit papers": "fit {folder}/papers.jsonl -o {folder}/papers.ltm " + SMALL_FIT,
    "suggest --all papers": "suggest {folder}/papers.ltm --all --top 2000 --threads 1",
    "draft": "draft {folder}/papers.ltm --text {text} --outside",
}


def documents(n: int) -> list[tuple[str, str, np.ndarray]]:
    """Each one's title, text and link targets. Words and links keep to its subject."""
    rng = np.random.default_rng(0)
    words = np.unique(["".join(parts) for parts in rng.choice(SYLLABLES, (2 * WORDS, 4))])
    words = rng.permutation(words)[:WORDS].reshape(SUBJECTS, -1)
    found = []
    for number in range(n):
        own = words[number % SUBJECTS]
        title = " ".join(rng.choice(own, 3, replace=False))
        targets = (number - SUBJECTS * rng.integers(1, 30, LINKS)) % n
        found.append((title, " ".join(rng.choice(own, TOKENS)), targets))
    return found


def write_notes(folder: Path, collection: list, hubs: bool) -> None:
    (folder / ".obsidian").mkdir(parents=True)
    titles = [title for title, _, _ in collection]
    shared = "Back to [[Home]], or see the Almanac. #inbox" if hubs else ""
    for title, text, targets in collection:
        links = " ".join(f"[[{titles[target]}]]" for target in targets)
        (folder / f"{title}.md").write_text(f"{text}\n\n{links}\n\n{shared}\n")
    listed = titles if hubs else titles[:5]
    (folder / "Index.md").write_text("".join(f"- [[{title}]]\n" for title in listed))
    (folder / "Catalogue.md").write_text(", ".join(listed) + "\n")
    for name, (_, text, _) in zip(("Home", "Almanac"), collection, strict=False):
        (folder / f"{name}.md").write_text(text + "\n")


def write_papers(path: Path, collection: list, hubs: bool) -> None:
    """As OpenAlex exports them. Works numbered beyond the papers are outside the collection."""
    n = len(collection)
    with path.open("w") as file:
        for number, (title, text, targets) in enumerate(collection):
            cited = [*targets.tolist(), n + 1 + number % 500]
            if hubs:
                cited = list(range(n - 1)) if number == n - 1 else [*cited, n]
            work = {
                "id": f"https://openalex.org/W{number + 1}",
                "title": title,
                "publication_year": 2000 + 20 * number // n,
                "abstract_inverted_index": {word: [at] for at, word in enumerate(text.split())},
                "referenced_works": [f"https://openalex.org/W{other + 1}" for other in cited],
            }
            print(json.dumps(work), file=file)


def measure(name: str, folder: Path, collection: list) -> Usage:
    title, text, _ = collection[100]
    values = {"folder": folder, "notes": folder / "notes", "model": folder / "notes.ltm"}
    if name == "update":
        (folder / "notes/New.md").write_text(f"{text} [[{title}]]\n")
    return run_command(
        *(part.format(note=title, text=text, **values) for part in COMMANDS[name].split())
    )


def warm_up(folder: Path) -> None:
    """Compile the kernels, which would otherwise count towards the first figures."""
    write_notes(folder / "notes", collection := documents(1_200), hubs=True)
    for name in ("fit", "report", "update"):
        measure(name, folder, collection)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="*", default=list(COMMANDS))
    parser.add_argument("--documents", type=int, default=16_000)
    parser.add_argument("--folder", type=Path, help="Keep the collections and models here.")
    options = parser.parse_args()
    collection = documents(options.documents)
    with tempfile.TemporaryDirectory() as temporary:
        folders = [(options.folder or Path(temporary)) / name for name in ("plain", "hubs")]
        for folder in folders:
            if not folder.exists():
                write_notes(folder / "notes", collection, folder.name == "hubs")
                write_papers(folder / "papers.jsonl", collection, folder.name == "hubs")
        warm_up(Path(temporary) / "small")
        header("Command", "Without hubs, GB", "With hubs, GB", "Memory ratio", "Time ratio")
        for name in options.commands:
            plain, hubs = (measure(name, f, collection) for f in folders)
            figures = plain.peak, hubs.peak, hubs.peak / plain.peak, hubs.wall / plain.wall
            row(name, *(f"{figure:.2f}" for figure in figures))


if __name__ == "__main__":
    main()

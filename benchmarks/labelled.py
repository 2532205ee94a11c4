"""Collections with links and published classes.

Those with raw text may not be passed on, so they are read from a checkout of their repository.
"""

import io
import pickle
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

import numpy as np
from scipy import sparse

from benchmarks.harness import DataFolder, shared_corpus
from linktopics import Corpus, read_corpus
from linktopics.corpus.training_data import training_corpus

Labelled = tuple[str, Corpus, np.ndarray]  # a name, a corpus and its classes; -1 where unknown
_OPENING = 400  # words of each Wikispeedia article


def shared_collections(data: DataFolder) -> Iterator[Labelled]:
    for name in ("cora-labelled", "citeseer"):
        corpus = read_corpus(data / name / "corpus.ldac", links=data / name / "links.tsv")
        yield name, corpus, numbered((data / name / "labels.txt").read_text().splitlines())
    corpus, files = shared_corpus(data, "webkb"), (data / "webkb").glob("*.content")
    classes = {cells[0]: cells[-1] for file in files for cells in _rows(file)}
    yield "webkb", corpus, numbered([classes[id_] for id_ in corpus.ids])


def fetched_collection(checkout: Path) -> Labelled:
    """The collection in a checkout of one of the repositories that the readers below name.

    Where a repository has several, give the collection's own folder, or its `.node` file.
    """
    if checkout.suffix == ".node":
        return social_network(checkout)
    for inside, read in _READERS.items():
        if (checkout / inside).exists():
            return read(checkout / inside)
    raise SystemExit(f"{checkout} holds none of {', '.join(_READERS)}.")


def wikispeedia(graph: Path) -> Labelled:
    """angelpras/epfl_ADA_project. The class is the top subject of an article that has only one."""
    texts, subjects = {}, defaultdict(set)
    for file in sorted((graph.parent / "plaintext_articles").glob("*.txt")):
        # The header names the subjects, and would give the class away.
        text = re.sub(r"(?s)#copyright|2007 Schools Wikipedia.*?\n\n", "", file.read_text("utf-8"))
        texts[unquote(file.stem)] = " ".join(text.split()[:_OPENING])
    for article, category in _rows(graph / "categories.tsv"):
        subjects[unquote(article)].add(category.split(".")[1])
    classes = {article: min(own) for article, own in subjects.items() if len(own) == 1}
    pairs = [tuple(map(unquote, pair)) for pair in _rows(graph / "links.tsv")]
    return _collection("wikispeedia", texts, pairs, classes)


def m10(folder: Path) -> Labelled:
    """TrustAGI-Lab/TriDNR: titles of papers."""
    texts = {id_: " ".join(words) for id_, *words in _rows(folder / "docs.txt")}
    pairs = [(id_, other) for id_, *cited in _rows(folder / "adjedges.txt") for other in cited]
    return _collection("m10", texts, pairs, dict(_rows(folder / "labels.txt")))


def new_york_times(archive: Path) -> Labelled:
    """brochier/idne: headlines, linked where they share a tag. The class is the section."""
    texts, links, labels = (
        _array(archive, name) for name in ("texts", "adjacency_matrix", "labels")
    )
    pairs = [(str(a), str(b)) for a, b in zip(*links.item().nonzero(), strict=True)]
    texts, classes = ({str(n): str(v) for n, v in enumerate(own)} for own in (texts, labels))
    return _collection("new-york-times", texts, pairs, classes)


def cp_algorithms(chapter: Path) -> Labelled:
    """cp-algorithms/cp-algorithms: articles on algorithms. The class is the chapter's folder."""
    corpus = read_corpus(chapter.parent)
    folders = np.array([id_.rpartition("/")[0] for id_ in corpus.ids])
    return "cp-algorithms", corpus, numbered(folders) - 1  # The top folder sorts first.


def cora_field(content: Path) -> Labelled:
    """PreferredAI/adjacent-encoder, `cora/ds` or `cora/ha`: fields that the usual Cora lacks."""
    counts, links, labels = (
        np.loadtxt(content.with_name(f"{name}.txt")).astype(int)
        for name in ("content", "adjacency_matrix", "label")
    )
    np.fill_diagonal(links, 0)
    return f"cora-{content.parent.name}", training_corpus(counts, links=links)[0], numbered(labels)


def social_network(nodes: Path) -> Labelled:
    """mengzaiqiao/CAN: users, their keywords, and who follows whom. The class is a user's group."""
    cells, pairs, labels = (
        np.loadtxt(nodes.with_suffix(suffix), int) for suffix in (".node", ".edge", ".label")
    )
    counts = sparse.csr_array((np.ones(len(cells), int), cells.T))
    links = sparse.csr_array((np.ones(len(pairs), int), pairs.T), (len(labels),) * 2)
    return nodes.stem, training_corpus(counts, links=links)[0], numbered(labels)


_READERS = {
    "content.txt": cora_field,
    "data/wikispeedia_paths-and-graph": wikispeedia,
    "data/M10": m10,
    "idne/resources/nyt.npz": new_york_times,
    "src/combinatorics": cp_algorithms,
}


def numbered(names) -> np.ndarray:
    return np.unique(names, return_inverse=True)[1]


def _collection(name: str, texts: dict[str, str], pairs, classes: dict[str, str]) -> Labelled:
    links = sorted({(a, b) for a, b in pairs if a != b and a in texts and b in texts})
    corpus = read_corpus([{"id": id_, "text": text} for id_, text in texts.items()], links=links)
    numbers = {label: number for number, label in enumerate(sorted(set(classes.values())))}
    return name, corpus, np.array([numbers.get(classes.get(id_), -1) for id_ in corpus.ids])


class _ArrayUnpickler(pickle.Unpickler):
    """Builds arrays and sparse matrices only, since a pickle could otherwise run any code."""

    def find_class(self, module: str, name: str):
        allowed = {"ndarray": np.ndarray, "dtype": np.dtype, "csr_matrix": sparse.csr_matrix}
        return {**allowed, "encode": str.encode, "_reconstruct": np.empty(0).__reduce__()[0]}[name]


def _array(archive: Path, name: str) -> np.ndarray:
    with zipfile.ZipFile(archive) as members:
        content = members.read(f"{name}.npy")
    header, _, body = content.partition(b"\n")
    is_pickled = b"'|O'" in header
    return _ArrayUnpickler(io.BytesIO(body)).load() if is_pickled else np.load(io.BytesIO(content))


def _rows(file: Path) -> list[list[str]]:
    lines = file.read_text("utf-8").split("\n")
    return [line.split() for line in lines if line.strip() and not line.startswith("#")]

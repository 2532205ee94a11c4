"""The records' metadata, with one spelling of each author, source and keyword."""

from collections import Counter
from collections.abc import Sequence

from linktopics.corpus.table import Metadata, Value, metadata_of
from linktopics.corpus.text.accents import unaccented
from linktopics.reading.citations.work import Work


def collect(works: Sequence[Work]) -> Metadata:
    metadata = metadata_of(
        {"year": int(work.year) if work.year else None, **work.metadata, "doi": work.doi}
        for work in works
    )
    for name in metadata.keys() & {"authors", "source", "keywords"}:
        metadata[name] = _spelled_alike(metadata[name], repeats=name == "authors")
    return metadata


def _spelled_alike(column: list[Value], *, repeats: bool) -> list[Value]:
    """Two authors of a paper may share a name, so only they may repeat."""
    uses = Counter(
        text
        for value in column
        if value
        for text in (value if isinstance(value, list) else [value])
    )
    best: dict[str, str] = {}
    spelling = {}
    # Web of Science drops accents and writes capitals, so the other spelling knows more.
    for text in sorted(map(str, uses), key=lambda t: (t.isupper(), t.isascii(), -uses[t])):
        spelling[text] = best.setdefault(_bare(text), text)

    def respelled(value: Value) -> Value:
        if not isinstance(value, list):
            return spelling[value] if isinstance(value, str) else value
        texts = [spelling[text] for text in value]
        return texts if repeats else list(dict.fromkeys(texts))

    return list(map(respelled, column))


def _bare(text: str) -> str:
    """Other marks stay, since C, C++ and C# are three keywords."""
    text = unaccented(text).replace(" & ", " and ").removeprefix("the ")
    return text.translate(dict.fromkeys(map(ord, " -.:'’")))

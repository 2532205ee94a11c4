"""PDF and Word files as the `Work`s that `citations.records` matches, merges and counts.

A work's key, and so its document's id, is its file's path from the folder that was read. Copies of
one paper share an accession number, by which `records` merges them.
"""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from linktopics.base.errors import LinkTopicsError
from linktopics.files.findings import Findings
from linktopics.files.input_file import InputFile
from linktopics.notes.page_files import absolute
from linktopics.reading.citations.work import Style, Work, work_from
from linktopics.reading.papers.extraction import Paper
from linktopics.reading.papers.title_page import letters
from linktopics.reading.papers.workers import extract_all

FORMAT = "papers"
SUFFIXES = (".pdf", ".docx")
# Of the longer text's runs of three words. Unrelated papers share a few in a hundred, and a
# preprint shares most with its published version.
_SHARED_BY_COPIES = 0.25
_MOST_NAMESAKES = 20  # Papers compared under one key, which keeps the time linear.


def recognises(file: InputFile) -> bool:
    return file.suffix in SUFFIXES or file.head_bytes.startswith(b"%PDF-")


def read(files: Sequence[InputFile], roots: Sequence[Path], findings: Findings) -> Iterator[Work]:
    """The work in each file, with an id from its root. Unusable files are named and skipped."""
    names = list(map(_name, files, roots))
    papers, unusable = list[tuple[str, Paper]](), defaultdict(list)
    for file, name, paper in zip(files, names, extract_all(files), strict=True):
        if isinstance(paper, str):
            unusable[paper].append(str(file))
            findings.leave_out("papers", f"{file}: {paper.partition('. ')[0]}")
        else:
            papers.append((name, paper))
    skipped = [f"{', '.join(paths)}: {fault}." for fault, paths in unusable.items()]
    if not papers:
        raise LinkTopicsError(" ".join(skipped))
    for message in skipped:
        findings.warn(f"Skipped {message}")
    for (name, paper), first in zip(papers, _first_copies([p for _, p in papers]), strict=True):
        work = work_from(
            {
                "title": paper.title or Path(name).stem,
                "authors": [
                    author.title() if author.isupper() else author for author in paper.authors
                ],
                "year": paper.year,
                "doi": paper.doi,
            }
        )
        # With a space, the accession number is never taken for an id that references could give.
        work.key, work.accession, work.abstract = name, f"file {papers[first][0]}", paper.text
        work.cites(Style.PRINTED, paper.references)
        yield work


def read_one(file: InputFile) -> Paper:
    """The paper in a file that cannot be skipped, such as a draft."""
    if isinstance(paper := extract_all([file])[0], str):
        raise file.error(f"{paper}.")
    return paper


def _name(file: InputFile, root: Path) -> str:
    relative = absolute(file.path).relative_to(root).as_posix()
    # Python keeps the bytes of a name that is not UTF-8 as surrogates, which cannot be saved.
    return unicodedata.normalize("NFC", os.fsencode(relative).decode("utf-8", "replace"))


def _first_copies(papers: Sequence[Paper]) -> list[int]:
    """For each paper, the first that has its title or DOI and much of its text.

    The text decides, since a talk has its paper's title, and chapters have their book's DOI.
    """
    firsts, namesakes = list[int](), defaultdict[str, list[int]](list)
    for number, paper in enumerate(papers):
        keys = [letters(paper.title), *filter(None, [paper.doi])]
        others = dict.fromkeys(other for key in keys for other in namesakes[key])
        first = next((other for other in others if _are_copies(paper, papers[other])), number)
        firsts.append(first)
        for key in keys:
            if first not in namesakes[key] and len(namesakes[key]) < _MOST_NAMESAKES:
                namesakes[key].append(first)
    return firsts


def _are_copies(paper: Paper, other: Paper) -> bool:
    if paper.text == other.text:
        return True
    # Forms and reports from one template share a heading and much text, but are not one work.
    if not (paper.references and other.references):
        return False
    mine, theirs = _shingles(paper.text), _shingles(other.text)
    return len(mine & theirs) > _SHARED_BY_COPIES * max(len(mine), len(theirs))


def _shingles(text: str) -> set[tuple[str, ...]]:
    words = text.lower().split()
    return set(zip(words, words[1:], words[2:], strict=False))

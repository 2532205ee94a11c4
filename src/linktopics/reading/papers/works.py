"""PDF and Word files as the `Work`s that `citations.records` matches, merges and counts.

A work's key, and so its document's id, is its file's path from the folder that was read. Copies of
one paper share an accession number, by which `records` merges them.

Files are extracted many at once, each within limits, and only if they are not in the cache.
Each worker is a pool of one process, so that a crash or an overrun costs only the file that caused
it. loky starts them without importing `__main__`, so a notebook or an unguarded script may call.

The cache is in the user's cache folder, and no model holds any of it. An entry is encrypted under
its file's hash, so it tells nothing to someone who lacks the file.
"""

import hashlib
import json
import os
import time
import unicodedata
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent import futures
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from linktopics.base.errors import LinkTopicsError
from linktopics.base.processes import allowed_processes, started_pool
from linktopics.base.threads import map_with_progress, thread_map
from linktopics.files import limits
from linktopics.files.findings import Findings
from linktopics.files.input_file import InputFile
from linktopics.notes.page_files import absolute
from linktopics.notes.parse_cache import code_digest, seal, unseal
from linktopics.reading.citations.work import Style, Work, work_from
from linktopics.reading.papers.extraction import DAMAGED, Paper, extract
from linktopics.reading.papers.title_page import letters

FORMAT = "papers"
SUFFIXES = (".pdf", ".docx")
# Of the longer text's runs of three words. Unrelated papers share a few in a hundred, and a
# preprint shares most with its published version.
_SHARED_BY_COPIES = 0.25
_MOST_NAMESAKES = 20  # Papers compared under one key, which keeps the time linear.

_POLL_SECONDS = 0.05
_CACHE_SECONDS = 90 * 24 * 3600  # An entry that is unused for so long is deleted.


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


def extract_all(files: Sequence[InputFile]) -> list[Paper | str]:
    """The paper in each file, or why there is none."""
    import platformdirs

    cache = platformdirs.user_cache_path("linktopics", appauthor=False) / "papers"
    n_workers = min(allowed_processes(), len(files))
    # The workers end first, so that after Ctrl-C no thread waits for one.
    with thread_map(n_workers) as map_, _workers(n_workers) as idle:

        def read(file: InputFile) -> Paper | str:
            worker = idle.get()
            try:
                return _cached_or_extracted(file, worker, cache)
            except LinkTopicsError as error:
                return str(error).removeprefix(f"{file}: ").removesuffix(".")
            finally:
                idle.put(worker)

        papers = map_with_progress(read, files, map_, "Reading papers")
    with suppress(OSError):
        for entry in cache.iterdir():
            if entry.stat().st_mtime < time.time() - _CACHE_SECONDS:
                entry.unlink()
    return papers


def _cached_or_extracted(file: InputFile, worker: "_Worker", cache: Path) -> Paper | str:
    """A failure to read or write the cache costs only time, and a torn entry fails to unseal."""
    if file.size > limits.PAPER_BYTES:
        return f"it is over {limits.PAPER_BYTES // 2**20:,} MB. Split it"
    content = b"".join(file.chunks(limits.PAPER_BYTES))
    key = hashlib.sha256(code_digest() + hashlib.sha256(content).digest()).digest()
    entry = cache / hashlib.sha256(b"name" + key).hexdigest()
    with suppress(OSError):
        if body := unseal(entry.read_bytes(), key):
            with suppress(OSError):
                entry.touch()
            stored = json.loads(zlib.decompress(body))
            return stored if isinstance(stored, str) else Paper(*stored)
    paper = worker.extract(content)
    with suppress(OSError):
        cache.mkdir(parents=True, exist_ok=True)
        entry.write_bytes(seal(zlib.compress(json.dumps(paper).encode(), 1), key))
    return paper


class _Worker:
    """One process, which is started when it is first needed, and again after it was killed."""

    def __init__(self) -> None:
        self._pool: Any = None
        self._process: Any = None
        self.is_closed = False

    def extract(self, content: bytes) -> Paper | str:
        """Raises `LinkTopicsError` after a crash or an overrun, which may not happen again."""
        import psutil

        if self.is_closed:
            raise futures.CancelledError
        if self._pool is None:
            self._pool = started_pool(1)
            self._process = psutil.Process(self._pool.submit(os.getpid).result())
        try:
            # Processor time, so that a busy machine reads the same files as an idle one.
            deadline = sum(self._process.cpu_times()[:2]) + limits.PAPER_SECONDS
            job = self._pool.submit(extract, content)
            while not futures.wait([job], _POLL_SECONDS).done:
                if sum(self._process.cpu_times()[:2]) > deadline:
                    raise TimeoutError
                if self._process.memory_info().rss > limits.PAPER_MEMORY_BYTES:
                    raise MemoryError
            return job.result()
        except TimeoutError:
            fault = f"it takes over {limits.PAPER_SECONDS} seconds to read. Split or save it again"
        except MemoryError:
            fault = "it takes too much memory to read. Split or save it again"
        except Exception:  # The process died, or a parser met what it did not expect.
            fault = DAMAGED
        self.kill()
        raise LinkTopicsError(fault)

    def kill(self) -> None:
        pool, self._pool = self._pool, None
        if pool:
            pool.shutdown(kill_workers=True)


@contextmanager
def _workers(count: int) -> Iterator[SimpleQueue[_Worker]]:
    """A queue of idle workers."""
    workers, idle = [_Worker() for _ in range(count)], SimpleQueue[_Worker]()
    for worker in workers:
        idle.put(worker)
    try:
        yield idle
    finally:
        for worker in workers:
            worker.is_closed = True
            worker.kill()

"""Extracting many files at once, each within limits, and only those that are not in the cache.

Each worker is a pool of one process, so that a crash or an overrun costs only the file that caused
it. loky starts them without importing `__main__`, so a notebook or an unguarded script may call.

The cache is in the user's cache folder, and no model holds any of it. An entry is encrypted under
its file's hash, so it tells nothing to someone who lacks the file.
"""

import hashlib
import json
import os
import time
import zlib
from collections.abc import Iterator, Sequence
from concurrent import futures
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from linktopics.base.errors import LinkTopicsError
from linktopics.base.processes import started_pool
from linktopics.base.threads import allowed_jobs, map_with_progress, thread_count, thread_map
from linktopics.files import limits
from linktopics.files.input_file import InputFile
from linktopics.notes.parse_cache import code_digest, seal, unseal
from linktopics.reading.papers.extraction import DAMAGED, Paper, extract

_POLL_SECONDS = 0.05
_CACHE_SECONDS = 90 * 24 * 3600  # An entry that is unused for so long is deleted.


def extract_all(files: Sequence[InputFile]) -> list[Paper | str]:
    """The paper in each file, or why there is none."""
    import platformdirs

    cache = platformdirs.user_cache_path("linktopics", appauthor=False) / "papers"
    n_workers = min(thread_count(allowed_jobs.get()), len(files))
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

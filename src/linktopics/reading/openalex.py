"""Downloading works from OpenAlex, for a search or a list of DOIs, as a file that `fit` reads.

The limits and status codes are those of https://developers.openalex.org. Each page is appended to
a journal beside the output, from which a download that failed or was stopped goes on. The key
travels in a header, so that no address holds it.
"""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from time import sleep
from typing import Any, NamedTuple
from urllib.parse import quote

import requests

from linktopics.base import progress
from linktopics.base.atomic import atomic_write, sole_writer
from linktopics.base.errors import LinkTopicsError, file_error
from linktopics.files.context import Context
from linktopics.files.findings import shorten
from linktopics.files.input_file import InputFile
from linktopics.reading.citations.matching import parse
from linktopics.reading.citations.work import Style

KEY, ADDRESS = "OPENALEX_API_KEY", "OPENALEX_URL"
_FIELDS = (
    "id,doi,title,publication_year,type,ids,authorships,primary_location,biblio,keywords,"
    "cited_by_count,abstract_inverted_index,referenced_works"
)
_PAGE = 100  # The most works on a page, and the most values in a filter.
_LONGEST_FILTER = 3000  # Characters. An address may have about 4,000.
_LARGE = 10_000  # Works. A search for these takes a tenth of a free key's budget for the day.
_ATTEMPTS = 6  # With the wait doubling from a second, they span half a minute.
_LONGEST_WAIT = 120  # Seconds. One that is asked to wait longer has spent the day's budget.
_TIMEOUT = 60  # Seconds
_BUSY = (403, 429)
# A semicolon parts cells, but not in the DOIs that end as 3.0.CO;2-9 does.
# Nor is the bracket that closes an address, its query or a publisher's ending part of a DOI.
_BETWEEN_CELLS = re.compile(
    r"\||;(?!\d-)|>(?=[.,;)]*(?!\S))|\?(?=\w+=)"
    r"|(?:/(?:full|fulltext\.html|abstract|meta|e?pdf)|\.pdf)(?![\w/-]|\.\w)"
)

Query = dict[str, str]
"""The parameters that choose works."""


class Download(NamedTuple):
    """What was written."""

    matches: int
    works: int
    not_found: list[str]
    """The DOIs that were asked for and that OpenAlex lacks."""


class _Page(NamedTuple):
    """A line of the journal: one answer, and where the download stands after it."""

    query: int
    matches: int
    cursor: str | None
    """None once the query has no more."""
    works: list[dict[str, Any]]


def download_search(
    text: str, output: Path, most: int | None, say: Callable[[str], None]
) -> Download:
    """Write the works that match `text`, or the `most` relevant. `say` is told how many match."""
    if not text.strip():
        raise LinkTopicsError("the search is empty. Give some words.")

    def announce(count: int) -> None:
        if not count:
            raise LinkTopicsError("no work matches, so nothing was written. Try fewer words.")
        say(f"Works that match: {count:,}.")
        if most is None and count > _LARGE:
            raise LinkTopicsError(
                "that is a large download. Narrow the search with quotes, AND and NOT, or give "
                f"--max N for the N most relevant (--max {count} for all)."
            )

    count, found = _download([{"search": text}], output, most, announce)
    return Download(count, len(found), [])


def download_dois(path: Path, output: Path, say: Callable[[str], None]) -> Download:
    """Write the works whose DOIs are anywhere in a text file."""
    file, wanted, others = InputFile(path, Context()), dict[str, None](), []
    for row, line in file.filled_lines():
        ids = parse(Style.ID, _BETWEEN_CELLS.sub(" ", line)).ids
        wanted |= (dois := dict.fromkeys(id_ for id_ in ids if re.match(r"10\.\d{4,9}/", id_)))
        others += [row] * (not dois)
    if not wanted:
        raise file.error("it holds no DOI. Give one on each line, such as 10.1000/xyz123.")
    say(f"DOIs to look up: {len(wanted):,}.")
    if others:
        say(f"Lines with no DOI: {len(others):,}, from row {others[0]:,}.")
    queries = [{"filter": f"doi:{'|'.join(batch)}"} for batch in _batches(list(wanted))]
    _, found = _download(queries, output, None, lambda count: None)
    known = set(found.values())
    return Download(len(found), len(found), [doi for doi in wanted if doi not in known])


def journal_of(output: Path) -> Path:
    """Where an unfinished download is kept."""
    return output.expanduser().with_name(f"{output.name}.partial")


def _batches(dois: list[str]) -> Iterator[list[str]]:
    batch, length = list[str](), 0
    for doi in dois:
        size = len(quote(f"{doi}|", safe=""))
        if batch and (len(batch) == _PAGE or length + size > _LONGEST_FILTER):
            yield batch
            batch, length = [], 0
        batch.append(doi)
        length += size
    yield batch


def _download(
    queries: list[Query], output: Path, most: int | None, announce: Callable[[int], None]
) -> tuple[int, dict[str, str]]:
    """Fetch what the journal lacks, then write the output. Returns the count, and each id's DOI.

    `announce` gets the first query's count before anything is kept, and may refuse it.
    """
    ids, count = set[str](), None
    with sole_writer(output), requests.Session() as session, ExitStack() as stack:
        journal = _Journal(journal_of(output), queries)
        for page, is_new in _pages(_Client(session), queries, journal):
            if count is None:
                announce(count := page.matches)
                total = len(queries) if len(queries) > 1 else min(count, most or count)
                advance = stack.enter_context(progress.task("Downloading", total))
            if is_new:
                journal.append(page)
            ids.update(work["id"] for work in page.works)
            advance(page.cursor is None if len(queries) > 1 else len(page.works))
            if most and len(ids) >= most:
                break
        found = _write(journal, output, most) if ids else {}
        journal.path.unlink()
    return count or 0, found


def _pages(
    client: "_Client", queries: list[Query], journal: "_Journal"
) -> Iterator[tuple[_Page, bool]]:
    """Every page in order, and whether it is new: first the journal's, then the service's."""
    page = _Page(0, 0, "*", [])
    for page in journal.pages():
        yield page, False
    while (number := page.query + (page.cursor is None)) < len(queries):
        page = client.page(number, queries[number], page.cursor or "*")
        yield page, True


def _write(journal: "_Journal", output: Path, most: int | None) -> dict[str, str]:
    """Write each work once, since results may shift between pages. Returns each id's DOI."""
    found: dict[str, str] = {}
    with atomic_write(output) as file:
        for work in (work for page in journal.pages() for work in page.works):
            if work["id"] not in found and len(found) != most:
                found[work["id"]] = str(work.get("doi")).lower().removeprefix("https://doi.org/")
                file.write(f"{json.dumps(work)}\n".encode())
    return found


class _Journal:
    """A line that identifies the queries, and then a line for each page."""

    def __init__(self, path: Path, queries: list[Query]) -> None:
        digest = hashlib.sha256(json.dumps(queries).encode()).hexdigest()
        self.path, self._heading = path, f"linktopics download {digest}\n".encode()
        self._size = 0  # of the lines that are whole

    def pages(self) -> Iterator[_Page]:
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            if not self._heading.startswith(file.readline()):
                raise file_error(
                    self.path,
                    "this is not an unfinished download of the same works. Delete it, or give "
                    "another name with -o.",
                )
            for line in file:
                try:
                    page = _Page(*json.loads(line))
                except (ValueError, TypeError):
                    return  # It was cut short, and `append` will write over it.
                if line.endswith(b"\n"):
                    self._size = file.tell()
                    yield page

    def append(self, page: _Page) -> None:
        with self.path.open("ab") as file:
            file.truncate(self._size)
            line = (b"" if self._size else self._heading) + f"{json.dumps(page)}\n".encode()
            file.write(line)
        self._size += len(line)


class _Client:
    """The list of works, with retries. No message of its own or the service's shows the key."""

    def __init__(self, session: requests.Session) -> None:
        self._session, self._key = session, os.environ.get(KEY, "").strip()
        self._address = (
            f"{(os.environ.get(ADDRESS) or 'https://api.openalex.org').rstrip('/')}/works"
        )
        if not re.fullmatch(r"[!-~]*", self._key):
            raise LinkTopicsError(f"{KEY} has a space or an odd character. Copy the key again.")
        if not re.match(r"https?://[^/]", self._address):
            raise LinkTopicsError(f"{ADDRESS} is not an address. Start it with https://.")
        if self._key:
            session.headers["Authorization"] = f"Bearer {self._key}"

    def page(self, number: int, query: Query, cursor: str) -> _Page:
        parameters = query | {"select": _FIELDS, "per_page": str(_PAGE), "cursor": cursor}
        for attempt in range(1, _ATTEMPTS + 1):
            wait = 2 ** (attempt - 1)
            try:
                response = self._session.get(self._address, params=parameters, timeout=_TIMEOUT)
                if response.ok:
                    return _as_page(number, cursor, response.json())
            except (ValueError, LookupError, TypeError):
                cause = "its answer is not a list of works"
            except OSError as error:  # The text of one may quote the request.
                cause = f"the connection failed ({type(error).__name__})"
            else:
                cause, wait = self._refusal(response), _wait(response, wait)
            if attempt < _ATTEMPTS:
                sleep(wait)
        raise LinkTopicsError(f"OpenAlex failed {_ATTEMPTS} times: {cause}. Try again later.")

    def _refusal(self, response: requests.Response) -> str:
        """Why a request failed. Raises if trying again would not help."""
        status, text = response.status_code, response.text
        with suppress(ValueError, LookupError, TypeError):
            text = str(response.json()["message"])
        text = shorten(text.replace(self._key, "…") if self._key else text, 200).strip()
        cause = f'status {status}, "{text}"' if text else f"status {status}"
        free_key = f"Set {KEY} to a free key from https://openalex.org/settings/api."
        if status == 401 or (status == 403 and "key" in text.lower()):
            raise LinkTopicsError(f"OpenAlex wants a valid key ({cause}). {free_key}")
        is_spent = response.headers.get("X-RateLimit-Remaining") == "0"
        if status in _BUSY and (is_spent or _wait(response, 0) > _LONGEST_WAIT):
            remedy = "Try again then." if self._key else free_key
            raise LinkTopicsError(f"OpenAlex's budget is spent until midnight UTC. {remedy}")
        if status < 500 and status not in _BUSY:
            raise LinkTopicsError(f"OpenAlex refused the request ({cause}). Check what you gave.")
        return cause


def _wait(response: requests.Response, otherwise: int) -> int:
    """The seconds that the service asks for. Only a spent budget is worth a long wait."""
    asked = response.headers.get("Retry-After", "")
    seconds = int(asked) if asked.isdecimal() else otherwise
    return seconds if response.status_code in _BUSY else min(seconds, _LONGEST_WAIT)


def _as_page(number: int, cursor: str, answer: Any) -> _Page:
    works, count = (
        [{"id": str(work["id"]), **work} for work in answer["results"]],
        int(answer["meta"]["count"]),
    )
    is_last = not works or (cursor == "*" and len(works) >= count)
    return _Page(number, count, None if is_last else answer["meta"]["next_cursor"] or None, works)

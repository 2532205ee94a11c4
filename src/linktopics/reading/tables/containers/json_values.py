"""Parsing JSON that is too large to hold, a value at a time."""

import json
import re
from collections.abc import Collection, Iterator
from typing import IO, Any

from linktopics.reading.files import limits
from linktopics.reading.files.input_file import InputFile

FILLER = r"(?:[\s,\ufeff\x1e]++|(?://|```)[^\n]*+\n|```\Z)*+"
"""Between values: spaces, commas (a last one too), comment lines and a code fence."""

_FILLER = re.compile(FILLER)
_CHUNK = 2**20
_LOOKAHEAD = 2**12
# Numbers with a point stay as typed, so that the id 2101.10 keeps its zero.
_DECODER = json.JSONDecoder(strict=False, parse_float=lambda text: text.removesuffix(".0"))


class Values:
    """The values of a file, each after its line. An array at the top gives its items."""

    def __init__(self, file: InputFile, stream: IO[str], streamed: Collection[str]) -> None:
        """So does the array of `{"results": [...]}`, if "results" is among `streamed`."""
        self._file, self._stream = file, stream
        self._text, self._at, self._line = "", 0, 1
        self._wrapper = re.compile(
            r'\{\s*(?:"meta"\s*:\s*\{(?:[^{}]|\{[^{}]*+\})*+\}\s*,\s*)?'
            rf'"(?:{"|".join(streamed)})"\s*:\s*(?=\[\s*\{{)'
        )

    def __iter__(self) -> Iterator[tuple[int, Any]]:
        while mark := self._next_mark():
            if mark == "[":
                yield from self._items()
            elif wrapper := self._wrapper.match(self._text, self._at):
                self._advance(wrapper.end())
                yield from self._items()
                self._skip_members()
            else:
                yield self._line, self._value()

    def _items(self) -> Iterator[tuple[int, Any]]:
        self._advance(self._at + 1)
        while self._within("]"):
            yield self._line, self._value()

    def _skip_members(self) -> None:
        while self._within("}"):
            if self._text[self._at] == ":":
                self._advance(self._at + 1)
            else:
                self._value()

    def _within(self, closing: str) -> bool:
        mark = self._next_mark()
        if not mark:
            message = f"it ends before its closing {closing}. Export it again."
            raise self._file.error(message, self._line)
        self._advance(self._at + (mark == closing))
        return mark != closing

    def _next_mark(self) -> str:
        while True:
            end = _FILLER.match(self._text, self._at).end()  # type: ignore[union-attr]
            if len(self._text) - end > _LOOKAHEAD or not self._read_more():
                self._advance(end)
                return self._text[end : end + 1]

    def _value(self) -> Any:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                cut_short = "Unterminated" in error.msg or len(self._text) - error.pos < 20
                if not (cut_short and self._read_more()):
                    line = self._line + self._text.count("\n", self._at, error.pos)
                    cause = error.msg.removesuffix(" at").lower()
                    if re.search(r",\s*[}\]]$", self._text[max(0, error.pos - 99) : error.pos + 1]):
                        cause = "a comma before a closing bracket"
                    message = f"this is not valid JSON ({cause}). Correct it, or export it again."
                    raise self._file.error(message, line) from None
            except (RecursionError, ValueError):
                message = "a value is nested too deeply, or a number is too long. Simplify it."
                raise self._file.error(message, self._line) from None
            else:
                self._advance(end)
                return value

    def _advance(self, end: int) -> None:
        self._line += self._text.count("\n", self._at, end)
        self._at = end

    def _read_more(self) -> bool:
        """Double the text in hand, so that parsing a long value again and again stays linear."""
        held = len(self._text) - self._at
        if held > limits.WHOLE_FILE_BYTES:
            raise self._file.too_large(limits.WHOLE_FILE_BYTES)
        if more := self._stream.read(max(_CHUNK, held)):
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

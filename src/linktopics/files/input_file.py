"""Opening a user's file, whatever its compression, encoding and line ends.

The encoding is the first that is stated by a byte-order mark, the user, the format (notes and JSON
are UTF-8) or the document itself. Only otherwise is it guessed, with a warning. Compression is
known by the first bytes, and a pipe is held in memory so that it can be read again.
"""

import bz2
import codecs
import gzip
import hashlib
import io
import lzma
import re
import stat
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from linktopics.base.errors import LinkTopicsError, file_error
from linktopics.files import limits
from linktopics.files.context import Context
from linktopics.files.findings import Findings

# The longer marks come first, since UTF-32's starts with UTF-16's.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# Their editors and site generators read UTF-8, so their encoding is never guessed.
_NOTE_FORMATS = ("markdown", "org", "rst")
NOTE_SUFFIXES = (".md", ".markdown", ".mdown", ".mkd", ".mdx", ".qmd", ".rmd", ".org", ".rst")
_DATA_SUFFIXES = (".json", ".jsonl", ".ndjson", ".ipynb", ".toml", ".yaml", ".yml")
_JSON = re.compile(rb'\s*(?:\[\s*)?\{\s*"')
_XML = re.compile(rb"""\s*<\?xml\s(?:[^>]*?encoding\s*=\s*["']([\w.:-]+))?""")
_HTML = re.compile(rb"""<meta\s[^<>]*?charset\s*=\s*["']?\s*([\w.:-]+)""", re.IGNORECASE)
# What browsers take these labels to mean (the WHATWG Encoding Standard).
_WEB_ALIASES = {
    **dict.fromkeys(("ascii", "iso8859-1"), "cp1252"),
    **dict.fromkeys(("gb2312", "gbk"), "gb18030"),
    **dict.fromkeys(("utf-16", "utf-16-le", "utf-16-be"), "utf-8"),
    "iso8859-9": "cp1254",
    "tis-620": "cp874",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}


_CHUNK = 2**20
_HEAD = 2**16
_SAMPLE_LEAD = 1024
_COMPRESSION: dict[re.Pattern[bytes], Callable[..., Any]] = {
    re.compile(rb"\x1f\x8b"): gzip.open,
    re.compile(rb"BZh\d1AY"): bz2.open,
    re.compile(rb"\xfd7zXZ"): lzma.open,
}
_ASCII = bytes(range(128))
_CONTROLS = bytes([*range(0x09), *range(0x0E, 0x1A), *range(0x1C, 0x20)])
_LINE_END = re.compile(r"\r\n?|\n")
_FENCE = re.compile(r"```\w*\s*")


def without_compression(name: str) -> str:
    """A file name without a final `.gz`, `.bz2` or `.xz`."""
    stem, dot, extension = name.rpartition(".")
    return stem if dot and extension.lower() in ("gz", "bz2", "xz") else name


def suffix_of(path: Path) -> str:
    """The extension in lower case, not counting that of its compression."""
    stem, _, extension = without_compression(path.name).rpartition(".")
    return f".{extension.lower()}" if stem else ""


class InputFile:
    """A file that can be read any number of times, as bytes or as text."""

    def __init__(self, path: Path, context: Context) -> None:
        self.path = path
        self.given_encoding, self._format = context.options.encoding, context.options.format
        self._findings: Findings | None = context.findings
        context.findings.files_read.append(path)
        self._piped: bytes | None = None
        self.guess = ""
        """What is doubtful about its encoding, once it has been read as text."""
        with self._os_errors():
            status = path.stat()
            self.size = status.st_size
            if not stat.S_ISREG(status.st_mode):
                self._piped = self._drain()
                self.size = len(self._piped)

    def __str__(self) -> str:
        return str(self.path)

    def __getstate__(self) -> dict[str, Any]:
        """A copy, as in a worker process, adds nothing to the findings."""
        return {**vars(self), "_findings": None}

    @property
    def suffix(self) -> str:
        return suffix_of(self.path)

    def error(self, message: str, row: int | None = None) -> LinkTopicsError:
        """An error that names this file, and the row if one is given."""
        return file_error(self.path, message, row)

    @cached_property
    def head_bytes(self) -> bytes:
        """The first 64 KB, decompressed."""
        with self.open_bytes() as stream:
            return stream.read(_HEAD)

    @cached_property
    def head(self) -> str:
        """The start of the text, decoded well enough to tell its format."""
        text = self.head_bytes.decode(self.codec, "replace")
        text = text.lstrip("\ufeff").rstrip("\0").replace("\r\n", "\n").replace("\r", "\n")
        fence = _FENCE.match(text)
        return text[fence.end() :] if fence else text

    @cached_property
    def is_binary(self) -> bool:
        """Whether it is a PDF, or has more control characters than text has by accident."""
        sample = self.head[:8192]
        encoded = sample.encode("ascii", "ignore")
        controls = len(encoded) - len(encoded.translate(None, _CONTROLS))
        return controls > max(2, 0.02 * len(sample)) or sample.startswith("%PDF-")

    @cached_property
    def fingerprint(self) -> bytes:
        """A hash of the bytes as they are stored."""
        digest = hashlib.sha256()
        with self._os_errors(), self._stored(buffering=0) as raw:
            while chunk := raw.read(_HEAD):
                digest.update(chunk)
        return digest.digest()

    def fault(self) -> str | None:
        """Why this cannot be read as text, for a file that may be passed over."""
        try:
            return "not text" if self.is_binary else None
        except LinkTopicsError as error:
            return str(error).removeprefix(f"{self}: ").split(". ")[0]

    def release(self) -> None:
        """Free the cached start of the file, which adds up over a large folder."""
        for name in ("head", "head_bytes"):
            vars(self).pop(name, None)

    @contextmanager
    def open_bytes(self) -> Iterator[IO[bytes]]:
        with self._open() as (stream, _):
            yield stream

    def read_bytes(self) -> bytes:
        return b"".join(self.chunks(limits.WHOLE_FILE_BYTES))

    @contextmanager
    def open_text(self) -> Iterator[IO[str]]:
        """A byte that does not fit the encoding is read as U+FFFD, as editors and browsers do."""
        if self._encoding_doubt != self.guess:  # A table is opened once for each pass.
            self.guess = self._encoding_doubt
            self.tell_guess()
        with self.open_bytes() as stream:
            yield io.TextIOWrapper(stream, self.codec, "replace")

    @cached_property
    def codec(self) -> str:
        """Python's name for its encoding."""
        return self._stated_codec or _guess_encoding(self._sample())

    @property
    def is_safe_to_write(self) -> bool:
        """Whether text may be written into it in `codec`: that is no guess, and every byte fits."""
        return bool(self._stated_codec or self.codec == "utf-8") and not self._encoding_doubt

    def read_document(self) -> str:
        """The text of a file that is one document."""
        with self.open_text() as stream:
            text = stream.read(limits.DOCUMENT_CHARACTERS + 1)
        if len(text) > limits.DOCUMENT_CHARACTERS:
            raise self._too_long("this document", None)
        return text.rstrip("\0")  # A crash or a sync may pad a file.

    def lines(self) -> Iterator[str]:
        """Each line with its end. A code fence around the whole file comes as blank lines."""
        with self.open_text() as stream:
            fenced, row = False, 0
            while line := stream.readline(limits.DOCUMENT_CHARACTERS + 1):
                row += 1
                if len(line) > limits.DOCUMENT_CHARACTERS:
                    raise self._too_long("this line", row)
                if (row == 1 or fenced) and _FENCE.fullmatch(line):
                    fenced, line = row == 1, "\n"
                yield line.rstrip("\0")

    def filled_lines(self) -> Iterator[tuple[int, str]]:
        """The number and the stripped text of each line that is not blank."""
        for row, line in enumerate(self.lines(), 1):
            if line := line.strip().lstrip("\ufeff"):
                yield row, line

    @cached_property
    def _stated_codec(self) -> str | None:
        """What a byte-order mark, the user, the format or the document says, in that order."""
        head, given = self.head_bytes, self.given_encoding
        if stated := _bom_encoding(head) or (given and _codec_name(given)):
            return stated
        is_note = self._format in _NOTE_FORMATS
        if is_note or self.suffix in NOTE_SUFFIXES or _is_strict_utf8(head, self.suffix):
            return "utf-8"
        return _declared_encoding(head)

    @cached_property
    def _encoding_doubt(self) -> str:
        """Why its text may be wrong, or "". Refuses binary files, and JSON that is not UTF-8."""
        if self.is_binary:
            raise self.error(
                "this is a binary file, not text. Give notes, PDF or Word (.docx) files, a table "
                "or a citation export."
            )
        if not (self._stated_codec or self.codec.startswith("utf")):
            return f"guessed {self.codec}"
        if not (bad := self._first_bad_byte()):
            return ""
        line, cause = bad[0], f"the byte 0x{bad[1]:02X} is not {self.codec.removesuffix('-sig')}"
        if not self.given_encoding and _is_strict_utf8(self.head_bytes, self.suffix):
            raise self.error(f"{cause}. Save the file as UTF-8, or give --encoding.", line)
        return f"on line {line}, {cause}"

    def tell_guess(self) -> None:
        """Add any doubt about its encoding to the findings."""
        if self.guess and self._findings:
            self._findings.guess_encoding(f"{self}: {self.guess}")

    def _sample(self) -> bytes:
        """The bytes to guess from: those around the first that is not ASCII."""
        chunk = next((chunk for chunk in self.chunks(None) if not chunk.isascii()), b"")
        start = max(0, len(chunk) - len(chunk.lstrip(_ASCII)) - _SAMPLE_LEAD)
        return chunk[start - start % 4 :] or self.head_bytes  # On a unit of UTF-16 and UTF-32.

    def _first_bad_byte(self) -> tuple[int, int] | None:
        """The line and the value of the first byte that does not fit the encoding."""
        decoder, line = codecs.getincrementaldecoder(self.codec)(), 1
        for chunk in self.chunks(None):
            try:
                line += decoder.decode(chunk, final=len(chunk) < _CHUNK).count("\n")
            except UnicodeDecodeError as error:
                before = error.object[: error.start].decode(self.codec, "replace")
                return line + len(_LINE_END.findall(before)), error.object[error.start]
            except UnicodeError:
                raise self.error(f"this is not {self.codec}. Name another --encoding.") from None
        return None

    def chunks(self, limit: int | None) -> Iterator[bytes]:
        """The decompressed content in pieces, refused past `limit` bytes.

        Expansion is judged against the bytes consumed so far, so that a decompression bomb stops
        early.
        """
        total = 0
        with self._open() as (stream, raw):
            while chunk := stream.read(_CHUNK):
                total += len(chunk)
                allowed = max(self.size, limits.decompressed_limit(raw.tell()))
                if total > (allowed := min(limit or allowed, allowed)):
                    raise self.too_large(allowed)
                yield chunk

    def too_large(self, limit: int) -> LinkTopicsError:
        return self.error(
            f"it holds more than {limit // 2**20:,} MB, the limit for a file of this kind and "
            "size. Decompress it, or split it into several files."
        )

    def _too_long(self, what: str, row: int | None) -> LinkTopicsError:
        limit = limits.DOCUMENT_CHARACTERS
        return self.error(f"{what} is over the limit of {limit:,} characters. Split it.", row)

    @contextmanager
    def _open(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """The content, and the stored bytes that it is unpacked from."""
        head = vars(self).get("head_bytes")
        if head is not None and len(head) < _HEAD:  # The whole file, as with most notes.
            yield (whole := io.BytesIO(head)), whole
            return
        with self._os_errors(), self._stored() as raw:
            magic = raw.read(8)
            raw.seek(0)
            openers = [opener for mark, opener in _COMPRESSION.items() if mark.match(magic)]
            yield openers[0](raw) if openers else raw, raw

    def _stored(self, buffering: int = -1) -> IO[bytes]:
        return self.path.open("rb", buffering) if self._piped is None else io.BytesIO(self._piped)

    def _drain(self) -> bytes:
        """The whole content of a pipe."""
        if self.path.is_char_device() or self.path.is_block_device():
            raise self.error("this is a device. Give a file, a folder or a pipe.")
        held = io.BytesIO()
        with self.path.open("rb") as stream:
            while held.write(stream.read(_CHUNK)):
                if held.tell() > limits.WHOLE_FILE_BYTES:
                    raise self.too_large(limits.WHOLE_FILE_BYTES)
        return held.getvalue()

    @contextmanager
    def _os_errors(self) -> Iterator[None]:
        """Turn the errors of the system and the decompressors into messages for the user."""
        try:
            yield
        except (FileNotFoundError, NotADirectoryError):
            raise self.error("there is no such file or folder. Check the path.") from None
        except IsADirectoryError:
            raise self.error("this is a folder. Give the name of a file.") from None
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            if cause := getattr(error, "strerror", None):
                message = (
                    f"it cannot be read ({cause.lower()}). Check the path and its permissions."
                )
            else:
                message = "this compressed file is damaged or cut short. Copy or export it again."
            raise self.error(message) from error


def elements(file: InputFile, *tags: str) -> Iterator[Any]:
    """The elements of an XML file that have these tags, without holding the whole file.

    Each is emptied when the next is asked for. External entities are never opened.
    """
    from lxml import etree

    parser = etree.XMLPullParser(tag=tags, resolve_entities=False)
    try:
        for chunk in file.chunks(None):
            parser.feed(chunk)
            for _, element in parser.read_events():
                yield element
                element.clear()
        parser.close()
    except etree.XMLSyntaxError as error:
        raise file.error(
            "this is not valid XML, so the export is damaged or cut short. Export it again, and "
            "do not join several into one file.",
            error.lineno,
        ) from None


def _bom_encoding(head: bytes) -> str | None:
    """The encoding that a byte-order mark states."""
    return next((name for mark, name in _BYTE_ORDER_MARKS.items() if head.startswith(mark)), None)


def _is_strict_utf8(head: bytes, suffix: str) -> bool:
    """Whether this is JSON, TOML or YAML, whose parsers refuse a byte that is not UTF-8."""
    return suffix in _DATA_SUFFIXES or (suffix not in NOTE_SUFFIXES and bool(_JSON.match(head)))


def _declared_encoding(head: bytes) -> str | None:
    """The encoding that an XML or HTML document declares. XML's default is UTF-8."""
    xml = _XML.match(head)
    html = _HTML.search(head) if head.lstrip().startswith(b"<") else None
    label = (xml and xml[1]) or (html and html[1]) or (xml and b"utf-8")
    try:
        name = _codec_name(label.decode()) if label else None
    except LinkTopicsError:  # A browser, too, ignores a label that it does not know.
        return None
    return name and _WEB_ALIASES.get(name, name)


def _guess_encoding(sample: bytes) -> str:
    import chardet

    # UTF-7 and HZ are ASCII with escapes, which a text may well hold by chance.
    found = chardet.detect(sample, prefer_superset=True, exclude_encodings=["utf-7", "hz"])
    name = codecs.lookup(found["encoding"] or "utf-8").name
    return "utf-8" if name == "cp1252" and sample.isascii() else name


def _codec_name(encoding: str) -> str:
    """Python's own name for an encoding that the user gave."""
    try:
        b"\0\0\0\0".decode(encoding, "backslashreplace")
    except (LookupError, ValueError):
        raise LinkTopicsError(
            f'"{encoding}" is not an encoding of files. Use one such as utf-8, cp1252 or shift_jis.'
        ) from None
    return codecs.lookup(encoding).name

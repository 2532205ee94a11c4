"""Which encoding a file is in: the one that it states or its format defines, or else a guess."""

import codecs
import re

from linktopics.base.errors import LinkTopicsError

# The longer marks come first, since UTF-32's starts with UTF-16's.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
NOTE_FORMATS = ("markdown", "org", "rst")
"""Their editors and site generators read UTF-8, and so do we."""
NOTE_SUFFIXES = (".md", ".markdown", ".mdown", ".mkd", ".mdx", ".qmd", ".rmd", ".org", ".rst")
_DATA_SUFFIXES = (".json", ".jsonl", ".ndjson", ".ipynb", ".toml", ".yaml", ".yml")
_JSON = re.compile(rb'\s*(?:\[\s*)?\{\s*"')
_XML = re.compile(rb"""\s*<\?xml\s(?:[^>]*?encoding\s*=\s*["']([\w.:-]+))?""")
_HTML = re.compile(rb"""<meta\s[^<>]*?charset\s*=\s*["']?\s*([\w.:-]+)""", re.IGNORECASE)
# What browsers take these labels to mean (the WHATWG Encoding Standard).
_ON_THE_WEB = {
    **dict.fromkeys(("ascii", "iso8859-1"), "cp1252"),
    **dict.fromkeys(("gb2312", "gbk"), "gb18030"),
    **dict.fromkeys(("utf-16", "utf-16-le", "utf-16-be"), "utf-8"),
    "iso8859-9": "cp1254",
    "tis-620": "cp874",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}


def marked(head: bytes) -> str | None:
    """The encoding that a byte-order mark states."""
    return next((name for mark, name in _BYTE_ORDER_MARKS.items() if head.startswith(mark)), None)


def is_strict_utf8(head: bytes, suffix: str) -> bool:
    """Whether this is JSON, TOML or YAML, whose parsers refuse a byte that is not UTF-8."""
    return suffix in _DATA_SUFFIXES or (suffix not in NOTE_SUFFIXES and bool(_JSON.match(head)))


def declared(head: bytes) -> str | None:
    """The encoding that an XML or HTML document declares. XML's default is UTF-8."""
    xml = _XML.match(head)
    html = _HTML.search(head) if head.lstrip().startswith(b"<") else None
    label = (xml and xml[1]) or (html and html[1]) or (xml and b"utf-8")
    try:
        name = checked_name(label.decode()) if label else None
    except LinkTopicsError:  # A browser, too, ignores a label that it does not know.
        return None
    return name and _ON_THE_WEB.get(name, name)


def guessed(sample: bytes) -> str:
    import chardet

    # UTF-7 and HZ are ASCII with escapes, which a text may well hold by chance.
    found = chardet.detect(sample, prefer_superset=True, exclude_encodings=["utf-7", "hz"])
    name = codecs.lookup(found["encoding"] or "utf-8").name
    return "utf-8" if name == "cp1252" and sample.isascii() else name


def checked_name(encoding: str) -> str:
    """Python's own name for an encoding that the user gave."""
    try:
        b"\0\0\0\0".decode(encoding, "backslashreplace")
    except (LookupError, ValueError):
        raise LinkTopicsError(
            f'"{encoding}" is not an encoding of files. Use one such as utf-8, cp1252 or shift_jis.'
        ) from None
    return codecs.lookup(encoding).name

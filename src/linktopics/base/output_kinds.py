"""Recognising our own output by its first or last bytes.

Only such a file is ever replaced, and a reader of a folder skips it. Each kind of output has a
regular expression in `MARKS`.
"""

import codecs
import os
import re
from os import PathLike
from pathlib import Path

# A workbook is compressed, so its mark is the archive's comment. Saving it in Excel drops that.
WORKBOOK_COMMENT = b"linktopics workbook"
_CONTAINER = rb'PK.{28}contents\.json\{"format": "linktopics", "version": \d+, "kind": "'
_GRAPHML = rb'(?:<\?xml version="1.0" encoding="UTF-8"\?>\n<graphml [^\n]*\n  )?'
# Where matplotlib names the program. The second mark of each plot is that of earlier releases.
_PLOT = rb"\A(?:(?:<\?xml version=|\x89PNG).{0,1000}|%PDF.*/Creator \()linktopics "
_LABELLED = _GRAPHML + rb'<key id="d0" for="node" attr.name="label"'

# The first that matches is a file's kind. An output that is not listed is kept, never replaced.
MARKS = {
    "link model": _CONTAINER + b'LinkTopicModel"',
    "word model": _CONTAINER + b"LPMRF",
    "block model": _CONTAINER + b'BlockModel"',
    "checkpoint": _CONTAINER + b'Checkpoint"',
    "report": rb'(?:<!doctype html>.{0,300})?<meta name="generator" content="linktopics">',
    "normaliser plot": _PLOT
    + rb"normaliser plot|<svg .{0,300}<title>Log partition function, less th",
    "choice plot": _PLOT + rb'choice plot|(?:\s*<svg [^>]{0,300})?class="linktopics"',
    "word pairs": rb"component,first,second,weight[,\r]",
    "word graph": _GRAPHML + rb'(?:<graph [^\n]*\n  </graph>|<key [^\n]*\n[^\n]*"component")',
    "word scores": rb"id,title,length,log_probability,unusualness[,\r]",
    "word samples": rb"id,[^\r]*\r\nsample-1,",
    "topics": rb"topic,name,share,words,documents",
    "documents": rb"(?:id,title,url,tokens,links,)?community,community_name,main_topic",
    "communities": rb"community,name,size,links_inside",
    "suggestions": rb"source,target,rank,score",
    "cited": rb"label,cited_by,id,cites,",
    "graphml": _LABELLED,
    "wikilinks": rb"# Suggested links",
    "bibliography": rb"(?:% |TY  - \w+\r\nN1  - )Listed by linktopics",
    "baseline": rb'\{"linktopics": "baseline"',
    "pyldavis": rb"PK.{28}topic_term_dists",
    # A network file can have no header, so its mark is how the strengths are written.
    "vosviewer": rb"\A(?:id\tlabel\tdescription\t(?:x\ty\t|weight<)|\d+\t\d+\t\d+\.00\r?\n)",
    "figures": rb'\A(?:<\?xml version="1.0" encoding="utf-8"|\x89PNG).{0,1000}linktopics figure',
    "xlsx": rb"\APK.*" + WORKBOOK_COMMENT + rb"\Z",
}
# The header of a table of counts holds the whole vocabulary.
_LONGEST_START = 2**22
# What is read must not be passed over for a mere likeness, so these marks are stricter.
_READ_MARKS = {
    **MARKS,
    "wikilinks": rb"# Suggested links\r?\n(?:\s*\Z|\s*## [^\n]*\n\s*- \[\[)",
    "related": rb'\{\s*"[^\n]*?": \[\s*\{\s*"id": .{0,2000}?"score": [^{}]*"linked": ',
}
_ANY_OUTPUT = re.compile(b"|".join(b"(?:%b)" % mark for mark in _READ_MARKS.values()), re.DOTALL)
_SHORT_START = 4096


def is_output(path: Path) -> bool:
    """Whether a file met in a collection is one that we wrote, and so is not part of it."""
    try:
        ends = _ends(path, _LONGEST_START if path.suffix == ".csv" else _SHORT_START)
    except OSError:  # Reading it will say why.
        return False
    if path.stem.lower() in ("links", "edges") and ends[:1].isdigit():
        return False  # A user's own edge list can look just like a network for VOSviewer.
    return bool(_ANY_OUTPUT.match(ends.removeprefix(codecs.BOM_UTF8)))


def kind_of(path: str | PathLike[str]) -> str | None:
    """Which of our outputs this file is, or None."""
    ends = _ends(path, _LONGEST_START)
    return next((kind for kind, mark in MARKS.items() if re.match(mark, ends, re.DOTALL)), None)


def is_foreign(path: str | PathLike[str], kind: str) -> bool:
    """Whether a file is there that is neither empty, nor of this kind, nor an edited one of it."""
    ends = _ends(path, 500)
    return bool(ends) and kind_of(path) != kind and not re.search(MARKS[kind], ends, re.DOTALL)


def _ends(path: str | PathLike[str], size: int) -> bytes:
    if not os.path.isfile(file := os.path.expanduser(path)):  # noqa: PTH111, PTH113 (for speed)
        return b""
    with open(file, "rb", buffering=0) as stream:  # noqa: PTH123
        if len(start := stream.read(size)) < size:
            return start
        stream.seek(max(len(start), stream.seek(0, os.SEEK_END) - len(WORKBOOK_COMMENT)))
        return start + stream.read()

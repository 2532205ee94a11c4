"""The allow-list: which parts of a page are plain prose, so that a link there changes nothing else.

Reading is lenient, since it wants every word. Writing is strict. A span that the reader took for
prose is kept only if its whole paragraph consists of ordinary characters and of inline markup that
is known here, and if no tag, template or environment encloses that paragraph.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import TypeAlias

from linktopics.notes import front_matter
from linktopics.notes.markup.commonmark import events
from linktopics.notes.markup.masking import blank
from linktopics.notes.page import Page, Span

Range: TypeAlias = tuple[int, int]

# Markup is made of ASCII signs, so every other character is ordinary. A sign may not be doubled,
# as in `::` and `%%`, except in dashes, an ellipsis and C++.
_ORDINARY = re.compile(
    r"""[^\x00-\x7f]+|[A-Za-z0-9\s.,;?'"()-]+|(?<=\w)(?:_+(?=\w)|\+\+?|#)|#(?=\w)"""
    r"|([:!/&%+])(?!\1)|(?<=\s)=(?=\s)|(?<=[\s-])>(?=\s)"
)
_SIGN_OPENS_A_LINE = re.compile(r"^[ \t]*(?:[:%!;]|\?\?|\.\. )", re.MULTILINE)
_FIELDS = re.compile(r"[\w -]{1,30}: .*(\n[\w -]{1,30}: .*)?")
_ADMONITIONS = (
    "admonition|attention|caution|danger|error|hint|important|info|note|seealso|tip|warning"
)

# What may stand on either side of a link. Scripts from U+0E00 on mostly have no spaces.
_UNSPACED = "\u0e00-\u1fff\u3000-\U0010ffff"
_BEFORE = re.compile(rf"""(?:(?:\A|\n|(?<![\]\s])\s+|\s\s)[("“‘«„]*[*_]*|[—–{_UNSPACED}])\Z""")
_AFTER = re.compile(rf"""[*_]*[.,;:!?)"”»…]*[*_]*(?:\s|\Z|[—–]|\[\^)|[{_UNSPACED}]""")
_AROUND_A_ROLE = ' \n("“.,;:!?)”'  # In every script.


# Constructs that may enclose whole paragraphs, as an opening and a closing with the same name.
_NAMED_PAIRS = [
    (re.compile(opening, re.IGNORECASE), re.compile(closing, re.IGNORECASE))
    for opening, closing in (
        (r"<([a-z][\w.:-]*)(?=[\s>])", r"</([\w.:-]+)\s*>"),  # HTML and JSX
        (r"\{%-?\s*(\w+)", r"\{%-?\s*(?:end|/)(\w+)"),  # Liquid, Jinja and Markdoc
        (r"\{\{[<%#]\s*(\w[\w./-]*)", r"\{\{[<%]?\s*/\s*([\w./-]+)"),  # shortcodes
        (r"\\begin\{([^{}]+)\}", r"\\end\{([^{}]+)\}"),
        (r"#\+begin(?!_quote)(_\w+|:)", r"#\+end(_\w+|:)"),
        (r"\{::()\w[^{}]*(?<!/)\}", r"\{:/()"),  # kramdown's extensions
        (r"\\\[()", r"\\\]()"),
        (r"<%()", r"%>()"),
        (r"<\?()", r"\?>()"),
        (r"<!--()", r"-->()"),
        (r"\{()", r"\}()"),
    )
]
_SAME_AT_BOTH_ENDS = re.compile(r"(\$\$|%%).*?\1", re.DOTALL)
_EXPORTED_STRING = re.compile(r"^export (?:[^`\n]|\n(?!\n))*+`[^`]*`", re.MULTILINE)  # MDX
_CONTAINER = re.compile(r"^[ \t>]*(?::{3,}|/{3,})(.*)", re.MULTILINE)
_IS_ADMONITION = re.compile(rf"[ {{.]*(?:callout-)?(?:{_ADMONITIONS})\b")
_HTML_BLOCK = re.compile(r"^ *<(div|section|details|table|pre|script|style)\b", re.I | re.MULTILINE)


# Inline syntax of the tools, which CommonMark would take for text: an address that a template
# gives, a MyST role's name, a callout's first line, and the attributes of a link.
_TOOLS_INLINE = re.compile(
    r"(?<=\]\()\{[{%][^\n()]*[}%]\}|\{[\w:-]+\}(?=`)|(?<=> )\[![\w-]+\].*|(?<=\))\{[^{}\n]*\}"
    r"|(?<= )\^[\w-]+$",
    re.MULTILINE,
)
_PROSE_CONTAINERS = frozenset({"Paragraph", "List", "Item", "BlockQuote"})
_EMPHASIS = {"Emphasis": 1, "Strong": 2}  # The width of its marks.
_INLINE_TAGS = frozenset({*_EMPHASIS, "Link", "Image", "Strikethrough"})
_KNOWN_LEAVES = frozenset({"Code", "InlineMath", "FootnoteReference", "TaskListMarker"})
_QUOTE_MARKS = re.compile(r"^[ \t>]*>", re.MULTILINE)


# Literals, roles, references, emphasis, and the `::` before a literal block.
_RST_INLINE = re.compile(
    r"``.+?``|(?::[\w:.+-]+:)?`[^`]+`_{0,2}|(\*\*?)[^\s*][^*]*\1|(?<=\w)__?\b|\[[\w#*-]+\]_|::\Z",
    re.DOTALL,
)
_RST_MARKUP = re.compile(
    rf"(?:[-*+] +|\d+\. +)?(?:\.\.(?! +(?:{_ADMONITIONS})::)(?: |$)|:[^:]+:(?: |$))"
)
_LIST_MARK = re.compile(r"^[ \t]*(?:[-*+]|#\.) ", re.MULTILINE)
_LINES = re.compile(r"^.*\S.*(?:\n.*\S.*)*", re.MULTILINE)


# Links, citations, maths, verbatim text and the stars of bold.
_ORG_INLINE = re.compile(
    r"\[\[[^\[\]]+\](?:\[[^\[\]]+\])?\]|\[(?:cite[/\w]*|fn):[^\[\]]*\]|\\\(.*?\\\)"
    r"|(?<!\w)([=~$])\S(?:.*?\S)??\1(?!\w)|(?<![^\s(])\*(?=\w)|(?<=\w)\*(?!\w)"
)
# Headings, keywords and drawers end a paragraph, as blank lines do.
_ORG_STRUCTURE = re.compile(r"^(?:\*+ |[ \t]*(?:#\+|:[\w-]+:)).*", re.MULTILINE)
_DRAWER = re.compile(r"^[ \t]*:(?!end:)[\w-]+:[ \t]*\n(?:(?!\*+ ).*\n)*?[ \t]*:end:", re.I | re.M)


_WIKILINK = re.compile(r"\[\[[^\[\]\n]+\]\]")


def is_safe_place(page: Page, span: Span) -> bool:
    """Whether a link may be written around these words of `page.prose`.

    Only spaces and punctuation may touch them, so that no markup can fuse with the link's own.
    """
    source = page.source or ""
    before, after = source[max(span.start - 8, 0) : span.start], source[span.end : span.end + 1]
    if page.format == "rst" and (before[-1:] + after).strip(_AROUND_A_ROLE):
        return False
    stands_alone = _BEFORE.search(before) and _AFTER.match(source, span.end)
    return bool(stands_alone) and is_plain_at(source, page.format, span.start)


def is_plain_at(source: str, format_: str, offset: int) -> bool:
    """Whether this offset lies in a paragraph that the allow-list admits."""
    paragraphs = _plain_paragraphs(source, format_)
    after = bisect_right(paragraphs, offset, key=lambda paragraph: paragraph[0])
    return after > 0 and offset < paragraphs[after - 1][1]


@lru_cache(64)  # A note is asked about once for each mention in it.
def _plain_paragraphs(source: str, format_: str) -> list[Range]:
    return list(_PARAGRAPHS[format_](source)) if format_ in _PARAGRAPHS else []


def is_ordinary(text: str) -> bool:
    """Whether a text has no character that could be markup."""
    return not (_ORDINARY.sub("", text) or _SIGN_OPENS_A_LINE.search(text))


def _covered(text: str, ranges: Iterable[Range]) -> str:
    """The text with a neutral letter over each of these ranges, so that offsets stay."""
    pieces, done = [], 0
    for start, end in sorted(ranges):
        if end > (start := max(start, done)):
            pieces += [text[done:start], re.sub(".", "x", text[start:end])]
            done = end
    return "".join([*pieces, text[done:]])


def _cover(pattern: re.Pattern[str], text: str) -> str:
    """The text with each match of `pattern` covered."""
    return _covered(text, (match.span() for match in pattern.finditer(text)))


def _enclosed(text: str) -> Iterator[Range]:
    """The ranges inside tags, templates, environments and containers. Code must be covered."""
    for opening, closing in _NAMED_PAIRS:
        closings = [(match.start(), match[1].lower(), True) for match in closing.finditer(text)]
        openings = [(match.start(), match[1].lower(), False) for match in opening.finditer(text)]
        unclosed: dict[str, list[int]] = defaultdict(list)
        for offset, name, closes in sorted(closings + openings):
            if not closes:
                unclosed[name].append(offset)
            elif unclosed[name]:
                yield unclosed[name].pop(), offset
        # Python-Markdown leaves the rest of the page raw after a block that is never closed.
        for offset in (offset for offsets in unclosed.values() for offset in offsets):
            if _HTML_BLOCK.match(text, offset):
                yield offset, len(text)
    for pattern in (_SAME_AT_BOTH_ENDS, _EXPORTED_STRING):
        yield from (match.span() for match in pattern.finditer(text))
    containers = []
    for fence in _CONTAINER.finditer(text):
        if fence[1].strip():
            containers.append(fence)
        elif containers and not _IS_ADMONITION.match((opened := containers.pop())[1]):
            yield opened.start(), fence.end()


def _allowed(text: str, paragraphs: Iterable[Range], enclosed: Iterable[Range]) -> Iterator[Range]:
    """Those of the paragraphs that are ordinary in `text`, where known markup is covered."""
    is_inside = bytearray(len(text) + 1)
    done = 0
    for start, end in sorted(enclosed):
        if end > (start := max(start, done)):
            is_inside[start:end], done = b"\1" * (end - start), end
    for start, end in paragraphs:
        fields = _FIELDS.match(text, start, end)  # Metadata, in MultiMarkdown and Notion.
        is_metadata = fields and (fields[1] or start == 0)
        if not (is_inside[start] or is_metadata) and is_ordinary(text[start:end]):
            yield start, end


def _markdown(source: str) -> Iterator[Range]:
    """The plain paragraphs in CommonMark's own tree, free of the reader's lenient masking."""
    header = front_matter.split(source)[1]
    text = _cover(_TOOLS_INLINE, blank(source[:header]) + source[header:])
    blocks: list[str] = []
    code: list[Range] = []
    known: list[Range] = []
    paragraphs: list[Range] = []
    continues = False
    for kind, tag, _, start, end in events(text):
        if kind in ("Start", "End") and tag not in _INLINE_TAGS:
            blocks = [*blocks, tag] if kind == "Start" else blocks[:-1]
            continues = False
            if tag == "CodeBlock" and text.startswith(("```", "~~~"), start):
                code.append((start, end))
            continue
        if kind == "Code":
            code.append((start, end))
        if width := _EMPHASIS.get(tag):
            known += [(start, start + width), (end - width, end)]
        elif kind in _KNOWN_LEAVES or tag in ("Link", "Image"):
            known.append((start, end))
        if blocks and _PROSE_CONTAINERS.issuperset(blocks):
            # An item of a tight list has no paragraph, so each is found from its inline events.
            escape = text[start - 1 : start] == "\\"
            first, last = paragraphs.pop() if continues else (start - escape, end)
            paragraphs.append((first, max(last, end)))
            continues = True
    ordinary = _cover(_QUOTE_MARKS, _covered(text, known))
    return _allowed(ordinary, paragraphs, _enclosed(_covered(text, code)))


def _rst(source: str) -> Iterator[Range]:
    """A directive gives its body any meaning, so only those of admonitions are prose."""
    parents: list[tuple[int, bool]] = []  # The indent of each, and whether it holds prose.
    for block in _LINES.finditer(source):
        is_prose = True
        for line in block[0].expandtabs().split("\n"):
            indent = len(line) - len(line.lstrip())
            parents = [parent for parent in parents if parent[0] < indent]
            parents.append((indent, not _RST_MARKUP.match(line, indent)))
            is_prose &= all(holds_prose for _, holds_prose in parents)
        if is_prose and is_ordinary(_cover(_RST_INLINE, _cover(_LIST_MARK, block[0]))):
            yield block.span()


def _org(source: str) -> Iterator[Range]:
    """The plain paragraphs outside drawers and blocks. A quotation's block is prose."""
    text = _ORG_STRUCTURE.sub(lambda line: blank(line[0]), source)
    enclosed = [*_enclosed(source), *(drawer.span() for drawer in _DRAWER.finditer(source))]
    paragraphs = (block.span() for block in _LINES.finditer(text))
    return _allowed(_cover(_ORG_INLINE, text), paragraphs, enclosed)


def _text(source: str) -> Iterator[Range]:
    """The plain paragraphs of a text file, whose only markup is the wikilink."""
    paragraphs = (block.span() for block in _LINES.finditer(source))
    return _allowed(_cover(_WIKILINK, source), paragraphs, _enclosed(source))


_PARAGRAPHS: dict[str, Callable[[str], Iterator[Range]]] = {
    "markdown": _markdown,
    "rst": _rst,
    "org": _org,
    "text": _text,
}

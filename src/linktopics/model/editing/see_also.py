"""A line under "See also", for a link that no words of the note could carry."""

import re
from collections import Counter
from collections.abc import Iterable

from linktopics.reading.pages.markup import front_matter
from linktopics.reading.pages.markup.masked import blank
from linktopics.reading.pages.page import Page

_TITLE = (
    r"(?i:see also|related(?: (?:pages|notes|topics|articles|links))?|siehe auch|voir aussi"
    r"|véase también|veja também|vedi anche|zie ook|см\. также|関連項目|参见):?"
)
_HEADINGS = {
    "markdown": rf"^(?:- )?(?:#+ +|\*\*)?(?P<title>{_TITLE})(?:\*\*:?)?(?: *\n[-=]{{3,}})?",
    "org": rf"^(?:\*+ +)?(?P<title>{_TITLE})",
    "rst": rf"^(?:\.\. seealso::|(?:\.\. rubric:: )?(?P<title>{_TITLE})(?:\n[^\w\s]{{3,}})?)",
    "text": rf"^(?P<title>{_TITLE})",
}
_ITEM = r"(?P<mark>[ \t]*(?:[-+]|(?<=[ \t])\*|\*(?= [^\n]*[\]`)])|\d+[.)]) +)\S.*"
# Further items of that list, the lines that go on with them, and the blank lines between them.
_REST = r"(?:\n+(?P<last>(?P=mark)|[ \t]*\d+[.)] +)\S.*|\n[ \t]+\S.*)*"
_LINKS = r"(?:\[\[[^\]\n]+\](?:\[[^\]\n]+\])?\]|\[[^\[\]\n]+\]\([^()\n]+\)|:\w+:`[^`\n]+`)"
_BULLET = re.compile(r"^([-*+] +)\S", re.MULTILINE)
_MARKDOWN_LEVEL = re.compile(r"^(#{1,6}) \S", re.MULTILINE)
_RST_UNDERLINE = re.compile(r"^\S.*\n([^\w\s])\1{2,}$", re.MULTILINE)


def usual_title(pages: Iterable[Page]) -> str:
    """What the collection calls such a section."""
    sections = (_search(page, r" *$") for page in pages if page.format in _HEADINGS)
    titles = Counter(found["title"].rstrip(":") for found in sections if found and found["title"])
    return titles.most_common(1)[0][0] if titles else "See also"


def addition(page: Page, link: str, title: str, is_outline: bool) -> tuple[int, str]:
    """Where to insert what, so that the link joins the note's list, or starts one at its end."""
    source = page.source or ""
    if line := _search(page, rf" +{_LINKS}(?:(?P<comma>[,;]? | [·|] ){_LINKS})*(?=\.? *$)"):
        return line.end(), (line["comma"] or ", ") + link
    if listed := _search(page, rf" *\n+{_ITEM}{_REST}"):
        mark = re.sub(r"\d+", lambda n: str(int(n[0]) + 1), listed["last"] or listed["mark"])
        return listed.end(), f"\n{mark}{link}"
    end = len(source.rstrip("\n"))
    if is_outline:
        is_org = page.format == "org"
        return end, f"\n* {title}\n- {link}" if is_org else f"\n- {title}\n\t- {link}"
    bullets = Counter([] if page.format == "org" else _BULLET.findall(_body(page)))
    item = (bullets.most_common(1)[0][0] if bullets else "- ") + link
    if empty := _search(page, r"\s*\Z"):
        return end, "\n\n" + "   " * empty[0].startswith("..") + item
    return end, f"\n\n{_heading(page, title)}\n\n{item}"


def _body(page: Page) -> str:
    source = page.source or ""
    header = front_matter.split(source)[1] if page.format == "markdown" else 0
    return blank(source[:header]) + source[header:]


def _search(page: Page, following: str) -> re.Match[str] | None:
    return re.search(_HEADINGS[page.format] + following, _body(page), re.MULTILINE)


def _heading(page: Page, title: str) -> str:
    """At the level of the note's main sections, which come after its title."""
    if page.format == "markdown":
        prose = re.sub(r"(?ms)^(```|~~~).*?^\1", "", _body(page))
        levels = _MARKDOWN_LEVEL.findall(prose)[bool(page.heading) :]
        return f"{min(levels, key=len, default='##')} {title}"
    if page.format == "rst":
        from docutils.utils import column_width

        # A new style of underline could skip a level, whereas a rubric is outside the hierarchy.
        styles = list(dict.fromkeys(_RST_UNDERLINE.findall(page.source or "")))
        has_overline = re.search(r"(?m)(?:\A|^\n)([^\w\s])\1{2,}\n.*\S", page.source or "")
        is_plain = len(styles) > 1 and not has_overline
        return f"{title}\n{styles[1] * column_width(title)}" if is_plain else f".. rubric:: {title}"
    return f"* {title}" if page.format == "org" else f"{title}:"

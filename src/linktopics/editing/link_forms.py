"""How a link is written: as the collection's working links are, or as its tool defines.

A form is learned by finding a way to spell the target's path inside a link as its author wrote it,
and keeping what stands around that path. Nothing is taken on trust: each new link is parsed again,
and the tool's own rule must lead from it to the target.

A link with no words to go on is written under "See also", in the style of the note's own list.
"""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import unquote

from linktopics.notes import front_matter
from linktopics.notes.dialects.dialect import Dialect, route_of, text_field
from linktopics.notes.dialects.docusaurus import Docusaurus
from linktopics.notes.dialects.hugo import Hugo
from linktopics.notes.dialects.site import Site
from linktopics.notes.linked_pages import LinkedPages
from linktopics.notes.markup.masking import blank
from linktopics.notes.page import By, Page, PageLink
from linktopics.notes.page_files import PARSERS

_MARKDOWN = "[{words}]({to})"
_WIKILINK = "[[{to}|{words}]]"
_LABEL_FIRST = "[[{words}|{to}]]"
_LOGSEQ = "[{words}]([[{to}]])"
_ORG = "[[{to}][{words}]]"
_RST_ROLE = ":doc:`{words} <{to}>`"
_MYST_ROLE = "{{doc}}`{words} <{to}>`"


class Form(NamedTuple):
    """One way to write a link: `syntax`, whose destination is `before`, a path and `after`."""

    syntax: str
    path: str
    """Which of `LinkWriter._paths` names the target."""
    before: str = ""
    after: str = ""


_RELATIVE_FILE = Form(_MARKDOWN, "relative file")
_BY_NAME = [Form(_WIKILINK, "name"), _RELATIVE_FILE]
# What each tool is documented to accept. These need the tool's configuration file.
_TOOLS_OWN = {
    "obsidian": _BY_NAME,
    "logseq": [Form(_LOGSEQ, "title")],
    "dendron": [Form(_LABEL_FIRST, "name")],
    "github-wiki": [Form(_LABEL_FIRST, "name"), Form(_MARKDOWN, "name")],
    "sphinx": [Form(_RST_ROLE, "relative stem")],
    "hugo": [Form(_MARKDOWN, "content", '{{< relref "/', '" >}}')],
    "jekyll": [Form(_MARKDOWN, "file", "{% link ", " %}")],
    **{tool: [_RELATIVE_FILE] for tool in ("mkdocs", "mdbook", "myst", "quarto", "vitepress")},
    "docusaurus": [Form(_MARKDOWN, "relative file", "./")],
}
_ORGS_OWN = [Form(_ORG, "id", "id:"), Form(_ORG, "relative file", "file:")]
# These generators serve a link to a Markdown file as it stands, unless a plugin rewrites it.
_KEEP_FILE_LINKS = ("hugo", "jekyll", "starlight")

_TEMPLATE = r"\{\{[^\n]*?\}\}|\{%[^\n]*?%\}"
_DESTINATION = re.compile(rf"(?:\]\(<?|^ *\[[^\]\n]+\]: +)((?:{_TEMPLATE}|[^\s()<>])+)", re.M)
_FRAGMENT = re.compile(r"""#[^\s"'{}]*""")
_ROOTED = re.compile(r"(?:\{[{%].*[ \"'}])?(?:/[\w/-]*/|/)?")
_CLOSING = re.compile(r"/?(?:[ \"'].*[}%]\})?")
_UNSAFE_IN_AN_ADDRESS = re.compile(r"""[\s%()<>\[\]#?\\"'`&|$^{}:]""")
_ENDS_A_NAME = re.compile(r"[\[\]|#^`<>]")
_LINKS_A_PAGE = 5  # Or one list of links would decide for all the pages.
# In a folder whose tool is unknown, a form that few links have may be a mistake of their author's.
_LEAST_SHARE = 1 / 3

# The parts of a "See also" section: its heading, and then a list or a line of links.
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


class LinkWriter:
    """Writes links in the forms that it learns from the pages that were read with their source."""

    def __init__(self, linked: LinkedPages) -> None:
        self._linked = linked
        self._namesakes = Counter(page.name.casefold() for page in linked.pages.values())
        self._uses: dict[str, Counter[Form]] = defaultdict(Counter)
        self._sections: dict[Form, set[str]] = defaultdict(set)
        self._n_links: Counter[str] = Counter()
        self._tools_own = {format_: list(_tools_own(d)) for format_, d in linked.dialects.items()}
        for page in linked.pages.values():
            if page.source is not None:
                self._learn(page)

    def knows_a_form(self, source: Page) -> bool:
        """Whether a working link or a configuration file shows how this page should link."""
        return any(self._forms(source))

    def link(self, source: Page, target: Page, words: str) -> str | None:
        """A link on `words`, in the likeliest form that is proved to lead to `target`."""
        dialect, paths = self._linked.dialects[source.format], self._paths(source, target)
        for form in self._forms(source):
            if (path := paths.get(form.path)) is None or not _suits(form, dialect, source, target):
                continue
            for text in _spellings(form, path, words, target):
                if self._leads_to(text, source, target, words):
                    return text
        return None

    def _forms(self, source: Page) -> Iterator[Form]:
        """The collection's own, the commonest first, and then the tool's."""
        dialect = self._linked.dialects[source.format]
        least = 0 if dialect.home else _LEAST_SHARE * self._n_links[source.format]
        for form, uses in self._uses[source.format].most_common():
            # A post is also shown on its blog's front page, where a relative address would break.
            is_local = form.path == "relative address" and dialect.name != "starlight"
            if uses >= least and not (is_local and _section(source) not in self._sections[form]):
                yield form
        if source.format == "org":
            yield from [Form(_ORG, "title")] if dialect.name == "logseq" else _ORGS_OWN
        elif dialect.home:
            yield from self._tools_own[source.format]

    def _paths(self, source: Page, target: Page) -> dict[str, str]:
        """Each way to spell the target's path that is known here."""
        dialect = self._linked.dialects[target.format]
        file, folder = dialect.inside_home(target), posixpath.dirname(source.path)
        relative = _relative(target.path, folder)
        stem = posixpath.splitext(file)[0]
        if dialect.name == "mdbook":  # It serves README.md as index.html, but links to README.html.
            relative = re.sub(r"(?i)(?<![^/])readme\.md$", "index.html", relative)
        paths = {
            "relative file": relative,
            "relative stem": posixpath.splitext(relative)[0],
            "file": file,
            "stem": stem,
            "name": target.name if self._namesakes[target.name.casefold()] == 1 else stem,
            "title": target.title,
        }
        if target.format == "text":
            paths["name"] = stem
        if id_ := text_field(target.fields, "id"):
            paths["id"] = id_
        if isinstance(dialect, Hugo):
            paths["content"] = route_of(f"{dialect.place(target)[1]}.md")
        if isinstance(dialect, Site) and (address := dialect.address(target)) is not None:
            paths["address"] = address.removesuffix("/")
            if source.format == target.format and dialect.address(source) is not None:
                paths["relative address"] = _relative(address, dialect.served_folder(source))
        return paths

    def _learn(self, page: Page) -> None:
        """Count the forms of a page's first few links. Only verified links are evidence."""
        pages, lines = self._linked.pages, (page.source or "").split("\n")
        links = [link for link in page.links if link.page in pages and link.page != page.id]
        for link in [link for link in links if link.form != "html"][:_LINKS_A_PAGE]:
            self._n_links[page.format] += 1
            if link.verified:
                for form in self._forms_of(link, page, lines[link.line - 1]):
                    self._uses[page.format][form] += 1
                    self._sections[form].add(_section(page))

    def _forms_of(self, link: PageLink, source: Page, line: str) -> list[Form]:
        """Every form that would have given this link."""
        dialect, target = self._linked.dialects[source.format], self._linked.pages[link.page or ""]
        if dialect.name == "logseq":
            return [Form(_LOGSEQ, "title")] if source.format == "markdown" else []
        if source.format == "org":
            return [form for form in _ORGS_OWN if form.before == f"{link.form}:"]
        if link.form == "doc":
            is_role = source.format == "rst" or "{doc}" in line or "{ref}" in line
            role = _RST_ROLE if source.format == "rst" else _MYST_ROLE
            return [Form(role, "relative stem")] if is_role else []
        if link.by is By.NAME and not link.form:
            syntax = _LABEL_FIRST if dialect.name in ("dendron", "github-wiki") else _WIKILINK
            if "/" not in target.id:  # At the top, a name is a whole path too.
                return [Form(syntax, "name"), Form(syntax, "stem")]
            return [Form(syntax, "stem" if "/" in link.target else "name")]
        if source.format != "markdown":
            return []
        # A link by reference has its destination on another line.
        written = (found for found in _DESTINATION.findall(line) if link.target in found)
        destination = unquote(_FRAGMENT.sub("", next(written, "" if link.form else link.target)))
        return list(_markdown_forms(destination, self._paths(source, target)))

    def _leads_to(self, text: str, source: Page, target: Page, words: str) -> bool:
        """Whether `text` parses as one link, on `words`, that is verified to lead to `target`."""
        trial = Page(source.id, source.path, source.format, source.file, routes=source.routes)
        PARSERS[source.format](f"So {text} on", trial, self._linked.dialects[source.format])
        trial.fields = source.fields  # Its address may depend on them.
        links = self._linked.resolved(trial, trial.links)
        found = [(link.page, link.verified, link.label or link.target) for link in links]
        return found == [(target.id, True, words)]


def _tools_own(dialect: Dialect) -> Iterator[Form]:
    """The forms that a tool accepts under its present settings, the most usual first."""
    if dialect.name == "obsidian" and dialect.settings(".obsidian/app.json").get(
        "useMarkdownLinks"
    ):
        yield _RELATIVE_FILE
    if dialect.name == "jekyll" and dialect.base:  # Before Jekyll 4, `link` omits the base path.
        yield Form(_MARKDOWN, "address", "{{ '/", "' | relative_url }}")
        return
    yield from _TOOLS_OWN.get(dialect.name, [])
    if dialect.name == "docusaurus":  # It adds the base path itself.
        yield Form(_MARKDOWN, "address", "/")
    if dialect.name == "starlight":
        yield Form(_MARKDOWN, "address", f"{dialect.base}/", "/")


def _markdown_forms(destination: str, paths: dict[str, str]) -> Iterator[Form]:
    """The forms that give this destination of a Markdown link from one of the target's paths."""
    for kind in ("relative file", "relative address", "relative stem"):
        for before in ("", "./") if kind in paths else ():
            for after in ("", "/") if kind == "relative address" else ("",):
                form = Form(_MARKDOWN, kind, before, after)
                if _destination(form, paths[kind]) == destination:
                    yield form
    for kind in ("file", "content", "address"):
        before, found, after = destination.rpartition(paths.get(kind) or "\0")
        is_whole = before or kind == "file"
        # Hugo's own references take a path in the content, and nothing else does.
        is_apt = (kind == "content") == ("ref " in before)
        if (
            found
            and is_whole
            and is_apt
            and _ROOTED.fullmatch(before)
            and _CLOSING.fullmatch(after)
        ):
            yield Form(_MARKDOWN, kind, before, after)


def _suits(form: Form, dialect: Dialect, source: Page, target: Page) -> bool:
    """Whether the tool would follow a link of this form between these two pages."""
    # Only Sphinx builds two formats into one site, and only a wikilink ignores the suffix.
    is_sphinx = {source.format, target.format} == {"rst", "markdown"}
    if source.format != target.format and not (is_sphinx or source.format == "text"):
        return False
    is_file_link = form.syntax == _MARKDOWN and "file" in form.path and "{" not in form.before
    if is_file_link and isinstance(dialect, Docusaurus):
        return dialect.content_folder(source) == dialect.content_folder(target)
    return not (is_file_link and dialect.home and dialect.name in _KEEP_FILE_LINKS)


def _destination(form: Form, path: str) -> str:
    before = "" if form.before == "./" and path.startswith(".") else form.before
    takes_slash = path and not path.endswith(".html")
    return before + path + (form.after if takes_slash else form.after.removeprefix("/"))


def _spellings(form: Form, path: str, words: str, target: Page) -> Iterator[str]:
    """The link's possible texts. A bare `[[words]]` comes first, if the words are the name."""
    if form.syntax == _MARKDOWN and "{" not in form.before:
        path = _UNSAFE_IN_AN_ADDRESS.sub(_percent_encoded, path)
    elif _ENDS_A_NAME.search(path):
        return
    names = {"name": [path], "stem": [path], "title": [path, *target.aliases]}.get(form.path, [])
    if form.syntax != _MARKDOWN and words.casefold() in map(str.casefold, names):
        yield f"[[{words}]]"
    yield form.syntax.format(words=words, to=_destination(form, path))


def _percent_encoded(character: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in character[0].encode())


def _relative(path: str, folder: str) -> str:
    return posixpath.relpath(f"/{path}", f"/{folder}")


def _section(page: Page) -> str:
    """The top-level folder that holds a page."""
    return page.path.rpartition("/")[0].partition("/")[0]


def see_also_title(pages: Iterable[Page]) -> str:
    """The heading that these pages most often give to a "See also" section."""
    sections = (_find_section(page, r" *$") for page in pages if page.format in _HEADINGS)
    titles = Counter(found["title"].rstrip(":") for found in sections if found and found["title"])
    return titles.most_common(1)[0][0] if titles else "See also"


def see_also_insertion(page: Page, link: str, title: str, is_outline: bool) -> tuple[int, str]:
    """The offset and the text that add `link` to a note's "See also" line or list.

    A note with neither gains a section called `title` at its end. In an outline, as Logseq's
    notes are, that section is a block with the link as its child.
    """
    source = page.source or ""
    if line := _find_section(page, rf" +{_LINKS}(?:(?P<comma>[,;]? | [·|] ){_LINKS})*(?=\.? *$)"):
        return line.end(), (line["comma"] or ", ") + link
    if listed := _find_section(page, rf" *\n+{_ITEM}{_REST}"):
        mark = re.sub(r"\d+", lambda n: str(int(n[0]) + 1), listed["last"] or listed["mark"])
        return listed.end(), f"\n{mark}{link}"
    end = len(source.rstrip("\n"))
    if is_outline:
        is_org = page.format == "org"
        return end, f"\n* {title}\n- {link}" if is_org else f"\n- {title}\n\t- {link}"
    bullets = Counter([] if page.format == "org" else _BULLET.findall(_body(page)))
    item = (bullets.most_common(1)[0][0] if bullets else "- ") + link
    if empty := _find_section(page, r"\s*\Z"):
        return end, "\n\n" + "   " * empty[0].startswith("..") + item
    return end, f"\n\n{_new_heading(page, title)}\n\n{item}"


def _body(page: Page) -> str:
    """The source with its front matter blanked, so that offsets stay."""
    source = page.source or ""
    header = front_matter.split(source)[1] if page.format == "markdown" else 0
    return blank(source[:header]) + source[header:]


def _find_section(page: Page, following: str) -> re.Match[str] | None:
    """The first "See also" heading that the pattern `following` comes after."""
    return re.search(_HEADINGS[page.format] + following, _body(page), re.MULTILINE)


def _new_heading(page: Page, title: str) -> str:
    """A heading at the level of the note's main sections."""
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

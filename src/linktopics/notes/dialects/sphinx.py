"""Sphinx, with its roles and directives in reStructuredText and in MyST's Markdown.

The functions mask that syntax for both parsers. Extensions can add labels and documents, so a
missing target is proved broken only if all those in `conf.py` are known not to.
"""

import os
import posixpath
import re
from collections.abc import Callable, Container, Iterable
from functools import cached_property
from pathlib import Path

from linktopics.files.walk import as_gitignore
from linktopics.notes.dialects.dialect import (
    Readings,
    beside,
    guesses,
    lookup,
    suffix,
    under,
    unproven,
)
from linktopics.notes.dialects.site import Site
from linktopics.notes.markup.commonmark import MaskedMarkdown
from linktopics.notes.markup.masking import Masked, Match, blank, filled, paired
from linktopics.notes.page import By, Page, PageLink
from linktopics.notes.resolver import EXTERNAL, join

CODE_DIRECTIVES = frozenset(
    {"code", "code-block", "sourcecode", "code-cell", "doctest", "testcode", "testoutput"}
)
UNSEEN_DIRECTIVES = frozenset(
    {"math", "raw", "image", "include", "literalinclude", "index", "meta", "graphviz", "mermaid"}
    | {"testsetup", "testcleanup", "role", "plot"}
)
ADMONITIONS = frozenset(
    {"attention", "caution", "danger", "error", "hint", "important", "note", "tip", "warning"}
    | {"seealso", "todo"}
)
FILE_DIRECTIVES = frozenset({"image", "figure", "include", "literalinclude"})
_OWN_PAGES = ("genindex", "modindex", "py-modindex", "search")
_SOURCES = (".rst", ".md", ".ipynb", ".txt")
# Extensions that add neither labels nor documents. Any other may add both.
_ADD_NOTHING = re.compile(
    r"sphinx\.ext\.(?:intersphinx|todo|mathjax|imgmath|viewcode|githubpages|extlinks|doctest"
    r"|ifconfig|graphviz|duration|coverage|napoleon|imgconverter)|myst_parser|sphinx_copybutton"
    r"|sphinx_\w+_theme|sphinxext\.opengraph|notfound\.extension|sphinx_inline_tabs"
)
_ADD_ONLY_LABELS = re.compile(
    r"sphinx\.ext\.(?:autodoc|autosectionlabel|linkcode|inheritance_diagram)|numpydoc|nbsphinx"
    r"|myst_nb|sphinx_(?:design|click|issues|autodoc_typehints|tabs.*)"
    r"|sphinxcontrib\.(?:programoutput|mermaid|bibtex|spelling|towncrier.*)"
)
_NAME_OPTION = re.compile(r"^[ \t]*:?(?:name|label): +(\S.*)", re.MULTILINE)
_EXPLICIT = re.compile(r"(.*?)\s*<([^<>]+)>", re.DOTALL)
_ENTRY = re.compile(r"^([ \t]*)(\S.*)", re.MULTILINE)

# MyST
_PROSE_DIRECTIVES = ADMONITIONS | {
    *("admonition", "toctree", "figure", "margin", "sidebar", "topic", "epigraph", "dropdown"),
    *("card", "grid", "grid-item", "grid-item-card", "tab-set", "tab-item", "list-table", "table"),
    *("versionadded", "versionchanged", "deprecated", "glossary", "only", "container"),
}
_MAY_HAVE_DIRECTIVES = re.compile(r"\{(?:(?<=```.|~~~.)|(?<=``` .|~~~ .))")
_OPTIONS = r"\n *---+ *(?:\n.*){0,50}?\n *---+|(?:\n *:[\w-]+:.*)*"
_DIRECTIVE = re.compile(
    r"(?P<opening>(?P<fence>[`~]+) ?\{(?P<name>[\w-]+)\})(?P<argument>.*)"
    rf"(?P<options>{_OPTIONS})(?P<body>(?s:.*?))(?P<closing>(?:(?P=fence)[`~]*\s*)?)\Z"
)
_COLON_TOCTREE = paired(rf":::+ ?\{{toctree\}}(?:{_OPTIONS})", ":::")
_ROLE = re.compile(r"\{([\w:.+-]{1,50})\}`([^`\n]{1,1000})`")
_TARGET = re.compile(r"^\(([^()\n]{1,200})\)= *$", re.MULTILINE)
_PROJECT = re.compile(r"<project:([^<>\s]+)>|(?<=\]\()project:([^()\s]+)")
_COMMENT = re.compile(r"^%.*", re.MULTILINE)
_DEEPEST = 5  # levels of nested directives, each of which costs one more parse


def role(masked: Masked, match: Match, name: str, content: str) -> str:
    """The mask of a role: a link for `doc` and `ref`, and otherwise its words."""
    name, content = name.removeprefix("std:"), " ".join(content.split())
    explicit = _EXPLICIT.fullmatch(content)
    label, target = explicit.groups() if explicit else ("", content)
    if content.startswith("!"):  # This turns off any role's link.
        return masked.stand_in(match[0], (label or target).lstrip("~!."))
    # A prefix names another project, and a few labels are Sphinx's own.
    elsewhere = ":" in target or target in _OWN_PAGES
    if name == "doc":
        return masked.as_link(match, target, By.ADDRESS, label, form="doc", optional=elsewhere)
    if name == "download":
        masked.page.other_links.append(masked.link(match.start(), target, By.ADDRESS, form="image"))
    if name in ("ref", "numref"):
        return masked.as_link(match, target, By.ANCHOR, label, form="doc", optional=elsewhere)
    return masked.stand_in(match[0], "" if name == "math" else label or target.lstrip("~."))


def record_directive(masked: Masked, match: Match) -> None:
    """Keep a directive's label, and the file that it shows or includes."""
    masked.page.anchors += [name.strip() for name in _NAME_OPTION.findall(match["options"])]
    path = match["argument"].strip()
    if match["name"].lower() in FILE_DIRECTIVES and path and not path.startswith("<"):
        form = "include" if match["name"].lower() == "include" else "image"
        link = masked.link(match.start(), path, By.ADDRESS, form=form, optional="*" in path)
        masked.page.other_links.append(link)


def toctree_links(masked: Masked, body: str, offset: int) -> str:
    """The mask of a table of contents, in which each entry is a link."""

    def entry(match: Match) -> str:
        explicit = _EXPLICIT.fullmatch(match[2].strip())
        label, target = explicit.groups() if explicit else ("", match[2].strip())
        if target.startswith(":") or target in ("self", *_OWN_PAGES):
            return blank(match[0])
        form = "glob" if re.search(r"[*?\[]", target) and "://" not in target else "doc"
        link = masked.link(offset + match.start(), target, By.ADDRESS, label, form=form)
        return masked.stand_in(match[0], f" {label} ", link)

    return _ENTRY.sub(entry, body)


class Sphinx(Site):
    """A Sphinx project in reStructuredText. A page's route is its document name."""

    name = "sphinx"
    formats = ("rst",)
    listing_forms = ("glob",)
    generated_folders = ("build",)

    @classmethod
    def is_home(cls, folder: Path, names: Container[str]) -> bool:
        roots = ("index.rst", "index.md", "contents.rst")
        return "conf.py" in names and any(root in names for root in roots)

    @cached_property
    def _settings(self) -> dict[str, list[str]]:
        """For each name in `conf.py`, the strings of the statements that set or change it.

        The file is parsed, never run.
        """
        import ast

        values: dict[str, list[str]] = {}
        try:
            tree = ast.parse((self.home / "conf.py").read_bytes() if self.home else "")
        except FileNotFoundError:
            return values
        except (OSError, SyntaxError, ValueError, RecursionError):
            self.findings.warn(f"conf.py in {self.home} cannot be read, so it is not used.")
            return values
        for node in ast.walk(tree):
            match node:
                case (
                    ast.Assign(targets=[ast.Name(name), *_])
                    | ast.AnnAssign(target=ast.Name(name))
                    | ast.AugAssign(target=ast.Name(name))
                    | ast.Call(func=ast.Attribute(ast.Name(name), "append" | "extend"))
                ):
                    constants = (n.value for n in ast.walk(node) if isinstance(n, ast.Constant))
                    values.setdefault(name, []).extend(c for c in constants if isinstance(c, str))
                case (
                    ast.FunctionDef(name="setup")
                    | ast.ImportFrom(names=[ast.alias("*")])
                    | ast.Call(func=ast.Name("globals" | "locals" | "exec"))
                ):
                    values.setdefault("extensions", []).append("conf")
        return values

    @cached_property
    def _extensions(self) -> list[str]:
        """Those that may add labels or documents. With no conf.py, there may be any."""
        has_settings = self.home and (self.home / "conf.py").exists()
        listed = self._settings.get("extensions", []) if has_settings else ["unknown"]
        return [name for name in listed if not _ADD_NOTHING.fullmatch(name)]

    def excluded(self) -> Callable[[str], bool]:
        patterns = self._settings.get("exclude_patterns", [])
        return as_gitignore(f"/{pattern}" for pattern in patterns).match_file

    def renders(self, page: Page) -> bool:
        is_source = page.format == "text" and ".txt" in self._settings.get("source_suffix", [])
        return is_source or super().renders(page)

    def in_navigation(self, page: Page) -> bool:
        """Whether a page is the root or is marked `orphan`. A toctree's entries count as links."""
        roots = self._settings.get("root_doc", self._settings.get("master_doc", []))
        return "orphan" in page.fields or page.routes[0] in roots

    def describe(self, page: Page) -> None:
        page.routes = [posixpath.splitext(self.inside_home(page))[0]]

    def address(self, page: Page) -> str | None:
        return f"{page.routes[0]}.html" if page.format in ("rst", "markdown") else None

    def label_readings(self, source: Page, link: PageLink) -> Readings:
        """A label may also come from another project, a docstring or an extension."""
        elsewhere = ("intersphinx_mapping", "rst_prolog", "rst_epilog")
        is_unsure = self._extensions or any(map(self._settings.get, elsewhere))
        return unproven(lookup(By.ANCHOR, link.target), is_unsure)

    def site_readings(self, source: Page, link: PageLink, path: str) -> Readings:
        if link.form == "html" or (not link.form and suffix(path) not in _SOURCES):
            return lookup(By.FILE, beside(source, path)) + self.served_readings(source, path)
        if not self.home and path.startswith("/"):
            return unproven(guesses(source, path))
        file = under(self.home, path) if self.home and path[0] == "/" else beside(source, path)
        files = [file]
        if link.form == "doc":
            # A document's name cannot climb above the top.
            name = join(f"/{posixpath.dirname(self.inside_home(source))}", path)
            file = under(self.home, name) if self.home else file
            suffixes = (*_SOURCES, *self._settings.get("source_suffix", []))
            files = [file + end for end in suffixes] + [file] * file.endswith(suffixes)
        adds_files = not all(map(_ADD_ONLY_LABELS.fullmatch, self._extensions))
        return unproven(lookup(By.FILE, *files), adds_files and _may_be_generated(file, link))

    def listed(self, source: Page, link: PageLink, pages: Iterable[Page]) -> list[Page]:
        pattern = join(f"/{posixpath.dirname(source.routes[0])}", link.target)
        matches = as_gitignore([pattern + end for end in _SOURCES]).match_file
        return [page for page in pages if matches(self.inside_home(page))]


def _may_be_generated(file: str, link: PageLink) -> bool:
    """Extensions write into folders of their own, or name their pages after modules."""
    folder, name = posixpath.split(file)
    is_module = link.form == "doc" and (name == "modules" or suffix(name) not in ("", *_SOURCES))
    return is_module or not os.path.isdir(folder)  # noqa: PTH112


def mask_directives(masked: MaskedMarkdown) -> None:
    """Remove the fences of MyST directives that hold prose, from the outermost inwards."""
    seen = set()
    for _ in range(_DEEPEST):
        text = masked.text
        if "{" not in text or not _MAY_HAVE_DIRECTIVES.search(text):
            return
        pieces, done = [], 0
        for kind, tag, _, start, end in masked.events():
            is_code = (kind, tag) == ("Start", "CodeBlock")
            found = _DIRECTIVE.match(text, start, end) if is_code else None
            if found and found.start() not in seen:
                seen.add(found.start())
                record_directive(masked, found)
            if found and found["name"] in _PROSE_DIRECTIVES:
                pieces += [text[done:start], _unfenced(masked, found)]
                done = end
        if not pieces:
            return
        masked.restructure("".join([*pieces, text[done:]]))


def _unfenced(masked: Masked, match: Match) -> str:
    """The mask of a directive, in which its body is ordinary Markdown."""
    body = match["body"]
    if match["name"] == "toctree":
        body = toctree_links(masked, body, match.start("body"))
    masked.not_prose.append(match.span("argument"))
    opening = filled(match["opening"] + match["argument"])
    if match["name"] in (*ADMONITIONS, "admonition"):
        opening = filled(match["opening"]) + match["argument"]
    elif not match["argument"].strip():
        opening = blank(opening)
    return opening + blank(match["options"]) + body + blank(match["closing"])


def mask_roles(masked: MaskedMarkdown) -> None:
    """Mask MyST's roles, `(label)=` targets, `project:` links and colon-fenced toctrees."""

    def target(match: Match) -> str:
        masked.page.anchors.append(match[1])
        return blank(match[0])

    def toctree(match: Match) -> str:
        opening = blank(match[0][: match.start("body") - match.start()])
        entries = toctree_links(masked, match["body"], match.start("body"))
        return opening + entries + (match["end"] or "")

    masked.sub(_COLON_TOCTREE, toctree)
    masked.sub(_ROLE, lambda match: role(masked, match, match[1], match[2]))
    if ")=" in masked.text:
        masked.sub(_TARGET, target)
    if "project:" in masked.text:
        masked.sub(_PROJECT, lambda match: masked.as_link(match, match[1] or match[2], By.ADDRESS))


class Myst(Sphinx):
    """Sphinx's roles and directives in Markdown, as in Jupyter Book."""

    name = "myst"
    formats = ("markdown",)
    menu_files = ("_toc.yml", "myst.yml")

    @classmethod
    def is_home(cls, folder: Path, names: Container[str]) -> bool:
        return "myst.yml" in names or "_toc.yml" in names or super().is_home(folder, names)

    def mask(self, masked: MaskedMarkdown) -> None:
        masked.hide(_COMMENT)

    def renders(self, page: Page) -> bool:
        """Sphinx reads Markdown only with an extension for it."""
        extensions = " ".join(self._settings.get("extensions", ["myst"]))
        return self.holds(page) and bool(re.search("myst|recommonmark|m2r", extensions))

    def in_navigation(self, page: Page) -> bool:
        return super().in_navigation(page) or Site.in_navigation(self, page)

    def readings(self, source: Page, link: PageLink) -> Readings:
        """An address may also be a label, with or without its #, or a document's name."""
        if link.by is not By.ADDRESS or link.form or EXTERNAL.match(link.target):
            return super().readings(source, link)
        label = lookup(By.ANCHOR, link.target.lstrip("#"))
        if link.target.startswith("#") or suffix(link.target.partition("#")[0]):
            return unproven(label) + super().readings(source, link)
        document = super().readings(source, PageLink(link.target, By.ADDRESS, form="doc"))
        return unproven(label + document + super().readings(source, link))

"""The articles of a MediaWiki export, from Special:Export or a dump."""

import re
from collections.abc import Iterator
from typing import Any

from linktopics.files.context import Context
from linktopics.files.input_file import InputFile, elements
from linktopics.notes.page import Block, By, Page, PageLink

_START = re.compile(r"\s*(?:<\?xml[^>]*>\s*)?<mediawiki\b")
_NAMESPACES = frozenset(
    {"category", "file", "image", "media", "special", "talk", "user", "template", "help", "project"}
)
_UNSEEN_TAGS = ("math", "ref", "gallery", "timeline", "score", "chem", "includeonly")
_INTERWIKI = re.compile(r"[a-z-]+:")


def recognises(file: InputFile) -> bool:
    return bool(_START.match(file.head))


def pages(file: InputFile, context: Context) -> Iterator[Page]:
    """The latest revision of each article. A redirect becomes an alias of its target."""
    namespaces, articles, redirects = set(_NAMESPACES), dict[str, Page](), []
    for element in elements(file, "{*}page", "{*}namespace"):
        if element.tag.rpartition("}")[2] == "namespace":
            namespaces.add((element.text or "").casefold())
        elif element.findtext("{*}ns", "0") != "0":
            context.findings.leave_out("rows", f"{element.findtext('{*}title')}: not an article")
            context.findings.usual.add("rows")
        elif (redirect := element.find("{*}redirect")) is not None:
            redirects.append((element.findtext("{*}title", ""), redirect.get("title")))
        else:
            page = _article(element, namespaces, file)
            articles[page.id] = page
    for alias, title in redirects:
        if title in articles:
            articles[title].aliases.append(alias)
            articles[title].fields["aliases"] = articles[title].aliases
    yield from articles.values()


def _article(element: Any, namespaces: set[str], file: InputFile) -> Page:
    """One `page` element. Its categories become tags, and templates give no words."""
    import mwparserfromhell

    title = element.findtext("{*}title", "")
    page = Page(title, file.path.name, "mediawiki", file.path.absolute(), title=title)
    texts = element.findall("{*}revision/{*}text")
    source = (texts[-1].text or "") if texts else ""
    code = mwparserfromhell.parse(source, skip_style_tags=True)
    links, tags, position = [], [], 0
    line = texts[-1].sourceline if texts else 1
    for link in code.filter_wikilinks():
        target = str(link.title).strip().lstrip(":").replace("_", " ")
        start = max(position, source.find(f"[[{link.title}", position))
        line, position = line + source.count("\n", position, start), start
        prefix, colon, rest = target.partition(":")
        if colon and (prefix.casefold() in namespaces or _INTERWIKI.match(target)):
            tags += [rest.strip()] if prefix.casefold() == "category" else []
            link.text = ""
        else:
            label = link.text.strip_code().strip() if link.text else ""
            links.append(PageLink(target, By.NAME, label, line))
    for tag in code.filter_tags(matches=lambda tag: str(tag.tag).lower() in _UNSEEN_TAGS):
        tag.contents = ""
    page.fields["tags"] = tags
    page.blocks = [Block(re.sub(r"'{2,}|__[A-Z]+__", "", code.strip_code()), tuple(links))]
    return page

"""Which files of a folder are left out: by the user's patterns, or by its own tool's settings."""

import unicodedata
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

from linktopics.base.errors import LinkTopicsError
from linktopics.reading import settings
from linktopics.reading.files.input_file import InputFile
from linktopics.reading.files.patterns import as_gitignore, check_ignore_files
from linktopics.reading.options import Context
from linktopics.reading.pages.dialects import choosing
from linktopics.reading.pages.files import absolute

IGNORE_FILE = ".linktopicsignore"
_GENERATED = frozenset(
    {"node_modules", "site-packages", "__MACOSX", "__pycache__"}
    | {"_build", "_site", "_sources", "_static", "_templates", "_layouts", "_includes"}
)
_BUILD_MARKS = ({".buildinfo"}, {".doctrees"}, {"searchindex.js", "index.html"})


class _Rule(NamedTuple):
    excludes: Callable[[str], bool | None]
    """None leaves it to the next rule."""
    prefix: str = ""
    """The path to this folder from the one that the rule belongs to."""


@dataclass(frozen=True)
class Exclusions:
    """The rules in force in one folder. The user's come before any tool's."""

    context: Context
    own: tuple[_Rule, ...] = ()
    tools: tuple[_Rule, ...] = ()
    generated: frozenset[str] = _GENERATED

    @property
    def include_private(self) -> bool:
        return self.context.options.include_private

    @classmethod
    def above(cls, root: Path, context: Context) -> Self:
        """What `root` inherits. To name a folder is to want it, so rules against it lapse."""
        rules, start = cls(context), absolute(root)
        for folder, names in reversed(list(choosing.listings_upwards(start))[1:]):
            rules = rules.entering(folder, names).below(start.relative_to(folder).parts[0])
        own, tools = (
            tuple(rule for rule in kind if not rule.excludes(f"{rule.prefix}·"))
            for kind in (rules.own, rules.tools)
        )
        return cls(context, (_Rule(matcher(context.options.exclude, "exclude")), *own), tools)

    def entering(self, folder: Path, names: Collection[str]) -> Self:
        """With the rules of a folder that holds these names."""
        own, wanted = [], self.context.options.dialect
        check_ignore_files(folder, names)
        if IGNORE_FILE in names:
            lines = InputFile(folder / IGNORE_FILE, self.context).lines()
            own.append(_Rule(matcher(lines, folder / IGNORE_FILE)))
        if settings.FILE in names:
            patterns = settings.load(folder / settings.FILE).get("exclude", ())
            own.append(_Rule(matcher(patterns, folder / settings.FILE)))
        dialects = choosing.marked(folder, names, self.context)
        tools = [_Rule(_or_none(d.excluded())) for d in dialects if wanted in (None, d.name)]
        return replace(
            self,
            own=(*self.own[:1], *own, *self.own[1:]),
            tools=(*self.tools, *tools),
            generated=_GENERATED.union(*(dialect.generated for dialect in dialects)),
        )

    def below(self, name: str) -> Self:
        own, tools = (
            tuple(_Rule(rule.excludes, f"{rule.prefix}{name}/") for rule in kind)
            for kind in (self.own, self.tools)
        )
        return replace(self, own=own, tools=tools)

    def skips(self, name: str) -> bool:
        """Whether a file or folder is hidden or generated, and so not even looked at."""
        return is_skipped(name) or name in self.generated

    def is_built(self, names: Collection[str]) -> bool:
        """Whether a folder that holds these names is a site that Sphinx or mdBook built."""
        return any(all(name in names for name in marks) for marks in _BUILD_MARKS)

    def excludes(self, name: str) -> bool:
        for excludes, prefix in (*self.own, *self.tools):
            if (verdict := excludes(unicodedata.normalize("NFC", prefix + name))) is not None:
                return verdict
        return False


def is_skipped(name: str) -> bool:
    return name.startswith((".", "~$")) or name in _GENERATED


def matcher(patterns: Iterable[str], place: object) -> Callable[[str], bool | None]:
    """Patterns as in `.gitignore`. One that starts with ! gives False."""
    lines = [
        unicodedata.normalize("NFC", line.rstrip("\n")).removeprefix("./") for line in patterns
    ]
    if not lines:
        return lambda _: None
    try:
        spec = as_gitignore(lines)
    except ValueError as error:
        raise LinkTopicsError(f"{place}: {error}. Write patterns as in .gitignore.") from None
    return lambda path: spec.check_file(path).include


def warn_of_unused_patterns(folders: Iterable[Path], context: Context) -> None:
    """A pattern that left nothing out of any of these folders is probably mistyped."""
    if context.options.known_ids or not context.options.exclude:
        return
    files = list(map(absolute, [*context.findings.excluded, *context.findings.private_places]))
    paths = [
        unicodedata.normalize("NFC", file.relative_to(folder).as_posix() + "/" * file.is_dir())
        for folder in set(map(absolute, folders))
        for file in files
        if file.is_relative_to(folder)
    ]
    for pattern in context.options.exclude:
        if not (pattern.startswith("!") or any(map(matcher([pattern], "exclude"), paths))):
            message = f'The pattern "{pattern}" matches no file. Patterns start inside the folder.'
            context.findings.warn(message)


def _or_none(excludes: Callable[[str], bool]) -> Callable[[str], bool | None]:
    return lambda path: excludes(path) or None

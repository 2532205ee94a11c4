"""A collection's `linktopics.toml`, and the files that it, the user or a tool leaves out.

`applied` merges that file's settings into the options. `Exclusions` gives the folder walk its
rules. In order of precedence they are `--exclude`, then `.linktopicsignore` and `linktopics.toml`
from the nearest folder upwards, then the settings of the collection's tool.
"""

import os
import tomllib
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from linktopics.base.errors import LinkTopicsError, file_error
from linktopics.files.context import Context, Options
from linktopics.files.findings import Findings
from linktopics.files.input_file import InputFile
from linktopics.files.walk import as_gitignore, check_ignore_files
from linktopics.notes.dialects import choosing
from linktopics.notes.dialects.choosing import listings_upwards
from linktopics.notes.page_files import absolute, root_of

FILE = "linktopics.toml"
_KINDS: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("dialect", "encoding"), (str,)),
    **dict.fromkeys(("exclude", "stop_words", "language"), (list,)),
    **dict.fromkeys(("min_documents", "max_words"), (int,)),
    "max_share": (float, int),
}
_WORDING = {str: "text", list: "a list of texts", int: "a whole number", float: "a number"}

IGNORE_FILE = ".linktopicsignore"
_GENERATED = frozenset(
    {"node_modules", "site-packages", "__MACOSX", "__pycache__"}
    | {"_build", "_site", "_sources", "_static", "_templates", "_layouts", "_includes"}
)
_BUILD_MARKS = ({".buildinfo"}, {".doctrees"}, {"searchindex.js", "index.html"})


def nearest(folder: Path) -> Path | None:
    """The `linktopics.toml` in this folder, or in the nearest above it."""
    return next((above / FILE for above, names in listings_upwards(folder) if FILE in names), None)


def load(path: Path) -> dict[str, Any]:
    """The settings in a `linktopics.toml`, with their names and types checked."""
    try:
        given = tomllib.loads(InputFile(path, Context()).read_document())
    except tomllib.TOMLDecodeError as error:
        raise file_error(path, f"it is not valid TOML ({error}). Correct it.") from None
    settings = {}
    for spelled, value in given.items():
        if (name := spelled.replace("-", "_")) not in _KINDS:
            raise file_error(path, f'there is no setting "{spelled}". Use: {", ".join(_KINDS)}.')
        value = [value] if isinstance(value, str) and list in _KINDS[name] else value
        items = value if isinstance(value, list) else []
        if type(value) not in _KINDS[name] or not all(isinstance(item, str) for item in items):
            raise file_error(path, f"{spelled} must be {_WORDING[_KINDS[name][0]]}. Correct it.")
        settings[name] = value
    return settings


def applied(given: Sequence[Path], context: Context) -> Context:
    """The context, with the settings of `linktopics.toml` for the options that were not given.

    Its `exclude` patterns start from its own folder, so `Exclusions` reads those itself.
    """
    if (path := nearest(given[0])) is None:
        return context
    settings = {name: value for name, value in load(path).items() if name != "exclude"}
    try:
        stored, default = vars(Options.of(**settings)), vars(Options())
    except LinkTopicsError as error:
        raise file_error(path, str(error)) from None
    context.findings.note(f"Used the settings in {path}.")
    chosen = vars(context.options)
    unset = {n: v for n, v in stored.items() if v and v != default[n] and not chosen[n]}
    return replace(context, options=replace(context.options, **unset))


class _Rule(NamedTuple):
    """One set of patterns, as seen from the folder that is being walked."""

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
        """The rules that `root` inherits, except any that would exclude all of it."""
        rules, start = cls(context), absolute(root)
        for folder, names in reversed(list(choosing.listings_upwards(start))[1:]):
            rules = rules.entering(folder, names).below(start.relative_to(folder).parts[0])
        own, tools = (
            tuple(rule for rule in kind if not rule.excludes(f"{rule.prefix}·"))
            for kind in (rules.own, rules.tools)
        )
        return cls(context, (_Rule(matcher(context.options.exclude, "exclude")), *own), tools)

    def entering(self, folder: Path, names: Collection[str]) -> Self:
        """Add the rules that are set in a folder, given the names of its entries."""
        own, wanted = [], self.context.options.dialect
        check_ignore_files(folder, names)
        if IGNORE_FILE in names:
            lines = InputFile(folder / IGNORE_FILE, self.context).lines()
            own.append(_Rule(matcher(lines, folder / IGNORE_FILE)))
        if FILE in names:
            patterns = load(folder / FILE).get("exclude", ())
            own.append(_Rule(matcher(patterns, folder / FILE)))
        dialects = choosing.marked(folder, names, self.context)
        tools = [_Rule(_or_none(d.excluded())) for d in dialects if wanted in (None, d.name)]
        return replace(
            self,
            own=(*self.own[:1], *own, *self.own[1:]),
            tools=(*self.tools, *tools),
            generated=_GENERATED.union(*(dialect.generated for dialect in dialects)),
        )

    def below(self, name: str) -> Self:
        """The same rules, as seen from the subfolder `name`."""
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
        """Whether a file of this folder is excluded. The first rule that matches decides."""
        for excludes, prefix in (*self.own, *self.tools):
            if (verdict := excludes(unicodedata.normalize("NFC", prefix + name))) is not None:
                return verdict
        return False


def is_skipped(name: str) -> bool:
    """Whether a name is hidden, an Office lock file, or a usual folder of generated files."""
    return name.startswith((".", "~$")) or name in _GENERATED


def matcher(patterns: Iterable[str], place: object) -> Callable[[str], bool | None]:
    """A test of paths against patterns as in `.gitignore`.

    It gives True for an excluded path, False for one that a `!pattern` takes back, and None if
    nothing matches. `place` names the patterns' source in an error.
    """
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


def check_patterns(patterns: Sequence[str], given: Sequence[Path], findings: Findings) -> None:
    """Warn of each pattern that left nothing out of the paths `given`.

    One is refused if it nearly names a file that was read, which a report would then publish.
    """
    if not (patterns and given):
        return
    folders = {root_of(given, ()), *(absolute(path) for path in given if path.is_dir())}

    def from_folders(files: Iterable[Path]) -> list[tuple[Path, str]]:
        return [
            (file, unicodedata.normalize("NFC", file.relative_to(top).as_posix()))
            for file in map(absolute, files)
            for top in folders
            if file.is_relative_to(top)
        ]

    left_out = from_folders([*findings.excluded, *findings.private_places])
    for pattern in (pattern for pattern in patterns if not pattern.startswith("!")):
        matches = matcher([pattern], "exclude")
        if any(matches(path + "/" * file.is_dir()) for file, path in left_out):
            continue
        is_meant, verdict = _loose_matcher(pattern), matcher(patterns, "exclude")
        for file, path in from_folders(findings.files_read):
            if is_meant(file, path) and verdict(path) is not False:
                rule = "Patterns start inside the folder, and letter case and suffixes count"
                remedy = "Name only the files to read" if matches(path) else rule
                raise file_error(file, f'--exclude "{pattern}" does not leave it out. {remedy}.')
        findings.warn(f'The pattern "{pattern}" matches no file. Patterns start inside the folder.')


def _loose_matcher(pattern: str) -> Callable[[Path, str], bool]:
    """Tests a file and its path in the folder, taking the pattern also for an id or a full path."""
    pattern = pattern.replace("\\", "/")
    full = absolute(Path(os.path.expanduser(pattern))).as_posix()  # noqa: PTH111
    inside, anywhere = (
        matcher([text.lower(), f"{text.lower()}.*"], "exclude") for text in (pattern, full)
    )
    is_path = "/" in pattern.rstrip("/")
    return lambda file, path: bool(
        inside(path.lower()) or (is_path and anywhere(file.as_posix().lower()))
    )


def _or_none(excludes: Callable[[str], bool]) -> Callable[[str], bool | None]:
    return lambda path: excludes(path) or None

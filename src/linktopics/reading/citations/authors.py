"""Authors' names, which every database writes its own way, as `Richter, HJ`."""

import re
from functools import lru_cache
from typing import Any

from linktopics.reading.tables.cells import as_list, as_text, as_title

PARTICLES = frozenset(
    {"da", "de", "del", "della", "den", "der", "di", "dos", "du", "la", "le", "ten", "van", "von"}
)
_SUFFIX = re.compile(r",? (?:Jr|JR|Sr|II|III|2nd|3rd)\b\.?(?=,| |$)(?<!, II)| ?\(\d+\)|(?<=,)null$")
_NOBODY = re.compile(r"\[|(?:anon(?:ymous)?|others|et al|na)\.?$", re.I)
_GROUP = re.compile(
    r"\b(?:of|for|group|team|consortium|collaborat\w+|committee|council|organi[sz]ation|society"
    r"|association|institute|investigators|university|commission|agency)\b",
    re.I,
)
_USUAL = re.compile(r"([A-Z][a-z]+),? ((?:[A-Z]\.?){1,3})")
_GIVEN_NAME = re.compile(r"[^\W\d_]+")


def split_authors(field: Any) -> list[str]:
    """Each name as it was written, from a list or from one text."""
    if (items := as_list(field)) is not None:
        return [name for item in items if (name := _written(item))]
    text = as_text(field)
    if re.search(r"[;|\n]", text):
        return [name for part in re.split(r"[;|\n]", text) if (name := part.strip())]
    names: list[str] = []
    parts = [part for part in map(str.strip, _SUFFIX.sub("", text).split(",")) if part]
    for part in parts:
        if names and "," not in names[-1] and all(map(is_initials, part.split())):
            names[-1] += f", {part}"
        else:
            names.append(part)
    is_one_name = len(parts) == 2 and not is_initials(parts[0].split()[-1])
    return [text] if is_one_name else names


def _written(item: Any) -> str:
    if not isinstance(item, dict):
        return as_text(item)
    family = f"{as_text(item.get('non-dropping-particle'))} {as_text(item.get('family'))}".strip()
    if family:
        return f"{family}, {as_text(item.get('given'))}"
    return as_text(item.get("name") or item.get("literal"))


@lru_cache(maxsize=2**16)
def standard_name(name: str, surname_first: bool = False) -> str:
    """Initials stand for given names, since many databases have no more. Groups stay whole."""
    if usual := _USUAL.fullmatch(name):  # Millions of references come this way.
        return f"{usual[1]}, {usual[2].replace('.', '')}"
    name = as_title(_SUFFIX.sub("", name))
    if not name or _NOBODY.match(name):
        return ""
    surname, comma, given = name.partition(",")
    if not comma:
        if _GROUP.search(name):
            return name
        surname, given = _parted(name.split(), surname_first)
    initials = "".join(
        word if is_initials(word) else word[0].upper() for word in _GIVEN_NAME.findall(given)
    )
    surname = surname.title() if surname.isupper() and initials else surname
    return f"{surname.strip()}, {initials}" if initials else surname


def _parted(words: list[str], surname_first: bool) -> tuple[str, str]:
    """The surname and the given names."""
    cut = len(words)
    while cut > 1 and is_initials(words[cut - 1]):
        cut -= 1
    if cut == len(words) and surname_first:
        cut = next((n for n, word in enumerate(words, 1) if word.lower() not in PARTICLES), cut)
    elif cut == len(words):
        cut -= 1
        while cut > 1 and words[cut - 1].lower() in PARTICLES:
            cut -= 1
        return " ".join(words[cut:]), " ".join(words[:cut])
    return " ".join(words[:cut]), " ".join(words[cut:])


def is_initials(word: str) -> bool:
    """`J`, `HJ.`, `H.-J.` or `Yu.`"""
    if word.isupper():
        return len(word.rstrip(".")) <= 3 or word[1] in ".-"
    return len(word) == 3 and word[2] == "." and word.istitle()


def first_surname(name: str) -> str:
    """From `Smith, J.`, `Smith J.A.` or `Jo Smith`, as the ids of records without any spell it."""
    if name.startswith("["):  # [Anonymous], [No author name available]
        return ""
    name, comma, _ = name.partition(",")
    words = name.split()
    while len(words) > 1 and is_initials(words[-1]):
        words.pop()
    return " ".join(words if comma or len(words) < len(name.split()) else words[-1:])

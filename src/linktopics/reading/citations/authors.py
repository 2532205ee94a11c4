"""Authors' names: splitting a list of them, one form for each, and which forms are one person.

A name is `Surname, Given`. The given names are in full where the file has them (`Richter, Hans J.`)
and else initials (`Richter, HJ`). A group's name stays whole.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from linktopics.corpus.word_forms import unaccented
from linktopics.files.cells import as_list, as_text, as_title

PARTICLES = frozenset(
    {"da", "de", "del", "della", "den", "der", "di", "dos", "du", "la", "le", "ten", "van", "von"}
)
# JR is not among these, since it is more often a pair of initials. Each branch starts with a
# literal, which lets `re` skip ahead to it.
_GENERATION = r"(?:Jr|Sr|II|III|2nd|3rd)\b\.?(?=,| |$)(?<!, II)"
_SUFFIX = re.compile(rf", {_GENERATION}| {_GENERATION}| \(\d+\)|\(\d+\)|n(?<=,n)ull$")
_JUNIOR = re.compile(r"(?<=\S),? JR\.?$")
_NOBODY = re.compile(r"\[|(?:anon(?:ymous)?|others|et al|na)\.?$")
_GROUP = re.compile(
    r"\b(?:of|for|group|team|consortium|collaborat\w+|committee|council|organi[sz]ation|society"
    r"|association|institute|investigators|university|commission|agency)\b"
)
_USUAL = re.compile(r"([A-Z][a-z]++),? ((?:[A-Z]\.?){1,4})")
_AFTER_MC = re.compile(r"(?<=\bMc)\w")
_LETTERS = re.compile(r"[^\W\d_]+")
_CONSONANTS = re.compile(r"[B-DF-HJ-NP-TV-XZ]{4,6}")
_NO_PUNCTUATION = str.maketrans("", "", " -.:'’")
_MOST_NAMESAKES = 100  # Forms compared under one surname and initial, which keeps the time linear.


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
        is_given = all(map(_is_initials, part.split()))
        if names and is_given and ("," not in names[-1] or part.rstrip(".") == "JR"):
            names[-1] += f", {part}"
        else:
            names.append(part)
    is_one_name = len(parts) == 2 and not _is_initials(parts[0].split()[-1])
    return [text] if is_one_name else names


def standard_name(name: str, surname_first: bool = False) -> str:
    """A name in the standard form, or "" if it stands for nobody.

    >>> [standard_name(name) for name in ("Roe A.B.", "Ann B. de Roe", "ROE, ANNA")]
    ['Roe, AB', 'de Roe, Ann B.', 'Roe, Anna']
    """
    if usual := _USUAL.fullmatch(name):  # Millions of references come this way.
        return f"{usual[1]}, {usual[2].replace('.', '')}"
    name = as_title(_SUFFIX.sub("", name))
    if not name or _NOBODY.match(lower := name.lower()):
        return ""
    surname, comma, given = name.partition(",")
    if not comma:
        if _GROUP.search(lower):
            return name
        surname, given = _parted(name.split(), surname_first)
    if not _LETTERS.search(given):
        return surname
    in_capitals, surname = surname.isupper(), surname.strip()
    if " JR" in name:
        surname, given = _JUNIOR.sub("", surname), _JUNIOR.sub("", given.strip())
    words = given.replace(",", " ").split()
    if any(written_out := [not _is_initials(word, in_capitals) for word in words]):
        words = [_cased(w) if long else w for w, long in zip(words, written_out, strict=True)]
        return f"{_cased(surname)}, {' '.join(words)}"
    return f"{_cased(surname)}, {_initials(given)}"


def with_initials(name: str) -> str:
    """A standard name as references give it. A script without capitals has no initials.

    >>> with_initials("Wang, Jian-Ping"), with_initials("王, 小明")
    ('Wang, JP', '王, 小明')
    """
    surname, _, given = name.partition(", ")
    return f"{surname}, {_initials(given)}" if given.lower() != given.upper() else name


def first_surname(name: str) -> str:
    """The surname in `Smith, J.`, `Smith J.A.` or `Jo Smith`."""
    if name.startswith("["):  # [Anonymous], [No author name available]
        return ""
    name, comma, _ = name.partition(",")
    words = name.split()
    while len(words) > 1 and _is_initials(words[-1], name.isupper()):
        words.pop()
    return " ".join(words if comma or len(words) < len(name.split()) else words[-1:])


def fullest_forms(names: Iterable[str]) -> dict[str, str]:
    """The fuller form of each standard name that can stand for only one of the others.

    >>> fullest_forms(["Roe, AB", "Roe, Ann B.", "Shen, Y", "Shen, Yan", "Shen, Yu"])
    {'Roe, AB': 'Roe, Ann B.'}
    """
    namesakes = defaultdict(list)
    for name in names:
        surname, _, given = name.partition(", ")
        if given:
            namesakes[bare(surname), bare(given)[:1]].append(name)
    fullest = {}
    for forms in namesakes.values():
        if 1 < len(forms) <= _MOST_NAMESAKES:
            fuller = {form: [other for other in forms if _expands(other, form)] for form in forms}
            for form in forms:
                if len(people := [other for other in fuller[form] if not fuller[other]]) == 1:
                    fullest[form] = people[0]
    return fullest


def bare(text: str) -> str:
    """A name without case, accents and punctuation, but for the signs of C++ and C#."""
    text = unaccented(text).replace(" & ", " and ").removeprefix("the ")
    return text.translate(_NO_PUNCTUATION)


def _expands(name: str, short: str) -> bool:
    """Whether `name` says all that `short` does of the given names, and more."""
    (initials, words), (its_initials, its_words) = _given(name), _given(short)
    if initials == its_initials:
        return its_words < words
    # Ann B. is Ann with a middle name. Jian-Ping is not Jian, nor need AB be A.
    return bool(its_words) and its_words == words and initials.startswith(its_initials)


@lru_cache(maxsize=2**12)
def _given(name: str) -> tuple[str, frozenset[str]]:
    """The initials, and the given names that are written out."""
    given = name.partition(", ")[2]
    words = (bare(word) for word in given.split() if not _is_initials(word, False))
    return bare(_initials(given)), frozenset(words)


def _initials(given: str) -> str:
    return "".join(word if word.isupper() else word[0].upper() for word in _LETTERS.findall(given))


def _written(item: Any) -> str:
    if not isinstance(item, dict):
        return as_text(item)
    family = f"{as_text(item.get('non-dropping-particle'))} {as_text(item.get('family'))}".strip()
    if family:
        return f"{family}, {as_text(item.get('given'))}"
    return as_text(item.get("name") or item.get("literal"))


def _parted(words: list[str], surname_first: bool) -> tuple[str, str]:
    """The surname and the given names."""
    cut = len(words)
    while cut > 1 and _is_initials(words[cut - 1], words[0].isupper() or words[0][-1] == "."):
        cut -= 1
    if cut == len(words) and surname_first:
        cut = next((n for n, word in enumerate(words, 1) if word.lower() not in PARTICLES), cut)
    elif cut == len(words):
        cut -= 1
        while cut > 1 and words[cut - 1].lower() in PARTICLES:
            cut -= 1
        return " ".join(words[cut:]), " ".join(words[:cut])
    return " ".join(words[:cut]), " ".join(words[cut:])


def _is_initials(word: str, in_capitals: bool = True) -> bool:
    """Whether a word is like `J`, `HJ.`, `H.-J.` or `Yu.` In a name in capitals, `JOHN` is not."""
    if word.isupper():
        is_short = len(word.rstrip(".")) <= (3 if in_capitals else 4)
        return is_short or word[1] in ".-" or bool(_CONSONANTS.fullmatch(word))
    return len(word) == 3 and word[2] == "." and word.istitle()


def _cased(name: str) -> str:
    if not name.isupper():
        return name
    name = name.title()
    return _AFTER_MC.sub(lambda letter: letter[0].upper(), name) if "Mc" in name else name

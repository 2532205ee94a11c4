"""Comparing names that people write with and without their accents."""

import re
import unicodedata

_ACCENT_OR_SOFT_HYPHEN = re.compile("[\u0300-\u036f\u00ad]")
_UNDECOMPOSED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})


def unaccented(text: str) -> str:
    """In lower case, too."""
    if text.isascii():
        return text.lower()
    text = unicodedata.normalize("NFKD", text).casefold()
    return _ACCENT_OR_SOFT_HYPHEN.sub("", text).translate(_UNDECOMPOSED)

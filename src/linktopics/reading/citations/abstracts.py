"""Taking the publisher's words out of a title or an abstract."""

import html
import re

from linktopics.reading.tables.cells import as_title

_TAG = re.compile(r"</?(?:i|b|u|em|strong|sub|sup|inf|scp|span|italic|bold)\b[^<>]{0,200}>", re.I)
_BLOCK_TAG = re.compile(r"</?(?:p|br|h\d|div|title|sec|(?:jats|mml):[\w-]+)\b[^<>]{0,200}>", re.I)
_MISSING = re.compile(r"\[?(?:no abstract(?: is)?(?: available)?|n/?a|nan|null|none)\.?\]?", re.I)
_LABEL = re.compile(r"(?:Abstract|ABSTRACT)(?:[:.]\s*|\s+(?=[A-Z]))")
_CLAIM = r"(?:(?:Crown )?Copyright:? ?)?(?:[©ⓒ]|\([Cc]\)(?= ?(?:19|20)\d\d| The Author))"
_RESERVED = r"All [Rr]ights [Rr]eserved"
_NOT_PROSE = r"(?! ?(?:\d{4} )?(?!by |the )[a-z])"
# Scopus joins the abstract to a notice with no full stop: "Elsevier LtdBees sting."
_NOTICE_END = r"(?:[\w)]{2}|B\.V)\.(?= ?[A-Z]|$)|(?:Ltd|LLC|IEEE|GmbH|[a-z]{3}|\))(?=[A-Z][a-z ])"
_TRAILING_NOTICE = re.compile(
    rf"(?<=\. ){_CLAIM}|{_CLAIM}{_NOT_PROSE}|(?:Crown )?Copyright:? (?:19|20)\d\d|{_RESERVED}"
    r"|\(PsycI(?:NFO|nfo) Database"
    r"|(?<=\. )Published by [A-Z]|This article is protected by copyright"
)
_LEADING_NOTICE = re.compile(
    rf"{_CLAIM}(?:.{{0,200}}?{_RESERVED}\.?|.{{0,150}}?(?:{_NOTICE_END}))\s*"
)
_LONGEST_NOTICE = 400


def clean_title(title: str) -> str:
    return as_title(without_markup(title))


def clean_abstract(abstract: str) -> str:
    text = clean_title(abstract)
    if _MISSING.fullmatch(text):
        return ""
    for start in (_LEADING_NOTICE, _LABEL):
        if match := start.match(text):
            text = text[match.end() :]
    notice = _TRAILING_NOTICE.search(text, max(0, len(text) - _LONGEST_NOTICE))
    return text[: notice.start()].rstrip() if notice else text


def without_markup(text: str) -> str:
    text = html.unescape(text) if ";" in text and "&" in text else text
    return _BLOCK_TAG.sub(" ", _TAG.sub("", text)) if "<" in text else text

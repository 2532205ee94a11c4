"""One rule decides which spellings are forms of one word, in names, phrases and mentions alike."""

import pytest

from linktopics.corpus.phrases import key_of
from linktopics.corpus.word_forms import (
    SHARED_BY_FORMS,
    are_forms,
    stemmer,
    truncated_stem,
    verb_forms,
)
from linktopics.naming.key_phrases import repeats

PLURALS = [
    ("cache", "caches"),
    ("match", "matches"),
    ("library", "libraries"),
    ("movie", "movies"),
    ("key", "keys"),
    ("fly", "flies"),
    ("class", "classes"),
    ("box", "boxes"),
    ("hero", "heroes"),
    ("status", "statuses"),
    ("house", "houses"),
    ("api", "apis"),
    ("child", "children"),
    ("analysis", "analyses"),
]
UNRELATED = [
    ("new", "news"),
    ("us", "use"),
    ("y", "i"),
    ("direct", "directory"),
    ("otu12", "otu13"),
]


def verdicts(one, other):
    """Of mentions, of phrases, of the word graph and of names."""
    stem = stemmer("en")
    return [
        stem(one) == stem(other),
        key_of(one) == key_of(other),
        are_forms(one, other),
        repeats(one, other),
    ]


@pytest.mark.parametrize(("one", "other"), PLURALS)
def test_a_noun_and_its_plural_are_joined_everywhere(one, other):
    assert verdicts(one, other) == verdicts(other, one) == [True] * 4
    assert truncated_stem(one) == truncated_stem(other)


@pytest.mark.parametrize(("one", "other"), UNRELATED)
def test_look_alikes_are_joined_nowhere(one, other):
    assert verdicts(one, other) == verdicts(other, one) == [False] * 4


@pytest.mark.parametrize(("one", "other"), [("cache", "caching"), ("set", "settings")])
def test_derived_words_are_redundant_together_but_are_not_one_name(one, other):
    assert verdicts(one, other) == [False, False, True, True]


@pytest.mark.parametrize(
    ("language", "one", "other"),
    [("de", "Haus", "Häuser"), ("es", "canción", "canciones"), ("ru", "книга", "книги")],
)
def test_other_languages_are_stemmed_by_their_own_rules(language, one, other):
    assert stemmer(language)(one) == stemmer(language)(other)
    assert stemmer("en")(one) != stemmer("en")(other)


@pytest.mark.parametrize("word", ["cache", "compost", "query", "house", "People", "teeth"])
def test_the_stems_of_a_words_verb_forms_start_alike(word):
    assert len({stemmer("en")(form)[:SHARED_BY_FORMS] for form in verb_forms(word)}) == 1

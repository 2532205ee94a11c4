import numpy as np
import pytest

from linktopics.corpus.phrases import Phrases, key_of
from linktopics.corpus.tokeniser import Tokeniser
from linktopics.corpus.vocabulary import among


def whole_phrases(text, *others, language="en", common=frozenset()):
    stops = frozenset(among(Tokeniser().split(text), [language])) | common
    found = Phrases([text, *others], Tokeniser(stop_words=stops, common_words=common))
    return found.spellings(found.numbers[(found.texts == 0) & (found.wholeness == 1)])


def test_stop_words_numbers_and_punctuation_end_a_phrase_but_a_wrapped_line_does_not():
    text = "we like thin\nfilms and hard disks, red 12 apples\n\nlong pears"
    assert whole_phrases(text) == ["thin films", "hard disks", "red", "apples", "long pears"]


@pytest.mark.parametrize("title", ["Hamr On FePt Films", "HAMR ON FEPT FILMS"])
def test_a_title_takes_the_letter_case_of_running_text(title):
    prose = "In short, HAMR needs smooth films that hold FePt grains."
    assert whole_phrases(title, prose) == ["HAMR", "FePt films"]


def test_a_word_too_common_for_the_vocabulary_is_in_phrases_but_never_alone():
    found = whole_phrases("magnetic recording is magnetic", common=frozenset({"magnetic"}))
    assert found == ["magnetic recording"]


def test_addresses_tags_and_times_give_no_phrase():
    assert whole_phrases(
        "<p>bees</p> https://example.org/honey-pots &amp; 2023-01-27T23 wasps"
    ) == [
        "bees",
        "wasps",
    ]


def test_hyphens_letter_case_and_plurals_share_a_key():
    assert key_of("Bit-Patterned Libraries") == key_of("bit patterned library") != key_of("bit")


def test_phrases_share_a_number_just_when_they_share_a_key_and_take_the_commonest_spelling():
    texts = ["we use bit-patterned films", "some bit patterned film", "a bit-patterned films", ""]
    found = Phrases(texts, Tokeniser(stop_words=frozenset({"use", "some"})))
    every = np.arange(len(found))
    assert found.keys(every) == list(map(key_of, found.spellings(every)))
    assert len(set(found.keys(every))) == len(found)
    whole = found.numbers[(found.wholeness == 1) & (found.texts > 0)]
    assert found.spellings(whole) == ["bit-patterned films"] * 2


@pytest.mark.parametrize("texts", [[], [""], ["\x01 \x02", "12 ."]])
def test_texts_without_words_have_no_phrase(texts):
    assert len(Phrases(texts, Tokeniser())) == 0


@pytest.mark.parametrize(
    ("language", "text", "phrase"),
    [
        ("fr", "la base de données est une idée", "base de données"),
        ("ru", "это машинное обучение и только", "машинное обучение"),
        ("hi", "यह मशीन अधिगम है", "मशीन अधिगम"),
        ("zh", "机器学习的方法", "机器学习"),
        ("ja", "機械学習のアルゴリズム", "アルゴリズム"),
    ],
)
def test_other_languages_have_phrases(language, text, phrase):
    assert phrase in whole_phrases(text, language=language)


def test_text_in_a_script_without_capitals_is_no_heading():
    found = whole_phrases("OBSIDIAN SYNC", "使用 Obsidian Sync 同步笔记", language="zh")
    assert found == ["Obsidian Sync"]

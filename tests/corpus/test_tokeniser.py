import json
import subprocess
import sys
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linktopics.base.fields import from_tree, to_tree
from linktopics.corpus.tokeniser import Tokeniser
from linktopics.corpus.vocabulary import votes_of


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Hello, WORLD-wide!", "hello world wide"),
        ("__init__ _stressed_ snake_case", "init stressed snake_case"),
        ("see https://example.org/a_b?c=d or www.example.org", "see or"),
        ('<p class="x">caf&eacute;<br/>a < b and c > d</p>', "café a b and c d"),
        ("\x1b[31mred\x1b[0m\x00text", "red text"),
        (unicodedata.normalize("NFD", "Café Ångström"), "café ångström"),
        ("Größe ΛΌΓΟΣ İstanbul", "größe λόγος istanbul"),
        ("ﬁnal ＦＵＬＬ co\u00adoperate no\u00a0break Acme™", "final full cooperate no break acme"),
        ("l’école 👩‍💻 fermée", "l école fermée"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("كَتَبَ", "كتب"),
        ("机器学习，很好", "机器 器学 学习 很好"),
        ("Python编程 https://example.org/a很好", "python 编程 很好"),
        ("東京でコンピューターを使います。ありがとう", "東京 コンピューター 使 ありがとう"),
        ("한국어 문장", "한국어 문장"),
        ("ภาษา", "ภา าษ ษา"),
    ],
)
def test_text_splits_into_the_words_that_a_reader_sees(text, tokens):
    assert Tokeniser().split(text) == tokens.split()


@given(st.text(st.characters(max_codepoint=127)))
def test_ascii_text_splits_alike_with_and_without_other_scripts_beside_it(text):
    split = Tokeniser().split
    assert split(f"{text} é") == [*split(text), "é"]
    assert split(f"{text} 猫") == [*split(text), "猫"]


def test_numbers_and_single_letters_are_not_words_but_a_single_kanji_is():
    keeps = Tokeniser(stop_words=frozenset({"the"})).keeps
    tokens = ["the", "2020", "x", "x86", "猫", "a" * 51, "ok"]
    assert [token for token in tokens if keeps(token)] == ["x86", "猫", "ok"]


def test_own_tokens_are_taken_as_they_are():
    assert Tokeniser(pretokenised=True).split("C++  E.coli\n7") == ["C++", "E.coli", "7"]


def test_count_gives_a_row_for_each_text_over_the_given_columns():
    counts = Tokeniser().count(["b a B unknown", "", "unknown"], {"a": 0, "b": 2, "c": 1})
    assert counts.toarray().tolist() == [[1, 0, 2], [0, 0, 0], [0, 0, 0]]
    assert counts.dtype == np.int32 and counts.has_canonical_format


def test_settings_survive_json():
    tokeniser = Tokeniser(min_length=3, stop_words=frozenset({"und", "的"}), pretokenised=True)
    assert from_tree(Tokeniser, json.loads(json.dumps(to_tree(tokeniser)))) == tokeniser


def test_counting_a_query_imports_no_heavy_library():
    program = (
        "import sys; from linktopics.corpus.corpus import Tokeniser;"
        "Tokeniser().count(['caf\\xe9 \\u732b'], {'a': 0});"
        "print({'sklearn', 'pandas', 'numba', 'lxml'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


def test_a_letter_keeps_its_signs_unless_the_model_was_stored_without_them():
    text = "C++11, (c#) and F#. Not a+b, a++b, page#top or abc++"
    assert Tokeniser().split(text)[:5] == ["c++", "11", "c#", "and", "f#"]
    plain = Tokeniser(signed_letters=False).split(text)
    assert plain[:3] == ["c", "11", "c"] and Tokeniser().split(text)[5:] == plain[5:]


def test_an_address_is_dropped_whole_but_a_bare_scheme_is_a_word():
    text = "a www.http://b c ftp://www.d e whttps://f http:// www. g"
    assert Tokeniser().split(text) == ["a", "c", "e", "w", "http", "www", "g"]


def test_kanji_are_not_cut_as_chinese_in_a_text_that_has_kana_elsewhere():
    texts = ["机器学习 abc", "机器学习 abc の", "机器学习 \x01"]
    counts, words = Tokeniser(languages=("zh",)).count_all(texts)
    assert words == ["机器", "学习", "abc", "器学", "の"]
    assert counts.toarray().tolist() == [[1, 1, 1, 0, 0], [1, 1, 1, 1, 1], [1, 1, 0, 0, 0]]


def test_a_vote_needs_several_stop_words_and_a_tie_goes_to_english_or_the_first_met():
    german, french = "und nicht über", "avec beaucoup être"
    texts = [f"{german} {french}", f"{french} {german}", f"{german} the which would"]
    texts += ["und nicht und nicht", "the which" + " zebra" * 20, "", "机器学习"]
    assert votes_of(texts) == ["de", "fr", "en", "", "", "", "zh"]

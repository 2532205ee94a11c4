import bz2
import gzip
import lzma
import os
import threading

import pytest

from linktopics.files import limits
from linktopics.files.context import Context, Options
from linktopics.files.input_file import InputFile

WESTERN = "id,text\na,crème brûlée\nb,smörgåsbord\n"


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_unicode_in_any_form_is_read_without_a_word(read, write, encoding, line_end):
    result = read(write("docs.csv", WESTERN.replace("\n", line_end), encoding))
    assert result.words == {"crème", "brûlée", "smörgåsbord"}
    assert not result.findings.concerns()


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "crème brûlée – “naïve”"),
        ("cp1251", "Собака бежит по зелёному саду и громко лает на прохожих"),
        ("cp1250", "Pszczoły zbierają nektar z kwiatów i przynoszą go do ula."),
        ("cp1250", "Včely sbírají nektar z květů a přinášejí jej do úlu."),
        ("cp1254", "Arılar çiçeklerden nektar toplar ve kovana taşır. Kışın ağaçlar boştur."),
        ("cp932", "東京の大学で機械学習について研究しています。結果は良好です。"),
        ("gbk", "我们在北京的大学研究机器学习方法，结果非常好。"),
        ("cp949", "우리는 서울의 대학교에서 기계 학습을 연구하고 있습니다"),
    ],
)
def test_an_older_encoding_is_guessed_and_told(read, write, encoding, text):
    path = write("docs.csv", f"id,text\na,{text}\n", encoding)
    result = read(path)
    assert result.corpus.texts == [text] and "--encoding" in result.said
    assert result.findings.encodings.count == 1
    assert not read(path, encoding=encoding).findings.concerns()


POLISH = "Pszczoły zbierają nektar z kwiatów i przynoszą go do ula, gdzie powstaje miód."


@pytest.mark.parametrize("encoding", ["utf-8", "cp1250", "utf-16-le"])
def test_the_first_accent_may_come_late_in_a_long_file(read, write, encoding):
    rows = "".join(f"{row},{'plain words ' * 100}\n" for row in range(1000))
    result = read(write("docs.csv", f'id,text\n{rows}last,"{POLISH}"\n', encoding))
    assert result.corpus.texts[-1] == POLISH
    assert ("--encoding" in result.said) == (encoding == "cp1250")


@pytest.mark.parametrize("text", ["BM25 ranks cafés", "MZ écrit", "a ~{ab~} b", "c +AGE- d"])
def test_a_note_that_starts_like_another_kind_of_file_is_text(read, write, text):
    result = read(write("note.txt", text), format="text")
    assert result.corpus.texts == [text] and not result.findings.concerns()


@pytest.mark.parametrize("name", ["note.md", "docs.csv"])
def test_trailing_nul_bytes_are_dirt(read, write, name):
    assert {"crème", "smörgåsbord"} <= read(write(name, WESTERN + "\0" * 3000)).words


@pytest.mark.parametrize("encoding", ["idna", "punycode", "hex", "undefined", "\0"])
def test_a_codec_that_is_not_for_files_is_refused(refusal, write, encoding):
    assert "is not an encoding" in refusal(write("docs.csv", WESTERN), encoding=encoding)


RUSSIAN = "Пчёлы собирают нектар с цветов клевера"


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("a.md", ""),
        ("a.org", ""),
        ("a.rst", ""),
        ("a.txt", "\ufeff"),
        ("a.html", '<meta charset="UTF-8"><p>'),
        ("a.html", '<meta http-equiv="Content-Type" content="text/html; charset=utf-8"><p>'),
        ("a.xhtml", '<?xml version="1.0"?><html><p>'),
    ],
)
def test_a_stray_byte_is_named_and_spoils_nothing_where_the_encoding_is_defined(
    read, folder, name, start
):
    result = read(folder({name: f"{start}{RUSSIAN}\r\n\r\n".encode() + b"hive \x92 wax"}))
    assert {"пчёлы", "клевера", "hive", "wax"} <= result.words
    assert f"{name}: on line 3, the byte 0x92 is not utf-8" in result.said


@pytest.mark.parametrize("name", ["docs.jsonl", "docs"])
def test_json_that_is_not_utf8_is_refused_at_its_line(read, refusal, write, name):
    path = write(name, '{"text": "bees"}\n{"text": "crème fraîche"}\n', "cp1252")
    assert "row 2: the byte 0xE8 is not utf-8" in refusal(path)
    assert read(path, encoding="cp1252").corpus.texts[1] == "crème fraîche"


def test_a_page_that_declares_latin_1_is_read_as_browsers_read_it(read, write):
    result = read(write("a.html", '<meta charset="iso-8859-1"><p>œuvre', "cp1252"))
    assert result.words == {"œuvre"} and not result.findings.concerns()


@pytest.mark.parametrize(
    ("name", "content", "given", "safe"),
    [
        ("a.md", RUSSIAN.encode(), None, True),
        ("a.md", RUSSIAN.encode("utf-16"), None, True),
        ("a.md", RUSSIAN.encode() + b" \x92", None, False),
        ("a.md", RUSSIAN.encode("cp1251"), None, False),
        ("a.md", RUSSIAN.encode("cp1251"), "cp1251", True),
        ("a.txt", b"plain", None, True),
        ("a.txt", RUSSIAN.encode(), None, True),
        ("a.txt", RUSSIAN.encode("cp1251"), None, False),
        ("a.txt", ("plain words " * 9).encode("utf-16-le"), None, False),
    ],
)
def test_only_a_file_whose_encoding_is_certain_is_safe_to_write(write, name, content, given, safe):
    file = InputFile(write(name, content), Context(Options.of(encoding=given)))
    assert file.is_safe_to_write == safe


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_compression_is_found_from_the_content(read, refusal, write, module):
    packed = module.compress(WESTERN.encode())
    assert read(write("docs", packed)).ids == ["a", "b"]
    assert "damaged or cut short" in refusal(write("cut.csv.gz", packed[:-9]))


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_read_once(read, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[WESTERN.encode()], daemon=True).start()
    assert read(pipe).ids == ["a", "b"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (bytes(range(256)) * 9, "this is a binary file"),
        (b"%PDF-1.7\nstream", "it is damaged or cut short"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), "Save it as .xlsx"),
        (b"PK\x03\x04" + bytes(99), "damaged or cut short"),
        (b"PAR1" + bytes(99), "damaged or cut short"),
        (b"", "it is empty"),
        (b"id,text\n", "it holds no documents"),
    ],
)
def test_a_file_that_cannot_be_read_is_named_with_its_cause(refusal, write, content, cause):
    path = write("docs.csv", content)
    assert refusal(path).startswith(f"{path}: ") and cause in refusal(path)


def test_a_missing_file_and_an_unknown_option_value_are_refused(refusal, write, tmp_path):
    assert "no such file or folder" in refusal(tmp_path / "absent.csv")
    assert "is not an encoding" in refusal(write("docs.csv", WESTERN), encoding="rot13")
    assert "Use one of: markdown" in refusal(write("docs.csv", WESTERN), format="pdf")


def test_a_file_that_expands_past_the_limit_is_refused(refusal, write, monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_FROM_BYTES", 2**20)
    assert "holds more than" in refusal(
        write("docs.csv.gz", gzip.compress(b"id,text\n" + b"\n" * 2**23))
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.md", "word " * 300),
        ("a.csv", "id,text\na," + "word " * 300),
        ("a.json", '[{"text": "%s"}]' % ("word " * 300)),
    ],
)
def test_a_document_past_the_limit_is_refused(refusal, write, monkeypatch, name, content):
    monkeypatch.setattr(limits, "DOCUMENT_CHARACTERS", 1000)
    assert "over the limit of 1,000 characters" in refusal(write(name, content))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", '[{"text": ' + "[" * 200_000),
        ("a.html", "<div>" * 6000),
        ("a.md", ">" * 6000 + "x"),
    ],
    ids=["json", "html", "markdown"],
)
def test_nesting_past_the_limit_is_refused(refusal, write, name, content):
    assert "nested" in refusal(write(name, content))

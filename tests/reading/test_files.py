import bz2
import gzip
import lzma
import os
import threading

import pytest

from linktopics.reading.files import limits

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


def test_a_stray_byte_does_not_spoil_the_utf8_around_it(read, write):
    result = read(write("docs.csv", WESTERN.encode() + b"c,caf\xe9\n"))
    assert result.words == {"crème", "brûlée", "smörgåsbord", "café"}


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
        (b"%PDF-1.7\nstream", "this is a binary file"),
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

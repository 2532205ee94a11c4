import ntpath
import os

import pytest


def known(result, row=0):
    columns = result.corpus.metadata.items()
    return {name: column[row] for name, column in columns if column[row] is not None}


def test_front_matter_becomes_metadata_of_the_known_types(read, folder):
    header = (
        "title: Bees\ndate: 2021-03-04\ntags: [insects, '#farm/hive']\nauthor: Curie, Marie\n"
        "keywords: wax, honey\nalias: Apis\nrating: 4.5\ncode: 007\ndone: true\ncited_by: many\n"
        "source: 12\npath: elsewhere\nnested: {a: b}\n"
    )
    result = read(folder({"farm/a.md": f"---\n{header}---\nhives", "b.md": "wax"}))
    assert known(result) == {"path": "b.md", "folder": "."}
    assert known(result, 1) == {
        "path": "farm/a.md",
        "folder": "farm",
        "year": 2021,
        "date": "2021-03-04",
        "tags": ["insects", "farm/hive"],
        "authors": ["Curie, Marie"],
        "keywords": ["wax", "honey"],
        "aliases": ["Apis"],
        "rating": 4.5,
        "code": "007",
        "done": True,
        "source": "12",
    }
    assert result.corpus._table.fault() is None


def test_a_null_in_front_matter_is_no_value_unless_it_is_quoted(read, folder):
    header = "title: null\nauthors: ~\naliases: [NULL]\nmood: Null\ntags: ['null', null]\n"
    result = read(folder({"a.md": f"---\n{header}---\nhives"}))
    assert result.corpus.titles == ["a"]
    assert known(result) == {"path": "a.md", "folder": ".", "tags": ["null"]}


@pytest.mark.parametrize(
    ("name", "text", "year"),
    [
        ("2019-12-31 Party.md", "hives", 2019),
        ("2020_01_02.md", "hives", 2020),
        ("202103041530 Idea.md", "hives", 2021),
        ("1984.md", "hives", None),
        ("2019-12-31.md", "+++\ndate = 2001-02-03T04:05:06Z\n+++\nhives", 2001),
        ("a.md", "---\ncreated: 4 March 1999\n---\nhives", 1999),
    ],
)
def test_the_year_is_from_a_date_in_the_fields_or_else_in_the_name(read, folder, name, text, year):
    assert known(read(folder({name: text}))).get("year") == year


def test_meta_tags_become_metadata(read, write):
    tags = {"citation_author": "A B", "author": "C D", "DC.date": "2018", "viewport": "wide"}
    head = "".join(f'<meta name="{name}" content="{value}">' for name, value in tags.items())
    found = known(read(write("a.html", f"{head}<p>hives")))
    assert found["authors"] == ["A B", "C D"] and found["year"] == 2018 and "viewport" not in found


@pytest.mark.parametrize(
    ("soil", "link"),
    [
        ("---\naliases: [Earth]\n---\n", "[[Earth]]"),
        ("# Good earth\n", "[[Good earth]]"),
        ("---\nslug: earth\n---\n", "[it](/earth/)"),
        ("---\npermalink: /on/earth/\n---\n", "[it](/on/earth/)"),
    ],
)
def test_one_note_read_again_finds_the_others_by_their_other_names(read, folder, soil, link):
    root = folder({"Soil.md": f"{soil}loam", "in/Wasps.md": f"nests {link}"})
    again = read(root / "in/Wasps.md", known_ids=read(root).ids)
    assert again.corpus.outside_links == [("in/Wasps", "Soil", 1)]


def test_a_folder_of_mostly_unread_documents_is_warned_of(read, folder):
    notes = {"a.md": "oak", "b.md": "elm"}
    manual = read(folder(notes | {f"{n}.adoc": "= Title" for n in range(9)}))
    assert "9 files that end in .adoc" in manual.said and "AsciiDoc" in manual.said
    album = read(folder(notes | {f"{n}.png": "" for n in range(9)}, "album"))
    assert not album.findings.concerns()


def test_notes_on_two_drives_are_refused(refusal, write, monkeypatch):
    paths = [write("a.md", "oak"), write("b.md", "elm")]
    monkeypatch.setattr(os.path, "commonpath", lambda _: ntpath.commonpath(["C:/a", "D:/b"]))
    assert "different drives" in refusal(paths)

import os

import pytest

from linktopics.files import limits

TABLE = "id,text\na,apple\nb,banana\n"


def test_hidden_and_generated_folders_and_attachments_are_skipped_and_listed(read, folder):
    skipped = [".obsidian/a.md", "node_modules/b.md", "site/a/index.html", "._a.md", "photo.png"]
    result = read(folder({"a.md": "apple", "mkdocs.yml": "", **dict.fromkeys(skipped, "junk")}))
    assert result.ids == ["a"]
    assert result.left_out == {"folders": 3, "other_files": 2}
    assert not result.findings.concerns()


def test_symbolic_links_are_followed_once_and_loops_end(read, folder):
    root, elsewhere = folder({"z/a.md": "apple"}), folder({"b.md": "banana"}, "elsewhere")
    links = {
        "z/loop": root,
        "again": root / "z",
        "up": root.parent,
        "more": elsewhere,
        "self": "self",
        "gone.md": "x",
    }
    for name, target in links.items():
        (root / name).symlink_to(target)
    result = read(root, include_private=True)
    assert result.ids == ["more/b", "z/a"] and result.left_out == {"files": 5}


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_binary_file_or_a_pipe_among_notes_does_not_stop_the_rest(read, folder):
    root = folder({"a.md": "apple", "b.md": bytes(range(256)), "empty.md": ""})
    os.mkfifo(root / "pipe.md")
    result = read(root)
    assert result.ids == ["a", "empty"] and "b.md: not text" in result.said


def test_files_come_in_natural_order(read, folder):
    assert read(folder(dict.fromkeys(["n10.md", "n2.md", "m.md"], "word"))).ids == [
        "m",
        "n2",
        "n10",
    ]


def test_a_folder_of_tables_is_read_as_tables_with_their_links(read, folder):
    result = read(folder({"README.md": "About", "docs.csv": TABLE, "edges.tsv": "a\tb\n"}))
    assert result.links == {("a", "b")} and "Found links in" in result.said


def test_a_table_among_notes_is_an_attachment(read, folder):
    assert read(folder({"x.md": "oak", "y.md": "two", "data.csv": TABLE})).ids == ["x", "y"]


def test_tables_in_a_subfolder_of_notes_are_attachments(read, folder):
    files = {"x.md": "oak", "y.md": "elm", **{f"files/{n}.csv": TABLE for n in range(3)}}
    assert read(folder(files)).ids == ["x", "y"]


def test_a_folders_only_table_is_read_whatever_its_columns(read, folder):
    root = folder({"mail.csv": "from,to,said\nal,jo,hello\n"})
    assert read(root, text_column="said").words == {"hello"}


def test_the_format_picks_among_the_files_of_a_folder(read, folder):
    root = folder({"x.md": "oak", "y.md": "two", "z.html": "elm", "data.csv": TABLE})
    assert read(root, format="html").ids == ["z.html"]
    assert read(root, format="table").ids == ["a", "b"]


def test_exports_named_txt_are_not_taken_for_prose(read, folder):
    files = {
        f"savedrecs ({n}).txt": f"FN X\nVR 1.0\nPT J\nTI Paper\nUT WOS:{n}\nER\n" for n in (1, 2)
    }
    assert read(folder(files)).ids == ["WOS:1", "WOS:2"]


def test_a_damaged_table_in_a_folder_is_reported(refusal, folder):
    assert "b.json, row 1" in refusal(folder({"a.csv": TABLE, "b.json": '[{"id": '}))


def test_a_folder_with_nothing_to_read_is_refused(refusal, folder):
    assert "holds no Markdown" in refusal(folder({"paper.odt": "PK"}))


def test_formats_that_do_not_mix_are_refused(refusal, write):
    assert "cannot be read together" in refusal([write("a.csv", TABLE), write("b.ldac", "1 0:1")])


def test_an_edge_list_is_not_documents(read, refusal, write):
    links = write("links.csv", "source,target\na,b\n")
    assert "Give it with --links" in refusal(links)
    assert "Give it with --links" in refusal(write("bare.tsv", "0\t1\n1\t2\n"))
    assert read([write("docs.csv", TABLE), links]).links == {("a", "b")}


def test_one_text_file_is_a_document_a_line_and_several_are_one_each(read, write):
    first, second = write("a.txt", "apple, pear\n\nplum\n"), write("b.txt", "kiwi\nlime\n")
    assert read(first).bags == [{"apple": 1, "pear": 1}, {"plum": 1}]
    assert read([first, second]).ids == ["a.txt", "b.txt"]


def test_folders_past_the_depth_limit_are_refused(refusal, folder, monkeypatch):
    monkeypatch.setattr(limits, "FOLDER_NESTING", 2)
    assert "folders deep" in refusal(folder({"a/b/c/d.md": "deep"}))

import inspect
import re
from dataclasses import fields
from pathlib import Path

import pytest
import typer

from linktopics import read_corpus
from linktopics.cli.flag_sets import ReadingCommand, Source
from linktopics.cli.options import OptionalDocs
from linktopics.notes.dialects.choosing import DIALECTS
from linktopics.reading import formats


@pytest.fixture
def files(tmp_path):
    contents = {
        "docs.csv": "Nr,title,text\na,\x1b[31mBees,the honey wax\nb,Ants,nest honey\nc,,\n",
        "one.csv": "source,target,weight\na,b,2\na,zz,1\n",
        "two.tsv": "b\ta\n",
    }
    for name, content in contents.items():
        (tmp_path / name).write_text(content)
    return [tmp_path / name for name in contents]


def test_json_counts_what_was_read_and_left_out(cli, files):
    docs, one, two = files
    summary = cli(
        "inspect", docs, "--links", one, "--links", two, "--id-column", "Nr", "--json"
    ).json
    expected = {
        "documents": 3,
        "empty_documents": 1,
        "unlinked_documents": 1,
        "words": 5,
        "tokens": 6,
    }
    expected |= {"links": 2, "linked_pairs": 1, "link_weight": 3, "formats": ["table"]}
    assert {key: summary[key] for key in expected} == expected
    assert summary["top_words"][0] == "honey"
    assert summary["left_out"]["unknown_links"]["examples"] == ["a → zz"]
    assert summary["pruned"]["stop_words"]["examples"] == ["the"]


def test_text_shows_the_documents_and_obeys_no_escape(cli, files):
    outcome = cli("inspect", files[0], "--links", files[1], "--id-column", "Nr")
    assert "Documents  3 (1 with no words, 1 with no links)" in outcome.out
    assert "a → zz" in outcome.out and "\\x1b[31mBees" in outcome.out and "\x1b" not in outcome.out


def test_bad_input_is_one_message_and_a_failing_exit(cli, files):
    outcome = cli("inspect", files[0], "--text-column", "body")
    assert (outcome.code, outcome.out) == (1, "")
    assert (
        outcome.err.startswith(f"Error: {files[0]}: there is no column")
        and outcome.err.count("\n") == 1
    )


def test_commands_say_on_standard_error_what_they_read(files, capsys):
    Source([files[0]], links=[files[1]], id_column="Nr").read()
    out, err = capsys.readouterr()
    assert out == "" and err.startswith("Read 3 documents, 5 words and 1 link.\n")
    assert "Warning: Left out links to or from no document read: 1 (such as a → zz)." in err


def test_commands_read_new_documents_onto_a_fitted_model(files):
    corpus = Source([files[0]], links=[files[1]], id_column="Nr").read(
        vocabulary=["wax"], known_ids=["zz"]
    )
    assert corpus.counts.toarray().tolist() == [[1], [0], [0]] and corpus.outside_links == [
        ("a", "zz", 1)
    ]


def test_every_reading_option_of_the_library_is_a_flag():
    fitted = {"vocabulary", "tokeniser", "known_ids"}
    assert inspect.signature(read_corpus).parameters.keys() - fitted == {
        f.name for f in fields(Source)
    }


@pytest.mark.parametrize("docs", [[], ["one", "two"]])
def test_a_model_can_come_before_optional_documents(docs):
    app, calls = typer.Typer(), []

    @app.command(cls=ReadingCommand)
    def update(context: typer.Context, model: Path, docs: OptionalDocs = None) -> None:
        source = Source.of(context, docs)
        calls.append((model, source.docs, source.sheet))

    app(["m.ltm", *docs, "--sheet", "S"], standalone_mode=False)
    assert calls == [(Path("m.ltm"), [Path(name) for name in docs], "S")]


def test_the_help_and_the_docstring_name_every_dialect_and_every_format_but_the_exports(cli):
    names = {*DIALECTS, *formats.NAMES} - formats.EXPORTS | {"papers"}
    for text in (cli("inspect", "--help").out, read_corpus.__doc__):
        assert names <= set(re.findall(r"[\w-]+", re.sub(r"-\n +", "-", text)))

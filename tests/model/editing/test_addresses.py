"""The addresses that open a note."""

import io

import pytest

from linktopics import make_report
from linktopics.cli import terminal
from tests.model.editing.gardens import fit, write


@pytest.fixture
def source_address(cli, tmp_path):
    def ask(model, path, *options):
        model.save(saved := tmp_path / "asked.ltm")
        id_ = model.ids_[model.metadata_["path"].index(path)]
        return cli("suggest", saved, "--id", id_, "--json", *options).json[0]["source_address"]

    return ask


@pytest.mark.parametrize(
    ("marks", "path", "text", "address"),
    [
        ({"mkdocs.yml": ""}, "docs/a b/c#.md", "", "a%20b/c%23/"),
        ({"mkdocs.yml": ""}, "docs/index.md", "", ""),
        ({"mkdocs.yml": "use_directory_urls: false"}, "docs/a.md", "", "a.html"),
        ({"hugo.toml": ""}, "content/Posts/a.md", "---\nslug: bees\n---\n", "posts/bees/"),
        ({"hugo.toml": ""}, "content/a.md", "---\nurl: //x.example/?\n---\n", "x.example/%3F/"),
        ({"_config.yml": ""}, "_posts/2021-03-04-a.md", "", "2021/03/04/a.html"),
        ({"_config.yml": ""}, "a.md", "---\npermalink: /about/\n---\n", "about/"),
        ({"docusaurus.config.js": ""}, "docs/01-a.md", "", "docs/a/"),
        ({}, "x/a.rst", "", "x/a.html"),
        ({}, "x/a.html", "", "x/a.html"),
    ],
)
def test_a_page_is_found_where_its_site_serves_it(
    source_address, tmp_path, marks, path, text, address
):
    site = write(tmp_path / "site", {**marks, path: f"{text}Bees visit clover."})
    (site / path).with_stem("2021-03-05-z").write_text("Bees visit vetch.")
    found = source_address(fit(site), path, "--base-url", "https://example.org/site")
    assert found == f"https://example.org/site/{address}"


def test_a_note_opens_in_its_vault_or_else_as_a_file(source_address, garden):
    write(garden, {"plants/Vetch.md": "Vetch is a legume."})
    in_vault = source_address(fit(garden / "plants"), "Red clover.md")
    assert in_vault == "obsidian://open?vault=garden&file=plants%2FRed%20clover.md"
    as_file = source_address(fit(garden, dialect="markdown"), "Bees.md")
    assert as_file == (garden / "Bees.md").as_uri()


def test_only_a_web_address_is_a_base(saved, cli):
    refused = cli("suggest", saved, "--base-url", "javascript:alert(1)//")
    assert refused.code == 1 and "not the address of a site" in refused.err


@pytest.mark.filterwarnings("ignore::linktopics.LinkTopicsWarning")
def test_a_relative_address_never_leads_into_the_home_folder(garden, tmp_path, monkeypatch):
    monkeypatch.setattr("pathlib.Path.home", lambda: garden.parent)
    model = fit(garden)
    assert "./../garden/Bees.md" in make_report(model, folder=garden.parent / "out").html
    assert "garden/Bees.md" not in make_report(model, folder=tmp_path).html


@pytest.mark.parametrize(
    ("is_terminal", "line"),
    [(False, " a\n"), (True, " \x1b]8;;file:///a\x1b\\a\x1b]8;;\x1b\\\n")],
)
def test_only_a_terminal_gets_a_hyperlink(monkeypatch, is_terminal, line):
    stream = type("Stream", (io.StringIO,), {"isatty": lambda _: is_terminal})()
    monkeypatch.setattr("sys.stdout", stream)
    monkeypatch.setenv("TERM", "xterm")
    terminal.say(" a", address="file:///a")
    assert stream.getvalue().replace("\x1b[0m", "") == line


def test_related_gives_each_pages_url_and_can_leave_out_linked_pages(tmp_path, cli):
    files = {
        "mkdocs.yml": "site_url: https://example.org/shop/",
        "docs/a.md": "Bees visit [clover](b.md).",
        "docs/b.md": "Bees visit clover.",
        "docs/x/c d.md": "Bees fly far.",
    }
    fit(write(tmp_path / "site", files)).save(model := tmp_path / "m.ltm")

    def urls(*options):
        (own,) = cli("related", model, "--id", "docs/a", "--json", *options).json.values()
        return [one["url"] for one in own]

    assert urls() == ["/shop/b/", "/shop/x/c%20d/"]
    assert urls("--base-url", "https://example.com", "--top", 1) == ["https://example.com/b/"]
    assert urls("--unlinked", "--top", 1) == ["/shop/x/c%20d/"]

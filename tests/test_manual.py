"""The manual's commands and programs, run as they are written there.

Blocks marked `sh` or `python` are run. Those marked `console` need a terminal or other machines.
"""

import contextlib
import random
import re
import shlex
import shutil
from pathlib import Path

import openpyxl
import pytest

from linktopics import LinkTopicModel, read_corpus
from tests.reading import writers
from tests.reading.paper_writers import pdf_folder, write_pdf
from tests.reading.writers import Paper

pytestmark = pytest.mark.usefixtures("few_starts", "few_chains")
ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
THEMES = [
    ["bee", "hive", "honey", "pollen", "wax", "queen"],
    ["printer", "paper", "jams", "toner", "tray", "thick"],
    ["river", "boat", "oar", "bank", "weir", "lock"],
]


def write_collections():
    """Thirty papers on three themes, each citing two on its own theme, in each form shown."""
    rng = random.Random(0)
    texts = [" ".join(rng.choices(THEMES[n % 3], k=30)) for n in range(30)]
    papers = [Paper(n, f"Study {n}", texts[n], [(n + 3) % 30, (n + 9) % 30]) for n in range(30)]

    (notes := Path("notes")).mkdir()
    writers.markdown(notes, papers)
    for note in notes.rglob("*.md"):  # Some of the links lead to this heading.
        note.write_text(note.read_text("utf-8") + "\n## Heading\n", "utf-8")
    (notes / "projects").mkdir()
    (notes / "projects/Bee hotel.md").write_text(papers[0].text)

    (exports := Path("exports")).mkdir()
    writers.wos_plain(exports, papers[:20])
    writers.scopus_new(exports, papers)
    Path("paper.tex").write_text(f"\\begin{{document}}{texts[0]}\\end{{document}}")
    Path("paper.bib").write_text("@article{a, author={Ash, B}, title={On bees}, year={2001}}")

    (pdfs := Path("papers")).mkdir()
    pdf_folder(
        pdfs, [p._replace(title=f"A study of the {p.text[:30]}, part {p.id}") for p in papers]
    )
    write_pdf(Path("manuscript.pdf"), "A manuscript on bees and honey", texts[0], [])

    book = openpyxl.Workbook()
    book.active.append(["Ticket", "Title", "Problem", "Duplicate of"])
    for p in papers:
        book.active.append([p.number, p.title, p.text, "; ".join(map(str, p.cites))])
    book.save("tickets.xlsx")

    header = ["id", "title", "text", "theme"]
    rows = [(p.id, p.title, p.text, THEMES[p.number % 3][0]) for p in papers]
    for name in ("pages.csv", "docs.csv"):
        writers.write_rows(Path(name), header, rows)
    writers.write_rows(Path("pages.edges"), None, writers.edges(papers), delimiter=" ")
    writers.write_rows(Path("links.csv"), ["source", "target"], writers.edges(papers))
    writers.write_rows(Path("new.csv"), header, [("100", "New study", texts[0], "bee")])
    writers.write_rows(Path("new-links.csv"), ["source", "target"], [("100", "003")])


@pytest.fixture(scope="module")
def after_quick_start(tmp_path_factory):
    """A folder with the collections, and the two models that later pages take for granted."""
    with contextlib.chdir(folder := tmp_path_factory.mktemp("manual")):
        write_collections()
        for source, name in (("notes", "notes.ltm"), ("exports", "field.ltm")):
            LinkTopicModel(3, n_sweeps=20, random_state=0).fit(read_corpus(source)).save(name)
    return folder


@pytest.fixture
def run(after_quick_start, tmp_path, monkeypatch, cli, capsys):
    """Run the blocks of some text in order, and return what each command or program printed."""
    monkeypatch.chdir(shutil.copytree(after_quick_start, tmp_path / "work"))

    def run_blocks(text):
        printed, names = [], {}
        for language, block in BLOCK.findall(text):
            if language == "python":
                exec(block, names)
                printed.append(capsys.readouterr().out)
                continue
            for line in block.splitlines():
                program, *arguments = shlex.split(line.partition(" > ")[0], comments=True)
                outcome = cli(*arguments)
                assert (program, outcome.code) == ("linktopics", 0), f"{line}\n{outcome.err}"
                printed.append(outcome.out)
        return printed

    return run_blocks


def recipe(heading):
    text = (ROOT / "docs/quickstart.md").read_text("utf-8")
    return text.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]


def test_the_notes_recipe_suggests_a_note_on_the_same_theme(run):
    printed = run(recipe("Notes"))
    assert "Links      60 " in printed[0]
    assert int(re.search(r"Note (\d+)", printed[-1])[1]) % 3 == 0


def test_the_citations_recipe_writes_a_report_figures_and_a_table_of_the_merged_exports(run):
    assert "Links      60 " in run(recipe("Citations"))[0]
    for name in ("field.html", "paper/map.svg", "paper/topic-trends.png", "paper/communities.csv"):
        assert Path(name).stat().st_size > 0


def test_the_papers_recipe_writes_a_report_and_a_reading_list(run):
    assert "Links      60 " in run(recipe("Papers"))[0]
    assert Path("papers.html").stat().st_size > 0 and "@" in Path("reading.bib").read_text("utf-8")


def test_the_spreadsheet_recipe_finds_a_ticket_on_the_same_theme(run):
    printed = run(recipe("A spreadsheet"))
    assert "Links      60 " in printed[0]
    assert int(re.search(r"Study (\d+)", printed[-1])[1]) % 3 == 1


def test_the_python_recipe_prints_five_suggestions(run):
    targets = [int(line.split()[0]) for line in run(recipe("Python"))[0].splitlines()]
    assert len(targets) == 5 and targets[0] % 3 == 0


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if p.stem != "quickstart" and BLOCK.search(p.read_text("utf-8"))],
    ids=lambda page: page.name,
)
def test_every_command_and_program_of_a_page_runs(run, page):
    assert any(run(page.read_text("utf-8")))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_names_only_flags_that_some_command_has(cli, page):
    def flags_of(*command):
        text = cli(*command, "--help").out
        subcommands = re.findall(r"^  (\w+)  ", text.partition("Commands:")[2], re.MULTILINE)
        return set(re.findall(r"--[\w-]+", text)).union(
            *(flags_of(*command, s) for s in subcommands)
        )

    assert set(re.findall(r"`(--[a-z-]+)", page.read_text("utf-8"))) <= flags_of()


def test_the_manual_has_no_broken_link(cli):
    assert cli("check", *PAGES, "--json").json["broken"] == []

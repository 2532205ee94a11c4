"""The recipes of the manual, run as they are written there."""

import random
import re
import shlex
from pathlib import Path

import openpyxl
import pytest

from tests.reading import writers
from tests.reading.writers import Paper

pytestmark = pytest.mark.usefixtures("few_starts")
MANUAL = (Path(__file__).parents[2] / "docs/recipes.md").read_text(encoding="utf-8")
RECIPES = dict(re.findall(r"^## (.+)\n(?s:.*?)^```\w+\n((?s:.*?))^```", MANUAL, re.MULTILINE))
THEMES = [
    ["bee", "hive", "honey", "pollen", "wax", "queen"],
    ["printer", "paper", "jams", "toner", "tray", "thick"],
    ["river", "boat", "oar", "bank", "weir", "lock"],
]


@pytest.fixture
def papers(tmp_path, monkeypatch):
    """Thirty papers on three themes, each citing two on its own theme."""
    monkeypatch.chdir(tmp_path)
    rng = random.Random(0)
    texts = [" ".join(rng.choices(THEMES[n % 3], k=30)) for n in range(30)]
    return [Paper(n, f"Study {n}", texts[n], [(n + 3) % 30, (n + 9) % 30]) for n in range(30)]


def run(cli, recipe):
    """The output of the recipe's last command."""
    outcomes = [cli(*shlex.split(line)[1:]) for line in RECIPES[recipe].splitlines()]
    assert [outcome.err for outcome in outcomes if outcome.code] == []
    assert "Links      60 " in outcomes[0].out
    return outcomes[-1].out


def test_notes_recipe_suggests_a_note_on_the_same_theme(cli, papers):
    (vault := Path("vault")).mkdir()
    writers.markdown(vault, papers)
    (vault / "projects").mkdir()
    (vault / "projects/Bee hotel.md").write_text(papers[0].text)
    assert int(re.search(r"Note (\d+)", run(cli, "Notes"))[1]) % 3 == 0


def test_citations_recipe_writes_a_report_figures_and_a_table_of_the_merged_exports(cli, papers):
    (exports := Path("exports")).mkdir()
    writers.wos_plain(exports, papers[:20])
    writers.scopus_new(exports, papers)
    run(cli, "Citations")
    for name in ("field.html", "paper/map.svg", "paper/topic-trends.png", "paper/communities.csv"):
        assert Path(name).stat().st_size > 0


def test_spreadsheet_recipe_finds_a_ticket_on_the_same_theme(cli, papers):
    book = openpyxl.Workbook()
    book.active.append(["Ticket", "Title", "Problem", "Duplicate of"])
    for paper in papers:
        book.active.append(
            [paper.number, paper.title, paper.text, "; ".join(map(str, paper.cites))]
        )
    book.save("tickets.xlsx")
    assert int(re.search(r"Study (\d+)", run(cli, "A spreadsheet"))[1]) % 3 == 1


def test_python_recipe_prints_five_suggestions(papers, capsys):
    writers.write_rows(
        Path("pages.csv"), ["id", "title", "text"], [(p.id, p.title, p.text) for p in papers]
    )
    writers.write_rows(Path("pages.edges"), None, writers.edges(papers), delimiter=" ")
    exec(RECIPES["Python"], {})
    targets = [int(line.split()[0]) for line in capsys.readouterr().out.splitlines()]
    assert len(targets) == 5 and targets[0] % 3 == 0

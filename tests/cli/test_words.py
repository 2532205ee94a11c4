import csv
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

from linktopics import LPMRFMixture, load, read_corpus

pytestmark = pytest.mark.usefixtures("few_chains")
GOODS = ["bread", "butter", "tea", "coffee", "milk", "eggs", "rice", "=soap"]


def write_table(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([["id", *header], *([f"b{n}", *r] for n, r in enumerate(rows))])
    return path


def read_table(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def baskets():
    """Bread goes with butter, rice often with soap, and nobody but b0 buys both tea and coffee."""
    random = np.random.default_rng(0)
    X = random.poisson(0.8, (400, 8))
    X[:, 1] = X[:, 0]
    X[np.arange(400), random.integers(2, 4, 400)] = 0
    X[:, 4] += 1
    X[::2, 7] = X[::2, 6]
    X[0] = [0, 4, 3, 3, 0, 0, 0, 0]
    return X


@pytest.fixture(scope="module")
def table(baskets, tmp_path_factory):
    return write_table(tmp_path_factory.mktemp("words") / "baskets.csv", GOODS, baskets)


@pytest.fixture(scope="module")
def model(table):
    LPMRFMixture().fit(read_corpus(table)).save(path := table.with_name("words.ltm"))
    return path


def test_fit_saves_the_model_that_the_library_fits(cli, table, model, baskets, tmp_path):
    summary = cli("words", "fit", table, "-o", tmp_path / "m.ltm", "--json").json
    assert (summary["documents"], summary["words"], summary["probabilities"]) == (400, 8, "true")
    assert summary["components"][0]["pairs"] == load(model).distributions_[0].phi.nnz // 2
    assert load(tmp_path / "m.ltm").perplexity(baskets) == load(model).perplexity(baskets)


@pytest.mark.parametrize(
    ("options", "label"),
    [
        (["--topics", 2], "at most"),
        (["--components", 2, "--method", "published"], "local estimate"),
    ],
)
def test_a_figure_that_is_not_the_true_perplexity_is_labelled(cli, table, tmp_path, options, label):
    assert cli("words", "fit", table, "-o", tmp_path / "m.ltm", *options).code == 0
    assert label in cli("words", "score", tmp_path / "m.ltm", table).out
    assert "Component 1: " in cli("words", "graph", tmp_path / "m.ltm").out


def test_raw_text_is_fitted_and_scored(cli, baskets, tmp_path):
    texts = [[" ".join(np.repeat(GOODS, row))] for row in baskets]
    docs = write_table(tmp_path / "docs.csv", ["text"], texts)
    assert cli("words", "fit", docs, "--max-share", 1, "-o", tmp_path / "m.ltm").code == 0
    new = write_table(tmp_path / "new.csv", ["text"], [["Milk, bread!"], ["quartz zebra"]])
    outcome = cli("words", "score", tmp_path / "m.ltm", new, "--json")
    assert [(one["id"], one["length"]) for one in outcome.json["documents"]] == [("b0", 2)]
    assert outcome.json["unscored"] == ["b1"]
    assert "cannot be ranked" in outcome.err


def test_fit_prints_the_dirichlet_multinomial_beside_it_and_says_when_it_is_one(cli, tmp_path):
    random = np.random.default_rng(0)
    X = random.multinomial(random.integers(5, 60, 1500), random.dirichlet([0.7] * 8, 1500))
    out = cli("words", "fit", write_table(tmp_path / "t.csv", GOODS, X), "-o", tmp_path / "m").out
    assert "This model is a Dirichlet-multinomial" in out
    assert f"Dirichlet-multinomial  {load(tmp_path / 'm').validation_['perplexity']:.6g}" in out


def test_perplexities_near_one_can_be_told_apart(cli, tmp_path):
    random = np.random.default_rng(0)
    X = random.multinomial(20_000, random.dirichlet([0.3] * 8, 60))
    table = write_table(tmp_path / "t.csv", GOODS, X)
    out = cli("words", "fit", table, "-o", tmp_path / "m", "--method", "multinomial").out
    rival = load(tmp_path / "m").validation_["dirichlet_multinomial"]
    assert rival < 1.01
    assert f"Dirichlet-multinomial  {rival:.6g}\n" in out


def test_broken_links_are_no_concern_of_a_word_model(cli, tmp_path):
    (notes := tmp_path / "notes").mkdir()
    for name in "abcd":
        (notes / f"{name}.md").write_text("Bees visit clover. [[Nowhere]]", "utf-8")
    fitted = cli("words", "fit", notes, "--max-share", 1, "-o", tmp_path / "m")
    for outcome in fitted, cli("words", "score", tmp_path / "m", notes):
        assert outcome.code == 0 and "Left out links" not in outcome.err


def test_graph_shows_what_attracts_and_what_excludes(cli, model):
    assert cli("words", "graph", model).out.splitlines()[1].startswith("bread + butter")
    assert "exclude, given the other words" in cli("words", "graph", model).out
    (own,) = cli("words", "graph", model, "--word", "Tea", "--top", 1, "--json").json["components"]
    assert [(pair["first"], pair["second"]) for pair in own["negative"]] == [("tea", "coffee")]


def test_csv_and_graphml_hold_every_pair(cli, model, tmp_path):
    files = ["--csv", tmp_path / "g.csv", "--graphml", tmp_path / "g.graphml"]
    assert cli("words", "graph", model, "--all", *files).code == 0
    pairs = load(model).distributions_[0].strongest_pairs(None)
    rows = read_table(tmp_path / "g.csv")
    assert [float(row["weight"]) for row in rows] == [pair.weight for pair in pairs]
    assert "'=soap" in {row["second"] for row in rows}
    tree = ElementTree.parse(tmp_path / "g.graphml")
    labels = {node.get("id"): node[0].text for node in tree.iterfind(".//{*}node")}
    edges = [
        (labels[e.get("source")], labels[e.get("target")]) for e in tree.iterfind(".//{*}edge")
    ]
    assert edges == [(GOODS[pair.first], GOODS[pair.second]) for pair in pairs]


def test_score_matches_columns_by_name_and_puts_the_odd_basket_first(cli, model, baskets, tmp_path):
    reordered = write_table(tmp_path / "new.csv", GOODS[::-1], baskets[:, ::-1])
    result = cli("words", "score", model, reordered, "--csv", tmp_path / "s.csv", "--json").json
    assert result["perplexity"] == pytest.approx(load(model).perplexity(baskets))
    assert result["documents"][0]["id"] == read_table(tmp_path / "s.csv")[0]["id"] == "b0"


def test_samples_have_the_length_asked_for_and_can_be_read_again(cli, model, tmp_path):
    arguments = ["words", "sample", model, "-n", 4, "--length", 9, "--csv", tmp_path / "s.csv"]
    documents = cli(*arguments, "--json").json["documents"]
    assert [sum(document.values()) for document in documents] == [9] * 4
    assert read_corpus(tmp_path / "s.csv").counts.sum(axis=1).tolist() == [9] * 4
    assert len(cli("words", "sample", model).out.splitlines()) == 5


def test_the_normaliser_lies_within_its_bounds_and_is_drawn(cli, model, tmp_path):
    rows = cli("words", "normaliser", model, "--plot", tmp_path / "a.svg", "--json").json["lengths"]
    for row in rows:
        assert (
            row["lower_bound"] <= row["estimate"] <= row["upper_bound"] <= row["eigenvalue_bound"]
        )
    dots = ElementTree.parse(tmp_path / "a.svg").findall(".//{*}g[@id='estimate']//{*}use")
    heights = [-float(dot.get("y")) for dot in dots]
    estimates = [row["estimate"] for row in rows]
    assert np.argsort(heights).tolist() == np.argsort(estimates).tolist()


def test_mistakes_get_one_message_and_lose_nothing(cli, model, table, tmp_path):
    before = table.read_bytes(), model.read_bytes()
    for arguments, message in [
        (["graph", model, "--word", "cofee"], "Did you mean coffee"),
        (["graph", model, "--component", 3], "no component 3"),
        (["graph", table], "not a linktopics model"),
        (["graph", model, "--csv", model], "already uses that file"),
        (["fit", table, "-o", table], "already uses that file"),
        (["fit", table, "-o", tmp_path / "no" / "m.ltm"], "folder does not exist"),
        (["fit", table, "--topics", 2, "--components", 2], "Give one"),
        (["fit", table, "-o", tmp_path / "m.ltm", "--cap", "nan"], "cap is nan"),
    ]:
        outcome = cli("words", *arguments)
        assert (outcome.code, outcome.out) == (1, "")
        assert message in outcome.err
    assert (table.read_bytes(), model.read_bytes()) == before


def test_a_report_does_not_import_scikit_learn(model, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "linktopics", "report", model]
    run = subprocess.run(command, capture_output=True, text=True, check=True, cwd=tmp_path)
    assert "bread" in (tmp_path / "words.html").read_text("utf-8")
    assert "sklearn" not in run.stderr


@pytest.mark.parametrize(
    "command", [("graph", "--csv"), ("graph", "--graphml"), ("sample", "--csv")]
)
def test_a_model_of_private_notes_writes_files_only_with_the_flag(cli, tmp_path, command):
    (notes := tmp_path / "notes").mkdir()
    for number in range(6):
        header = "---\nprivate: true\n---\n" * (number == 0)
        (notes / f"n{number}.md").write_text(f"{header}{GOODS[number]} {GOODS[(number + 1) % 6]}")
    LPMRFMixture().fit(read_corpus(notes, include_private=True)).save(model := tmp_path / "m.ltm")
    arguments = ["words", command[0], model, command[1], output := tmp_path / "shared"]
    refused = cli(*arguments)
    assert refused.code and "--include-private" in refused.err and not output.exists()
    assert cli(*arguments, "--include-private").code == 0 and output.exists()

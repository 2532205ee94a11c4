from pathlib import Path

import pytest

from tests.planted_links import plant

pytestmark = pytest.mark.usefixtures("few_starts")
FILES = ("docs.csv", "--links", "links.csv", "--sweeps", 50, "--max-share", 1, "--threads", 1)


@pytest.fixture(autouse=True)
def collection(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    corpus = plant().corpus
    documents = (f"doc{row},{text}\n" for row, text in enumerate(corpus.texts))
    links = (f"doc{one},doc{other}\n" for one, other in zip(*corpus.links.nonzero(), strict=True))
    Path("docs.csv").write_text("id,text\n" + "".join(documents))
    Path("links.csv").write_text("source,target\n" + "".join(links))


def test_choose_prints_a_recommendation_and_plots_it(cli):
    outcome = cli("choose", *FILES, "--topics", "2,4,8", "--blocks", "2, 4")
    assert outcome.out.endswith("Recommended: --topics 4 --blocks 4\n")
    assert "4 was the most blocks tried" in outcome.err
    assert "Number of blocks: 4" in Path("choice.svg").read_text("utf-8")


@pytest.mark.parametrize("coherence", ["npmi", "fisher", "llr"])
def test_the_json_has_every_measure_of_every_number(cli, coherence):
    options = ("--topics", "2,4", "--blocks", "4", "--coherence", coherence, "--json")
    result = cli("choose", *FILES, "--sweeps", 20, "--seeds", 2, *options).json
    assert (result["n_topics"], result["coherence"]) == (4, coherence)
    for record in result["topics"] + result["blocks"]:
        assert all(record[m]["mean"] for m in ("likelihood", "coherence", "link_rank", "stability"))


@pytest.mark.parametrize("options", [["--topics", "ten"], ["-o", "a.gif"], ["--coherence", "cv"]])
def test_a_mistyped_option_is_refused_before_reading(cli, options):
    outcome = cli("choose", *FILES, *options)
    assert (outcome.code, outcome.err[:6]) == (1, "Error:")

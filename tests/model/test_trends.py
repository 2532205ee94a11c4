"""Trends over the years."""

import numpy as np
import pytest
from scipy import special, stats
from scipy.stats import false_discovery_control

from linktopics import LinkTopicModel, LinkTopicsError, read_corpus
from linktopics.describing.trends import Periods, YearlySizes, _q_values, _trends
from tests.small_models import small_model

THEMES = {"bees": "bee hive honey wax", "boats": "boat oar weir lock", "ink": "ink toner jam tray"}


def verdicts(documents, logits, rng):
    """Of the communities that documents join with these years × communities log-odds."""
    places = np.arange(len(documents)).repeat(documents)
    labels = (logits[places] + rng.gumbel(size=logits[places].shape)).argmax(axis=1)
    calendar = Periods(2000.0 + np.arange(len(documents)), np.array(documents))
    found = _trends(calendar, places, (labels == k for k in range(logits.shape[1])))
    return [record["trend"] for record in found]


@pytest.mark.parametrize(
    "unevenness", [0, 0.5, np.resize([0, 0, 0, 1.0], 12)], ids=["none", "all", "some"]
)
@pytest.mark.parametrize(
    "documents", [[60] * 8, [1, 2, 1, 3, 8, 20, 50, 130, 400, 90]], ids=["even", "growing"]
)
def test_with_no_trend_at_most_one_collection_in_twenty_shows_any(documents, unevenness):
    rng, sizes = np.random.default_rng(0), -np.log(np.arange(1, 13))
    wrong = 0
    for _ in range(100):
        logits = sizes + unevenness * rng.standard_normal((len(documents), 12))
        wrong += not {"rising", "fading"}.isdisjoint(verdicts(documents, logits, rng))
    assert wrong <= 5


def test_planted_trends_are_found_in_uneven_years():
    rng, found = np.random.default_rng(0), []
    for _ in range(20):
        logits = np.outer(np.arange(15) - 7, [0.15, -0.15, 0, 0, 0, 0])
        found.append(verdicts([80] * 15, logits + 0.2 * rng.standard_normal((15, 6)), rng))
    assert sum(own[:2] == ["rising", "fading"] for own in found) >= 18


def test_in_equal_uneven_years_the_slope_is_that_of_least_squares():
    years, shares = 2000.0 + np.arange(6), np.array([0.1, 0.4, 0.2, 0.5, 0.35, 0.6])
    (slope,) = Periods(years, np.full(6, 1000)).slopes([YearlySizes(1000 * shares, 0.23)])
    line = stats.linregress(years, shares)
    margin = special.stdtrit(4, 0.975) * line.stderr
    assert slope == pytest.approx(
        (line.slope, line.slope - margin, line.slope + margin, line.pvalue)
    )


def test_a_perfect_line_is_no_surer_than_its_few_documents_allow():
    (slope,) = Periods(2000.0 + np.arange(4), np.full(4, 10)).slopes(
        [YearlySizes(np.arange(2.0, 6), 0.2275)]
    )
    assert slope.change == pytest.approx(0.1) and slope.low < 0


def test_a_mistyped_year_does_not_flatten_a_trend():
    years, documents = np.array([1900.0, 2001, 2002, 2003]), np.array([1, 100, 100, 100])
    (slope,) = Periods(years, documents).slopes([YearlySizes(np.array([0, 20, 40, 60]), 0.24)])
    assert slope.change == pytest.approx(0.2, abs=0.01)


def test_a_communitys_band_is_wilsons_interval():
    documents, sizes = np.array([3, 40]), np.array([0, 12])
    band = Periods(np.array([2000, 2001]), documents).band(YearlySizes(sizes, 12 / 43 * 31 / 43))
    wilson = [stats.binomtest(k, n).proportion_ci(method="wilson") for k, n in ((0, 3), (12, 40))]
    np.testing.assert_allclose(np.transpose(band), wilson, atol=1e-6)


def test_shares_are_of_each_year_so_a_growing_collection_alone_makes_no_trend(cli, tmp_path):
    rows = [{"text": THEMES["ink"], "date": None}] * 7
    for year in range(10):
        tenths = {"bees": 0.5 + 0.6 * year, "boats": 6.5 - 0.6 * year, "ink": 3}
        for theme, share in tenths.items():
            row = {"text": THEMES[theme], "date": f"{2010 + year}-03-01"}
            rows += [row] * round(share * (3 + year))
    model = LinkTopicModel(3, n_blocks=3, n_sweeps=20, ranker=False, random_state=0)
    model.fit(read_corpus(rows, language="en")).save(path := tmp_path / "model.ltm")
    outcome = cli("trends", path, "--json")
    result = outcome.json
    assert result == model.trends() and "left out: 7" in outcome.err
    assert (result["years"], result["undated"]) == (list(range(2010, 2020)), 7)

    years = np.array(model.metadata_["year"], float)
    members = {"topics": model.doc_topics_, "communities": np.eye(3)[model.block_model_.labels_]}
    for kind, shares in members.items():
        sizes = [shares[years == year].sum(axis=0) for year in result["years"]]
        np.testing.assert_allclose(
            [one["sizes"] for one in result[kind]], np.transpose(sizes), 1e-5
        )
        trend_of = {
            theme: result[kind][shares[[r["text"] for r in rows].index(text)].argmax()]["trend"]
            for theme, text in THEMES.items()
        }
        assert trend_of == {"bees": "rising", "boats": "fading", "ink": "unclear"}
    lines = cli("trends", path).out.splitlines()
    assert [line.split()[2] for line in lines[3:6]] == ["rising", "unclear", "fading"]
    last = cli("trends", path, "--by-year").out.splitlines()[6]
    assert last.split() == ["all", *map(str, result["documents"])]


def test_two_years_have_sizes_but_no_test():
    rows = [{"text": text, "year": 2020 + n % 2} for n in range(20) for text in THEMES.values()]
    model = LinkTopicModel(2, n_sweeps=2, ranker=False).fit(read_corpus(rows, language="en"))
    assert {(one["trend"], one["change"]) for one in model.trends()["topics"]} == {
        ("untested", None)
    }


def test_without_years_the_message_says_where_they_come_from():
    with pytest.raises(LinkTopicsError, match='"year" or "date" column'):
        small_model("plain").trends()


@pytest.mark.parametrize("size", [1, 2, 30])
def test_the_q_values_are_scipys(size):
    p_values = np.random.default_rng(0).random(size).round(1) ** 3
    assert _q_values(p_values) == pytest.approx(np.atleast_1d(false_discovery_control(p_values)))

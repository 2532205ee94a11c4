"""Trends over the years."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats
from scipy.stats import false_discovery_control

from benchmarks import trends as benchmark
from linktopics import LinkTopicModel, LinkTopicsError, read_corpus
from linktopics.describing.trends import (
    Periods,
    YearlySizes,
    _add_verdicts,
    _q_values,
    _series,
    trend_records,
)
from tests.named_subjects import subject_model
from tests.saved_models import contents
from tests.small_models import small_model

THEMES = {"bees": "bee hive honey wax", "boats": "boat oar weir lock", "ink": "ink toner jam tray"}


def verdicts(documents, logits, rng):
    """Of the communities that documents join with these years × communities log-odds."""
    places = np.arange(len(documents)).repeat(documents)
    labels = (logits[places] + rng.gumbel(size=logits[places].shape)).argmax(axis=1)
    calendar = Periods(2000.0 + np.arange(len(documents)), np.array(documents))
    members = [labels == k for k in range(logits.shape[1])]
    groups = [YearlySizes(np.bincount(places, own), own.var()) for own in members]
    _add_verdicts(found := _series(calendar, groups, [""] * len(groups)))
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
    band = Periods(np.array([2000, 2001]), documents).shares(YearlySizes(sizes, 12 / 43 * 31 / 43))
    band = band["shares_low"], band["shares_high"]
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


def test_abstracts_that_begin_and_lengthen_seldom_make_a_trend_or_hide_a_doubling():
    assert sum(benchmark.verdicts(seed, 2_000, doubling=False)[0] for seed in range(6)) <= 1
    assert sum(benchmark.verdicts(seed, 2_000, doubling=True)[1] for seed in range(4)) >= 3


def with_communities(fitted, **changes):
    found = replace(fitted.fit.communities, **changes)
    return replace(fitted, fit=replace(fitted.fit, communities=found))


def test_a_trend_that_other_starts_do_not_find_gets_no_verdict():
    corpus, subjects = benchmark.generate(1, 3_000, doubling=True)
    fitted = contents(LinkTopicModel(2, n_sweeps=2, ranker=False, random_state=0).fit(corpus))
    found, years = fitted.fit.communities, np.array(corpus.metadata["year"])
    number = np.bincount(found.labels[subjects == 0]).argmax()

    def trend(**changes):
        return trend_records(with_communities(fitted, **changes))["communities"][number]

    # The other starts leave out more and more of its members as the years go by.
    dropped = np.random.default_rng(0).random(3_000) > 1 / (1 + (years - 1990) / 20)
    restarts = np.where(dropped & (found.labels == number), 99, found.labels)
    assert trend()["trend"] == "rising"
    assert trend(restarts=np.column_stack([restarts] * 2))["trend"] == "unclear"
    unstable = trend(stability=0.4 * found.stability)
    assert (unstable["trend"], unstable["change"]) == ("unstable", None)


def test_background_topics_and_unplaced_documents_have_no_part_in_the_trends():
    fitted = contents(subject_model())
    result = trend_records(with_communities(fitted, placed=np.arange(161) % 160 >= 20))
    assert (sum(result["documents"]), result["unplaced"], result["undated"]) == (140, 20, 1)
    (background,) = (one for one in result["topics"] if one["background"])
    assert (background["trend"], background["p_value"]) == ("background", None)
    subjects = [one["shares"] for one in result["topics"] if one is not background]
    np.testing.assert_allclose(np.sum(subjects, axis=0), 1, rtol=1e-5)


def test_a_thin_tail_of_years_is_one_period():
    years = np.array([1950.0, 1970, 1998, 1999, 2000, 2001])
    periods = Periods(years, np.array([1, 1, 4, 7, 50, 50])).records()
    assert periods[0] == {"first": 1950, "median": 1999, "last": 1999, "documents": 13}
    assert len(periods) == 3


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

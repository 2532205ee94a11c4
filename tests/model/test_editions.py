"""Works are ranked with their editions and translations beneath."""

import csv

import pytest

from linktopics import LinkTopicModel, load, read_corpus
from linktopics.describing.cited_works import Citations
from linktopics.reading.citations import editions

BOOK = "Dogwood D, 1962, RIVERS TIME"
ARTICLE = "Fir F, 1986, BEE SET SYST, V20, P87"
FULL = "Fir, F.T., Intuitive bee sets (1986) Bee Sets and Systems, 20 (1), pp. 87-96"


def export(path, lists):
    with path.open("w", newline="") as file:
        rows = [["X Y", f"Paper {n} on bees", f"WOS:{n}", own] for n, own in enumerate(lists)]
        csv.writer(file).writerows([["AU", "TI", "UT", "CR"], *rows])
    return read_corpus(path, language="en", max_share=1)


@pytest.fixture
def ranking(tmp_path):
    """The label and citers of each work, when each paper has one of the lists of references."""

    def run(*lists):
        corpus = export(tmp_path / "a.csv", lists)
        citations = Citations(corpus._table, corpus.links, corpus.references)
        works = map(citations.record, citations.ranked())
        return [(work["label"], work["cited_by"]) for work in works]

    return run


@pytest.mark.filterwarnings("ignore:Only 0 of")
class TestRanking:
    @pytest.mark.parametrize(
        "other",
        [
            "Dogwood D., 1996, RIVERS TIME",
            "DOGWOOD D, 1962, RIVERS TIME, P12",
            "Dogwood D, 1962, RIVERS TIME, pxii",
            "Dogwood D, 1970, RIVRES TIME",
            "Dogwood D, 1970, RIVERS TIME HIST FLO",
            "Dogwood D, 1975, TIME RIVIERES",
            "Dogwood Dan, 2010, Rivers of Time: A History of Floods",
            "Dogwood D, 1962, RIVERS TIME, DOI 10.5555/odd",
            "Dogwod D, 1962, RIVERS TIME",
            "[Anonymous], 1962, RIVERS TIME",
        ],
    )
    def test_a_variant_counts_for_its_book_and_leaves_the_label_alone(self, ranking, other):
        assert ranking(other, *[BOOK] * 5) == [("Dogwood (1962). RIVERS TIME", 6)]

    @pytest.mark.parametrize(
        "references",
        [
            (BOOK, "Dogwood E, 1996, RIVERS TIME"),
            (BOOK, "Dogwood D, 1996, RIVERS SPACE"),
            ("Elm E, 1990, STAR ATLAS, V1", "Elm E, 1995, STAR ATLAS, V2"),
            ("Elm E, 1990, P IEEE STAR C", "Elm E, 1995, P IEEE STAR C"),
            ("Elm E, 1990, STAR NEWS, V1, P2", "Elm E, 1995, STAR NEWS, V6, P2"),
            ("Elm E, 1990, STAR DAYS, P1", "Elm E, 1990, STAR DAYS, P9"),
            ("Elm E., Microeconomics of tea, (1990)", "Elm E., Macroeconomics of tea, (1995)"),
            ("Elm E., Physics for music, (1990)", "Elm E., Music for physics, (1995)"),
            ("Elm E., Star maps: the north, (1990)", "Elm E., Star maps: the south, (1995)"),
            ("Elm E., Star maps, Sky, 1, pp. 2-9, (1990)", "Elm E., Star maps, (1995)"),
            (
                "Elm E., Old Stars, Sky, 1, p. 2, (1937)",
                "Elm E., Old Stars, Suns and Moons, (1936)",
            ),
        ],
    )
    def test_different_works_of_one_surname_stay_apart(self, ranking, references):
        assert [count for _, count in ranking(*references)] == [1, 1]

    @pytest.mark.parametrize(
        "references",
        [
            [
                FULL,
                f"{FULL}. , https://doi.org/10.5555/S01(86)80",
                f"{FULL}. , 10.5555/S01(86, )80",
            ],
            [f"{ARTICLE}, DOI 10.5555/a", f"{ARTICLE}, DOI 10.7777/b", ARTICLE],
            [f"{ARTICLE}, DOI 10.5555/a"] * 4 + [f"{ARTICLE}, DOI 10.5555/b", ARTICLE],
            [ARTICLE, ARTICLE.replace("P87", "PS87")],
            [ARTICLE.replace(", V20", ""), ARTICLE.replace(", P87", "")],
            [ARTICLE] * 4 + [ARTICLE.replace("1986", "1987")],
        ],
    )
    def test_an_odd_doi_year_or_place_does_not_split_an_article(self, ranking, references):
        assert [count for _, count in ranking(*references)] == [len(references)]

    def test_the_commonest_spelling_wins_however_its_citers_differ_otherwise(self, ranking):
        right = [f"{name}, 1991, 10 PROBLEMS BEES" for name in ("Alder A", "Alder A.", "ALDER A")]
        wrong = ["Alder A, 1991, 10 PRBLEMS BEES, P4"] * 2
        assert ranking(*wrong, *right) == [("Alder (1991). 10 PROBLEMS BEES", 5)]

    def test_two_articles_of_one_volume_with_no_pages_have_two_labels(self, ranking):
        found = ranking(*(f"Fir F, 2008, J HIVE, V9, DOI 10.5555/{n}" for n in "ab"))
        assert found == [(f"Fir (2008). J HIVE, 9, 10.5555/{n}", 1) for n in "ab"]

    def test_one_citers_volume_stays_out_of_a_books_label(self, ranking):
        known = f"{BOOK}, DOI 10.5555/book"
        odd = known.replace("TIME", "TIME, V2, P5")
        assert ranking(odd, *[known] * 5) == [("Dogwood (1962). RIVERS TIME", 6)]

    def test_a_placeholder_or_a_newspaper_is_no_work(self, ranking):
        signed = [f"{name} A, 2001, DAILY HIVE" for name in ("Ash", "Box", "Cob")]
        vague = [
            "Birch B, 2001, [No title captured]",
            "[Anonymous], 2001, DAILY HIVE",
            "Fir F, 2001",
            "NA",
        ]
        assert [count for _, count in ranking(*signed, *vague * 2)] == [1, 1, 1]

    def test_editions_are_listed_and_a_draft_that_cites_one_is_offered_none(self, tmp_path):
        later = BOOK.replace("1962", "1996")
        lists = [BOOK, f"{BOOK}; {later}", later, later, *[ARTICLE] * 3]
        corpus = export(tmp_path / "a.csv", lists)
        model = LinkTopicModel(2, n_sweeps=2, ranker=False, random_state=0).fit(corpus)
        book, article = model.cited()["works"]
        assert (book["cited_by"], book["year"], article["editions"]) == (4, 1996, [])
        assert book["editions"] == [
            {"label": "Dogwood (1996). RIVERS TIME", "year": 1996, "cited_by": 3},
            {"label": "Dogwood (1962). RIVERS TIME", "year": 1962, "cited_by": 2},
        ]

        def offered(**given):
            works = model.draft("bees", outside=True, **given)["works"]
            return sorted(work["label"] for work in works if work["id"] is None)

        assert offered() == [book["label"], article["label"]]
        (bib := tmp_path / "a.bib").write_text(
            "@book{d, author={Dogwood, Dan}, title={Rivers of Time}, year=1962}"
        )
        assert offered(bibliography=bib) == [article["label"]]

    def test_a_model_stores_its_editions_and_an_update_renews_them(self, tmp_path, monkeypatch):
        corpus = export(tmp_path / "a.csv", [BOOK, BOOK, ARTICLE])
        model = LinkTopicModel(2, n_sweeps=2, ranker=False, random_state=0).fit(corpus)
        model.update(export(tmp_path / "a.csv", [BOOK, BOOK, ARTICLE, BOOK.replace("62", "96")]))
        model.save(tmp_path / "a.ltm")
        monkeypatch.delattr(editions, "with_editions")
        book = load(tmp_path / "a.ltm").cited()["works"][0]
        assert [(one["year"], one["cited_by"]) for one in book["editions"]] == [
            (1962, 2),
            (1996, 1),
        ]


@pytest.mark.filterwarnings("ignore:Only 0 of")
@pytest.mark.parametrize(
    ("cited", "citers"),
    [
        ({"1980, LECTURES": 4, "1985, LECTURES, V2": 3, "1990, LECTURES, VVII": 2}, [4, 3, 2]),
        ({"1980, LECTURES": 4, "1985, LECTURES, VI": 3, "1990, LECTURES, V2": 2}, [7, 2]),
        ({"1980, LECTURES": 4, "1985, LECTURES, V2": 1, "1990, LECTURES, V3": 1}, [6]),
        ({"1980, LECTURES VOL I": 4, "1990, LECTURES VOL III": 3}, [4, 3]),
    ],
)
def test_the_volumes_of_a_series_are_apart_but_a_stray_volume_splits_no_book(
    ranking, cited, citers
):
    lists = [f"Elm E, {work}" for work, n in cited.items() for _ in range(n)]
    assert [n for _, n in ranking(*lists)] == citers

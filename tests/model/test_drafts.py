"""What a draft should cite."""

import bibtexparser
import numpy as np
import pytest

from linktopics import (
    LinkTopicModel,
    LinkTopicsError,
    LinkTopicsWarning,
    export_bibliography,
    read_corpus,
)
from linktopics.base.output_kinds import kind_of
from linktopics.describing.cited_works import Citations
from linktopics.ranking.scorer import compute_features
from linktopics.reading.companions import read_bibliography, read_draft
from linktopics.suggestions.draft_signals import (
    BIBLIOGRAPHY_SIGNALS,
    TEXT_SIGNALS,
    CitationIndex,
    Draft,
)
from linktopics.suggestions.drafts import BIBLIOGRAPHY_PRIOR, TEXT_PRIOR
from tests import cited_papers
from tests.cited_papers import classics
from tests.reading import writers
from tests.saved_models import contents
from tests.small_models import small_model

TEXT = "The queen bee leaves the hive for pollen"


def fit(corpus):
    return LinkTopicModel(3, model="lda", n_sweeps=2, ranker=False, random_state=0).fit(corpus)


def index_of(model):
    fitted = contents(model)
    return CitationIndex(Citations.of(fitted), fitted.fit.counts, fitted.lexicon)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return fit(cited_papers.read(tmp_path_factory.mktemp("export")))


def numbers(result):
    known = {writers.surname(n): n for n in range(1000)}
    return [known[work["author"].partition(",")[0]] for work in result["works"]]


def entry(n):
    return (
        f"@article{{key{n}, author={{Jo {writers.surname(n)}}}, title={{Any title {n}}}, "
        "journal={Journal of Examples}, "
        f"year={writers.year(n)}, volume={writers.volume(n)}, pages={{{writers.page(n)}--2000}}}}\n"
    )


def test_only_documents_are_offered_unless_outside_works_are_asked_for(model):
    inside = model.draft(TEXT, n=10)
    assert len(inside["works"]) == 10
    assert all(n < cited_papers.N and n % 3 == 0 for n in numbers(inside))
    every = model.draft(TEXT, n=4, outside=True)
    assert sorted(numbers(every)) == classics(0)
    first = every["works"][0]
    assert first["id"] is None and "cited by 20 papers of the collection" in first["reasons"]


@pytest.mark.parametrize("year", [1990, 1999, 2010])
def test_no_later_work_is_offered(model, year):
    works = model.draft(TEXT, n=500, outside=True, year=year)["works"]
    assert year - 3 < max(work["year"] for work in works) <= year


def test_the_bibliography_is_evidence_and_is_never_offered(model, tmp_path):
    one, other = classics(0)[2:]
    (bib := tmp_path / "own.bib").write_text(entry(one) + entry(33) + entry(999))
    result = model.draft(TEXT, bibliography=bib, outside=True, n=500)
    assert numbers(result)[0] == other and not {one, 33} & set(numbers(result))
    assert any(why.startswith("cited together with") for why in result["works"][0]["reasons"])
    assert result["bibliography"] == {"works": 3, "unknown": ["Tititi (1999). Any title 999"]}


def test_a_preprint_in_the_bibliography_stands_for_the_paper(tmp_path):
    papers, title = cited_papers.papers(), "How the queen bee finds her way to the hive"
    papers[0] = papers[0]._replace(title=title)
    model = fit(cited_papers.read(tmp_path, papers))
    (ris := tmp_path / "own.ris").write_text(f"TY  - GEN\nTI  - {title}.\nPY  - 1988\nER  - \n")
    assert 0 in numbers(model.draft(TEXT, n=90))
    assert 0 not in numbers(model.draft(TEXT, n=90, bibliography=[ris]))


def test_documents_that_the_draft_could_not_have_read_change_no_signal(model):
    index = index_of(model)
    visible = index.citations.years[: cited_papers.N] < 2005
    words, cited = index.words[[0]].toarray()[0], index.cites[[3]].indices

    def features():
        works = (draft := Draft(index, words, cited, visible, 2004)).candidates()
        return works, compute_features(TEXT_SIGNALS + BIBLIOGRAPHY_SIGNALS, draft, works[None])

    works, before = features()
    index.cites = index.cites.multiply(visible[:, None]).tocsr()
    index.citers = index.cites.T.tocsr()
    works_after, after = features()
    assert works.tolist() == works_after.tolist()
    assert before.keys() == (TEXT_PRIOR | BIBLIOGRAPHY_PRIOR).keys()
    for name, values in before.items():
        np.testing.assert_allclose(values * 1.0, after[name] * 1.0, 1e-6, err_msg=name)


def test_the_weights_follow_the_collections_own_habit(tmp_path):
    def first_year(cited):
        papers = [
            p._replace(cites=cited(p.number) * (p.number % 30 > 2)) for p in cited_papers.papers()
        ]
        return fit(cited_papers.read(tmp_path, papers)).draft(TEXT)["works"][0]["year"]

    assert first_year(lambda n: [n - 3]) == 2017
    assert first_year(lambda n: [n % 3 + 30 * (n // 30)]) == 1990


def test_every_reason_of_a_work_is_true(model, tmp_path):
    papers, own = cited_papers.papers(), {classics(0)[2], 33, 3}
    (bib := tmp_path / "own.bib").write_text("".join(map(entry, own)))
    result, seen = model.draft(TEXT, bibliography=bib, outside=True, n=20), set()
    for n, work in zip(numbers(result), result["works"], strict=True):
        citers = [paper for paper in papers if n in paper.cites]
        together = own & {cited for paper in citers for cited in paper.cites}
        cites = own & set(papers[n].cites) if n < cited_papers.N else ()
        true = {
            "papers of the collection": f"cited by {len(citers)} papers of the collection",
            "cited together": f"cited together with {len(together)} of your references",
            "cites ": f"cites {len(cites)} of your references",
        }
        assert work["reasons"]
        for why in work["reasons"]:
            for kind in (kind for kind in true if kind in why):
                assert why == true[kind]
                seen.add(kind)
            if why.startswith("shared words: "):
                assert set(why[14:].split(", ")) <= set(TEXT.split()) & set(
                    cited_papers.THEMES[n % 3]
                )
            elif "a similar paper" in why:
                assert any(f"Study {paper.number}”" in why for paper in citers)
    assert len(seen) == 3


def test_a_collection_without_references_answers_from_its_links():
    model = small_model("plain")
    text = " ".join(model.vocabulary_[:3])
    with pytest.warns(LinkTopicsWarning, match="no outside works"):
        works = model.draft(text, n=3, outside=True)["works"]
    assert len(works) == 3 and all(work["id"] in model.ids_ and work["reasons"] for work in works)


def test_latex_gives_its_title_and_prose_with_what_it_includes(tmp_path):
    (tmp_path / "body.tex").write_text(
        r"Hives \emph{in na\"ive hands} % no printer" "\n" r"\input{main}"
    )
    (main := tmp_path / "main.tex").write_text(
        r"\documentclass{paper}\usepackage{toner}\title[Short]{The {Queen}}\begin{document}"
        r"\section{Wax}\label{sec:tray} 5\% \citep[see][]{boat2001} $\alpha=oar$ \input{body}"
        r"\input{gone}\includegraphics[width=2cm]{weir}\bibliography{bank}\end{document} lock"
    )
    with pytest.warns(LinkTopicsWarning, match='includes "gone"'):
        words = read_draft(main).text.lower().replace("§", "").split()
    assert words == ["the", "queen", "wax", "5%", "hives", "in", "naïve", "hands"]


def test_markdown_gives_its_title_abstract_and_prose(tmp_path):
    (path := tmp_path / "a.md").write_text("---\ntitle: Bees\nabstract: Wax\n---\n[Hives](boat.md)")
    assert read_draft(path).text.split() == ["Bees", "Wax", "Hives"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("nothing familiar", {}, "no word that the collection uses"),
        ("paper.tex", {}, "only the name of a file"),
        (["bee"], {}, "neither a text nor a Path"),
        (TEXT, {"year": 1900}, "every document is later than 1900"),
        (TEXT, {"year": "2001"}, "whole number"),
        (TEXT, {"bibliography": __file__}, "not a bibliography"),
    ],
)
def test_bad_input_is_named(model, text, options, message):
    with pytest.raises(LinkTopicsError, match=message):
        model.draft(text, **options)


@pytest.mark.parametrize("ending", [".ris", ".bib"])
def test_the_command_writes_works_that_match_themselves(cli, model, tmp_path, ending):
    model.save(path := tmp_path / "model.ltm")
    (draft := tmp_path / "draft.txt").write_text(TEXT)
    out = tmp_path / f"cite{ending}"
    result = cli("draft", path, draft, "--outside", "--top", 8, "-o", out, "--json").json
    assert result == model.draft(TEXT, outside=True, n=8) and kind_of(out) == "bibliography"
    again = cli("draft", path, "--text", TEXT, "--outside", "--bib", out)
    assert "8 of the 8" in again.err and again.out.startswith("  1. ")
    assert not any(work["label"] + "\n" in again.out for work in result["works"])
    kept = out.read_bytes()
    assert cli("draft", path, draft, "--bib", out, "-o", out).code == 1 and out.read_bytes() == kept
    assert ".ris or .bib" in cli("draft", path, draft, "-o", tmp_path / "cite.txt").err


@pytest.mark.parametrize("ending", [".ris", ".bib"])
def test_awkward_text_stays_in_its_field(tmp_path, ending):
    title = "50% of R&D_1 costs #2 in Zürich"
    work = {"author": "Li, XY", "authors": ["Li, XY", "Bees and Co"], "year": 2001, "title": title}
    odd = {**work, "title": "a } b \\input{c},\nER  - \n@misc{d,", "doi": "10.5555/a_b"}
    export_bibliography([work, odd], path := tmp_path / f"a{ending}")
    first, second = read_bibliography(path)
    assert (first.title, first.author, second.doi) == (title, "Li, XY", "10.5555/a_b")
    if ending == ".bib":
        entries = bibtexparser.parse_string(path.read_text("utf-8")).entries
        assert [entry.key for entry in entries] == ["li2001", "li2001-2"]
        assert entries[0]["author"] == "Li, X. Y. and {Bees and Co}"
        assert "\\input" not in entries[1]["title"]


@pytest.mark.parametrize("title", ["How the queen bee leaves the hive in spring", "Swarms"])
def test_a_draft_is_not_told_to_cite_itself(tmp_path, title):
    path = tmp_path / "papers.csv"
    path.write_text(f"id,title,text\nown,{title},{TEXT}\nother,Pollen,A bee finds pollen\n")
    model = fit(read_corpus(path, language="en"))
    with pytest.warns(LinkTopicsWarning, match="is in the collection, as own"):
        works = model.draft(f"{title.upper()}\n{TEXT}")["works"]
    assert [work["id"] for work in works] == ["other"]
    assert model.draft("Swarms\nThe queen")["works"][0]["id"] == "own"

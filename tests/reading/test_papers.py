"""Folders of PDF and Word files, and manuscripts as drafts."""

import subprocess
import sys
import zipfile
from functools import partial

import pytest

from linktopics import LinkTopicModel, LinkTopicsError, read_corpus
from linktopics.base.threads import allowed_jobs
from linktopics.files import limits
from linktopics.reading.companions import read_draft
from linktopics.reading.papers import reference_lists, works
from linktopics.reading.papers.extraction import extract
from tests.reading.paper_writers import write_docx, write_pages, write_pdf

BEES = "Foraging of honey bees in clover meadows and orchards"
SOIL = "Earthworms and the turning of soil"
CITES_BEES = f"A. Roe and B. Poe. {BEES}. Apidologie, 12(3):1-9, 2001."
CITES_BOOK = "C. Darwin. The formation of vegetable mould. John Murray, 1881."
ALL_WORDS = {"min_documents": 1, "max_share": 1, "language": "en"}


def prose(subject, lines=12):
    places = [
        a + b for a in ("north", "south", "east", "west") for b in "abcdefghijklmnopqrstuvwxyz"
    ]
    return "\n".join(
        f"we saw {subject} at {place} with more {subject}." for place in places[:lines]
    )


@pytest.fixture
def library(tmp_path):
    folder = tmp_path / "library"
    write_pdf(folder / "1.pdf", BEES, prose("nectar"), [CITES_BOOK], foot="© 2001 The Authors")
    write_pdf(folder / "2.pdf", SOIL, prose("humus"), [CITES_BEES, CITES_BOOK], authors="Cy Doe")
    return folder


def test_the_page_describes_a_paper_whose_metadata_is_junk(tmp_path):
    foot = "Copyright 2004 Hive Press. https://doi.org/10.5555/Bees.7"
    junk = {"Title": "Microsoft Word - final.doc", "Author": "End User", "CreationDate": "D:2019"}
    authors = "Ann Roe1, Bo van Poe2 and Zoë Doe"
    path = write_pdf(tmp_path / "a.pdf", BEES, prose("wax"), authors=authors, foot=foot, **junk)
    people = ["Ann Roe", "Bo van Poe", "Zoë Doe"]
    assert extract(path.read_bytes())[:4] == (BEES, people, "2004", "10.5555/bees.7")


def test_a_journals_banner_in_larger_type_is_not_the_title(tmp_path):
    page = [(24, "Journal of Soil"), (20, "RESEARCH ARTICLE"), (16, SOIL), (10, "Cy Doe")]
    assert extract(write_pages(tmp_path / "a.pdf", [page]).read_bytes()).title == SOIL


def test_the_raised_letter_of_an_affiliation_is_no_part_of_a_name(tmp_path):
    byline = ["Ann Roe", "a", ", Bo Poe ", "b", ", Cy Hua"]
    page = [(18, BEES), (12, byline), (10, "Abstract")]
    paper = extract(write_pages(tmp_path / "a.pdf", [page]).read_bytes())
    assert paper.authors == ["Ann Roe", "Bo Poe", "Cy Hua"]


def test_a_footnotes_mark_does_not_end_a_title(tmp_path):
    page = [(18, "Bees*"), (18, ": Their Foraging"), (12, "Dr. Ann Roe"), (10, "Abstract")]
    paper = extract(write_pages(tmp_path / "a.pdf", [page]).read_bytes())
    assert paper[:2] == ("Bees: Their Foraging", ["Ann Roe"])


def test_bylines_affiliations_funders_and_notices_are_not_topic_text(tmp_path):
    kept = "we kept the hives on a roof of the University for seven years."
    lines = [
        "Key Laboratory of Hives, Northern Academy of Sciences",
        kept,
        "0927-0248/© 2015 Hive Press. All rights reserved.",
        "Permission to make digital or hard copies of this work is granted",
        "to some, and to others for a fee.",
        "Supported by the National Honey Foundation (Grant 7).",
    ]
    paper = extract(
        write_pdf(tmp_path / "a.pdf", "Wax", "\n".join(lines), [CITES_BOOK]).read_bytes()
    )
    assert paper.text.split() == ["Wax", "Abstract", *kept.split()]


def test_a_space_after_each_ligature_does_not_break_words(tmp_path):
    text = "the fi rst effi cient hive in a fl at fi eld"
    paper = extract(write_pages(tmp_path / "a.pdf", [[(18, BEES), (10, text)]]).read_bytes())
    assert "the first efficient hive in a flat field" in paper.text


def test_broken_words_are_joined_and_running_heads_dropped(tmp_path):
    text = f"the polli-\nnation of well-\nkept and well-kept hives\n{prose('wax', 100)}"
    paper = extract(write_pdf(tmp_path / "a.pdf", BEES, text, head="Apidologie").read_bytes())
    assert "the pollination of well-kept and" in paper.text
    assert "Apidologie" not in paper.text
    assert paper.text.count("we saw") == 100


def test_ligatures_that_a_font_left_unnamed_are_spelled_out(tmp_path):
    text = "an e\x0ecient hive is di\x0berent, su\x0eces and pays o\x0b"
    paper = extract(write_pages(tmp_path / "a.pdf", [[(18, BEES), (10, text)]]).read_bytes())
    assert "an efficient hive is different, suffices and pays off" in paper.text


STYLES = [
    "A. B. Roe and C. Poe. Bees in clover. In Proc. of Hives, pages 1-9, 2001.",
    "Ann B. Roe, Cy Poe, and Di Doe. 2001. Bees in clover. Apidologie, 12(3):1-9.",
    "Roe, A. B., & Poe, C. (2001). Bees in clover. Apidologie, 12, 1-9.",
    "Roe AB, Poe C, et al. Bees in clover. Apidologie. 2001;12(3):1-9.",
    "A. B. Roe and C. Poe, “Bees in clover,” Apidologie, vol. 12, pp. 1-9, 2001.",
    "Roe A.B., Poe C, Doe D. and Moe E. (2001). Bees in clover. Apidologie, 12, 1-9.",
    "Roe, Ann. “Bees in clover.” Apidologie 12, no. 3 (2001): 1-9.",
    "Roe, A.B., Poe, C.: Bees in clover. In: Hives, pp. 1-9 (2001)",
    "Roe, A.B., Poe, C., et al., 2001. Bees in clover. Apidologie 12, 1-9.",
    "A.B. Roe, C. Poe, Bees in clover, J. Apic. Res. 12 (2001) 1673-1679.",
    "A. B. Roe and C. Poe, Bees in clover, J. Apic. Res. 12, 1 (2001).",
    "Roe, Ann B., and Cy Poe. 2001. “Bees in clover.” Apidologie 12: 1-9.",
]


@pytest.mark.parametrize("reference", STYLES)
def test_an_unnumbered_list_is_split_and_parsed_in_each_usual_style(reference):
    words = reference.split()
    wrapped = [" ".join(words[:-4]), " ".join(words[-4:])]
    after = ["Appendix A", "Proofs follow."]
    text, references = reference_lists.split(["Bees fly.", "References", *wrapped * 3, *after])
    assert (text, references) == (["Bees fly.", *after], [reference] * 3)
    author, year, title, *_ = reference_lists.parts_of(reference)
    assert ("Roe" in author, "Poe" in author, year, title) == (True, False, 2001, "Bees in clover")


@pytest.mark.parametrize(
    "printed",
    [
        "[ {} ] A. B. Roe , C. Poe , Hive Lett. 2001 , 12 , 345 .",
        "[{}] A. B. Roe, C. Poe, Hive Lett. 12 (3) (2001) 345-350.",
        "{}A. B. Roe and C. Poe, Hive Lett. 12, 345 (2001).",
    ],
)
def test_a_list_with_no_heading_and_no_titles_is_found_and_parsed(printed):
    text, references = reference_lists.split(["Bees fly.", *map(printed.format, range(1, 7))])
    parts = ("A. B. Roe", 2001, "", "Hive Lett.", "12", "345")
    assert (text, list(map(reference_lists.parts_of, references))) == (["Bees fly."], [parts] * 6)


def test_a_list_without_a_heading_is_told_from_numbered_steps():
    steps = [f"{n}. Count the bees of 2001 again." for n in range(1, 7)]
    listed = [f"{n}. {CITES_BEES}" for n in range(1, 7)]
    methods = ["We counted bees."] * 20
    lines = [*steps, *listed[:3], *methods, *listed[3:]]
    assert reference_lists.split(lines) == ([*steps, *methods], [CITES_BEES] * 6)


def test_a_word_files_list_goes_on_past_an_entry_without_an_author(tmp_path):
    listed = [CITES_BEES, "Hive Notes. No date.", CITES_BOOK]
    paper = extract(write_docx(tmp_path / "a.docx", "Wax", "It melts.", listed).read_bytes())
    assert (paper.text, paper.references) == ("Wax\nIt melts.", [CITES_BEES, CITES_BOOK])


def test_a_word_files_hidden_text_is_not_read(tmp_path):
    with zipfile.ZipFile(write_docx(tmp_path / "a.docx", "Wax", "It melts.")) as archive:
        document = archive.read("word/document.xml").decode()
    runs = "".join(
        f"<w:r><w:rPr><w:vanish{state}/></w:rPr><w:t>{text}</w:t></w:r>"
        for state, text in (("", " Secret."), (' w:val="0"', " Slowly."))
    )
    with zipfile.ZipFile(tmp_path / "b.docx", "w") as archive:
        last = "melts.</w:t></w:r>"
        archive.writestr("word/document.xml", document.replace(last, last + runs))
    assert extract((tmp_path / "b.docx").read_bytes()).text.endswith("It melts. Slowly.")


def test_references_are_links_and_cited_works_but_not_words(library, read):
    write_docx(library / "3.docx", "Wax", prose("comb"), [f"Doe, C. (2003). {SOIL}. Pedon, 1, 2."])
    result = read(library, **ALL_WORDS)
    assert result.corpus.titles == [BEES, SOIL, "Wax"]
    assert result.links == {("2.pdf", "1.pdf"), ("3.docx", "2.pdf")}
    assert "comb" in result.words
    assert not {"darwin", "mould", "pedon"} & result.words
    references = result.corpus.references
    outside = [
        (w.author, w.year, n) for w, n in zip(references.works, references.cited_by, strict=True)
    ]
    assert outside[-1] == ("Darwin, C", 1881, 2)


def test_copies_merge_but_another_text_with_the_title_does_not(library, read):
    write_pdf(library / "preprint.pdf", BEES, prose("nectar", 10), [CITES_BOOK], foot="© 1999")
    write_pdf(library / "talk.pdf", BEES, "Slides, in brief.", [CITES_BOOK], authors="Di Moe")
    result = read(library, **ALL_WORDS)
    assert result.ids == ["1.pdf", "2.pdf", "talk.pdf"]
    assert result.links == {("2.pdf", "1.pdf")}


def test_each_unusable_file_is_named_with_its_cause_and_the_rest_are_read(library, read):
    (library / "cut.pdf").write_bytes((library / "1.pdf").read_bytes()[:300])
    (library / "cut.docx").write_bytes(write_docx(library / "cut.docx", "A", "b").read_bytes()[:99])
    (library / "~$lock.docx").write_bytes(b"\x05owner")
    write_pages(library / "scan.pdf", [[], []])
    write_pages(
        library / "codes.pdf", [[(10, "GIHKJ2=LNM=2=3PO7IQRE@3SUTWVXEZY[B]^1_aSXMbSU3cd7")]]
    )
    lock = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'1' * 64}>/U<{'2' * 64}>>>/ID[<00><00>]"
    write_pages(library / "locked.pdf", [[(10, BEES)]], trailer=lock)
    result = read(library, **ALL_WORDS)
    assert (result.ids, result.left_out["papers"]) == (["1.pdf", "2.pdf"], 5)
    for told in (
        "cut.docx, ",
        "codes.pdf: its fonts",
        "cut.pdf: it is damaged",
        "scan.pdf: it is scan",
        "locked.pdf: it needs",
    ):
        assert told in " ".join(result.findings.concerns())
    with pytest.raises(LinkTopicsError, match=r"scan\.pdf: it is scanned"):
        read(library / "scan.pdf")


@pytest.mark.parametrize(
    ("limit", "cause"),
    [("PAPER_SECONDS", "seconds to read"), ("PAPER_MEMORY_BYTES", "much memory")],
)
def test_a_file_past_a_limit_is_skipped(tmp_path, read, monkeypatch, limit, cause):
    path = write_pages(tmp_path / "long.pdf", [[(10, BEES)] * 50] * 300)
    monkeypatch.setattr(limits, limit, 0)
    with pytest.raises(LinkTopicsError, match=cause):
        read(path)


def test_a_worker_that_dies_costs_only_its_own_file(library, read, monkeypatch, request):
    def dying(content):
        import os

        return os._exit(1) if content == b"%PDF-" else extract(content)

    (library / "0.pdf").write_bytes(b"%PDF-")
    write_pdf(library / "3.pdf", "Read after the crash", prose("humus"))
    monkeypatch.setattr(works, "extract", dying)
    request.addfinalizer(partial(allowed_jobs.reset, allowed_jobs.set(1)))
    result = read(library, **ALL_WORDS)
    assert result.ids == ["1.pdf", "2.pdf", "3.pdf"]
    assert "0.pdf: it is damaged" in result.said


def test_the_threads_option_limits_the_workers(library, cli, monkeypatch):
    counts, real = [], works._workers
    monkeypatch.setattr(works, "_workers", lambda count: counts.append(count) or real(count))
    for threads in (1, 2):
        options = ("--threads", threads, "--sweeps", 2, "--topics", 2, "--model", "lda")
        cli("fit", library, "-o", library.parent / "m.ltm", *options)
    assert counts == [1, 2]


def test_a_script_needs_no_main_guard(tmp_path, monkeypatch):
    paper = write_pdf(tmp_path / "a.pdf", BEES, prose("wax"))
    script = tmp_path / "script.py"
    script.write_text(f"import linktopics\nprint(linktopics.read_corpus({str(paper)!r}).titles)")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert done.stdout == f"{[BEES]}\n"


@pytest.mark.parametrize(
    ("files", "is_papers"),
    [
        ({"README.md": "[one](1.pdf)"}, True),
        (
            {"ABCD2345/snapshot.html": "<p>x", "EFGH6789/a.html": "<p>y", "JKLM2345/b.html": "z"},
            True,
        ),
        ({"one.ris": "TY  - JOUR\nTI  - Hives\nER  -\n"}, True),
        ({"a.md": "bees", ".obsidian/app.json": "{}"}, False),
        ({"a.md": "bees [[b]]", "b.md": "soil"}, False),
        ({"a.md": "bees ![[1.pdf]]", "b.md": "soil [it](2.pdf)"}, False),
        ({"all.csv": "id,text\na,bees\nb,soil\nc,wax\n"}, False),
    ],
)
def test_papers_are_the_documents_unless_they_are_attachments(library, read, files, is_papers):
    write_pdf(library / "3.pdf", "Wax", prose("comb"))
    for name, text in files.items():
        (library / name).parent.mkdir(exist_ok=True)
        (library / name).write_text(text)
    assert {id_.endswith(".pdf") for id_ in read(library, **ALL_WORDS).ids} == {is_papers}
    assert read(library, format="papers", **ALL_WORDS).ids == ["1.pdf", "2.pdf", "3.pdf"]


def test_a_sync_extracts_only_what_changed_and_equals_a_fresh_reading(
    library, monkeypatch, own_cache
):
    model = LinkTopicModel(2, n_sweeps=2, random_state=0).fit(read_corpus(library, **ALL_WORDS))
    new = write_pdf(library / "new" / "3.pdf", "Wax", prose("propolis"), [CITES_BEES])
    extracted, real = [], works._Worker.extract
    monkeypatch.setattr(
        works._Worker, "extract", lambda self, data: extracted.append(data) or real(self, data)
    )
    model.update(sync=True)
    assert extracted == [new.read_bytes()]
    assert not any(b"propolis" in entry.read_bytes() for entry in own_cache.rglob("papers/*"))
    for entry in own_cache.rglob("papers/*"):
        entry.write_bytes(entry.read_bytes()[:50])
    fresh = read_corpus(library, **ALL_WORDS)
    assert len(extracted) == 4
    assert (list(model.ids_), sorted(model.vocabulary_)) == (fresh.ids, sorted(fresh.vocabulary))
    assert model.draft(new)["bibliography"] == {"works": 1, "unknown": []}


def test_a_models_folder_stays_notes_however_many_papers_are_added(library, read):
    write_pdf(library / "3.pdf", "Wax", prose("comb"))
    for name in "ab":
        (library / f"{name}.md").write_text("bees")
    assert read(library, **ALL_WORDS).ids == ["1.pdf", "2.pdf", "3.pdf"]
    assert read(library, known_ids=["a", "b"], **ALL_WORDS).ids == ["a", "b"]


def test_a_manuscripts_reference_list_is_what_it_cites(tmp_path):
    latex = r"\documentclass{article}\begin{document}Wax melts \cite{roe}. %s\end{document}"
    listed = rf"\begin{{thebibliography}}{{9}}\bibitem{{roe}} {CITES_BEES}\end{{thebibliography}}"
    (tmp_path / "a.tex").write_text(latex % listed)
    (tmp_path / "b.tex").write_text(latex % r"\bibliography{all}")
    (tmp_path / "all.bib").write_text(
        f"@article{{roe, author={{Roe, A}}, title={{{BEES}}}, year=2001}}\n"
        "@book{unused, author={Doe, C}, title={Soil}, year=1990}"
    )
    write_pdf(tmp_path / "c.pdf", "Wax", "Wax melts in the heat of the summer sun.", [CITES_BEES])
    write_docx(tmp_path / "d.docx", "Wax", "Wax melts.", [CITES_BEES])
    for name in ("a.tex", "b.tex", "c.pdf", "d.docx"):
        text, cites = read_draft(tmp_path / name)
        assert ("Wax melts" in text, "clover" in text) == (True, False)
        assert [(work.author, work.year, work.title) for work in cites] == [("Roe, A", 2001, BEES)]


def test_a_list_of_dois_is_refused_with_the_command_that_downloads_them(tmp_path, read):
    (tmp_path / "dois.txt").write_text("doi\n10.5555/a\nhttps://doi.org/10.5555/b\n")
    for given in (tmp_path / "dois.txt", tmp_path):
        with pytest.raises(LinkTopicsError, match="openalex --dois"):
            read(given)

"""The same two papers, as each program exports them."""

import json

import pytest

from linktopics.reading.citations.authors import split_authors, standard_name, with_initials
from linktopics.reading.citations.work import clean_abstract

MOSS, FERN = "Moss on old walls", "Ferns in deep shade"
A, B = "a" * 40, "b" * 40
SCOPUS_REFERENCE = f"Roe A., {MOSS}, Wall Plants, 3, pp. 7-9, (2001)"
WOS_REFERENCE = "Roe A, 2001, WALL PLANTS, V3, P7"


def pubmed_article(pmid, title, text, surname, year, references=""):
    return f"""<PubmedArticle><MedlineCitation><PMID>{pmid}</PMID><Article>
    <Journal><JournalIssue><PubDate><MedlineDate>{year} Spring</MedlineDate></PubDate>
    </JournalIssue><Title>Wall Plants</Title></Journal><ArticleTitle>{title}.</ArticleTitle>
    <Abstract><AbstractText>{text}</AbstractText></Abstract>
    <AuthorList><Author><LastName>{surname}</LastName><ForeName>Ann</ForeName></Author></AuthorList>
    </Article><CommentsCorrectionsList><CommentsCorrections><PMID>99</PMID></CommentsCorrections>
    </CommentsCorrectionsList></MedlineCitation>
    <PubmedData><ReferenceList>{references}</ReferenceList></PubmedData></PubmedArticle>"""


def endnote_record(title, text, author, year):
    return f"""<record><contributors><authors><author><style>{author}</style></author></authors>
    </contributors><titles><title><style>{title}</style></title>
    <secondary-title>Wall Plants</secondary-title></titles><dates><year>{year}</year></dates>
    <abstract>{text}</abstract></record>"""


def both(template):
    papers = [(MOSS, "Damp stone.", "Roe", 2001, 1), (FERN, "Dim light.", "Poe", 2005, 2)]
    names = ("title", "text", "name", "year", "n")
    return "".join(template.format(**dict(zip(names, paper, strict=True))) for paper in papers)


# The file, its format, and the ids. The second paper cites the first, and one other work.
CITING = {
    "lens.csv": (
        "Lens ID,Title,Publication Year,Source Title,Author/s,Abstract,References\n"
        f"000-000-000-000-01X,{MOSS},2001,Wall Plants,Ann Roe,<jats:p>Damp stone.</jats:p>,\n"
        f"000-000-000-000-022,{FERN},2005,Wall Plants,Ann Poe,Dim light.,"
        "000-000-000-000-01X; 000-000-000-000-099\n",
        "lens",
        ["000-000-000-000-01X", "000-000-000-000-022"],
    ),
    "dimensions.csv": (
        '"About the data: Exported on May 1, 2020."\n'
        "Rank,Publication ID,Title,Abstract,Source title,PubYear,Authors,Cited references\n"
        f'1,pub.1,{MOSS},Damp stone.,Wall Plants,2001,"Roe, Ann",\n'
        f'2,pub.2,{FERN},Dim light.,Wall Plants,2005,"Poe, Ann","[Roe, Ann; Li, X]|[ur.1; ur.2]|'
        'Wall Plants|2001|3|1|7-9||pub.1|4;[Old, O]|[]|Nature|1950|1||5|10.5555/old|pub.9|"\n',
        "dimensions",
        ["pub.1", "pub.2"],
    ),
    "papers.json": (
        json.dumps(
            {
                "data": [
                    {"paperId": id_, "title": title, "abstract": text, "year": year}
                    | {"journal": {"name": "Wall Plants"}, "authors": [{"name": name}]}
                    | {"references": cited}
                    for id_, title, text, year, name, cited in [
                        (A, MOSS, "Damp stone.", 2001, "A. Roe", []),
                        (B, FERN, "Dim light.", 2005, "A. Poe", [{"paperId": A}, {"title": "Old"}]),
                    ]
                ]
            }
        ),
        "semanticscholar",
        [A, B],
    ),
    "works.csv": (
        "Title,Author,Year,Work ID,Source,Cites,Abstract\n"
        f"{MOSS},Ann Roe,2001,W1,Wall Plants,,Damp stone.\n"
        f"{FERN},Ann Poe,2005,W2,Wall Plants,W1|W9,Dim light.\n",
        "openalex",
        ["W1", "W2"],
    ),
    "efetch.xml": (
        '<?xml version="1.0"?>\n<!DOCTYPE PubmedArticleSet SYSTEM "absent.dtd"><PubmedArticleSet>'
        + pubmed_article(1, MOSS, "Damp <i>stone</i>.", "Roe", 2001)
        + pubmed_article(
            *(2, FERN, "Dim light.", "Poe", 2005),
            '<Reference><ArticleIdList><ArticleId IdType="pubmed">1</ArticleId></ArticleIdList>'
            "</Reference><Reference><Citation>Old O. Lichen. Nature. 1950;1:5</Citation>"
            "</Reference>",
        )
        + "</PubmedArticleSet>",
        "pubmed",
        ["1", "2"],
    ),
    "savedrecs.txt": (
        "PT\tAU\tTI\tAB\tSO\tCR\tPY\tVL\tBP\tUT\n"
        f"J\tRoe, A\t{MOSS}\tDamp stone.\tWall Plants\t\t2001\t3\t7\tWOS:1\t\n"
        f'J\tPoe, A\t{FERN}\tDim light.\tWall Plants\t"Old O, 1950, X; {WOS_REFERENCE}'
        "\t2005\t4\t1\tWOS:2\t\n",
        "wos",
        ["WOS:1", "WOS:2"],
    ),
    "bibliometrix.csv": (
        "AU,TI,AB,SO,PY,VL,BP,UT,CR\n"
        f"ROE A,{MOSS},Damp stone.,Wall Plants,2001,3,7,WOS:1,NA\n"
        f"POE A,{FERN},Dim light.,Wall Plants,2005,NA,NA,WOS:2,"
        f'"OLD O, 1950, X, DOI 10.5555/3.0.CO;2-X;{WOS_REFERENCE.upper()}"\n',
        "wos",
        ["WOS:1", "WOS:2"],
    ),
    "written by R.csv": (
        '"AU";"TI";"AB";"SO";"PY";"UT";"CR"\n'
        f'"ROE A";"{MOSS}";"Damp stone.";"Wall Plants";2001;"2-S2.0-1";""\n'
        f'"POE A";"{FERN}";"Dim light.";"Wall Plants";2005;"2-S2.0-2";'
        f'"OLD O., THE \\"LICHEN\\"; A LIFE, (1950); {SCOPUS_REFERENCE.upper()}"\n',
        "wos",
        ["2-s2.0-1", "2-s2.0-2"],
    ),
    "scopus.csv": (
        "Authors,Title,Year,Source title,Abstract,Funding Text 1,References,EID\n"
        f"Roe A.,{MOSS},2001,Wall Plants,© 2001 Wall Press LtdDamp stone.,Thanks,,2-s2.0-1\n"
        f"Poe A.,{FERN},2005,Wall Plants,Dim light.,Thanks,More thanks,"
        f'"Old O., Lichen, (1950); {SCOPUS_REFERENCE}",2-s2.0-2\n',
        "scopus",
        ["2-s2.0-1", "2-s2.0-2"],
    ),
}
NAMED = ["Roe2001", "Poe2005"]
WITHOUT_REFERENCES = {
    "medline.ris": (
        both(
            "PMID- {n}\nDP  - {year} Mar\nTI  - {title}.\nAB  -\n      {text}\n"
            "FAU - {name}, Ann\nAU  - {name} A\nJT  - Wall Plants\n\n"
        ),
        "pubmed",
        ["1", "2"],
    ),
    "library.enw": (
        both("%0 Book\n%A {name}, Ann\n%T {title}\n%J Wall Plants\n%D {year}\n%X {text}\n\n"),
        "endnote",
        NAMED,
    ),
    "library.xml": (
        "<xml><records>"
        + endnote_record(MOSS, "Damp stone.", "Roe, Ann", 2001)
        + endnote_record(FERN, "Dim light.", "Poe, Ann", 2005)
        + "</records></xml>",
        "endnote",
        NAMED,
    ),
    "refworks.txt": (
        both("RT Journal\nA1 {name},Ann\nT1 {title}\nJF Wall Plants\nYR {year}\nAB {text}\n\n"),
        "refworks",
        NAMED,
    ),
    "refworks.tsv": (
        "Authors, Primary\tTitle Primary\tPeriodical Full\tPub Year\tAbstract\tLinks\n"
        + both("{name},Ann\t{title}\tWall Plants\t{year}\t{text}\thttps://example.org/{n}\n"),
        "refworks",
        NAMED,
    ),
    "zotero.csv": (
        "Key,Item Type,Publication Year,Author,Title,Publication Title,Abstract Note,References\n"
        + both('KEY{n},book,{year},"{name}, Ann",{title},Wall Plants,{text},\n'),
        "zotero",
        ["KEY1", "KEY2"],
    ),
    "zotero.json": (
        both(
            '{{"id": "k{n}", "type": "book", "title": "{title}", "abstract": "{text}", '
            '"container-title": "Wall Plants", "issued": {{"date-parts": [[{year}, 5]]}}, '
            '"author": [{{"given": "Ann", "family": "{name}"}}]}}\n'
        ),
        "csl",
        ["k1", "k2"],
    ),
}
TITLES_ALONE = {
    "pubmed.csv": (
        "PMID,Title,Authors,Citation,Journal/Book,Publication Year\n"
        + both("{n},{title},{name} A.,Wall Pl. {year};3(1):7-9.,Wall Plants,{year}\n"),
        "pubmed",
        ["1", "2"],
    ),
    "springer.csv": (
        "Item Title,Publication Title,Item DOI,Authors,Publication Year\n"
        + both("{title},Wall Plants,10.5555/{n},Ann {name},{year}\n"),
        "springer",
        ["10.5555/1", "10.5555/2"],
    ),
    "scholar.csv": (
        "Authors,Title,Publication,Volume,Number,Pages,Year,Publisher\n"
        + both('"{name}, Ann; ",{title},Wall Plants,3,1,7-9,{year},\n'),
        "scholar",
        NAMED,
    ),
}
EXPORTS = CITING | WITHOUT_REFERENCES | TITLES_ALONE


@pytest.mark.parametrize("how", ["alone", "in a folder", "with its format named"])
@pytest.mark.parametrize("name", EXPORTS)
def test_each_export_gives_the_papers_their_links_and_their_metadata(read, write, name, how):
    content, format_, ids = EXPORTS[name]
    path = write(name, content)
    named = format_ if how == "with its format named" else None
    result = read(path.parent if how == "in a folder" else path, format=named, language="en")
    corpus = result.corpus
    assert (result.findings.formats, corpus.ids, corpus.titles) == ([format_], ids, [MOSS, FERN])
    texts = [f"{MOSS}\n\nDamp stone.", f"{FERN}\n\nDim light."]
    assert corpus.texts == ([MOSS, FERN] if name in TITLES_ALONE else texts)
    assert corpus.metadata["year"] == [2001, 2005]
    given = "Ann" if "Ann" in content else "A"
    assert corpus.metadata["authors"] == [[f"Roe, {given}"], [f"Poe, {given}"]]
    assert corpus.metadata["source"] == ["Wall Plants"] * 2
    assert result.links == ({(ids[1], ids[0])} if name in CITING else set())
    assert corpus.references.outside.sum() == (name in CITING)
    assert result.findings.concerns() == []


@pytest.mark.parametrize(
    ("field", "authors"),
    [
        ("Richter, HJ; van der Berg, P", None),
        ("RICHTER HJ;van der Berg P", None),
        ("Richter H.J., van der Berg P.", None),
        ("Richter, H.-J., van der Berg, P.", None),
        ("Richter HJ, van der Berg P.", None),
        ("Richter, Hans Jürgen (5560); van der Berg, Piet, Jr.", None),
        ("Hans J. Richter|Piet van der Berg", None),
        (["H. J. Richter", "van der Berg, Piet"], None),
        ("Mu\u0308ller, E\u0301mile", ["Müller, É"]),
        ("van der Berg, Piet Jan", ["van der Berg, PJ"]),
        ("World Health Organization; 王芳", ["World Health Organization", "王芳"]),
        ("[No author name available]", [""]),
    ],
)
def test_authors_have_the_same_initials_whoever_wrote_them(field, authors):
    expected = authors or ["Richter, HJ", "van der Berg, P"]
    assert [with_initials(standard_name(name)) for name in split_authors(field)] == expected


def test_a_merged_record_keeps_the_best_of_each_and_spellings_agree(read, write):
    web_of_science = write(
        "a.txt",
        "PT J\nAU Muller, J\nTI Moss\nSO WALL PLANTS & SOIL\nDE MOSS; C++\nTC 9\nDI 10.5555/m\nER\n"
        "PT J\nAU Muller, J\nTI Fern\nSO WALL PLANTS & SOIL\nDE MOSS; C\nTC 0\nER\n",
    )
    scopus = write(
        "b.csv",
        "Authors,Title,Year,Source title,Cited by,DOI,Author Keywords,EID\n"
        "Müller J.; Li X.,Moss,2001,Wall Plants and Soil,7,10.5555/M,moss; C++; damp,2-s2.0-1\n",
    )
    assert read([web_of_science, scopus]).corpus.metadata == {
        "year": [2001, None],
        "authors": [["Müller, J", "Li, X"], ["Müller, J"]],
        "source": ["Wall Plants and Soil"] * 2,
        "keywords": [["moss", "C++", "damp"], ["moss", "C"]],
        "cited_by": [9, 0],
        "doi": ["10.5555/m", None],
    }


def test_ris_and_bibtex_give_their_metadata(read, write):
    ris = "TY  - JOUR\nAU  - Roe, A.\nAU  - Li, X.\nTI  - Moss\nT2  - Walls\nPY  - 2001///\n"
    ris += "KW  - damp\nKW  - stone\nN1  - Cited By :4\nER  -\n"
    bibtex = """@article{a, author={Ann Roe and
        Li, Xu and others}, title={Moss}, journal={Walls}, year=2001, keywords={damp, stone},
        note={cited By 4}}"""
    for path, authors, type_ in [
        (write("a.ris", ris), ["Roe, A", "Li, X"], "JOUR"),
        (write("a.bib", bibtex), ["Roe, Ann", "Li, Xu"], "article"),
    ]:
        assert read(path).corpus._table.metadata_at(0) == {
            "year": 2001,
            "authors": authors,
            "type": [type_],
            "source": "Walls",
            "keywords": ["damp", "stone"],
            "cited_by": 4,
        }


def test_in_bibtex_a_value_may_hold_what_would_start_a_comment_or_an_entry(read, write):
    content = """@string{moss = "Moss"}
@string{Old = moss # { on old}}
@article(a, title = old # " walls, #1", abstract = {Up 40
% in rain, says
@wall (a bot).})
%@article{gone, title = {Gone}}
@set{s, entryset = {a, b}}
@book{b, title = {Ferns}, subtitle = {A guide}, cites = {a}}
"""
    result = read(write("a.bib", content))
    assert result.corpus.texts == [
        "Moss on old walls, #1\n\nUp 40 % in rain, says @wall (a bot).",
        "Ferns: A guide",
    ]
    assert result.links == {("b", "a")}


@pytest.mark.parametrize(
    ("title", "kept"),
    [("Sugars marked with [14C]", None), ("Moss on walls [Moos an Mauern]", "Moss on walls")],
)
def test_scopus_loses_a_titles_translation_but_no_other_brackets(read, write, title, kept):
    path = write("a.csv", f"Authors,Title,EID\nRoe A.,{title},2-s2.0-1\n")
    assert read(path).corpus.titles == [kept or title]


def test_a_copyright_sign_inside_a_sentence_is_text():
    text = "Mice (c) 2010 cohort were marked. A sign such as © deters nobody."
    assert clean_abstract(text) == text


def test_a_table_of_ones_own_with_scopuss_headings_stays_plain(read, write):
    content = "Title,Authors,Source title,Text\nMoss,Roe,Walls,<jats:p>Damp stone</jats:p>\n"
    result = read(write("a.csv", content))
    assert (result.findings.formats, result.corpus.texts) == (["table"], ["Moss\n\nDamp stone"])


@pytest.mark.parametrize(("length", "is_cut"), [(10, True), (9, False), (11, False)])
def test_lists_that_all_stop_at_ten_references_are_reported(read, write, length, is_cut):
    references = "; ".join(f"Old O., Lichen {n}, (1950)" for n in range(length))
    rows = both(f'{{name}} A.,{{title}},"{references}",2-s2.0-{{n}}\n')
    said = read(write("a.csv", f"Authors,Title,References,EID\n{rows}")).said
    assert ("stops at 10" in said) == is_cut


def test_an_openalex_abstract_may_hold_the_word_that_once_wrapped_the_index(read):
    work = {"id": "W1", "abstract_inverted_index": {"An": [0], "InvertedIndex": [1]}}
    assert read([work]).corpus.texts == ["An InvertedIndex"]


def test_what_a_spreadsheet_adds_changes_nothing(read, write):
    content, _, ids = CITING["scopus.csv"]
    assert read(write("a.csv", content.replace("\n", ",\n"))).links == {(ids[1], ids[0])}
    content, _, ids = CITING["dimensions.csv"]
    assert read(write("b.csv", f"{content},Total\n")).ids == ids


def test_xml_that_is_cut_short_is_refused_with_its_place(refusal, write):
    path = write("a.xml", "<PubmedArticleSet>\n<PubmedArticle><Medline")
    assert refusal(path).startswith(f"{path}, row 2: this is not valid XML")

"""Which columns of a table hold the ids, the text and the links, where their names are unusual."""

import pytest


def papers(n, **columns):
    return [
        {"Abstract": "peat moss", **{name: cell(row) for name, cell in columns.items()}}
        for row in range(n)
    ]


def test_the_id_is_a_column_that_is_unique_to_the_last_row(read):
    rows = papers(300, key=lambda row: f"k{min(row, 298)}", slug=lambda row: f"s{row}")
    assert read(rows).ids == [f"s{row}" for row in range(300)]


def test_references_by_doi_find_papers_that_also_have_an_address(read):
    rows = papers(
        3,
        paper_doi=lambda row: f"10.1/{row}",
        link=lambda row: f"https://example.org/{row}",
        references=lambda row: f"10.1/{row - 1}" if row else "",
    )
    assert read(rows).corpus.links.nnz == 2


@pytest.mark.parametrize(
    ("heading", "links", "hinted"), [("InternalReferences", 6, False), ("Cited by ids", 0, True)]
)
def test_a_column_of_other_rows_ids_gives_links_or_a_hint(read, heading, links, hinted):
    earlier = {heading: lambda row: ";".join(f"p{other}" for other in range(row))}
    result = read(papers(4, id=lambda row: f"p{row}", **earlier))
    assert result.corpus.links.nnz == links
    assert (f'--links-column "{heading}"' in result.said) == hinted


def test_references_to_no_row_stay_metadata(read):
    result = read(papers(2, id=lambda row: f"p{row}", other_references=lambda _: "Roe 2001"))
    assert result.corpus.metadata["other_references"] == ["Roe 2001"] * 2


def test_links_run_from_the_citing_column_wherever_it_stands(read, write):
    links = write("links.csv", "cited_paper,citing_paper\np0,p1\n")
    found = read(papers(2, id=lambda row: f"p{row}"), links).corpus.links
    assert found.toarray().tolist() == [[0, 0], [1, 0]]


def test_prose_without_spaces_is_found_under_any_heading(read):
    text = "我们在北京的大学研究机器学习方法"
    assert text in read([{"title": "Bees", "评论": text}]).corpus.texts[0]

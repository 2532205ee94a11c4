"""One collection written in every format, for the round-trip tests and benchmarks/reading.py."""

import csv
import gzip
import html
import json
from collections import Counter
from pathlib import Path
from typing import NamedTuple


class Paper(NamedTuple):
    number: int
    title: str
    text: str
    cites: list[int]
    """Numbers past the last paper are works outside the collection."""

    @property
    def id(self):
        return f"{self.number:03}"


class Written(NamedTuple):
    docs: Path
    links: Path | None = None


def surname(number):
    syllables = ["ba", "de", "ki", "lo", "mu", "na", "pe", "ro", "su", "ti"]
    return "".join(syllables[int(digit)] for digit in f"{number:03}").title()


def year(number):
    return 1990 + number % 30


def volume(number):
    return 1 + number % 70


def page(number):
    return 1 + number * 7 % 1900


def doi(number):
    """Half of the works have one."""
    return f"10.5555/Work.{number}" if number % 2 else ""


def title_of(papers, number):
    return papers[number].title if number < len(papers) else f"Another work, numbered {number}"


def inside(papers, paper):
    return [papers[number] for number in paper.cites if number < len(papers)]


def write_rows(path, header, rows, encoding="utf-8", **dialect):
    opener = gzip.open if path.suffix == ".gz" else open
    with opener(path, "wt", encoding=encoding, newline="") as file:
        writer = csv.writer(file, **dialect)
        writer.writerows([header] if header else [])
        writer.writerows(rows)
    return path


def write_lines(path, lines, encoding="utf-8"):
    with path.open("w", encoding=encoding) as file:
        file.writelines(f"{line}\n" for line in lines)
    return path


def edges(papers):
    return ((paper.id, cited.id) for paper in papers for cited in inside(papers, paper))


def records(papers):
    for p in papers:
        yield {
            "id": p.id,
            "title": p.title,
            "text": p.text,
            "links": [c.id for c in inside(papers, p)],
        }


def csv_with_edge_list(folder, papers):
    rows = ((p.id, p.title, p.text) for p in papers)
    docs = write_rows(folder / "docs.csv", ["id", "title", "text"], rows)
    return Written(docs, write_rows(folder / "links.csv", ["source", "target"], edges(papers)))


def gzipped_tsv(folder, papers):
    rows = ((r["id"], r["title"], r["text"], "; ".join(r["links"])) for r in records(papers))
    header = ["ID", "Title", "Body", "Links"]
    return Written(write_rows(folder / "docs.tsv.gz", header, rows, delimiter="\t"))


def json_lines(folder, papers):
    return Written(write_lines(folder / "docs.jsonl", map(json.dumps, records(papers))))


def json_array(folder, papers):
    text = json.dumps({"documents": list(records(papers))}, indent=1, ensure_ascii=False)
    return Written(write_lines(folder / "docs.json", [text]))


def xlsx(folder, papers):
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    documents, links = book.create_sheet("Papers"), book.create_sheet("Links")
    for row in [("id", "title", "text"), *((p.id, p.title, p.text) for p in papers)]:
        documents.append(row)
    for row in [("from", "to"), *edges(papers)]:
        links.append(row)
    book.save(folder / "docs.xlsx")
    return Written(folder / "docs.xlsx")


def parquet(folder, papers):
    import pyarrow.parquet

    table = pyarrow.Table.from_pylist(list(records(papers)))
    pyarrow.parquet.write_table(table, folder / "docs.parquet")
    return Written(folder / "docs.parquet")


def _bags(folder, papers):
    bags = [Counter(f"{p.title} {p.text}".lower().split()) for p in papers]
    words = sorted(set().union(*bags))
    write_lines(folder / "vocab.txt", words)
    return bags, {word: column for column, word in enumerate(words)}


def ldac(folder, papers):
    bags, columns = _bags(folder, papers)
    lines = (" ".join([str(len(b)), *(f"{columns[w]}:{n}" for w, n in b.items())]) for b in bags)
    pairs = (f"{int(source)}\t{int(target)}" for source, target in edges(papers))
    return Written(write_lines(folder / "a.ldac", lines), write_lines(folder / "links.tsv", pairs))


def linqs(folder, papers):
    bags, columns = _bags(folder, papers)
    rows = (
        [p.id, *(bag[w] for w in columns), "label"] for p, bag in zip(papers, bags, strict=True)
    )
    write_lines(folder / "a.cites", (f"{target} {source}" for source, target in edges(papers)))
    return Written(write_rows(folder / "a.content", None, rows, delimiter="\t"))


def wide_counts(folder, papers):
    bags, columns = _bags(folder, papers)
    rows = ([p.id, *(bag[w] for w in columns), 0, 0] for p, bag in zip(papers, bags, strict=True))
    docs = write_rows(folder / "counts.csv", ["id", *columns, "unused1", "unused2"], rows)
    return Written(docs, write_rows(folder / "links.csv", ["source", "target"], edges(papers)))


def _write_pages(folder, papers, suffix, content):
    for paper in papers:
        path = folder / f"part {paper.number // 100}" / f"Note {paper.id}{suffix}"
        path.parent.mkdir(exist_ok=True)
        path.write_text(content(paper), encoding="utf-8")
    return Written(folder)


def _address(paper, suffix):
    return f"../part%20{paper.number // 100}/Note%20{paper.id}{suffix}"


def markdown(folder, papers):
    def link(paper, way):
        address = _address(paper, ".md")
        return [
            f"[[note {paper.id}]]",
            f"[[part {paper.number // 100}/Note {paper.id}#Heading|→]]",
            f"[→]({address}#heading)",
            f"[→][{paper.id}]\n\n[{paper.id}]: {address}",
            f"![[Note {paper.id}]]",
            f"[[Alias of {paper.id}]]",
        ][way % 6]

    def content(p):
        links = "\n\n".join(link(cited, p.number + n) for n, cited in enumerate(inside(papers, p)))
        return f"---\ntitle: {p.title}\naliases: [Alias of {p.id}]\n---\n{p.text}\n\n{links}\n"

    return _write_pages(folder, papers, ".md", content)


def web_pages(folder, papers):
    def content(p):
        links = "".join(f'<a href="{_address(c, ".html")}">{p.id}</a> ' for c in inside(papers, p))
        return (
            f"<!DOCTYPE html><title>{p.title}</title><script>var hidden</script>"
            f'<nav><a href="{_address(papers[0], ".html")}">Start</a></nav>'
            f"<p>{html.escape(p.text)} {p.id}<p>{links}"
        )

    return _write_pages(folder, papers, ".html", content)


def plain_text(folder, papers):
    def content(p):
        links = " ".join(f"[[Note {cited.id}|{p.id}]]" for cited in inside(papers, p))
        return f"{p.title} {p.text} {p.id}\n{links}\n"

    return _write_pages(folder, papers, ".txt", content)


def _openalex_works(papers):
    for p in papers:
        index = {}
        for position, word in enumerate(p.text.split()):
            index.setdefault(word, []).append(position)
        yield {
            "id": f"https://openalex.org/W{p.number + 1}",
            "doi": f"https://doi.org/{doi(p.number)}" if doi(p.number) else None,
            "display_name": p.title,
            "publication_year": year(p.number),
            "authorships": [{"author": {"display_name": f"Jo {surname(p.number)}"}}],
            "abstract_inverted_index": index or None,
            "referenced_works": [f"https://openalex.org/W{number + 1}" for number in p.cites],
        }


def openalex_json(folder, papers):
    response = {
        "meta": {"count": len(papers)},
        "results": list(_openalex_works(papers)),
        "group_by": [],
    }
    return Written(write_lines(folder / "works.json", [json.dumps(response)]))


def openalex_json_lines(folder, papers):
    return Written(write_lines(folder / "works.jsonl", map(json.dumps, _openalex_works(papers))))


def openalex_csv(folder, papers):
    rows = (
        (w["id"], w["doi"], w["display_name"], p.text, "|".join(w["referenced_works"]))
        for p, w in zip(papers, _openalex_works(papers), strict=True)
    )
    header = ["id", "doi", "display_name", "abstract", "referenced_works"]
    return Written(write_rows(folder / "works.csv", header, rows))


def abbreviated_reference(n):
    forms = ["DOI {0}", "DOI DOI {0}", "DOI [10.5555/other, {0}]"]
    end = ", " + forms[n % 3].format(doi(n).upper()) if doi(n) else ""
    return f"{surname(n)} J, {year(n)}, J EXAMPLES, V{volume(n)}, P{page(n)}{end}"


def _wos_fields(p):
    n = p.number
    return {
        "PT": ["J"],
        "AU": [f"{surname(n)}, J", "Other, A"],
        "TI": [p.title],
        "AB": [f"{p.text} (C) 2020 Example Press. All rights reserved."],
        "CR": [abbreviated_reference(cited) for cited in p.cites],
        "J9": ["J EXAMPLES"],
        "PY": [year(n)],
        "VL": [volume(n)],
        "BP": [page(n)],
        "DI": [doi(n)],
        "UT": [f"WOS:{n:015}"],
    }


def wos_plain(folder, papers):
    def lines():
        yield "FN Clarivate Analytics Web of Science\nVR 1.0"
        for paper in papers:
            for tag, values in _wos_fields(paper).items():
                yield from (f"{'  ' if n else tag} {v}" for n, v in enumerate(values) if v)
            yield "ER\n"
        yield "EF"

    return Written(write_lines(folder / "savedrecs.txt", lines(), "utf-8-sig"))


def wos_tabs_utf16(folder, papers):
    def lines():
        yield "\t".join(_wos_fields(papers[0]))
        for paper in papers:
            yield "".join("; ".join(map(str, v)) + "\t" for v in _wos_fields(paper).values())

    return Written(write_lines(folder / "savedrecs.txt", lines(), "utf-16"))


def old_scopus_reference(papers, n):
    place = f"Journal of Examples, {volume(n)} (2), pp. {page(n)}-{page(n) + 9}"
    return f"{surname(n)}, J., Other, A.B., {title_of(papers, n)} ({year(n)}) {place}"


def new_scopus_reference(papers, n):
    place = f"Journal of Examples, {volume(n)}, 2, pp. {page(n)}-{page(n) + 9}"
    return f"{surname(n)} J., Other A.B., {title_of(papers, n)}, {place}, ({year(n)})"


def _scopus(folder, papers, authors, reference):
    header = ["Authors", "Title", "Year", "Source title", "DOI", "Abstract", "References", "EID"]
    rows = (
        (
            authors.format(surname(p.number)),
            p.title,
            year(p.number),
            "Journal of Examples",
            doi(p.number),
            f"{p.text} © 2020 The Authors." if p.text else "[No abstract available]",
            "; ".join(reference(papers, cited) for cited in p.cites),
            f"2-s2.0-{p.number:011}",
        )
        for p in papers
    )
    return Written(write_rows(folder / "scopus.csv", header, rows, "utf-8-sig"))


def scopus_old(folder, papers):
    return _scopus(folder, papers, "{} J., Other A.B.", old_scopus_reference)


def scopus_new(folder, papers):
    return _scopus(folder, papers, "{} J.; Other A.B.", new_scopus_reference)


def ris(folder, papers):
    def lines():
        for p in papers:
            yield f"TY  - JOUR\nAU  - {surname(p.number)}, J.\nTI  - {p.title}\nAB  - {p.text}"
            yield f"PY  - {year(p.number)}///\nDO  - {doi(p.number)}"
            if p.cites:
                yield "N1  - References: " + ";\n".join(
                    old_scopus_reference(papers, n) for n in p.cites
                )
            yield "ER  - \n"

    return Written(write_lines(folder / "export.ris", lines()))


def bibtex(folder, papers):
    def entry(p):
        n = p.number
        references = "\n   ".join(f"{abbreviated_reference(cited)}." for cited in p.cites)
        return (
            f"@article{{ WOS:{n:015},\nAuthor = {{{surname(n)}, Jo and Other, Al}},\n"
            f"Title = {{{{{p.title}}}}},\nYear = {year(n)},\nVolume = {{{volume(n)}}},\n"
            f"Pages = {{{page(n)}--{page(n) + 9}}},\nAbstract = {{{p.text}}},\n"
            f"DOI = {{{doi(n)}}},\nCited-References = {{{references}}},\n}}\n"
        )

    return Written(write_lines(folder / "savedrecs.bib", map(entry, papers)))


TABLES = [csv_with_edge_list, gzipped_tsv, json_lines, json_array, xlsx, parquet]
COUNTS = [ldac, linqs, wide_counts]
PAGES = [markdown, web_pages, plain_text]
EXPORTS = [
    openalex_json,
    openalex_json_lines,
    openalex_csv,
    wos_plain,
    wos_tabs_utf16,
    scopus_old,
    scopus_new,
    ris,
    bibtex,
]
WRITERS = {writer.__name__: writer for writer in (*TABLES, *COUNTS, *PAGES, *EXPORTS)}

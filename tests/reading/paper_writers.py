"""Small PDF and Word files, written without a library."""

import textwrap
import zipfile
from html import escape

_LINES_A_PAGE = 45


def write_pdf(path, title, text, references=(), *, authors="Ann Roe", foot="", head="", **metadata):
    """A paper with a numbered reference list. `metadata` are such as `Title` and `CreationDate`."""
    listed = (f"[{number}] {reference}" for number, reference in enumerate(references, 1))
    paragraphs = ["Abstract", *text.split("\n"), *(["References", *listed] if references else [])]
    body = [(10, line) for paragraph in paragraphs for line in textwrap.wrap(paragraph, 90)]
    lines = [*((18, line) for line in textwrap.wrap(title, 50)), (12, authors), *body]
    pages = [lines[start : start + _LINES_A_PAGE] for start in range(0, len(lines), _LINES_A_PAGE)]
    pages[0] += [(8, foot)] if foot else []
    for number, page in enumerate(pages[1:] if head else (), 2):
        page.insert(0, (8, f"{head} {number}"))
    return write_pages(path, pages, **metadata)


def write_pages(path, pages, trailer="", **metadata):
    """A PDF whose pages are lists of (type size, text), in the characters of Windows-1252.

    A text may be a list of runs, of which every second one is raised.
    """

    def literal(text):
        return f"<{text.encode('cp1252').hex()}>"

    def drawn(text):
        runs = [text] if isinstance(text, str) else text
        return " ".join(f"{4 * (n % 2)} Ts {literal(run)} Tj" for n, run in enumerate(runs))

    kids = " ".join(f"{5 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
        "<<" + "".join(f"/{name}{literal(value)}" for name, value in metadata.items()) + ">>",
    ]
    for page in pages:
        shown = (f"0 -{size + 4} Td /F {size} Tf {drawn(text)}" for size, text in page)
        stream = f"BT 50 780 Td {' '.join(shown)} ET"
        objects += [
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>"
            f"/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
        ]
    content, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(content):010} 00000 n \n"
        content += f"{number} 0 obj\n{body}\nendobj\n"
    end = f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R/Info 4 0 R{trailer}>>"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(f"{content}{table}{end}\nstartxref\n{len(content)}\n%%EOF\n".encode())
    return path


def write_docx(path, title, text, references=(), *, authors="Ann Roe"):
    """The main part of a Word file, with an unnumbered reference list."""
    rest = [authors, *text.split("\n"), *(["References", *references] if references else [])]
    body = "".join(
        f'<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr><w:r><w:t>{escape(line)}</w:t></w:r></w:p>'
        for style, line in [("Title", title), *(("Normal", line) for line in rest)]
    )
    space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        document = f'<w:document xmlns:w="{space}"><w:body>{body}</w:body></w:document>'
        archive.writestr("word/document.xml", document)
    return path


def pdf_folder(folder, papers):
    """The `Paper`s of `writers` as PDFs that are named by number, and cite one another."""
    from tests.reading.writers import surname, title_of, year

    for paper in papers:
        cited = [f"A. {surname(n)}. {title_of(papers, n)}. Nature, {year(n)}." for n in paper.cites]
        about = {"authors": f"Ann {surname(paper.number)}", "foot": f"© {year(paper.number)}"}
        write_pdf(folder / f"{paper.id}.pdf", paper.title, paper.text, cited, **about)
    return folder

"""`search`, `related` and `draft`: the documents for a query, a document or a manuscript."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from linktopics.base.errors import LinkTopicsError
from linktopics.cli import options
from linktopics.cli.options import ModelFile, check_outputs
from linktopics.cli.suggest_commands import read_new, read_text
from linktopics.cli.terminal import Json, note, print_json, say

if TYPE_CHECKING:
    from linktopics.corpus.table import DocumentTable
    from linktopics.suggestions.recommender import Related


Only = Annotated[
    list[str] | None,
    typer.Option(metavar="CONDITION", help="List only such documents: tags=bees. May repeat."),
]
_PASSAGE_WIDTH = 92


def search(
    model: ModelFile,
    query: Annotated[
        list[str], typer.Argument(metavar="QUERY", help="Words, or a question.", show_default=False)
    ],
    top: Annotated[int, typer.Option(metavar="N", min=1, help="Documents to list.")] = 10,
    where: Only = None,
    collection: options.Collection = None,
    include_private: options.IncludePrivate = False,
    as_json: Json = False,
) -> None:
    """Find documents by their words and, after `fit --embeddings`, by their meaning."""
    from linktopics.model.fitted import FittedModel
    from linktopics.output.public import warn_of_private, withheld_rows
    from linktopics.suggestions.recommender import Recommender

    fitted = FittedModel.open(model, collection)
    recommender = Recommender(fitted, where=where)
    # JSON goes to other programs, and has passages of the texts. A changed note gives none.
    if as_json and not include_private and (private := withheld_rows(fitted, reread=False)):
        recommender.withhold(private)
        warn_of_private(len(private))
    hits = recommender.search(" ".join(query), top, passages=True)
    if as_json:
        print_json([hit._asdict() for hit in hits])
        return
    for rank, hit in enumerate(hits, 1):
        say(f"{rank:3}. {hit.score:.2f}  {_named(hit.id, fitted.documents)}", bold=True)
        for line in textwrap.wrap(hit.passage or "", _PASSAGE_WIDTH):
            say(f"{'':8}{line}")
    if not hits:
        hint = "" if fitted.embedded else " A fit with --embeddings finds other words for it too."
        note(f"No document matches.{hint}")


def related(
    model: options.ModelFile,
    ids: options.Ids = None,
    text: Annotated[
        str | None,
        typer.Option("--text", metavar="TEXT", help="A new document, or - for standard input."),
    ] = None,
    new: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="New documents, in any format that `fit` reads."),
    ] = None,
    whole: Annotated[bool, typer.Option("--all", help="Every document. The default.")] = False,
    top: Annotated[int, typer.Option(metavar="N", min=1, help="For each document.")] = 10,
    where: Only = None,
    unlinked: Annotated[
        bool, typer.Option("--unlinked", help="Leave out documents that are linked already.")
    ] = False,
    base_url: options.BaseUrl = None,
    collection: options.Collection = None,
    include_private: options.IncludePrivate = False,
    threads: options.Threads = -1,
    as_json: Json = False,
) -> None:
    """List each document's nearest documents, linked or not."""
    from linktopics.editing.addresses import Addresses
    from linktopics.model.fitted import FittedModel
    from linktopics.output.public import public_view, with_shared_fields
    from linktopics.suggestions.questions import rows_of
    from linktopics.suggestions.recommender import Recommender

    if bool(ids) + (text is not None) + bool(new) + whole > 1:
        raise LinkTopicsError("--id, --text, --new and --all ask different things. Give one.")
    fitted = FittedModel.open(model, collection)
    if as_json:  # It is meant as a site's data file.
        fitted = public_view(fitted, include_private, threads)
    rows = rows_of(fitted, ids) if ids else None
    documents = (with_shared_fields(fitted, ()) if as_json else fitted).documents
    url_of = Addresses(fitted, base_url).url if as_json or base_url else lambda _: None
    given = read_new(fitted, new, None) if new else read_text(text)
    recommender = Recommender(fitted, new=given, where=where, n_jobs=threads)
    rows = rows if given is None else recommender.new_rows
    lists = recommender.related(rows, top, linked=not unlinked)
    if as_json:
        print_json(
            {
                id_: [_as_json(one, documents, url_of(one.target)) for one in own]
                for id_, own in lists.items()
            }
        )
        return
    for number, (id_, own) in enumerate(lists.items()):
        if number:
            say()
        say(f"Related to {_named(id_, documents)}:", bold=True)
        for rank, one in enumerate(own, 1):
            mark = "  (linked)" if one.linked else ""
            say(f"{rank:3}. {one.score:.2f}  {_named(one.target, documents)}{mark}")
            for line in filter(None, (url_of(one.target), *one.reasons)):
                say(f"{'':13}{line}")
        if not own:
            say("  Nothing has words or links in common with it.")


def _named(id_: str, documents: "DocumentTable") -> str:
    title = documents.titles[documents.rows[id_]] if id_ in documents.rows else id_
    return id_ if title == id_ else f"{id_}  {title}"


def _as_json(one: "Related", documents: "DocumentTable", url: str | None) -> dict[str, Any]:
    row, paths = documents.rows[one.target], documents.metadata.get("path")
    return {
        "id": one.target,
        "title": documents.titles[row],
        "path": paths and paths[row],
        "url": url or (documents.urls and documents.urls[row]) or None,
        "score": round(one.score, 4),
        "linked": one.linked,
        "reasons": one.reasons,
    }


def draft(
    model: ModelFile,
    file: Annotated[
        Path | None,
        typer.Argument(
            metavar="[DRAFT]", help="PDF, Word, LaTeX, Markdown or text.", show_default=False
        ),
    ] = None,
    text: Annotated[
        str | None,
        typer.Option("--text", metavar="TEXT", help="The text itself, in place of DRAFT."),
    ] = None,
    bib: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="What it cites already, as BibTeX or RIS. May repeat."),
    ] = None,
    outside: Annotated[
        bool, typer.Option("--outside", help="Also offer works that the collection only cites.")
    ] = False,
    year: Annotated[
        int | None, typer.Option("--year", metavar="YEAR", help="Offer no later work.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="Works to list.")] = 20,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Also write them, as .ris or .bib."),
    ] = None,
    as_json: Json = False,
) -> None:
    """List the works that a draft should cite, with reasons."""
    from linktopics.model.fitted import FittedModel
    from linktopics.output.bibliography import check_name, export_bibliography
    from linktopics.suggestions.drafts import draft_records

    if (file is None) == (text is None):
        raise LinkTopicsError("give the draft once: as a file after MODEL, or with --text.")
    if output:
        check_name(output)
        check_outputs(filter(None, [model, file, *(bib or ())]), output)
    result = draft_records(FittedModel.open(model), file or text, bib, top, outside, year)
    if output:
        export_bibliography(result["works"], output)
    if as_json:
        print_json(result)
    else:
        _print_works(result)
    if output:
        note(f"Wrote {output}.")


def _print_works(result: dict[str, Any]) -> None:
    if n := result["bibliography"]["works"]:
        known = n - len(result["bibliography"]["unknown"])
        note(f"The collection holds or cites {known:,} of the {n:,} in your bibliography.")
    if not result["works"]:
        note("The collection has nothing to add.")
    for rank, work in enumerate(result["works"], 1):
        say(f"{rank:>3}. {work['label']}{'  [outside]' * (work['id'] is None)}", bold=True)
        for reason in work["reasons"]:
            say(f"       {reason}")
        if editions := work["editions"]:
            years = dict.fromkeys(str(one["year"] or "n.d.") for one in editions)
            say(f"       editions that are cited: {', '.join(years)}")

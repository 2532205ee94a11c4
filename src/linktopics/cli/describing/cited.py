"""`linktopics cited`."""

from typing import Annotated, Any

import typer

from linktopics.cli.options import ModelFile
from linktopics.cli.terminal import Json, note, print_json, print_table, say


def cited(
    model: ModelFile,
    top: Annotated[int, typer.Option(min=0, metavar="N", help="Works to list overall.")] = 20,
    per_community: Annotated[
        int, typer.Option(min=0, metavar="N", help="Works to list for each community.")
    ] = 3,
    community: Annotated[
        list[int] | None, typer.Option(metavar="N", help="Only this community. May repeat.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List the most cited works, inside the collection or not."""
    from linktopics.model.fitted import FittedModel
    from linktopics.model.literature.cited import cited_records

    result = cited_records(FittedModel.open(model), top, per_community, community or None)
    if as_json:
        print_json(result)
        return
    if result["works"]:
        rows = ((work["cited_by"], _cites(work), work["label"]) for work in result["works"])
        print_table(("Cited by", "Cites", "Work"), rows, ">><")
    elif top:
        note("Nothing is cited: the documents have no links or references.")
    for record in result["communities"]:
        if record["works"]:
            say()
            say(f"Community {record['community']}: {record['name']}", bold=True)
        for work in record["works"]:
            say(f"{work['cited_by_community']:>6,} of {work['cited_by']:<5,} {work['label']}")


def _cites(work: dict[str, Any]) -> int | str:
    """What an outside work cites is not known."""
    return "outside" if work["id"] is None else work["cites"]

"""`linktopics trends`."""

from typing import Annotated, Any

import typer

from linktopics.cli.options import ModelFile
from linktopics.cli.terminal import Json, note, print_json, print_table, say

_KINDS = {"topics": "topic", "communities": "community"}


def trends(
    model: ModelFile,
    level: Annotated[
        int | None, typer.Option(metavar="N", help="The level of communities; 0 is the coarsest.")
    ] = None,
    by_year: Annotated[
        bool, typer.Option("--by-year", help="List each one's documents in every year.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Show which topics and communities are rising or fading."""
    from linktopics.model.fitted import FittedModel
    from linktopics.model.literature.trends import by_trend, trend_records

    result = trend_records(FittedModel.open(model), level)
    if result["undated"]:
        note(f"Documents without a year, which are left out: {result['undated']:,}.")
    if as_json:
        print_json(result)
        return
    years, documents = result["years"], result["documents"]
    say(f"{sum(documents):,} documents from {years[0]} to {years[-1]}")
    for kind, key in _KINDS.items():
        say()
        records = by_trend(result[kind])
        if by_year:
            rows = [[r[key], *(f"{size:,.0f}" for size in r["sizes"]), r["name"]] for r in records]
            rows.append(["all", *(f"{size:,}" for size in documents), ""])
            print_table([key.title(), *map(str, years), "Name"], rows, ">" * (1 + len(years)))
        else:
            rows = [[r[key], *_cells(r, sum(documents)), r["name"]] for r in records]
            header = [key.title(), "Share", "Trend", "Change", "95% interval", "Name"]
            print_table(header, rows, ">><>><")
    say()
    if by_year:
        say("A document counts towards each topic by its share of it.")
        return
    say("Change is in the share of a year's documents, in percentage points a year. Rising and")
    say("fading allow for the number of comparisons; the interval is for one alone.")
    if any(record["trend"] == "untested" for kind in _KINDS for record in result[kind]):
        say("Untested: too few years with enough documents, or too few documents in or out of it.")


def _cells(record: dict[str, Any], n_documents: int) -> list[str]:
    share = f"{sum(record['sizes']) / n_documents:.1%}"
    if record["change"] is None:
        return [share, record["trend"], "", ""]
    change, low, high = (f"{100 * record[f'change{end}']:+.2f}" for end in ("", "_low", "_high"))
    return [share, record["trend"], change, f"{low} to {high}"]

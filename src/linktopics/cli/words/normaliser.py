"""`linktopics words normaliser`."""

from pathlib import Path
from typing import Annotated

import typer

from linktopics.cli.options import Threads
from linktopics.cli.terminal import Json, note, print_json, print_table, say
from linktopics.cli.words.common import ModelPath, open_model


def normaliser(
    model: ModelPath,
    component: Annotated[int, typer.Option(min=0, metavar="N", help="Component or topic.")] = 0,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw it as SVG.")] = None,
    threads: Threads = -1,
    json: Json = False,
) -> None:
    """Check the log partition function against its bounds and the published estimate."""
    fitted = open_model(model, plot)
    from linktopics.export.normaliser_plot import write_normaliser_plot

    table = fitted.normaliser_table(component, threads)
    if plot:
        write_normaliser_plot(plot, table)
        note(f"Wrote {plot}.")
    rows = list(zip(*table, strict=True))
    if json:
        records = [dict(zip(table._fields, row, strict=True)) for row in rows]
        print_json({"component": component, "lengths": records})
        return
    say("The log partition function, less that without pairs:")
    header = ["length", "lower", "estimate", "error", "upper", "eq 13", "local", "local curve"]
    cells = [[length, *(f"{value:.2f}" for value in values)] for length, *values in rows]
    print_table(header, cells, align=">" * len(header))

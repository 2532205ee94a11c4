"""`--help` with a command's options under headings, the everyday ones first."""

from typing import Any

from typer.core import TyperCommand

READING = "Reading options"
LONG_FITS = "Long fits"
PAPER = "The paper's models, forms and priors"


class GroupedCommand(TyperCommand):
    """Lists an option under its `rich_help_panel`, which Typer's plain help ignores."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        headings = ("Arguments", "Options", READING, LONG_FITS, PAPER)
        sections: dict[str, list[tuple[str, str]]] = {heading: [] for heading in headings}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                usual = "Arguments" if parameter.param_type_name == "argument" else "Options"
                heading = getattr(parameter, "rich_help_panel", None) or usual
                sections.setdefault(heading, []).append(record)
        for heading, records in sections.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)

"""`linktopics words`: which words go together."""

import typer

from linktopics.cli.words.fit import fit
from linktopics.cli.words.graph import graph
from linktopics.cli.words.normaliser import normaliser
from linktopics.cli.words.sample import sample
from linktopics.cli.words.score import score

words = typer.Typer(
    name="words", help="Model which words attract or exclude each other.", no_args_is_help=True
)
for command in (fit, graph, score, sample, normaliser):
    words.command()(command)

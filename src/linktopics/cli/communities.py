"""`linktopics communities`."""

from typing import Annotated, Any

import typer

from linktopics.cli.options import ModelFile
from linktopics.cli.reading import counted
from linktopics.cli.terminal import Json, note, print_json, say
from linktopics.cli.topics import Documents, Words, heading, word_list

_MOST_PRINTED = 100


def communities(
    model: ModelFile,
    community: Annotated[
        list[int] | None, typer.Option(metavar="N", help="Only this community. May repeat.")
    ] = None,
    words: Words = 10,
    topics: Annotated[int, typer.Option(min=0, metavar="N", help="Topics to list for each.")] = 3,
    documents: Documents = 3,
    every: Annotated[
        bool, typer.Option("--all", help=f"Go on past the first {_MOST_PRINTED}, as --json does.")
    ] = False,
    as_json: Json = False,
) -> None:
    """List the communities, with their topics and central documents."""
    from linktopics.model.describe.summaries import community_records
    from linktopics.model.fitted import FittedModel

    fitted = FittedModel.open(model)
    total = len(fitted.names.communities)
    cut = total > _MOST_PRINTED and not (every or as_json or community)
    only = range(_MOST_PRINTED) if cut else community or None
    records = community_records(fitted, words, topics, documents, only)
    if as_json:
        print_json({"communities": records})
    else:
        for record in records:
            if record is not records[0]:
                say()
            _print(record)
    if cut:
        note(f"These are the first {_MOST_PRINTED} of {total:,}. Add --all for the rest.")
    if not total:
        note(f"An {fitted.fit.settings.model} model has no communities. Fit with --model lbh.")


def _print(record: dict[str, Any]) -> None:
    say(f"Community {record['community']}: {record['name']}", bold=True)
    links = f"{counted(record['links_inside'], 'link')} inside, {record['links_outside']:,} outside"
    say(f"  {counted(record['size'], 'document')}; {links}")
    if record["words"]:
        say(f"  {word_list(record)}")
    for topic in record["topics"]:
        say(f"  {topic['share']:>10.0%}  Topic {topic['topic']}: {topic['name']}")
    for document in record["documents"]:
        say(f"  {counted(document['links_inside'], 'link'):>10}  {heading(document)}")

"""`linktopics communities`."""

from collections.abc import Iterator
from typing import Annotated, Any

import typer

from linktopics.cli.describing.topics import Documents, Words, word_list
from linktopics.cli.options import ModelFile
from linktopics.cli.reading import counted
from linktopics.cli.terminal import Json, note, print_json, say

_MOST_PRINTED = 100
_STRAYS_PRINTED = 3
_LEADING_PRINTED = 3

Level = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        help="The level of the communities: 0 is the coarsest.",
        show_default="the main one",
    ),
]


def communities(
    model: ModelFile,
    community: Annotated[
        list[int] | None, typer.Option(metavar="N", help="Only this community. May repeat.")
    ] = None,
    level: Level = None,
    words: Words = 10,
    topics: Annotated[int, typer.Option(min=0, metavar="N", help="Topics to list for each.")] = 3,
    documents: Documents = 3,
    every: Annotated[
        bool,
        typer.Option("--all", help=f"Go on past the first {_MOST_PRINTED}, and list every stray."),
    ] = False,
    as_json: Json = False,
) -> None:
    """List the communities, with their topics and central documents."""
    from linktopics.model.describe.names import check_level
    from linktopics.model.describe.profiles import CommunityProfiles
    from linktopics.model.describe.summaries import community_records
    from linktopics.model.fitted import FittedModel

    fitted = FittedModel.open(model)
    level, levels = check_level(level, fitted.fit), fitted.names.levels
    in_use = [CommunityProfiles(fitted.fit, n).sizes.nonzero()[0] for n in range(len(levels))]
    listed = None if as_json else in_use[level][: None if every else _MOST_PRINTED].tolist()
    records = community_records(fitted, words, topics, documents, community or listed, level)
    if as_json:
        print_json({"communities": records})
    else:
        for record in records:
            if record is not records[0]:
                say()
            _print(record, levels[level - 1], None if every else _STRAYS_PRINTED)
        if not community:
            _note_the_rest(len(records), level, [len(own) for own in in_use])
    if not levels[level]:
        note(f"An {fitted.fit.settings.model} model has no communities. Fit with --model lbh.")


def _note_the_rest(printed: int, level: int, counts: list[int]) -> None:
    if printed < counts[level]:
        note(f"These are the first {printed} of {counts[level]:,}. Add --all for the rest.")
    if others := [f"--level {n} has {count:,}" for n, count in enumerate(counts) if n != level]:
        note(f"This is level {level}, with {counts[level]:,}; {', '.join(others)}.")


def _print(record: dict[str, Any], parents: list[str], most_strays: int | None) -> None:
    from linktopics.model.literature.labels import heading

    if not record["size"]:
        say(f"An update has left community {record['community']} empty.")
        return
    say(f"Community {record['community']}: {record['name']}", bold=True)
    for line in _facts(record, parents):
        say(f"  {line}")
    for topic in record["topics"]:
        say(f"  {topic['share']:>10.0%}  Topic {topic['topic']}: {topic['name']}")
    for document in record["documents"]:
        say(f"  {counted(document['links_inside'], 'link'):>10}  {heading(document)}")
    shown = record["strays"][:most_strays]
    for document in shown:
        say(f"  {'stray':>10}  {heading(document)}")
    if more := len(record["strays"]) - len(shown):
        say(f"  {'':>10}  and {more:,} more, which --all lists")


def _facts(record: dict[str, Any], parents: list[str]) -> Iterator[str]:
    size = counted(record["size"], "document")
    size += f", {record['by_text']:,} placed by text alone" if record["by_text"] else ""
    links = f"{counted(record['links_inside'], 'link')} inside, {record['links_outside']:,} outside"
    yield f"{size}; {links}"
    if (parent := record["parent"]) is not None and parents[parent] != record["name"]:
        yield f"Within: {parents[parent]} ({parent} at level {record['level'] - 1})"
    if record["survives"] is False:
        shown = min(record["stability"], 0.49)  # Never rounded up to the half that would survive.
        yield f"Unstable: it does not survive another start (stability {shown:.2f})"
    if record["words"]:
        yield f"Words: {word_list(record)}"
    if years := record["years"]:
        span = f"{years['first']} to {years['last']}, median " * (years["first"] < years["last"])
        yield f"Years: {span}{years['median']}"
    for key in ("authors", "sources", "keywords"):
        if leading := record[key][:_LEADING_PRINTED]:
            counts = (f"{one['name']} ({one['documents']:,})" for one in leading)
            yield f"{key.capitalize()}: {'; '.join(counts)}"

"""`topics`, `communities`, `cited`, `trends` and `rename`, which show and name a model's groups."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from linktopics.base.errors import LinkTopicsError
from linktopics.cli.options import ModelFile, lock_model
from linktopics.cli.terminal import Json, counted, note, print_json, print_table, say

if TYPE_CHECKING:
    from linktopics.model.fitted import FittedModel

# Text output is cut to what can be read; --all and --json have the rest.
_MOST_PRINTED = 100
_STRAYS_PRINTED = 3
_LEADING_PRINTED = 3
_EDITIONS_PRINTED = 3
_KINDS = {"topics": "topic", "communities": "community"}

Level = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        help="The level of the communities: 0 is the coarsest.",
        show_default="the main one",
    ),
]
Words = Annotated[int, typer.Option("--words", min=0, metavar="N", help="Words to list for each.")]
Documents = Annotated[
    int, typer.Option("--documents", min=0, metavar="N", help="Documents to list for each.")
]


def topics(
    model: ModelFile,
    topic: Annotated[
        list[int] | None, typer.Option(metavar="N", help="Only this topic. May repeat.")
    ] = None,
    words: Words = 10,
    documents: Documents = 3,
    relevance: Annotated[
        float,
        typer.Option(metavar="λ", help="1 lists the likeliest words, 0 the most distinctive."),
    ] = 1.0,
    as_json: Json = False,
) -> None:
    """List the topics, with their top words and top documents."""
    from linktopics.describing.cited_works import heading
    from linktopics.describing.summaries import sample_note, topic_records
    from linktopics.model.fitted import FittedModel

    fitted = FittedModel.open(model)
    records = topic_records(fitted, words, documents, relevance, topic or None)
    if caveat := sample_note(fitted):
        note(caveat)
    if as_json:
        print_json({"topics": records})
        return
    records.sort(key=lambda record: record["background"])
    for record in records:
        if record is not records[0]:
            say()
        share = f"{record['share']:.1%}" + ", background" * record["background"]
        say(f"Topic {record['topic']}: {record['name']} ({share})", bold=True)
        if record["words"]:
            say(f"  {word_list(record)}")
        for document in record["documents"]:
            say(f"  {document['share']:>4.0%}  {heading(document)}")


def word_list(record: dict[str, Any]) -> str:
    return " ".join(word["word"] for word in record["words"])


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
        typer.Option(
            "--all",
            help=f"Go on past the first {_MOST_PRINTED}, and list every stray or unplaced one.",
        ),
    ] = False,
    as_json: Json = False,
) -> None:
    """List the communities, with their topics and central documents."""
    from linktopics.describing.summaries import community_records, sample_note
    from linktopics.model.fitted import FittedModel
    from linktopics.naming.names import check_level
    from linktopics.naming.profiles import CommunityProfiles

    fitted = FittedModel.open(model)
    level, levels = check_level(level, fitted.fit), fitted.names.levels
    in_use = [CommunityProfiles(fitted.fit, n).sizes.nonzero()[0] for n in range(len(levels))]
    listed = None if as_json else in_use[level][: None if every else _MOST_PRINTED].tolist()
    records = community_records(fitted, words, topics, documents, community or listed, level)
    if caveat := sample_note(fitted):
        note(caveat)
    if as_json:
        print_json({"communities": records})
    else:
        for record in records:
            if record is not records[0]:
                say()
            _print_community(record, levels[level - 1], None if every else _STRAYS_PRINTED)
        if not community:
            _print_unplaced(fitted, None if every else _STRAYS_PRINTED)
            _note_the_rest(len(records), level, [len(own) for own in in_use])
    if not levels[level]:
        note(f"An {fitted.fit.settings.model} model has no communities. Fit with --model lbh.")


def _print_unplaced(fitted: "FittedModel", most: int | None) -> None:
    from linktopics.describing.cited_works import heading
    from linktopics.naming.profiles import placed_documents

    if not fitted.fit.census and (rows := (~placed_documents(fitted.fit)).nonzero()[0].tolist()):
        say()
        say(f"Unplaced: {counted(len(rows), 'document')} with too little to go by", bold=True)
        for row in rows[:most]:
            say(f"  {heading(fitted.documents.record(row))}")
        if more := len(rows) - len(rows[:most]):
            say(f"  and {more:,} more, which --all lists")


def _note_the_rest(printed: int, level: int, counts: list[int]) -> None:
    """Say what was not listed. `counts` has the number of communities at each level."""
    if printed < counts[level]:
        note(f"These are the first {printed} of {counts[level]:,}. Add --all for the rest.")
    if others := [f"--level {n} has {count:,}" for n, count in enumerate(counts) if n != level]:
        note(f"This is level {level}, with {counts[level]:,}; {', '.join(others)}.")


def _print_community(record: dict[str, Any], parents: list[str], most_strays: int | None) -> None:
    from linktopics.describing.cited_works import heading

    if not record["size"]:
        say(f"Community {record['community']} is empty: no document is placed in it.")
        return
    say(f"Community {record['community']}: {record['name']}", bold=True)
    for line in _facts(record, parents):
        say(f"  {line}")
    for topic in record["topics"]:
        say(f"  {topic['share']:>10.0%}  Topic {topic['topic']}: {topic['name']}")
    for document in record["documents"]:
        links = "" if (count := document["links_inside"]) is None else counted(count, "link")
        say(f"  {links:>10}  {heading(document)}")
    shown = record["strays"][:most_strays]
    for document in shown:
        say(f"  {'stray':>10}  {heading(document)}")
    if more := len(record["strays"]) - len(shown):
        say(f"  {'':>10}  and {more:,} more, which --all lists")


def _facts(record: dict[str, Any], parents: list[str]) -> Iterator[str]:
    """The lines under a community's name. `parents` are the names in the level above."""
    size = counted(record["size"], "document")
    size += f", {record['by_text']:,} placed by text alone" if record["by_text"] else ""
    links = f"{counted(record['links_inside'], 'link')} inside, {record['links_outside']:,} outside"
    yield f"{size}; {links}"
    if (parent := record["parent"]) is not None and parents[parent] != record["name"]:
        yield f"Within: {parents[parent]} ({parent} at level {record['level'] - 1})"
    if record["survives"] is False:
        shown = min(record["stability"], 0.49)  # Never rounded up to the half that would survive.
        yield f"Unstable: it does not survive another start (stability {shown:.2f})"
    elif record["unstable"]:
        yield "Unstable: it lies within a community that does not survive another start"
    if record["coverage"]:  # Never rounded up to the half that would not be mixed.
        yield f"Name: its terms occur in at least {int(100 * record['coverage'])}% of the documents"
    if record["words"]:
        yield f"Words: {word_list(record)}"
    if years := record["years"]:
        span = f"{years['first']} to {years['last']}, median " * (years["first"] < years["last"])
        yield f"Years: {span}{years['median']}"
    for key in ("authors", "sources", "keywords"):
        if leading := record[key][:_LEADING_PRINTED]:
            counts = (f"{one['name']} ({one['documents']:,})" for one in leading)
            yield f"{key.capitalize()}: {'; '.join(counts)}"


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
    from linktopics.describing.cited_works import cited_records
    from linktopics.model.fitted import FittedModel
    from linktopics.naming.profiles import unstable_communities

    fitted = FittedModel.open(model)
    result = cited_records(fitted, top, per_community, community or None)
    if as_json:
        print_json(result)
        return
    if result["works"]:
        rows = (row for work in result["works"] for row in _work_rows(work))
        print_table(("Cited by", "Cites", "Work"), rows, ">><")
    elif top:
        note("Nothing is cited: the documents have no links or references.")
    unstable = unstable_communities(fitted.fit, fitted.names.level)
    for record in result["communities"]:
        if record["works"]:
            say()
            mark = " (unstable)" if unstable[record["community"]] else ""
            say(f"Community {record['community']}: {record['name']}{mark}", bold=True)
        for work in record["works"]:
            say(f"{work['cited_by_community']:>6,} of {work['cited_by']:<5,} {work['label']}")


def _work_rows(work: dict[str, Any]) -> Iterator[tuple[Any, ...]]:
    """A work, and beneath it the most cited of its editions."""
    yield work["cited_by"], _cites(work), work["label"]
    shown, others = work["editions"][:_EDITIONS_PRINTED], work["editions"][_EDITIONS_PRINTED:]
    yield from (("", "", f"  {one['cited_by']:,} cite {one['label']}") for one in shown)
    if others:
        yield "", "", f"  and {counted(len(others), 'other edition')}"


def _cites(work: dict[str, Any]) -> int | str:
    """What an outside work cites is not known."""
    return "outside" if work["id"] is None else work["cites"]


def trends(
    model: ModelFile,
    level: Level = None,
    by_year: Annotated[
        bool, typer.Option("--by-year", help="List each one's documents in every year.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Show which topics and communities are rising or fading."""
    from linktopics.describing.trends import by_trend, trend_records
    from linktopics.model.fitted import FittedModel

    result = trend_records(FittedModel.open(model), level)
    if result["undated"]:
        note(f"Documents without a year, which are left out: {result['undated']:,}.")
    if result["unplaced"]:
        note(f"Unplaced documents, which are left out: {result['unplaced']:,}.")
    if as_json:
        print_json(result)
        return
    years, documents = result["years"], result["documents"]
    say(f"{sum(documents):,} documents from {years[0]} to {years[-1]}")
    for kind, key in _KINDS.items():
        say()
        records = by_trend(result[kind])
        if by_year:
            rows = [[r[key], *(f"{n:,.0f}" for n in r["sizes"]), _marked(r)] for r in records]
            rows.append(["all", *(f"{size:,}" for size in documents), ""])
            print_table([key.title(), *map(str, years), "Name"], rows, ">" * (1 + len(years)))
        else:
            rows = [[r[key], *_trend_cells(r, sum(documents)), r["name"]] for r in records]
            header = [key.title(), "Share", "Trend", "Change", "95% interval", "Name"]
            print_table(header, rows, ">><>><")
    say()
    if background := [str(one["topic"]) for one in result["topics"] if one["background"]]:
        say(f"Background topics, which are left out: {', '.join(background)}.")
    if by_year:
        say("A document counts towards each topic by its share of it.")
        return
    say("Change is in percentage points a year, allowing for the records' length and kind. Rising")
    say("and fading allow for the number of comparisons; the interval is for one alone.")
    verdicts = {record["trend"] for kind in _KINDS for record in result[kind]}
    if "untested" in verdicts:
        say(
            "Untested: too few years with comparable records, or too few documents in or out of it."
        )
    if "unstable" in verdicts:
        say("Unstable: the community does not survive another start, so it gets no verdict.")


def _marked(record: dict[str, Any]) -> str:
    return f"{record['name']}{' (unstable)' * (record['trend'] == 'unstable')}"


def _trend_cells(record: dict[str, Any], n_documents: int) -> list[str]:
    share = f"{sum(record['sizes']) / n_documents:.1%}"
    if record["change"] is None:
        return [share, record["trend"], "", ""]
    change, low, high = (f"{100 * record[f'change{end}']:+.2f}" for end in ("", "_low", "_high"))
    return [share, record["trend"], change, f"{low} to {high}"]


def _name_option(kind: str) -> Any:
    return typer.Option(metavar="N=NAME", help=f"A {kind}'s number and new name. May repeat.")


def rename(
    model: ModelFile,
    context: typer.Context,
    topic: Annotated[list[str] | None, _name_option("topic")] = None,
    community: Annotated[list[str] | None, _name_option("community")] = None,
    level: Level = None,
    as_json: Json = False,
) -> None:
    """Give topics and communities names of your own, in the model's file."""
    from linktopics.model.fitted import FittedModel

    topics, communities = _parse_names(topic, "topic"), _parse_names(community, "community")
    if not topics and not communities:
        raise LinkTopicsError('no name was given. Add one, as in --topic "3=Type hints".')
    if level is not None and not communities:
        raise LinkTopicsError("--level belongs to --community. Topics have no levels.")
    lock_model(context, model)
    fitted = FittedModel.open(model)
    old = fitted.names
    new = fitted.names = old.changed(fitted.fit, topics, communities, level)
    level = old.level if level is None else level
    fitted.save(model)
    changes = [
        {"kind": kind, "number": number, "old": before[number], "new": after[number]}
        for kind, numbers, before, after in (
            ("topic", topics, old.topics, new.topics),
            ("community", communities, old.levels[level], new.levels[level]),
        )
        for number in numbers
    ]
    if as_json:
        print_json({"renamed": changes})
        return
    for change in changes:
        say('Renamed {kind} {number} from "{old}" to "{new}".'.format(**change))


def _parse_names(given: list[str] | None, kind: str) -> dict[int, str]:
    names = {}
    for text in given or []:
        number, equals, name = text.partition("=")
        if not equals or not number.strip().isdecimal() or len(number) > 20:
            raise LinkTopicsError(
                f'"{text}" is not a number and a name. Write it as --{kind} "3=Type hints".'
            )
        names[int(number)] = name
    return names

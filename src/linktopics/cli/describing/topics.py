"""`linktopics topics`."""

from typing import Annotated, Any

import typer

from linktopics.cli.options import ModelFile
from linktopics.cli.terminal import Json, print_json, say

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
    from linktopics.model.describe.summaries import topic_records
    from linktopics.model.fitted import FittedModel
    from linktopics.model.literature.labels import heading

    records = topic_records(FittedModel.open(model), words, documents, relevance, topic or None)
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

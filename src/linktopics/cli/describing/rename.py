"""`linktopics rename`."""

from typing import Annotated, Any

import typer

from linktopics.base.errors import LinkTopicsError
from linktopics.cli.describing.communities import Level
from linktopics.cli.options import ModelFile
from linktopics.cli.outputs import hold
from linktopics.cli.terminal import Json, print_json, say


def _names(kind: str) -> Any:
    return typer.Option(metavar="N=NAME", help=f"A {kind}'s number and new name. May repeat.")


def rename(
    model: ModelFile,
    context: typer.Context,
    topic: Annotated[list[str] | None, _names("topic")] = None,
    community: Annotated[list[str] | None, _names("community")] = None,
    level: Level = None,
    as_json: Json = False,
) -> None:
    """Give topics and communities names of your own, in the model's file."""
    from linktopics.model.fitted import FittedModel

    topics, communities = _parsed(topic, "topic"), _parsed(community, "community")
    if not topics and not communities:
        raise LinkTopicsError('no name was given. Add one, as in --topic "3=Type hints".')
    if level is not None and not communities:
        raise LinkTopicsError("--level belongs to --community. Topics have no levels.")
    hold(context, model)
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


def _parsed(given: list[str] | None, kind: str) -> dict[int, str]:
    names = {}
    for text in given or []:
        number, equals, name = text.partition("=")
        if not equals or not number.strip().isdecimal() or len(number) > 20:
            raise LinkTopicsError(
                f'"{text}" is not a number and a name. Write it as --{kind} "3=Type hints".'
            )
        names[int(number)] = name
    return names

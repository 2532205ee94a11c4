"""The public surface as lists of facts, so that one which goes is named, and additions pass."""

import csv
import inspect
import io
import json
import re
import shlex
import shutil
from contextlib import chdir, redirect_stdout

import numpy as np
import typer
from lxml import etree

import linktopics
from linktopics.cli import app
from linktopics.cli.app import main
from tests.release.answers import FILES, NOTES, TEXTS, plain

# Of what scikit-learn gives, these are ours to keep. The rest varies with its version.
_INHERITED = {"fit_predict", "fit_transform", "get_feature_names_out", "get_params", "set_params"}
_INTERNAL = re.compile("^_|_tree$|_request$")
_SMALL = "notes.csv --links links.csv --topics 4 --blocks 4 --sweeps 10 --threads 1"
_COMMANDS = (
    "inspect notes.csv --links links.csv --max-words 20",
    f"fit {_SMALL} -o new.ltm",
    *(
        line.format(model)
        for model in ("ranked", "new")
        for line in (
            "topics {}.ltm",
            "communities {}.ltm",
            "suggest {}.ltm --all",
            "suggest {}.ltm --id bees-3",
            "suggest {}.ltm --text 'honey in the hive'",
            "suggest {}.ltm --new later.csv",
            "export {0}.ltm -o {0} --top 1",
        )
    ),
    "report new.ltm",
    "rename new.ltm --topic 0=Bees --community 0=Hives",
    "update new.ltm later.csv --sweeps 2",
    f"evaluate {_SMALL} --protocol both --n-folds 2",
    "choose notes.csv --links links.csv --topics 2,4 --blocks 2,4 --seeds 2 --sweeps 10",
    "words fit notes.csv --max-words 12 --penalty 0.01 --length-factor 2 -o words.ltm",
    "words graph mixture.ltm --csv pairs.csv --graphml pairs.graphml",
    "words score mixture.ltm later.csv --csv scores.csv",
    "words sample mixture.ltm --csv sample.csv",
    "words normaliser mixture.ltm",
)


def run(*arguments):
    with redirect_stdout(io.StringIO()) as printed:
        try:
            main([*map(str, arguments), "--json"])
        except SystemExit as stop:
            assert not stop.code, arguments
    return json.loads(printed.getvalue())


def keys(value, path=""):
    """The path to each value in some JSON, alone and with the value's type."""
    found = {path}
    if isinstance(value, dict):
        return found.union(*(keys(item, f"{path}.{key}") for key, item in value.items()))
    if isinstance(value, list):
        return found.union(*(keys(item, f"{path}[]") for item in value))
    kind = {str: "text", bool: "boolean", int: "number", float: "number"}.get(type(value))
    return found | {f"{path}: {kind}"} if kind else found


def outputs(folder):
    """The JSON keys of each command but the demo, and the columns of each file that they write."""
    shutil.copytree(FILES, folder, dirs_exist_ok=True)
    with chdir(folder):
        printed = {line: run(*shlex.split(line)) for line in _COMMANDS}
    for line, result in printed.items():
        if line.startswith("words sample"):  # Its keys are the words that were drawn.
            result["documents"] = [{"WORD": max(one.values())} for one in result["documents"]]
    found = {line: keys(result) for line, result in printed.items()}
    for path in sorted(folder.rglob("*.*")):
        if not (FILES / path.relative_to(folder)).exists():
            found[path.relative_to(folder).as_posix()] = _columns(path)
    return found


def _columns(path):
    if path.suffix == ".csv":
        header = next(csv.reader(path.read_text(encoding="utf-8").splitlines()))
        return _in_order(header)
    if path.suffix == ".graphml":
        declared = etree.parse(path).iter("{*}key")
        return {"{for} {0}".format(key.get("attr.name"), **key.attrib) for key in declared}
    if path.suffix == ".npz":
        with np.load(path) as arrays:
            return set(arrays)
    return set()


def _in_order(names):
    return {f"{place}: {name}" for place, name in enumerate(names)}


def flags(command=None, name="linktopics"):
    # The release, which `record.py` runs, had the application as a constant.
    command = command or typer.main.get_command(getattr(app, "app", None) or app.application())
    arguments = [one for one in command.params if one.param_type_name == "argument"]
    facts = _in_order("many" if one.nargs < 0 else "one" for one in arguments)
    for one in command.params:
        if one.param_type_name == "option":
            spellings = [*one.opts, *one.secondary_opts]
            facts |= {flag if one.is_flag else f"{flag} VALUE" for flag in spellings}
            facts |= {f"{flag} may repeat" for flag in spellings if one.multiple}
    needed = [one.opts[0] if one not in arguments else "ARGUMENT" for one in command.params]
    facts |= _needs(name for name, one in zip(needed, command.params, strict=True) if one.required)
    found = {name: facts}
    for word, below in getattr(command, "commands", {}).items():
        found |= flags(below, f"{name} {word}")
    return found


def _needs(names):
    """The one fact that may shrink and must not grow."""
    return {" ".join(["needs", *names])}


def library():
    """Signatures, the members of what users get hold of, and the keys of what they are given."""
    corpus = linktopics.read_corpus(NOTES[0], links=NOTES[2])
    names = ("ranked", "blocks", "mixture", "word-topics")
    model, blocks, mixture, topics = (linktopics.load(FILES / f"{name}.ltm") for name in names)
    distribution, suggestion = mixture.distributions_[0], model.suggest(text=TEXTS[0], n=1)[0]
    pair = distribution.strongest_pairs(1)[0]
    choice = linktopics.choose_numbers(corpus, topics=[2], blocks=[2], n_seeds=2, n_sweeps=2)
    report = linktopics.make_report(model, suggest_for=0)
    found = {"linktopics": set(linktopics.__all__)}
    for name in linktopics.__all__:
        value = getattr(linktopics, name)
        is_error = isinstance(value, type) and issubclass(value, Exception)
        found[name] = {base.__name__ for base in value.__mro__} if is_error else ways_to_call(value)
    held = model, blocks, mixture, topics, distribution, corpus, corpus.tokeniser, choice, report
    for instance in (*held, suggestion, pair):
        found |= _members(instance)
    for record in (suggestion, pair):
        names = record._fields[: len(tuple(record))]
        found[f"{type(record).__name__} unpacked"] = {", ".join(names)}
    for table in ("topics", "documents", "communities", "suggestions"):
        found[f"to_frame {table}"] = _in_order(linktopics.to_frame(model, table, n_suggestions=1))
    return found | {
        "topics()": keys(plain(model.topics())),
        "communities()": keys(plain(model.communities())),
        "to_pyldavis()": set(linktopics.to_pyldavis(model)),
    }


def _members(instance):
    owner = type(instance)
    ours = [base for base in owner.__mro__ if base.__module__.startswith("linktopics")]
    names = {name for one in (instance, *ours) for name in getattr(one, "__dict__", ())}
    names = {name for name in names if not _INTERNAL.search(name)}
    found = {f"{owner.__name__} members": names | (_INHERITED & set(dir(owner)))}
    for name in names:
        if inspect.ismethod(method := getattr(instance, name, None)):
            found[f"{owner.__name__}.{name}"] = ways_to_call(method)
    return found


def ways_to_call(function):
    """How each can be passed: by place, by name, or both."""
    parameters = inspect.signature(function).parameters.values()
    facts = {
        str(one.kind) for one in parameters if one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD)
    }
    placed = [one for one in parameters if one.kind <= one.POSITIONAL_OR_KEYWORD]
    named = [one for one in parameters if one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY)]
    needed = dict.fromkeys(one.name for one in (*placed, *named) if one.default is one.empty)
    facts |= _in_order(one.name for one in placed) | {f"{one.name}=" for one in named}
    return facts | _needs(needed)


def broken(promised, found):
    """The facts of the release that no longer hold."""
    lost = []
    for name, facts in promised.items():
        if name not in found:
            lost.append(name)
            continue
        for fact in set(facts) - found[name]:
            now = next((one for one in found[name] if one.startswith("needs")), "")
            if not fact.startswith("needs"):
                lost.append(f"{name}: {fact}")
            elif any(now.split().count(word) > fact.split().count(word) for word in now.split()):
                lost.append(f"{name} now {now}")
    return sorted(lost)

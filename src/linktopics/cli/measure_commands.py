"""`evaluate` and `choose`, which measure fits on held-out data."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from linktopics.base.errors import LinkTopicsError, file_error
from linktopics.base.plot import format_of
from linktopics.cli import options
from linktopics.cli.flag_sets import ModelFlags, Source
from linktopics.cli.options import check_ours, check_outputs, lock_model
from linktopics.cli.terminal import Json, counted, note, print_json, print_table, say
from linktopics.topics.parameters import Parameters

if TYPE_CHECKING:
    from linktopics.model.fitted import FittedModel


# How the keys of a result are shown.
_METHODS = {
    "ranker": "linktopics",
    "model": "topic model's own score",
    "tfidf": "TF-IDF cosine",
    "lsa": "LSA",
    "degree": "degree",
    "spread_tfidf": "TF-IDF spread over links",
    "embeddings": "sentence embeddings",
    "adamic_adar": "Adamic-Adar",
    "pagerank": "personalised PageRank",
    "draft": "linktopics draft --outside",
    "most_cited": "most cited",
    "nearest_texts": "references of the ten nearest texts",
    "nearest_texts_weighted": "the same, weighted by nearness",
}
_GROUPINGS = {
    "communities": "linktopics",
    "given_number": "linktopics, given the number",
    "k_means": "k-means on LSA",
    "spread_k_means": "k-means on LSA spread over links",
    "block_model": "block model of the links",
}
# With the decimal places of each.
_METRICS = {"plr": ("PLR", 1), "hits_at_10": ("hits@10", 3), "mrr": ("MRR", 3)}
_TITLES = {
    "documents": "Links of held-out documents",
    "links": "Missing links of known documents",
    "time": "Links out of the newest documents",
}
_DIRECTIONS = {"out": "What a document should link to", "in": "What should link to it"}
_DEFAULT_PLOT = Path("choice.svg")
_FORMATS = {"likelihood": ".3f", "coherence": ".3f", "link_rank": ".1f", "stability": ".2f"}


def evaluate(
    context: typer.Context,
    docs: options.OptionalDocs = None,
    folds: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Each document's fold, one a line. Random by default."),
    ] = None,
    n_folds: Annotated[
        int, typer.Option(metavar="N", help="Random folds, or trials with hidden links.")
    ] = 5,
    protocol: Annotated[
        str,
        typer.Option(
            metavar="NAME", help="Hold out documents, a tenth of the links, both, or by time."
        ),
    ] = "documents",
    store: Annotated[
        Path | None,
        typer.Option(
            metavar="MODEL",
            help="Measure this model's collection with its settings, and keep the result in it.",
        ),
    ] = None,
    labels: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN|FILE", help="Score the communities against these classes instead."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Measure how well held-out links are ranked, beside the baselines.

    With --embeddings, sentence embeddings are measured as a baseline too.
    """
    from linktopics.base.container import checked_contents
    from linktopics.base.errors import check_choice
    from linktopics.estimators.link_topic_model import LinkTopicModel
    from linktopics.evaluation import evaluate as evaluating
    from linktopics.model.fitted import FittedModel
    from linktopics.reading.companions import read_classes, read_folds

    source, flags = Source.of(context, docs), ModelFlags.of(context)
    estimator = LinkTopicModel(**flags.parameters)
    check_choice("protocol", protocol, (*_TITLES, "both"))
    if folds and protocol in ("links", "time"):
        raise LinkTopicsError("--folds holds documents out. Drop it, or use --protocol both.")
    if not source.docs and (source.links or not store):
        raise LinkTopicsError("there is nothing to measure. Give DOCS, or only --store MODEL.")
    if store:
        lock_model(context, store)
        fitted = FittedModel.open(store)
        _check_same_settings(context, fitted, store)
        with checked_contents(store):
            estimator = LinkTopicModel(**fitted.parameters)._adopt(fitted)
    estimator.set_params(n_jobs=flags.n_jobs)._settings(1)  # A mistyped option is refused at once.
    corpus = source.read() if source.docs else None
    n_documents = len(corpus or estimator.ids_)
    classes: str | list[str] | None = labels
    if corpus and labels and labels not in corpus.metadata and Path(labels).expanduser().exists():
        classes = read_classes(labels, corpus.ids)
    result = evaluating.evaluate(
        corpus,
        protocol=protocol,
        model=estimator,
        folds=read_folds(folds, n_documents) if folds else None,
        n_folds=n_folds,
        store=store is not None,
        labels=classes,
    )
    if as_json:
        print_json(result)
    elif labels is not None:
        _print_communities(result["communities"])
    else:
        _print_evaluation(result)
    if store:
        estimator.save(store)
        note(f"Stored the result in {store}.")


def _check_same_settings(context: typer.Context, fitted: "FittedModel", store: Path) -> None:
    """Refuse a flag that is neither left at its default nor what the model was fitted with."""
    from linktopics.evaluation.evaluate import own_parameters

    given, own = ModelFlags.of(context).parameters, own_parameters(fitted)
    del given["n_jobs"]  # It changes no result.
    for option in context.command.params:
        name = str(option.name)
        if name in given and given[name] not in (getattr(ModelFlags, name), own[name]):
            flag = "--no-ranker" if name == "ranker" else option.opts[0]
            raise file_error(
                store,
                f"this model was not fitted with that {flag}. Leave the option out: "
                "--store measures with the model's own settings.",
            )


def _print_evaluation(result: dict[str, Any]) -> None:
    for measured in result["protocols"]:
        title, methods = _TITLES[measured["protocol"]], measured["methods"]
        if measured["protocol"] == "time":
            _print_time(measured)
        for one_way in measured["directions"]:
            _print_methods(f"{title}. {_DIRECTIONS[one_way['direction']]}", one_way)
            say()
        _print_methods(f"{title}. Either way" if measured["directions"] else title, measured)
        if methods[0]["method"] == "ranker":
            say(f"The candidate stage kept {measured['candidate_recall']:.1%} of these links.")
        if measured["text_folds"]:
            folds = counted(measured["text_folds"], "fold")
            say(f"In {folds}, linktopics fell back on TF-IDF, and on mentions if there are any.")
        say()
    say("PLR is the mean rank of a true link, so lower is better. ± is the standard error over")
    say("folds. Δ is the difference from the first row, with its paired standard error.")


def _print_time(measured: dict[str, Any]) -> None:
    say(f"Held out {counted(measured['held_out'], 'document')} from {measured['first_year']} on.")
    if measured["undated"]:
        say(f"Left out {counted(measured['undated'], 'document')} without a year.")
    say()
    if lists := measured["reference_lists"]:
        size = f"{counted(lists['references'], 'reference')} of {counted(lists['papers'], 'paper')}"
        say(f"Whole reference lists: {size}, ± the standard error over papers")
        rows = []
        for n, method in enumerate(lists["methods"]):
            recall = method["recall_at_20"]
            gap = _cell(recall, "difference", "paired_standard_error", "+.3f") if n else ""
            rows.append(
                [_METHODS[method["method"]], _cell(recall, "mean", "standard_error", ".3f"), gap]
            )
        print_table(["", "recall@20", "Δ"], rows, "<>>")
        say()


def _print_communities(scores: dict[str, Any]) -> None:
    say(f"{scores['classes']:,} classes of {scores['labelled']:,} labelled documents")
    rows = (
        [_GROUPINGS[one["method"]], one["groups"], f"{one['nmi']:.3f}", f"{one['ari']:.3f}"]
        for one in scores["methods"]
    )
    print_table(["", "groups", "NMI", "ARI"], rows, "<>>>")
    say("Both measures are 1 where the groups are the classes. No method saw the classes, and all")
    say("but the first were given their number.")


def _print_methods(title: str, measured: dict[str, Any]) -> None:
    links = counted(measured["ranked_links"], "ranked link")
    say(f"{title}: {links} in {counted(measured['folds'], 'fold')}")
    names = [name for name, _ in _METRICS.values()]
    rows = (
        [
            _METHODS[method["method"]],
            *_cells(method, "mean", "standard_error", ""),
            *(_cells(method, "difference", "paired_standard_error", "+") if n else [""] * 3),
        ]
        for n, method in enumerate(measured["methods"])
    )
    print_table(["", *names, *(f"Δ {name}" for name in names)], rows, "<>>>>>>")


def _cells(method: dict[str, Any], value: str, error: str, sign: str) -> list[str]:
    return [
        _cell(method[metric], value, error, f"{sign}.{digits}f")
        for metric, (_, digits) in _METRICS.items()
    ]


def _cell(figures: dict[str, Any], value: str, error: str, form: str) -> str:
    """`figures[value]` ± `figures[error]`, in the number format `form`."""
    margin = "" if figures[error] is None else f" ± {figures[error]:{form.lstrip('+')}}"
    return f"{figures[value]:{form}}{margin}"


def _numbers_option(noun: str) -> Any:
    return typer.Option(metavar="N,N,...", help=f"Numbers of {noun} to try. By default a search.")


def choose(
    context: typer.Context,
    docs: options.Docs,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="The plot, as SVG, PNG or PDF. [default: choice.svg]",
        ),
    ] = None,
    topics: Annotated[str | None, _numbers_option("topics")] = None,
    blocks: Annotated[str | None, _numbers_option("blocks")] = None,
    coherence: Annotated[str, typer.Option(metavar="NAME", help="npmi, fisher or llr.")] = "npmi",
    seeds: Annotated[int, typer.Option(min=2, metavar="N", help="Fits of each number.")] = 3,
    model: options.Model = Parameters.model,
    sweeps: options.Sweeps = Parameters.n_sweeps,
    seed: options.Seed = 0,
    threads: options.Threads = -1,
    directed: options.Directed = Parameters.directed,
    as_json: Json = False,
) -> None:
    """Compare numbers of topics and blocks, plot them, and recommend one of each."""
    from linktopics.evaluation.choice import choose_numbers
    from linktopics.evaluation.coherence import measure_named

    source = Source.of(context, docs)
    if output is None:
        check_ours(output := _DEFAULT_PLOT, "choice plot")
    format_of(output)
    check_outputs(source.files, output)
    label = measure_named(coherence).label
    tried = _numbers(topics, "--topics"), _numbers(blocks, "--blocks")
    choice = choose_numbers(
        source.read(output=output),
        topics=tried[0],
        blocks=tried[1],
        model=model,
        directed=directed,
        coherence=coherence,
        n_seeds=seeds,
        n_sweeps=sweeps,
        random_state=seed,
        n_jobs=threads,
    )
    choice.save_plot(output)
    axes = [("topics", choice.n_topics, choice.topics), ("blocks", choice.n_blocks, choice.blocks)]
    axes = [axis for axis in axes if axis[2]]
    if as_json:
        print_json({**asdict(choice), "plot": str(output)})
    else:
        for axis in axes:
            _print_choice(*axis, label)
        say("Likelihood is the held-out gain over one topic or block. A low link rank is good.")
        say("Recommended: " + " ".join(f"--{noun} {n}" for noun, n, _ in axes), bold=True)
    for noun, chosen, records in axes:
        if len(records) > 1 and chosen == records[-1]["number"]:
            note(f"Warning: {chosen} was the most {noun} tried, so more may be better still.")
    note(f"Wrote the plot to {output}.")


def _numbers(text: str | None, option: str) -> list[int] | None:
    try:
        return None if text is None else [int(part) for part in text.replace(",", " ").split()]
    except ValueError:
        raise LinkTopicsError(
            f'{option} is "{text}". List whole numbers, as in 10,20,40.'
        ) from None


def _print_choice(
    noun: str, chosen: int | None, records: list[dict[str, Any]], coherence: str
) -> None:
    def cells(record: dict[str, Any]) -> list[Any]:
        figures = (
            "{mean:{0}} ± {standard_error:{0}}".format(form, **record[key]) if record[key] else "-"
            for key, form in _FORMATS.items()
        )
        listed = "shortlisted" if record["shortlisted"] else ""
        return [record["number"], *figures, "recommended" if record["number"] == chosen else listed]

    header = [noun, "likelihood", coherence, "link rank", "stability", ""]
    print_table(header, map(cells, records), ">>>>>")
    say()

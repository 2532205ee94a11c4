"""`linktopics evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from linktopics.base.errors import LinkTopicsError, file_error
from linktopics.cli import options
from linktopics.cli.fitting import priors
from linktopics.cli.outputs import hold
from linktopics.cli.reading import Source, counted, may_read_corpus
from linktopics.cli.terminal import Json, note, print_json, print_table, say
from linktopics.topics.parameters import PRIORS, Parameters

if TYPE_CHECKING:
    from linktopics.model.fitted import FittedModel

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
_METRICS = {"plr": ("PLR", 1), "hits_at_10": ("hits@10", 3), "mrr": ("MRR", 3)}
_TITLES = {
    "documents": "Links of held-out documents",
    "links": "Missing links of known documents",
    "time": "Links out of the newest documents",
}
_DIRECTIONS = {"out": "What a document should link to", "in": "What should link to it"}
_FIT_OPTIONS = {
    "model": "model",
    "form": "form",
    "topics": "n_topics",
    "blocks": "n_blocks",
    "sweeps": "n_sweeps",
    "seed": "random_state",
    "directed": "directed",
    "ranker": "ranker",
    "embeddings": "embeddings",
    **{name.replace("_", "-"): name for name in PRIORS},
}


@may_read_corpus
def evaluate(
    source: Source,
    context: typer.Context,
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
    model: options.Model = Parameters.model,
    form: options.Form = Parameters.form,
    topics: options.Topics = Parameters.n_topics,
    blocks: options.Blocks = Parameters.n_blocks,
    sweeps: options.Sweeps = Parameters.n_sweeps,
    seed: options.Seed = 0,
    threads: options.Threads = -1,
    directed: options.Directed = Parameters.directed,
    ranker: Annotated[bool, typer.Option(help="Train and measure the ranker.")] = Parameters.ranker,
    embeddings: Annotated[
        bool,
        typer.Option("--embeddings", help="Sentence embeddings, for the ranker and as a baseline."),
    ] = Parameters.embeddings,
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
    alpha: priors.Alpha = Parameters.alpha,
    beta: priors.Beta = Parameters.beta,
    alpha_prime: priors.AlphaPrime = Parameters.alpha_prime,
    nu: priors.Nu = Parameters.nu,
    c: priors.C = Parameters.c,
    a: priors.A = Parameters.a,
    b: priors.B = Parameters.b,
    gamma: priors.Gamma = Parameters.gamma,
) -> None:
    """Measure how well held-out links are ranked, beside the baselines."""
    from linktopics.base.checks import check_choice
    from linktopics.estimators.link_topic_model import LinkTopicModel
    from linktopics.evaluation.links import evaluating
    from linktopics.model.fitted import FittedModel
    from linktopics.reading.companions.classes import read_classes
    from linktopics.reading.companions.folds import read_folds
    from linktopics.storage.container import checked_contents

    given = (model, form, topics, blocks, sweeps, seed, directed, ranker, embeddings)
    values = (*given, alpha, beta, alpha_prime, nu, c, a, b, gamma)
    estimator = LinkTopicModel().set_params(**dict(zip(_FIT_OPTIONS.values(), values, strict=True)))
    check_choice("protocol", protocol, (*_TITLES, "both"))
    if folds and protocol in ("links", "time"):
        raise LinkTopicsError("--folds holds documents out. Drop it, or use --protocol both.")
    if not source.docs and (source.links or not store):
        raise LinkTopicsError("there is nothing to measure. Give DOCS, or only --store MODEL.")
    if store:
        hold(context, store)
        fitted = FittedModel.open(store)
        _check_same_settings(estimator.get_params(), fitted, store)
        with checked_contents(store):
            estimator = LinkTopicModel(**fitted.parameters)._adopt(fitted)
    estimator.set_params(n_jobs=threads)._settings(1)  # A mistyped option is refused at once.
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
        _print(result)
    if store:
        estimator.save(store)
        note(f"Stored the result in {store}.")


def _check_same_settings(given: dict[str, Any], fitted: "FittedModel", store: Path) -> None:
    from linktopics.estimators.link_topic_model import LinkTopicModel
    from linktopics.evaluation.links.evaluating import own_parameters

    defaults, own = LinkTopicModel(random_state=0).get_params(), own_parameters(fitted)
    for option, name in _FIT_OPTIONS.items():
        if given[name] not in (defaults[name], own[name]):
            flag = "no-ranker" if option == "ranker" else option
            raise file_error(
                store,
                f"this model was not fitted with that --{flag}. Leave the option out: "
                "--store measures with the model's own settings.",
            )


def _print(result: dict[str, Any]) -> None:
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
    margin = "" if figures[error] is None else f" ± {figures[error]:{form.lstrip('+')}}"
    return f"{figures[value]:{form}}{margin}"

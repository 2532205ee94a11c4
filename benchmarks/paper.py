"""The models of Yang, Boyd-Graber and Resnik (2016), with links ranked by each model's own score.

    python -m benchmarks.paper [table] [literal] [--models lbh] [--corpora webkb] [--alphas 1]

`table` repeats the paper's table of predictive link rank. The paper tuned α but does not give its
value, so each model is shown with the α of its authors' program and with the customary 0.1.

`literal` runs Algorithms 1 and 2 to the letter, beside the fast sampler of the same model, with one
fold held out. ± is the standard deviation over seeds, and times are CPU seconds on one thread.
"""

import time
from itertools import product

import numpy as np

from benchmarks.harness import add_data, header, parser, row, run_parts, shared_corpus, shared_folds
from linktopics import LinkTopicModel
from linktopics.evaluation.link_ranking import (
    choose_queries,
    evaluate_links,
    make_trials,
    true_ranks,
)
from linktopics.suggestions.recommender import Recommender

PAPER = {
    "rtm": {"cora": 419.33, "webkb": 141.65},
    "lch": {"cora": 459.55, "webkb": 150.32},
    "bs": {"cora": 391.88, "webkb": 127.25},
    "lbs": {"cora": 383.25, "webkb": 125.41},
    "lbh": {"cora": 360.38, "webkb": 111.79},
}
MODELS = [*PAPER, "default"]
BLOCKS = {"cora": 35, "webkb": 20}
SWEEPS = 200

FORMS = ("literal", "published")
FIGURES = {
    "PLR": 0,
    "Held-out log-likelihood": 3,
    "Blocks in use": 1,
    "η of the largest topic": 1,
    "Seconds": 1,
}


def plr(corpus, folds: np.ndarray, **options) -> str:
    model = LinkTopicModel(ranker=False, random_state=0, **options)
    result = evaluate_links(corpus, model, folds=folds, baselines=False)["methods"][0]["plr"]
    return f"{result['mean']:.0f} ± {result['standard_error']:.0f}"


def table(options) -> None:
    alphas = options.alphas or [1.0, 0.1]
    for name in options.corpora:
        data = shared_corpus(options.data, name), shared_folds(options.data, name)
        header(name, "Paper", *(f"α = {alpha:g}" for alpha in alphas))
        for model in options.models or MODELS:
            if model == "default":
                row("`lbh`, our default", "", plr(*data))
                continue
            how = {"model": model, "form": options.form, "n_blocks": BLOCKS[name]}
            cells = (plr(*data, alpha=alpha, n_sweeps=options.sweeps, **how) for alpha in alphas)
            row(f"`{model}`, {options.form}", f"{PAPER[model][name]:.0f}", *cells)


def measure(corpus, folds: np.ndarray, fold: int, **options) -> list[float]:
    trial = list(make_trials(corpus, "documents", folds, 0)[0])[fold]
    model, began = LinkTopicModel(ranker=False, **options), time.process_time()
    fitted = model.fit(trial.training)._fitted
    seconds = time.process_time() - began
    suggester = Recommender(fitted, new=trial.new, direction="both", scorer="model")
    return [
        true_ranks(trial, choose_queries(trial, 0), suggester.scores).mean(),
        model.score(corpus.counts[folds == fold]),
        len(set(fitted.fit.labels)),
        fitted.fit.weights.eta[0],
        seconds,
    ]


def literal(options) -> None:
    header("Corpus", "Model", "α", "Form", *FIGURES)
    models = [model for model in options.models or ["lbh"] if model in PAPER]
    cases = product(options.corpora, models, options.alphas or [None], FORMS)
    for name, model, alpha, form in cases:
        data = shared_corpus(options.data, name), shared_folds(options.data, name), options.fold
        how = {"model": model, "form": form, "alpha": alpha, "n_blocks": BLOCKS[name]}
        measure(*data, n_sweeps=2, random_state=0, **how)  # Loads the kernels.
        seeds = range(options.seeds)
        runs = [measure(*data, n_sweeps=options.sweeps, random_state=s, **how) for s in seeds]
        columns = zip(np.transpose(runs), FIGURES.values(), strict=True)
        cells = (f"{x.mean():.{n}f} ± {x.std(ddof=1):.{n}f}" for x, n in columns)
        row(name, model, alpha or "default", form, *cells)


def main() -> None:
    arguments = parser(__doc__)
    add_data(arguments)
    arguments.add_argument("--models", nargs="+", choices=MODELS)
    arguments.add_argument("--corpora", nargs="+", choices=BLOCKS, default=list(BLOCKS))
    arguments.add_argument("--alphas", nargs="+", type=float)
    arguments.add_argument("--sweeps", type=int, default=SWEEPS)
    arguments.add_argument("--form", choices=FORMS, default="published", help="for `table`")
    arguments.add_argument("--fold", type=int, default=0, help="for `literal`")
    arguments.add_argument("--seeds", type=int, default=3, help="for `literal`")
    run_parts(arguments, table, literal)


if __name__ == "__main__":
    main()

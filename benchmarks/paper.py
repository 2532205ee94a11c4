"""The paper's table of predictive link rank, with each model's own score, on the shared folds.

    python -m benchmarks.paper [--form literal] [--models lbh] [--corpora webkb] [--alphas 1]

The paper tuned α but does not give its value. Each published model is shown with the α of its
authors' program and with the customary 0.1; neither was chosen on these folds.
"""

import warnings

import numpy as np

from benchmarks.harness import header, parser, row, shared_corpus, shared_folds
from linktopics import LinkTopicModel, LinkTopicsWarning
from linktopics.evaluation.link_ranking import evaluate_links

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


def plr(corpus, folds: np.ndarray, **options) -> str:
    model = LinkTopicModel(ranker=False, random_state=0, **options)
    result = evaluate_links(corpus, model, folds=folds, baselines=False)["methods"][0]["plr"]
    return f"{result['mean']:.0f} ± {result['standard_error']:.0f}"


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--form", choices=["published", "literal"], default="published")
    arguments.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    arguments.add_argument("--corpora", nargs="+", choices=BLOCKS, default=list(BLOCKS))
    arguments.add_argument("--alphas", nargs="+", type=float, default=[1.0, 0.1])
    options = arguments.parse_args()
    warnings.simplefilter("ignore", LinkTopicsWarning)  # Of degenerate blocks, in most fits.
    for name in options.corpora:
        data = shared_corpus(options.data, name), shared_folds(options.data, name)
        header(name, "Paper", *(f"α = {alpha:g}" for alpha in options.alphas))
        for model in options.models:
            if model == "default":
                row("`lbh`, our default", "", plr(*data))
                continue
            how = {"model": model, "form": options.form, "n_blocks": BLOCKS[name]}
            cells = (plr(*data, alpha=alpha, n_sweeps=SWEEPS, **how) for alpha in options.alphas)
            row(f"`{model}`, {options.form}", f"{PAPER[model][name]:.0f}", *cells)


if __name__ == "__main__":
    main()

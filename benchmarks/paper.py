"""The paper's table of predictive link rank, with each model's own score, on the shared folds.

    python -m benchmarks.paper [--form literal]

The paper tuned α but does not give its value. Each published model is shown with the α of its
authors' program and with the customary 0.1; neither was chosen on these folds.
"""

import numpy as np

from benchmarks.harness import header, parser, row, shared_corpus, shared_folds
from linktopics import LinkTopicModel
from linktopics.evaluation.links.link_ranking import evaluate_links

PAPER = {
    "rtm": (419.33, 141.65),
    "lch": (459.55, 150.32),
    "bs": (391.88, 127.25),
    "lbs": (383.25, 125.41),
    "lbh": (360.38, 111.79),
}
BLOCKS = {"cora": 35, "webkb": 20}
SWEEPS = 200


def plr(corpus, folds: np.ndarray, **options) -> str:
    model = LinkTopicModel(ranker=False, random_state=0, **options)
    result = evaluate_links(corpus, model, folds=folds, baselines=False)["methods"][0]["plr"]
    return f"{result['mean']:.0f} ± {result['standard_error']:.0f}"


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--form", choices=["published", "literal"], default="published")
    options = arguments.parse_args()
    corpora = {n: (shared_corpus(options.data, n), shared_folds(options.data, n)) for n in BLOCKS}
    header("Model", "Cora, paper", "Cora, α = 1", "α = 0.1", "WebKB, paper", "α = 1", "α = 0.1")
    for model, figures in PAPER.items():
        cells = []
        for (name, data), figure in zip(corpora.items(), figures, strict=True):
            how = {"model": model, "form": options.form, "n_blocks": BLOCKS[name]}
            cells += [
                f"{figure:.0f}",
                *(plr(*data, alpha=alpha, n_sweeps=SWEEPS, **how) for alpha in (1.0, 0.1)),
            ]
        row(f"`{model}`, {options.form}", *cells)
    cora, webkb = (plr(*data) for data in corpora.values())
    row("`lbh`, our default", "", cora, "", "", webkb, "")


if __name__ == "__main__":
    main()

"""Algorithms 1 and 2 to the letter, beside the fast sampler of the same model.

    python -m benchmarks.literal [--corpora webkb] [--model lbs] [--alpha 0.1] [--seeds 3]

Each fit leaves out one fold, whose links are ranked by the model's own score. ± is the standard
deviation over the seeds, and times are CPU seconds on one thread.
"""

import time
import warnings

import numpy as np

from benchmarks.harness import header, parser, row, shared_corpus, shared_folds
from benchmarks.paper import BLOCKS, SWEEPS
from linktopics import LinkTopicModel, LinkTopicsWarning
from linktopics.evaluation.protocols import choose_queries, make_trials, true_ranks
from linktopics.suggestions.recommender import Recommender

FORMS = ("literal", "published")
FIGURES = {
    "PLR": 0,
    "Held-out log-likelihood": 3,
    "Blocks in use": 1,
    "η of the largest topic": 1,
    "Seconds": 1,
}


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


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--corpora", nargs="+", choices=BLOCKS, default=list(BLOCKS))
    arguments.add_argument("--forms", nargs="+", choices=FORMS, default=list(FORMS))
    arguments.add_argument("--model", default="lbh")
    arguments.add_argument("--alpha", type=float)
    arguments.add_argument("--fold", type=int, default=0)
    arguments.add_argument("--seeds", type=int, default=3)
    options = arguments.parse_args()
    warnings.simplefilter("ignore", LinkTopicsWarning)  # Degenerate blocks show in the table.
    header("Corpus", "Form", *FIGURES)
    for name in options.corpora:
        data = shared_corpus(options.data, name), shared_folds(options.data, name), options.fold
        for form in options.forms:
            how = {"model": options.model, "form": form, "alpha": options.alpha}
            how["n_blocks"] = BLOCKS[name]
            measure(*data, n_sweeps=2, random_state=0, **how)  # Loads the kernels.
            seeds = range(options.seeds)
            runs = [measure(*data, n_sweeps=SWEEPS, random_state=s, **how) for s in seeds]
            columns = zip(np.transpose(runs), FIGURES.values(), strict=True)
            row(name, form, *(f"{x.mean():.{n}f} ± {x.std(ddof=1):.{n}f}" for x, n in columns))


if __name__ == "__main__":
    main()

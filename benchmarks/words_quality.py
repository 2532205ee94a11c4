"""Held-out perplexity of the word models on Classic3, fold 0."""

import time
import warnings

from benchmarks.words_data import classic3, parser
from linktopics import LinkTopicsWarning, LPMRFMixture, LPMRFTopicModel

MODELS = {"single": (LPMRFMixture, 1), "mixture": (LPMRFMixture, 3), "topics": (LPMRFTopicModel, 3)}
METHODS = ["multinomial", "dirichlet-multinomial", "polya", "capped", "published"]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    arguments.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS[:3])
    options = arguments.parse_args()
    training, test = classic3(options.data)
    warnings.simplefilter("ignore", LinkTopicsWarning)  # Collapse has its own column.
    print(f"model    {'method':22} perplexity  best assignment  pairs    collapsed  seconds  CPU")
    for name in options.models:
        kind, size = MODELS[name]
        for method in options.methods:
            wall, cpu = time.perf_counter(), time.process_time()
            model = kind(size, method=method, n_jobs=options.threads).fit(training)
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
            pairs = sum(one.phi.nnz // 2 for one in model.distributions_)
            print(
                f"{name:8} {method:22} {model.perplexity(test):<11.2f} "
                f"{model.best_assignment_perplexity(test):<16.2f} {pairs:<8} "
                f"{model.collapsed_shares_.max():<10.1%} {wall:<8.1f} {cpu:.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main()

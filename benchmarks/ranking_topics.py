"""What the links add to the topics, on held-out documents: PLR / hits@10 / MRR.

Documents are ranked by the overlap of their topics alone, Σ √(θ θ′), for the default model and LDA.
"""

import numpy as np

from benchmarks.harness import FILES, parser, shared_corpus, shared_folds
from benchmarks.ranking import print_columns
from linktopics import LinkTopicModel
from linktopics.evaluation.baselines import cosine
from linktopics.evaluation.protocols import (
    choose_queries,
    held_out_documents,
    ranked_by_baseline,
    summary,
)


def measure(trial, name: str) -> dict[str, float]:
    model = LinkTopicModel(model=name, ranker=False, random_state=0).fit(trial.training)
    roots = np.sqrt(np.vstack([model.doc_topics_, model.transform(trial.new)]))
    return ranked_by_baseline(trial, choose_queries(trial, 0), cosine(roots)).measures()


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--corpus", nargs="+", choices=FILES, default=["cora", "webkb"])
    given, columns = arguments.parse_args(), {}
    for name in given.corpus:
        trials = held_out_documents(shared_corpus(given.data, name), shared_folds(given.data, name))
        columns[name] = summary([{m: measure(t, m) for m in ("lbh", "lda")} for t in trials])
    print_columns(columns)
    print_columns(columns, "difference", "paired_standard_error", skip=1)


if __name__ == "__main__":
    main()

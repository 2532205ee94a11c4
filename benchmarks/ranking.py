"""Held-out link ranking with default settings, beside the baselines: PLR / hits@10 / MRR.

    python -m benchmarks.ranking [--corpus cora] [--protocol documents links]

PLR is the mean rank of a true link. Each column is what `linktopics evaluate` prints.
"""

from benchmarks.harness import FILES, add_data, header, parser, row, shared_corpus, shared_folds
from linktopics import LinkTopicModel
from linktopics.evaluation.link_ranking import BOTH, evaluate_links

DIGITS = {"plr": 1, "hits_at_10": 3, "mrr": 3}


def cell(method: dict, value: str = "mean", error: str | None = "standard_error") -> str:
    def figure(metric: str, digits: int) -> str:
        margin = f" ± {method[metric][error]:.{digits}f}" if error else ""
        return f"{method[metric][value]:.{digits}f}{margin}"

    return " / ".join(figure(*item) for item in DIGITS.items())


def print_columns(columns: dict[str, list[dict]], *how: str | None, skip: int = 0) -> None:
    header("", *columns)
    for methods in list(zip(*columns.values(), strict=True))[skip:]:
        row(methods[0]["method"], *(cell(method, *how) for method in methods))


def main() -> None:
    arguments = parser(__doc__)
    add_data(arguments)
    arguments.add_argument("--corpus", nargs="+", choices=FILES, default=list(FILES))
    arguments.add_argument("--protocol", nargs="+", choices=BOTH, default=BOTH)
    arguments.add_argument("--embeddings", action="store_true", help="with --corpus peps")
    arguments.add_argument("--threads", type=int, default=1)
    given = arguments.parse_args()
    estimator = LinkTopicModel(embeddings=given.embeddings, random_state=0, n_jobs=given.threads)
    for protocol in given.protocol:
        tables: dict[str, dict] = {"out": {}, "in": {}, "both": {}}
        for name in given.corpus:
            folds = shared_folds(given.data, name) if protocol == "documents" else 5
            corpus = shared_corpus(given.data, name)
            result = evaluate_links(corpus, estimator, protocol=protocol, folds=folds)
            for part in (*result["directions"], result):
                tables[part.get("direction", "both")][name] = part["methods"]
        for direction, columns in tables.items():
            print(f"\nHeld-out {protocol}, {direction}; then the differences, with paired errors:")
            print_columns(columns)
            print_columns(columns, "difference", "paired_standard_error", skip=1)


if __name__ == "__main__":
    main()

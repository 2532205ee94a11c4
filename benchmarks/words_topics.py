"""Does the word topic model mix? On documents joined from two of Classic3's subjects, or the PEPs.

A joined document's true shares are those of its two halves in its tokens.
"""

import time

import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.words_data import every_tenth_held_out, parser
from linktopics import LPMRFMixture, LPMRFTopicModel, read_corpus
from linktopics.base.arrays import Sparse

MODELS = {"mixture": LPMRFMixture, "topics": LPMRFTopicModel}
SUBJECT_STARTS = (1460, 2858)  # Classic3 has CISI's abstracts, then Cranfield's, then Medline's.


def joined(counts: Sparse, subjects: np.ndarray) -> tuple[Sparse, np.ndarray]:
    """Random pairs from different subjects, with each document in one pair at most."""
    random, pairs = np.random.default_rng(0), []
    pools = [list(random.permutation(np.flatnonzero(subjects == one))) for one in range(3)]
    while len(left := [pool for pool in pools if pool]) > 1:
        pairs.append([left[one].pop() for one in random.choice(len(left), 2, replace=False)])
    first, second = np.transpose(pairs)
    tokens = np.eye(3)[subjects] * counts.sum(axis=1)[:, np.newaxis]
    tokens = tokens[first] + tokens[second]
    return counts[first] + counts[second], tokens / tokens.sum(axis=1, keepdims=True)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("collection", choices=["joined", "peps"])
    arguments.add_argument("--methods", nargs="+", default=["dirichlet-multinomial", "polya"])
    arguments.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    arguments.add_argument("--fold", type=int, default=0, help="of Classic3; 0 is never trained on")
    options, truth = arguments.parse_args(), None
    if options.collection == "peps":
        training, test = every_tenth_held_out(read_corpus(options.data / "peps/docs.jsonl").counts)
    else:
        folder = options.data / "classic3"
        counts = read_corpus(folder / "corpus.ldac", vocab=folder / "vocab.txt").counts
        folds = np.loadtxt(folder / "folds.txt")
        subjects = np.searchsorted(SUBJECT_STARTS, np.arange(len(folds)), "right")
        kept, held = (folds != 0) & (folds != options.fold), folds == options.fold
        training, _ = joined(counts[kept], subjects[kept])
        test, truth = joined(counts[held], subjects[held])
    print("model            method                 perplexity  in one topic  correlation  CPU")
    for method in options.methods:
        for kind in map(MODELS.__getitem__, options.models):
            cpu = time.process_time()
            model = kind(3, method=method, n_jobs=options.threads).fit(training)
            cpu, shares, correlation = time.process_time() - cpu, model.transform(test), np.nan
            if truth is not None:
                _, order = linear_sum_assignment(truth.T @ shares, maximize=True)
                correlation = np.corrcoef(truth.ravel(), shares[:, order].ravel())[0, 1]
            print(
                f"{kind.__name__:16} {method:22} {model.perplexity(test):<11.4g} "
                f"{np.mean(shares.max(axis=1) > 0.999):<13.0%} {correlation:<12.3f} {cpu:.0f}",
                flush=True,
            )


if __name__ == "__main__":
    main()

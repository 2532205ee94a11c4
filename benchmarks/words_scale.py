"""Time, peak memory and held-out perplexity of the default word model on one collection."""

import resource
import time

from benchmarks.words_data import classic3, every_tenth_held_out, parser, zipf_topics
from linktopics import LPMRFMixture, read_corpus

FILES = {"amgut": "amgut/counts.csv", "cora": "cora/corpus.ldac", "peps": "peps/docs.jsonl"}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("collection", choices=["classic3", *FILES, "generated"])
    arguments.add_argument("--method", default="polya")
    arguments.add_argument("--components", type=int, default=1)
    options = arguments.parse_args()
    if options.collection == "classic3":
        training, test = classic3(options.data)
    elif options.collection == "generated":
        counts = zipf_topics(11_000, 10_000)
        training, test = counts[:10_000], counts[10_000:]
    else:
        counts = read_corpus(options.data / FILES[options.collection]).counts
        training, test = every_tenth_held_out(counts)
    print("{:,} documents, {:,} words, {:,} tokens".format(*training.shape, training.sum()))
    wall, cpu = time.perf_counter(), time.process_time()
    model = LPMRFMixture(options.components, method=options.method, n_jobs=options.threads)
    model.fit(training)
    perplexity = model.perplexity(test)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"Fit and score: {wall:.1f} s, {cpu:.1f} s of CPU, {peak:.0f} MB at peak")
    rival = LPMRFMixture(options.components, method="dirichlet-multinomial").fit(training)
    print(
        f"Perplexity: {perplexity:.6g}; the Dirichlet-multinomial's: {rival.perplexity(test):.6g}"
    )
    for component in zip(model.distributions_, model.settings_, strict=True):
        print(*component)


if __name__ == "__main__":
    main()

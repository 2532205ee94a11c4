"""The numbers that `choose` recommends for collections with planted topics and blocks.

python -m benchmarks.selection [--seed 200] [--cases 5,4 10,8]
"""

import argparse
import time

from benchmarks.synthetic import plant
from linktopics import choose_numbers

CASES = ["5,4", "10,8", "8,20", "20,15", "15,30", "40,25"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", default=CASES, metavar="TOPICS,BLOCKS")
    parser.add_argument("--documents", type=int, default=2_000)
    parser.add_argument("--seed", type=int, default=200)
    arguments = parser.parse_args()
    print("planted topics  recommended  planted blocks  recommended  CPU seconds")
    for case in arguments.cases:
        n_topics, n_blocks = map(int, case.split(","))
        planted = plant(
            arguments.documents,
            n_topics=n_topics,
            n_blocks=n_blocks,
            n_words=2_000,
            seed=arguments.seed,
        )
        started = time.process_time()
        choice = choose_numbers(planted.corpus)
        print(
            f"{n_topics:14} {choice.n_topics:12} {n_blocks:15} {choice.n_blocks:12} "
            f"{time.process_time() - started:12.0f}",
            flush=True,
        )


if __name__ == "__main__":
    main()

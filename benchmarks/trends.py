"""False and true trends, through real fits of generated collections.

The subjects' shares are constant, or one of them doubles. Meanwhile the collection grows, abstracts
begin in some year, they lengthen, and they take up more words of method.

    python -m benchmarks.trends --collections 200
"""

import time
import warnings

import numpy as np
from scipy import sparse

from benchmarks import harness
from linktopics import Corpus, LinkTopicModel, LinkTopicsWarning
from linktopics.corpus.tokeniser import Tokeniser

YEARS = np.arange(1990, 2020)
N_SUBJECTS, SUBJECT_WORDS, FILLER_WORDS, METHOD_WORDS = 4, 40, 60, 30
N_WORDS = N_SUBJECTS * SUBJECT_WORDS + FILLER_WORDS + METHOD_WORDS


def generate(seed: int, n_documents: int, doubling: bool = False) -> tuple[Corpus, np.ndarray]:
    """A collection, and each document's subject. With `doubling`, subject 0 grows from 20%."""
    rng, age = np.random.default_rng(seed), np.linspace(0, 1, len(YEARS))
    volume = np.exp(rng.uniform(0, 2) * age + rng.normal(0, 0.2, len(YEARS)))
    places = rng.choice(len(YEARS), n_documents, p=volume / volume.sum())
    age = age[places]
    is_first = rng.random(n_documents) < 0.2 * (1 + doubling * age)
    subjects = np.where(is_first, 0, rng.integers(1, N_SUBJECTS, n_documents))

    # Abstracts begin all at once, or over some years.
    start, spread = rng.uniform(1995, 2008), rng.choice([0.01, 2, 4])
    has_abstract = YEARS[places] + rng.normal(0, spread, n_documents) > start
    abstract = rng.lognormal(np.log(30) + rng.uniform(0, 0.8) * age, 0.35)
    lengths = (rng.integers(4, 10, n_documents) + has_abstract * abstract).astype(int)

    # A title is nearly all subject. The longer an abstract is, the more of it is method.
    method = has_abstract * np.clip(0.12 * np.log2(lengths / 16), 0, 0.5)
    filler = np.where(has_abstract, 0.3, 0.1)
    sizes = [SUBJECT_WORDS] * N_SUBJECTS + [FILLER_WORDS, METHOD_WORDS]
    topics = sparse.block_diag([rng.dirichlet(np.ones(size))[None] for size in sizes]).toarray()
    own = 0.85 * np.eye(N_SUBJECTS)[subjects] + 0.15 / N_SUBJECTS
    theta = np.column_stack([own * (1 - method - filler)[:, None], filler, method])
    counts = sparse.csr_array(rng.multinomial(lengths, theta @ topics))
    ids = [f"d{row}" for row in range(n_documents)]
    corpus = Corpus(
        counts=counts,
        links=sparse.csr_array((n_documents, n_documents), dtype=np.int32),
        vocabulary=[f"w{column}" for column in range(N_WORDS)],
        ids=ids,
        titles=ids,
        tokeniser=Tokeniser(),
        metadata={"year": YEARS[places].tolist()},
    )
    return corpus, subjects


def verdicts(seed: int, n_documents: int, doubling: bool) -> tuple[bool, bool, bool]:
    """Whether any trend is reported, and whether subject 0's community, and its topic, rise."""
    corpus, subjects = generate(seed, n_documents, doubling)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", LinkTopicsWarning)
        model = LinkTopicModel(8, n_sweeps=30, ranker=False, random_state=seed).fit(corpus)
    result = model.trends()
    found = {one["trend"] for kind in ("topics", "communities") for one in result[kind]}
    first = np.bincount(model.block_model_.labels_[subjects == 0]).argmax()
    rising = [one["community"] for one in result["communities"] if one["trend"] == "rising"]
    topic = model.components_[:, :SUBJECT_WORDS].sum(axis=1) * model.doc_topics_.sum(axis=0)
    topic_rises = result["topics"][topic.argmax()]["trend"] == "rising"
    return bool(found & {"rising", "fading"}), first in rising, topic_rises


def main() -> None:
    arguments = harness.parser(__doc__)
    arguments.add_argument("--collections", type=int, default=200, help="with constant subjects")
    arguments.add_argument("--planted", type=int, default=100, help="with a doubling")
    arguments.add_argument("--documents", type=int, default=2_000, help="in each")
    arguments.add_argument("--first-seed", type=int, default=0)
    options = arguments.parse_args()
    harness.header(
        "Subjects",
        "Collections",
        "Any trend",
        "Its community rises",
        "Its topic rises",
        "CPU seconds",
    )
    for doubling, count in (False, options.collections), (True, options.planted):
        seeds, began = range(options.first_seed, options.first_seed + count), time.process_time()
        found = np.sum([verdicts(seed, options.documents, doubling) for seed in seeds], axis=0)
        seconds = round(time.process_time() - began)
        harness.row("one doubles" if doubling else "constant", count, *found, seconds)


if __name__ == "__main__":
    main()

"""Comparing numbers of blocks, and then numbers of topics."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

from linktopics.base.arrays import Sparse
from linktopics.base.errors import LinkTopicsError, warn
from linktopics.evaluation.choosing.block_trials import BlockTrials
from linktopics.evaluation.choosing.search import Comparison, NumberSearch, TrialScores
from linktopics.evaluation.choosing.topic_trials import ComparisonPlan, TopicTrials
from linktopics.evaluation.coherence import measure_named
from linktopics.topics.settings import MAX_BLOCKS, MAX_TOPICS, check_count

FEWEST_DOCUMENTS = 20
FEWEST_LINKS = 20
_MOST_SEEDS = 100


class Comparisons(NamedTuple):
    topics: Comparison
    blocks: Comparison | None  # None where the model has no blocks to choose, or too few links


def compare_numbers(
    counts: Sparse,
    links: Sparse,
    plan: ComparisonPlan,
    topics: Iterable[int] | None = None,
    blocks: Iterable[int] | None = None,
    references: Sparse | None = None,
) -> Comparisons:
    """Try the given numbers, or else search for the topics and let the blocks find their own."""
    settings, n = plan.settings, counts.shape[0]
    check_plan(plan)
    topics = candidates(topics, "topics", MAX_TOPICS)
    blocks = candidates(blocks, "blocks", MAX_BLOCKS)
    if n < FEWEST_DOCUMENTS:
        raise LinkTopicsError(
            f"there are {n} documents, and holding some out needs at least {FEWEST_DOCUMENTS}. "
            "Fit with the default numbers."
        )

    def search(noun: str, measure: Callable[[int], TrialScores]) -> NumberSearch:
        sign = 1 if measure_named(plan.coherence).higher_is_better else -1
        return NumberSearch(noun, measure, Comparison({}, sign, one_split=noun == "topics"))

    by_blocks = None
    if settings.variant.blocks != "wsbm":
        if blocks:
            warn(f"The {settings.model} model takes no number of blocks, so none is compared.")
    elif links.nnz < FEWEST_LINKS:
        warn(f"With fewer than {FEWEST_LINKS} links, no number of blocks is compared.")
    else:
        trials = BlockTrials(counts, links, references, plan)
        trying = search("blocks", trials)
        by_blocks = trying.among(blocks) if blocks else trying.beside(trials.supported(), n // 2)
        plan = plan._replace(settings=replace(settings, n_blocks=by_blocks.recommended()))
    trying = search("topics", TopicTrials(counts, links, plan))
    most = min(n // 2, MAX_TOPICS)
    by_topics = trying.among(topics) if topics else trying.around(settings.n_topics, 2, most)
    return Comparisons(by_topics, by_blocks)


def check_plan(plan: ComparisonPlan) -> None:
    measure_named(plan.coherence)
    check_count("the number of seeds", plan.n_seeds, _MOST_SEEDS)
    if plan.n_seeds < 2:
        raise LinkTopicsError("one seed cannot show stability or noise. Use 2 or more.")


def candidates(numbers: Iterable[int] | None, noun: str, most: int) -> list[int] | None:
    if numbers is None:
        return None
    listed = list(numbers) if isinstance(numbers, Iterable) else [numbers]
    if not listed:
        raise LinkTopicsError(f"no numbers of {noun} were given. List some, or leave them out.")
    for number in listed:
        check_count(f"a number of {noun}", number, most)
    return sorted(set(map(int, listed)))

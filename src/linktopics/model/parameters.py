"""`LinkTopicModel`'s parameters, for commands that fit without waiting for scikit-learn to load."""

from typing import Any

from linktopics.base.checks import as_seed
from linktopics.topics.settings import PRIORS, Settings, default_topics

_DEFAULTS: dict[str, Any] = {
    **dict.fromkeys(("n_topics", "n_blocks", "n_sweeps", "random_state", *PRIORS)),
    **dict.fromkeys(("directed", "exact", "embeddings"), False),
    "model": "lbh",
    "form": "tuned",
    "negative_ratio": 1.0,
    "ranker": True,
    "n_jobs": 1,
}
_AS_GIVEN = ("n_blocks", "model", "form", "n_sweeps", "negative_ratio", *PRIORS)


def with_defaults(**given: Any) -> dict[str, Any]:
    """What `LinkTopicModel(**given).get_params()` gives."""
    return dict(sorted((_DEFAULTS | given).items()))


def settings_of(parameters: dict[str, Any], n_documents: int) -> Settings:
    n_topics = parameters["n_topics"]
    return Settings(
        default_topics(n_documents) if n_topics is None else n_topics,
        directed=bool(parameters["directed"]),
        exact=bool(parameters["exact"]),
        seed=as_seed(parameters["random_state"]),
        **{name: parameters[name] for name in _AS_GIVEN},
    )

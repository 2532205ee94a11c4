"""The parameters of a link topic model, and the one place that holds their defaults.

`LinkTopicModel`, the command line and `settings.Settings` all take their defaults from here. This
module imports no NumPy, so that `--help` stays quick.
"""

from dataclasses import dataclass
from typing import Any

PRIORS = ("alpha", "beta", "alpha_prime", "nu", "c", "a", "b", "gamma")


@dataclass(frozen=True)
class Parameters:
    """What a user may choose. `LinkTopicModel` documents each field."""

    n_topics: int | None = None
    n_blocks: int | None = None
    model: str = "lbh"
    form: str = "tuned"
    directed: bool = False
    n_sweeps: int | None = None
    seed_words: Any = None
    alpha: float | None = None
    beta: float | None = None
    alpha_prime: float | None = None
    nu: float | None = None
    c: float | None = None
    a: float | None = None
    b: float | None = None
    gamma: float | None = None
    negative_ratio: float = 1.0
    exact: bool = False
    ranker: bool = True
    embeddings: Any = False
    random_state: Any = None
    n_jobs: int | None = 1

    def as_dict(self) -> dict[str, Any]:
        """The parameters as scikit-learn's `get_params` gives them: sorted by name."""
        return dict(sorted(vars(self).items()))

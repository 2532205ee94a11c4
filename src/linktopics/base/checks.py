"""Checks on the options that every model takes."""

from collections.abc import Collection, Iterable
from numbers import Integral
from typing import Any

import numpy as np

from linktopics.base.errors import LinkTopicsError


def is_collection(value: Any) -> bool:
    """Several values, as against one. A text is one."""
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise LinkTopicsError(f"there is no {name} {value!r}. Use one of: {', '.join(choices)}.")
    return value


def as_seed(random_state: Any) -> int:
    """One whole number, from a number, a NumPy generator of either kind, or None for a new one."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31 - 1))
    if not isinstance(random_state, Integral) or not 0 <= int(random_state) < 2**32:
        raise LinkTopicsError(
            f"the seed is {random_state!r}. Use a whole number from 0 to {2**32 - 1:,}."
        )
    return int(random_state)

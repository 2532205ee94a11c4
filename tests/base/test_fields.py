from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import pytest

from linktopics.base.fields import Array, Length, Range, from_tree, require, to_tree


class Part(NamedTuple):
    names: Annotated[list[str], Length("choices")]
    chosen: Annotated[np.ndarray, Array(np.int32, "D", 0, below="choices")]


class Whole(NamedTuple):
    first: Part
    second: Part | None
    share: Annotated[float, Range(0, 1)]
    folder: Path
    words: frozenset[str]

    def check_stored(self):
        require(self.words, "there is a word")


def part(n_choices, *chosen):
    return {"names": list("abc"[:n_choices]), "chosen": np.array(chosen)}


TREE = {"first": part(2, 0, 1), "second": None, "share": 0.5, "folder": "a/b", "words": ["x", "y"]}


def test_a_record_is_read_in_its_declared_types_and_written_back_the_same():
    whole = from_tree(Whole, TREE)
    assert whole[1:] == (None, 0.5, Path("a/b"), frozenset("xy"))
    assert whole.first.chosen.dtype == np.int32
    np.testing.assert_equal(to_tree(whole), TREE)


def test_a_dimension_in_lower_case_may_differ_between_parts():
    assert from_tree(Whole, TREE | {"second": part(3, 2, 2)}).second.names == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("change", "statement"),
    [
        ({"second": part(2, 0, 1, 1)}, "the dimension D is 2"),
        ({"first": part(2, 0, 2)}, "values are in range"),
        ({"first": part(2, 0, 0.5)}, "an array is of the right type"),
        ({"share": float("nan")}, "values are in range"),
        ({"words": [1]}, "a list holds texts"),
        ({"words": []}, "there is a word"),
        ({"unknown": 1}, "Whole has its own fields"),
    ],
)
def test_a_tree_that_breaks_its_declaration_is_refused(change, statement):
    with pytest.raises(ValueError, match=statement):
        from_tree(Whole, TREE | change)

"""Stored fields, declared once: writing and checked reading both follow from the annotations.

A *record* is a dataclass or a named tuple. `to_tree` turns it into the plain tree that
`container.py` stores, with a key for each field, and `from_tree` reads it back. Kernels trust
whatever has been read, so reading checks each field's type, shape and range, and raises a
ValueError that `checked_contents` words for the user.

>>> from typing import NamedTuple
>>> class Votes(NamedTuple):
...     names: Annotated[list[str], Length("choices")]
...     chosen: Annotated[np.ndarray, Array(np.int32, "D", least=0, below="choices")]
>>> tree = to_tree(Votes(["yes", "no"], np.array([1, 0, 1])))
>>> from_tree(Votes, tree, D=3).names
['yes', 'no']
>>> from_tree(Votes, tree, D=4)
Traceback (most recent call last):
ValueError: it is not so that the dimension D is 4

A plain annotation is enough for a bool, int (not negative), float, str, Path or record, and for a
list, tuple or frozenset of these, or one that may be None. `Any` and `Tree` pass unchecked.

Dimensions are named. The first field to use a name sets its size, and all others must agree. A
capital letter holds across a model: D documents, V words, K topics and L blocks. Any other name
holds within its record and that record's parts.

What no single field can state goes in the record's method `check_stored`, which runs last. To add
a field, declare it, and give it a value for older files in `migrations.py`.
"""

from collections.abc import Callable, Hashable
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    TypeAlias,
    TypeVar,
    Union,
    cast,
    get_args,
    get_origin,
    get_type_hints,
)

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

T = TypeVar("T")
Tree: TypeAlias = dict[str, Any]
Scope: TypeAlias = dict[str, Any]  # the sizes of the dimensions, and whatever else a caller gave

# Far beyond anything that a fit gives, yet a product of two is still finite as float32.
LARGE = 1e18
SMALL = 1e-18


class LaterVersionError(ValueError):
    """A part of a sound file was written by a later release. The message is for the user."""


def to_tree(record: Any, **known: Any) -> Tree:
    """The record as a tree that shares its arrays. `known` is for rules that need more."""
    return _rule_of(record.__class__).write(record, known)


def from_tree(cls: type[T], tree: Any, **known: Any) -> T:
    """The checked record. `known` has the sizes of any dimensions that are already settled."""
    return _rule_of(cast(Hashable, cls)).read(tree, known)


def require(holds: Any, what: str) -> None:
    """Refuse the file unless the statement `what` holds."""
    if not holds:
        raise ValueError(f"it is not so that {what}")


def require_same_totals(averaged: Any, counts: Any, samples: int = 1) -> None:
    """Each row of `averaged` must share out the tokens of that row of `counts`, `samples` times."""
    found, expected = (part @ np.ones(part.shape[1], part.dtype) for part in (averaged, counts))
    # The sums are in single precision.
    require(np.allclose(found / samples, expected, rtol=0.05), "the tokens add up")


class Rule:
    """How one value is stored. This one stores it as it is, and accepts anything."""

    def write(self, value: Any, scope: Scope) -> Any:
        return value

    def read(self, stored: Any, scope: Scope) -> Any:
        return stored

    def applied_to(self, annotation: Any) -> "Rule":
        """The rule for a field of this type."""
        return self


class Range(Rule):
    """An int or a float from `least` to `most`, and less than the dimension named by `below`."""

    def __init__(self, least: float = -LARGE, most: float = LARGE, *, below: str = "") -> None:
        self.least, self.most, self.below = least, most, below

    def applied_to(self, annotation: Any) -> Rule:
        return {int: _Whole, float: _Real}[annotation](self.least, self.most, below=self.below)

    def check(self, lowest: float, highest: float, scope: Scope) -> None:
        most = scope[self.below] - 1 if self.below else self.most
        require(self.least <= lowest and highest <= most, "values are in range")  # NaN is not.


class Array(Rule):
    """A contiguous NumPy array.

    Parameters
    ----------
    dtype : its type once read. The width may change in reading, but no fraction becomes an index.
    shape : a name or a number for each axis, between spaces, as in "points 2".
    least, most, below : as for `Range`.
    stored_as : a narrower type for the file.
    """

    def __init__(
        self,
        dtype: DTypeLike,
        shape: str,
        least: float = -LARGE,
        most: float = LARGE,
        *,
        below: str = "",
        stored_as: DTypeLike | None = None,
    ) -> None:
        self._dtype, self._axes, self._stored_as = np.dtype(dtype), shape.split(), stored_as
        if self._dtype.kind in "iu":
            limits = np.iinfo(self._dtype.name)
            least, most = max(least, limits.min), min(most, limits.max)
        self._range = Range(least, most, below=below)

    def write(self, value: Any, scope: Scope) -> Any:
        return value.astype(self._stored_as) if self._stored_as else value

    def read(self, stored: Any, scope: Scope) -> Any:
        require(isinstance(stored, np.ndarray), "an array is one")
        _agree(self._axes, stored.shape, scope)
        return self._values(stored, scope)

    def _values(self, values: np.ndarray, scope: Scope) -> np.ndarray:
        kinds = "iu" if self._dtype.kind in "iu" else self._dtype.kind
        require(values.dtype.kind in kinds, "an array is of the right type")
        if np.can_cast(values.dtype, self._dtype):  # Half precision is very slow to compare.
            values = values.astype(self._dtype, copy=False)
        if values.size:
            self._range.check(values.min().item(), values.max().item(), scope)
        return np.ascontiguousarray(values, self._dtype)


class Matrix(Array):
    """A CSR matrix, with bounds on its stored values. The container has checked its indices.

    If `ordered`, each row's columns rise, with none repeated.
    """

    def __init__(
        self,
        dtype: DTypeLike,
        shape: str,
        least: float = -LARGE,
        most: float = LARGE,
        *,
        ordered: bool = True,
    ) -> None:
        super().__init__(dtype, shape, least, most)
        self._ordered = ordered

    def read(self, stored: Any, scope: Scope) -> Any:
        require(isinstance(stored, sparse.csr_array), "a sparse matrix is one")
        _agree(self._axes, stored.shape, scope)
        stored.data = self._values(stored.data, scope)
        require(not self._ordered or stored.has_canonical_format, "a matrix's columns are in order")
        return stored


class Length(Rule):
    """A list whose length is this dimension."""

    def __init__(self, dimension: str) -> None:
        self._dimension = dimension

    def applied_to(self, annotation: Any) -> Rule:
        return _Items(list, get_args(annotation)[0], self._dimension)


class Converted(Rule):
    """A value that is stored in another form: `form` is that form's annotation or rule."""

    def __init__(self, form: Any, write: Callable[[Any], Any], read: Callable[[Any], Any]) -> None:
        self._form = form if isinstance(form, Rule) else _rule_of(form)
        self._write, self._read = write, read

    def write(self, value: Any, scope: Scope) -> Any:
        return self._form.write(self._write(value), scope)

    def read(self, stored: Any, scope: Scope) -> Any:
        return self._read(self._form.read(stored, scope))


@cache
def _rule_of(annotation: Any, given: Rule | None = None) -> Rule:
    """The rule for a field's annotation. One that is `given` with it takes precedence."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _rule_of(*arguments)
    if origin in (Union, UnionType):
        (inner,) = set(arguments) - {NoneType}
        return _Optional(_rule_of(inner, given))
    if given:
        return given.applied_to(annotation)
    if annotation in (Any, Tree):
        return Rule()
    if annotation in (bool, str):
        return _Exactly(annotation)
    if annotation in (int, float):
        return _Whole(0) if annotation is int else _Real()
    if annotation is Path:
        return Converted(str, Path.as_posix, _as_path)
    if origin in (list, frozenset) or (origin is tuple and arguments[-1] is ...):
        return _Items(origin, arguments[0])
    return _Record(annotation)


class _Record(Rule):
    def __init__(self, cls: type) -> None:
        hints = get_type_hints(cls, include_extras=True)
        self._cls, self._rules = cls, {name: _rule_of(hint) for name, hint in hints.items()}

    def write(self, value: Any, scope: Scope) -> Any:
        return {name: rule.write(getattr(value, name), scope) for name, rule in self._rules.items()}

    def read(self, stored: Any, scope: Scope) -> Any:
        # No default may stand in for a lost field.
        require(stored.keys() == self._rules.keys(), f"{self._cls.__name__} has its own fields")
        own = dict(scope)
        record = self._cls(**{n: rule.read(stored[n], own) for n, rule in self._rules.items()})
        scope.update((name, size) for name, size in own.items() if name.isupper())
        if hasattr(record, "check_stored"):
            record.check_stored()
        return record


class _Items(Rule):
    """A list, a tuple or a frozenset. A set is sorted, so that it always gives the same bytes."""

    def __init__(self, collection: type, item: Any, length: str = "") -> None:
        self._collection, self._item, self._length = collection, item, length
        self._rule = _rule_of(item)

    def write(self, value: Any, scope: Scope) -> Any:
        items = sorted(value) if self._collection is frozenset else list(value)
        return items if self._item in (str, Any) else [self._rule.write(i, scope) for i in items]

    def read(self, stored: Any, scope: Scope) -> Any:
        require(isinstance(stored, list | tuple), "a list is one")
        if self._length:
            _agree([self._length], (len(stored),), scope)
        if self._item is str:  # There may be millions, so they are not read one by one.
            require(set(map(type, stored)) <= {str}, "a list holds texts")
        elif self._item is not Any:
            stored = [self._rule.read(item, dict(scope)) for item in stored]
        return self._collection(stored)


class _Optional(Rule):
    def __init__(self, rule: Rule) -> None:
        self._rule = rule

    def write(self, value: Any, scope: Scope) -> Any:
        return None if value is None else self._rule.write(value, scope)

    def read(self, stored: Any, scope: Scope) -> Any:
        return None if stored is None else self._rule.read(stored, scope)


class _Exactly(Rule):
    def __init__(self, kind: type) -> None:
        self._kind = kind

    def write(self, value: Any, scope: Scope) -> Any:
        return self._kind(value)

    def read(self, stored: Any, scope: Scope) -> Any:
        require(isinstance(stored, self._kind), f"a value is a {self._kind.__name__}")
        return stored


class _Whole(Range):
    def write(self, value: Any, scope: Scope) -> Any:
        return int(value)

    def read(self, stored: Any, scope: Scope) -> Any:
        require(type(stored) is int, "a whole number is one")
        self.check(stored, stored, scope)
        return stored


class _Real(Range):
    def write(self, value: Any, scope: Scope) -> Any:
        return float(value)

    def read(self, stored: Any, scope: Scope) -> Any:
        require(isinstance(stored, int | float), "a number is one")
        self.check(stored, stored, scope)
        return float(stored)


def _agree(axes: list[str], shape: tuple[int, ...], scope: Scope) -> None:
    """Check a shape against its axes, and note the sizes of those that are new."""
    require(len(shape) == len(axes), "an array has the right number of axes")
    for axis, size in zip(axes, shape, strict=True):
        wanted = int(axis) if axis.isdigit() else scope.setdefault(axis, size)
        require(size == wanted, f"the dimension {axis} is {wanted}")


def _as_path(text: str) -> Path:
    require("\0" not in text, "a path is one")
    return Path(text)

"""SIMD vectors of sixteen float32 lanes, for kernels.

Numba vectorises plain sums and products, but not the running sum and the search that a draw from
a discrete distribution needs. These intrinsics express them in LLVM's portable vector types,
which become AVX-512, AVX2 or NEON instructions, whichever the machine has. They exist only inside
kernels, where vectors also support +, - and *.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as _intrinsic
from numba.extending import models, overload, register_model
from numpy.typing import DTypeLike

WIDTH = 16  # A vector is then one cache line.
_CACHE_LINE = 64  # bytes

_INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INTS = ir.VectorType(_INT, WIDTH)


def padded(size: int) -> int:
    """The smallest multiple of the vector width that holds `size` values."""
    return -(-size // WIDTH) * WIDTH


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.zeros(size + _CACHE_LINE, np.uint8)
    skip = -room.ctypes.data % _CACHE_LINE
    return room[skip : skip + size].view(dtype).reshape(shape)


def intrinsic(definition: Callable[..., Any]) -> Any:
    """Numba's `intrinsic`. Callers leave out the first parameter, so the result is untyped."""
    return _intrinsic(definition)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, span: int) -> Any:
    """The address of `array[start]`. Under NUMBA_BOUNDSCHECK, all `span` values must exist."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    start = context.cast(builder, arguments[1], signature.args[1], types.intp)
    if context.enable_boundscheck:
        for index in (start, builder.add(start, start.type(span - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.gep(array.data, [start])


def _spread(builder: Any, value: Any) -> Any:
    vector = ir.VectorType(value.type, WIDTH)
    first = builder.insert_element(vector(ir.Undefined), value, _INT(0))
    return builder.shuffle_vector(first, first, _INTS([0] * WIDTH))


def _bits(builder: Any, truths: Any) -> Any:
    return builder.zext(builder.bitcast(truths, ir.IntType(WIDTH)), cgutils.intp_t)


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """`array.flat[start:start + 16]` as float32, from a contiguous array of float32 or counts."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(context.get_data_type(array.dtype), WIDTH)
        address = _address(context, builder, signature, arguments, WIDTH)
        values = builder.load(builder.bitcast(address, vector.as_pointer()), align=1)
        if array.dtype == types.float32:
            return values
        return (builder.sitofp if array.dtype.signed else builder.uitofp)(values, _FLOATS)

    return (_LANES(array, start), generate) if array.layout == "C" else None


@intrinsic
def store(typing: Any, array: Any, start: Any, values: Any) -> Any:
    """`array.flat[start:start + 16] = values`, into a contiguous array of float32."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, WIDTH)
        builder.store(arguments[2], builder.bitcast(address, _FLOATS.as_pointer()), align=1)

    usable = array.layout == "C" and array.dtype == types.float32
    return (types.void(array, start, values), generate) if usable else None


@intrinsic
def prefetch(typing: Any, array: Any, start: Any) -> Any:
    """Start bringing `array.flat[start]` into the cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, 1)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        hint = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(hint, [builder.bitcast(address, cgutils.voidptr_t), _INT(0), _INT(3), _INT(1)])

    return types.void(array, start), generate


@intrinsic
def broadcast(typing: Any, value: Any) -> Any:
    """`value` in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _spread(builder, context.cast(builder, arguments[0], value, types.float32))

    return _LANES(value), generate


@intrinsic
def without(typing: Any, values: Any, lane: Any) -> Any:
    """`values` with one lane set to 0. A lane outside 0 to 15 changes nothing."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        index = _spread(builder, context.cast(builder, arguments[1], lane, types.int32))
        chosen = builder.icmp_signed("==", index, _INTS(list(range(WIDTH))))
        return builder.select(chosen, _FLOATS([0.0] * WIDTH), arguments[0])

    return _LANES(values, lane), generate


@intrinsic
def running_sum(typing: Any, values: Any) -> Any:
    """The cumulative sum, in four shifted additions (Hillis and Steele 1986)."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums = arguments[0]
        for shift in (1, 2, 4, 8):
            order = _INTS([lane - shift if lane >= shift else WIDTH for lane in range(WIDTH)])
            sums = builder.fadd(sums, builder.shuffle_vector(sums, _FLOATS([0.0] * WIDTH), order))
        return sums

    return _LANES(values), generate


@intrinsic
def last(typing: Any, values: Any) -> Any:
    """The value in the last lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_element(arguments[0], _INT(WIDTH - 1))

    return types.float32(values), generate


@intrinsic
def count_below(typing: Any, values: Any, limit: Any) -> Any:
    """How many lanes are less than `limit`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        limits = _spread(builder, context.cast(builder, arguments[1], limit, types.float32))
        return builder.ctpop(_bits(builder, builder.fcmp_ordered("<", arguments[0], limits)))

    return types.intp(values, limit), generate


@intrinsic
def positive(typing: Any, values: Any) -> Any:
    """The lanes above 0, as the bits of an integer."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _bits(builder, builder.fcmp_ordered(">", arguments[0], _FLOATS([0.0] * WIDTH)))

    return types.intp(values), generate


@intrinsic
def lowest(typing: Any, bits: Any) -> Any:
    """The first lane in a non-empty result of `positive`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return bits(bits), generate


def _define_operator(python_operator: Any, instruction: str) -> None:
    """Make `python_operator` on two vectors compile to an LLVM `instruction`."""

    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments)

        return _LANES(left, right), generate

    @overload(python_operator, strict=False)
    def choose(left: Any, right: Any) -> Any:
        return (lambda left, right: apply(left, right)) if left == right == _LANES else None


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")

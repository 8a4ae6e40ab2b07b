"""Reductions along some of an array's axes."""

from __future__ import annotations

import math
import operator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core
from ._core import ArgumentError, Engine, Pipeline, from_
from .function import Combiner, Operator
from .options import RunOptions

Axes: TypeAlias = int | tuple[int, ...]

# A sum of 64-bit integers that becomes the least `long`, or the greatest `ulong`, once a partial
# sum has overflowed, and stays so.
_GUARDED_SUMS = {
    "i": Operator(
        "{ const long s = (ulong)x + y;"
        " return x == LONG_MIN | y == LONG_MIN | ((s ^ x) & (s ^ y)) < 0 ? LONG_MIN : s; }",
        0,
    ),
    "u": Operator("add_sat(x, y)", 0),
}


def _sorted_axes(axes: Axes, shape: tuple[int, ...]) -> list[int]:
    given = [operator.index(axis) for axis in (axes if isinstance(axes, tuple) else (axes,))]
    found = sorted({axis % len(shape) for axis in given if -len(shape) <= axis < len(shape)})
    if len(found) != len(given):
        raise ArgumentError(
            f"The shape {shape} cannot be reduced along axis {axes}. "
            f"Give different axes from {-len(shape)} to {len(shape) - 1}."
        )
    return found


def _reduce_axes(
    engine: Engine,
    values: Pipeline,
    axes: Axes,
    op: Combiner,
    dtype: DTypeLike | None,
    options: RunOptions,
    positions: NDArray[np.int64] | None = None,
) -> NDArray[Any]:
    """Integer sums wrap. Axes that are neighbours take one launch together, the last ones first."""
    shape = values.shape
    left = _sorted_axes(axes, shape)
    while True:
        first = end = left[-1] + 1 if left else len(shape)
        while left and left[-1] == first - 1:
            first = left.pop()
        length, stride = math.prod(shape[first:end]), max(math.prod(shape[end:]), 1)
        shape = shape[:first] + shape[end:]
        totals = _core.reduce_lines(
            options, engine, values, op, dtype, math.prod(shape), length, stride, positions
        ).reshape(shape)
        if not left:
            return totals
        values, dtype = from_(totals), totals.dtype


def _exact_sums(engine: Engine, values: Pipeline, axes: Axes, options: RunOptions) -> NDArray[Any]:
    """Sums of integers that could pass 64 bits, which is an error."""
    dtype = np.dtype(np.uint64 if values.dtype.kind == "u" else np.int64)
    limits = np.iinfo(dtype)
    terms = values.astype(dtype)
    totals = _reduce_axes(engine, terms, axes, _GUARDED_SUMS[dtype.kind], dtype, options)
    if not (totals == (limits.min or limits.max)).any():
        return totals

    # The whole sum may still fit. Then its high half is that of the terms, plus the low halves'
    # carry, which is less than their number.
    totals = _reduce_axes(engine, terms, axes, "sum", dtype, options)
    highs = _reduce_axes(engine, terms.map("x >> 32", dtype), axes, "sum", dtype, options)
    carries = (totals >> dtype.type(32)).astype(np.int64) - highs.astype(np.int64)
    wrapped = (carries < 0) | (carries >= math.prod(values.shape) // totals.size)
    if wrapped.any():
        raise ArgumentError(
            f"The sum at {tuple(np.argwhere(wrapped)[0].tolist())} does not fit in 64 bits. "
            f"Pass dtype='f8' to round it, or dtype='{dtype.str[1:]}' to let it wrap."
        )
    return totals


def reduce_along(
    engine: Engine,
    values: Pipeline,
    axes: Axes,
    op: Combiner,
    dtype: DTypeLike | None,
    options: RunOptions,
) -> NDArray[Any]:
    own = values.dtype
    is_narrow = own.itemsize < 8 and math.prod(values.shape) < 2**32
    if dtype is None and op == "sum" and own.kind in "iu" and not is_narrow:
        return _exact_sums(engine, values, axes, options)
    return _reduce_axes(engine, values, axes, op, dtype, options)


def extreme_along(
    engine: Engine, values: Pipeline, axis: int, op: Combiner, options: RunOptions
) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """Each line's least or greatest element and its position; -1 for a line with no number."""
    shape = values.shape
    (index,) = _sorted_axes(operator.index(axis), shape)
    positions = np.empty(shape[:index] + shape[index + 1 :], np.int64)
    # Stating a bool's type keeps it from being widened.
    dtype = values.dtype if values.dtype.kind == "b" else None
    return _reduce_axes(engine, values, index, op, dtype, options, positions), positions

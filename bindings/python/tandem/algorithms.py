"""The algorithms, under their C++ names. An array of any shape counts as flat, in C order."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core
from ._core import ArgumentError, Engine, Report
from .array import Array
from .options import RunOptions
from .pipeline import Combiner, Function, Number, Operator, Source, from_, typed_function

if TYPE_CHECKING:
    from typing_extensions import Unpack

Output: TypeAlias = "Array | NDArray[Any]"


class Extremes(NamedTuple):
    min: Any
    max: Any
    min_position: int
    max_position: int


def _dtype_of(output: Output) -> np.dtype[Any]:
    return output.dtype if isinstance(output, (np.ndarray, Array)) else np.asanyarray(output).dtype


def _typed(op: Combiner, elements: np.dtype[Any]) -> Combiner:
    if isinstance(op, str):
        return op
    if not isinstance(op, Operator):
        raise ArgumentError(f"{op!r} is no operator. Pass a name such as 'max', or an Operator.")
    return Operator(typed_function(op.function, elements), op.identity)


def transform(
    engine: Engine,
    source: Source,
    output: Output,
    function: str | Function,
    **options: Unpack[RunOptions],
) -> Report:
    """`output[i] = function(source[i])`. For several inputs, pass `from_(a, b)`."""
    return _core.store(
        options, engine, from_(source).map(function, _dtype_of(output))._steps, output
    )


def reduce(
    engine: Engine,
    source: Source,
    op: Combiner = "sum",
    dtype: DTypeLike | None = None,
    **options: Unpack[RunOptions],
) -> Any:
    """A NumPy scalar, with the same bits under any split.

    Integers are added in 64 bits, as by NumPy, and a sum that passes those is an error. With a
    `dtype`, each element is cast to that, and integers wrap in it.
    """
    values = from_(source)
    kind = values.dtype.kind
    if dtype is not None:
        values = values.astype(dtype)
    elif kind == "b" or (op == "sum" and kind in "iu"):
        values = values._as(np.dtype(np.uint64 if kind == "u" else np.int64), stated=False)
    return _core.reduce(options, engine, values._steps, _typed(op, values.dtype), dtype is not None)


def transform_reduce(
    engine: Engine,
    source: Source,
    function: str | Function,
    op: Combiner = "sum",
    dtype: DTypeLike | None = None,
    **options: Unpack[RunOptions],
) -> Any:
    """Reduces `function(source[i])`, which is cast to `dtype`, or else must fit the result."""
    return reduce(engine, from_(source).map(function, dtype), op, dtype, **options)


def min_max(engine: Engine, source: Source, **options: Unpack[RunOptions]) -> Extremes | None:
    """The least and greatest element, and where each first occurs. NaNs are passed over."""
    found = _core.min_max(options, engine, from_(source)._steps)
    return None if found is None else Extremes(*found)


def count(engine: Engine, source: Source, **options: Unpack[RunOptions]) -> int:
    return _core.count(options, engine, from_(source)._steps)


def count_if(
    engine: Engine, source: Source, predicate: str | Function, **options: Unpack[RunOptions]
) -> int:
    return count(engine, from_(source).filter(predicate), **options)


def inclusive_scan(
    engine: Engine,
    source: Source,
    output: Output,
    op: Combiner = "sum",
    **options: Unpack[RunOptions],
) -> Report:
    """`output[i]` combines `source[0]` to `source[i]`, in the output's type."""
    return _core.scan(
        options, engine, from_(source)._steps, output, True, _typed(op, _dtype_of(output)), None
    )


def exclusive_scan(
    engine: Engine,
    source: Source,
    output: Output,
    initial: Number | None = None,
    op: Combiner = "sum",
    **options: Unpack[RunOptions],
) -> Report:
    """`output[i]` combines `initial`, by default the identity, and the elements before `i`."""
    return _core.scan(
        options, engine, from_(source)._steps, output, False, _typed(op, _dtype_of(output)), initial
    )


def copy(engine: Engine, source: Source, output: Output, **options: Unpack[RunOptions]) -> int:
    """Copies the elements, in order, to the front of `output`, and returns how many."""
    return _core.copy(options, engine, from_(source)._steps, output)


def copy_if(
    engine: Engine,
    source: Source,
    output: Output,
    predicate: str | Function,
    **options: Unpack[RunOptions],
) -> int:
    return copy(engine, from_(source).filter(predicate), output, **options)


def collect(engine: Engine, source: Source, **options: Unpack[RunOptions]) -> NDArray[Any]:
    """The elements, in order, in a new array."""
    values = from_(source)
    return _core.collect(options, engine, values._steps).view(values.dtype)


def histogram(
    engine: Engine,
    source: Source,
    counts: Output,
    low: float,
    high: float,
    **options: Unpack[RunOptions],
) -> Report:
    """Cuts `[low, high)` into one equal bin for each of `counts`, which are integers."""
    return _core.histogram(options, engine, from_(source)._steps, counts, low, high)


def sort(
    engine: Engine, keys: Output, *, descending: bool = False, **options: Unpack[RunOptions]
) -> Report:
    """In place and stable. NaNs are greater than every number."""
    return _core.sort(options, engine, keys, None, descending)


def sort_by_key(
    engine: Engine,
    keys: Output,
    values: Output,
    *,
    descending: bool = False,
    **options: Unpack[RunOptions],
) -> Report:
    """`sort`, with each of `values` following its key. They may have a structured dtype."""
    return _core.sort(options, engine, keys, values, descending)


def fill(engine: Engine, output: Output, value: Number, **options: Unpack[RunOptions]) -> Report:
    return _core.fill(options, engine, output, value)


def iota(
    engine: Engine, output: Output, first: Number = 0, **options: Unpack[RunOptions]
) -> Report:
    """`output[i] = first + i`."""
    return _core.iota(options, engine, output, first)


def random_uniform(
    engine: Engine, output: Output, seed: int, **options: Unpack[RunOptions]
) -> Report:
    """Any value of an integer type, or one in `[0, 1)`. Each depends on the seed and position."""
    return _core.random(options, engine, output, False, seed)


def random_normal(
    engine: Engine, output: Output, seed: int, **options: Unpack[RunOptions]
) -> Report:
    """Mean 0 and variance 1."""
    return _core.random(options, engine, output, True, seed)

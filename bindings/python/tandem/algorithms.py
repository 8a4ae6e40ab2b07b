"""The algorithms, under their C++ names. An array of any shape counts as flat, in C order."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _core
from ._core import ArgumentError, Engine, Pipeline, Report, from_
from .array import Array
from .axes import Axes, extreme_along, reduce_along
from .function import Combiner, Function, Number
from .options import RunOptions
from .values import as_ndarray

if TYPE_CHECKING:
    from typing_extensions import Unpack

Source: TypeAlias = "Pipeline | Array | ArrayLike"
Output: TypeAlias = "Array | NDArray[Any]"


class Extremes(NamedTuple):
    min: Any
    max: Any
    min_position: Any
    max_position: Any


def transform(
    engine: Engine,
    source: Source,
    output: Output,
    function: str | Function,
    **options: Unpack[RunOptions],
) -> Report:
    """`output[i] = function(source[i])`. For several inputs, pass `from_(a, b)`."""
    dtype = (output if isinstance(output, (np.ndarray, Array)) else as_ndarray(output)).dtype
    return _core.store(options, engine, from_(source).map(function, dtype), output)


def reduce(
    engine: Engine,
    source: Source,
    op: Combiner = "sum",
    dtype: DTypeLike | None = None,
    *,
    axis: Axes | None = None,
    **options: Unpack[RunOptions],
) -> Any:
    """A NumPy scalar, with the same bits under any split; along an `axis`, a NumPy array.

    Integers are added in 64 bits, as by NumPy, and a sum that passes those is an error. With a
    `dtype`, each element is cast to that, and integers wrap in it.
    """
    if axis is None:
        return _core.reduce(options, engine, source, op, dtype)
    return reduce_along(engine, from_(source), axis, op, dtype, options)[()]


def transform_reduce(
    engine: Engine,
    source: Source,
    function: str | Function,
    op: Combiner = "sum",
    dtype: DTypeLike | None = None,
    *,
    axis: Axes | None = None,
    **options: Unpack[RunOptions],
) -> Any:
    """Reduces `function(source[i])`, which is cast to `dtype`, or else must fit the result."""
    return reduce(engine, from_(source).map(function, dtype), op, dtype, axis=axis, **options)


def min_max(
    engine: Engine, source: Source, *, axis: int | None = None, **options: Unpack[RunOptions]
) -> Extremes | None:
    """The least and greatest element, and where each first occurs. NaNs are passed over.

    Along an `axis`, all four are NumPy arrays, and a line with no number has the positions -1.
    """
    if axis is None:
        found = _core.min_max(options, engine, source)
        return None if found is None else Extremes(*found)
    values = from_(source)
    least, at_least = extreme_along(engine, values, axis, "min", options)
    greatest, at_greatest = extreme_along(engine, values, axis, "max", options)
    return Extremes(least[()], greatest[()], at_least[()], at_greatest[()])


def count(
    engine: Engine, source: Source, *, axis: Axes | None = None, **options: Unpack[RunOptions]
) -> Any:
    """How many elements pass a pipeline's filters: an int, or along an `axis` a NumPy array."""
    if axis is None:
        return _core.count(options, engine, source)
    return reduce(engine, from_(source).map("1", np.int64), dtype=np.int64, axis=axis, **options)


def count_if(
    engine: Engine,
    source: Source,
    predicate: str | Function,
    *,
    axis: Axes | None = None,
    **options: Unpack[RunOptions],
) -> Any:
    return count(engine, from_(source).filter(predicate), axis=axis, **options)


def inclusive_scan(
    engine: Engine,
    source: Source,
    output: Output,
    op: Combiner = "sum",
    **options: Unpack[RunOptions],
) -> Report:
    """`output[i]` combines `source[0]` to `source[i]`, in the output's type."""
    return _core.scan(options, engine, source, output, True, op, None)


def exclusive_scan(
    engine: Engine,
    source: Source,
    output: Output,
    initial: Number | None = None,
    op: Combiner = "sum",
    **options: Unpack[RunOptions],
) -> Report:
    """`output[i]` combines `initial`, by default the identity, and the elements before `i`."""
    return _core.scan(options, engine, source, output, False, op, initial)


def copy(engine: Engine, source: Source, output: Output, **options: Unpack[RunOptions]) -> int:
    """Copies the elements, in order, to the front of `output`, and returns how many."""
    return _core.copy(options, engine, source, output)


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
    return _core.collect(options, engine, source)


def histogram(
    engine: Engine,
    source: Source,
    counts: Output,
    low: float,
    high: float,
    **options: Unpack[RunOptions],
) -> Report:
    """Cuts `[low, high)` into one equal bin for each of `counts`, which are integers."""
    return _core.histogram(options, engine, source, counts, low, high)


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


def argsort(
    engine: Engine, keys: Source, *, descending: bool = False, **options: Unpack[RunOptions]
) -> NDArray[np.int64]:
    """The positions that would sort the keys, which are left as they are. It is stable."""
    # The sort takes nearly all of the time, so it alone tells its progress and gives its report.
    quiet: RunOptions = {**options, "progress": None, "report": None}
    sorted_keys = collect(engine, keys, **quiet)
    positions = np.empty(sorted_keys.size, np.uint32 if sorted_keys.size < 2**32 else np.int64)
    iota(engine, positions, **quiet)
    sort_by_key(engine, sorted_keys, positions, descending=descending, **options)
    return collect(engine, from_(positions).astype(np.int64), **quiet)


def gemm(
    engine: Engine,
    a: Array | ArrayLike,
    b: Array | ArrayLike,
    c: Output,
    *,
    alpha: float = 1,
    beta: float = 0,
    **options: Unpack[RunOptions],
) -> Report:
    """`c = alpha * a @ b + beta * c`, all float32 or all float64. It needs CLBlast."""
    shapes = [np.shape(matrix) for matrix in (a, b, c)]
    match shapes:
        case [(m, k), (rows, n), result] if rows == k and result == (m, n):
            return _core.gemm(options, engine, a, b, c, (m, n, k), alpha, beta)
    raise ArgumentError(
        f"gemm was given the shapes {shapes[0]}, {shapes[1]} and {shapes[2]}. "
        "Give it (m, k), (k, n) and (m, n)."
    )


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

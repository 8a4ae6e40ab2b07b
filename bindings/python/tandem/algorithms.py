"""The algorithms, under their C++ names. An array of any shape counts as flat, in C order."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._core import ArgumentError, Call, Engine, Query, Report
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


def _start(source: Source, options: RunOptions) -> tuple[Call, Query]:
    call = Call(options)
    return call, from_(source)._build(call)


def _dtype_of(output: Output) -> np.dtype[Any]:
    return output.dtype if isinstance(output, Array) else np.asanyarray(output).dtype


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
    call, query = _start(from_(source).map(function, _dtype_of(output)), options)
    return call.store(engine, query, output)


def reduce(
    engine: Engine,
    source: Source,
    op: Combiner = "sum",
    dtype: DTypeLike | None = None,
    **options: Unpack[RunOptions],
) -> Any:
    """A NumPy scalar, with the same bits under any split.

    Integers wrap in their own type unless `dtype` widens them. Booleans are counted.
    """
    values = from_(source)
    if dtype is not None or values.dtype == np.bool_:
        values = values.astype(np.int64 if dtype is None else dtype)
    call, query = _start(values, options)
    return call.reduce(engine, query, _typed(op, values.dtype))


def transform_reduce(
    engine: Engine,
    source: Source,
    function: str | Function,
    op: Combiner = "sum",
    dtype: DTypeLike | None = None,
    **options: Unpack[RunOptions],
) -> Any:
    """Reduces `function(source[i])`, which has `dtype`, or else the source's."""
    return reduce(engine, from_(source).map(function, dtype), op, **options)


def min_max(engine: Engine, source: Source, **options: Unpack[RunOptions]) -> Extremes | None:
    """The least and greatest element, and where each first occurs. NaNs are passed over."""
    call, query = _start(source, options)
    found = call.min_max(engine, query)
    return None if found is None else Extremes(*found)


def count(engine: Engine, source: Source, **options: Unpack[RunOptions]) -> int:
    call, query = _start(source, options)
    return call.count(engine, query)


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
    call, query = _start(source, options)
    return call.scan(engine, query, output, True, _typed(op, _dtype_of(output)), None)


def exclusive_scan(
    engine: Engine,
    source: Source,
    output: Output,
    initial: Number | None = None,
    op: Combiner = "sum",
    **options: Unpack[RunOptions],
) -> Report:
    """`output[i]` combines `initial`, by default the identity, and the elements before `i`."""
    call, query = _start(source, options)
    return call.scan(engine, query, output, False, _typed(op, _dtype_of(output)), initial)


def copy(engine: Engine, source: Source, output: Output, **options: Unpack[RunOptions]) -> int:
    """Copies the elements, in order, to the front of `output`, and returns how many."""
    call, query = _start(source, options)
    return call.copy(engine, query, output)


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
    call, query = _start(values, options)
    return call.collect(engine, query).view(values.dtype)


def histogram(
    engine: Engine,
    source: Source,
    counts: Output,
    low: float,
    high: float,
    **options: Unpack[RunOptions],
) -> Report:
    """Cuts `[low, high)` into one equal bin for each of `counts`, which are integers."""
    call, query = _start(source, options)
    return call.histogram(engine, query, counts, low, high)


def sort(
    engine: Engine, keys: Output, *, descending: bool = False, **options: Unpack[RunOptions]
) -> Report:
    """In place and stable. NaNs are greater than every number."""
    return Call(options).sort(engine, keys, None, descending)


def sort_by_key(
    engine: Engine,
    keys: Output,
    values: Output,
    *,
    descending: bool = False,
    **options: Unpack[RunOptions],
) -> Report:
    """`sort`, with each of `values` following its key. They may have a structured dtype."""
    return Call(options).sort(engine, keys, values, descending)


def fill(engine: Engine, output: Output, value: Number, **options: Unpack[RunOptions]) -> Report:
    return Call(options).fill(engine, output, value)


def iota(
    engine: Engine, output: Output, first: Number = 0, **options: Unpack[RunOptions]
) -> Report:
    """`output[i] = first + i`."""
    return Call(options).iota(engine, output, first)


def random_uniform(
    engine: Engine, output: Output, seed: int, **options: Unpack[RunOptions]
) -> Report:
    """Any value of an integer type, or one in `[0, 1)`. Each depends on the seed and position."""
    return Call(options).random(engine, output, False, seed)


def random_normal(
    engine: Engine, output: Output, seed: int, **options: Unpack[RunOptions]
) -> Report:
    """Mean 0 and variance 1."""
    return Call(options).random(engine, output, True, seed)

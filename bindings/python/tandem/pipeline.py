"""Functions in OpenCL C, and lazy sequences that an algorithm computes inside its own kernel."""

from __future__ import annotations

import math
import operator
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._core import ArgumentError
from .array import Array
from .values import as_ndarray

Number: TypeAlias = "int | float | np.number[Any]"


class Function:
    """A function of one element: "a * x + y", "p, r => p * exp(-r)" or "v => { return v * v; }".

    `definitions` holds helper functions and macros. Other keywords become values that the text can
    use, and can change without a new build. A NumPy scalar keeps its type; a Python int is a
    `long`; a Python float is a `float` if that holds the elements or is the stated result, and
    otherwise a `double`.
    """

    def __init__(self, text: str, /, definitions: str = "", **captures: Number) -> None:
        self.text = text
        self.definitions = definitions
        self.captures = captures


class Operator:
    """An associative function of `x` and `y`, and the value that leaves any other unchanged."""

    def __init__(self, function: str | Function, identity: Number) -> None:
        self.function = function
        self.identity = identity


Combiner: TypeAlias = Literal["sum", "min", "max", "or", "and", "xor"] | Operator


# The name of a step, and its arguments. They work on a stack of sequences: see algorithms.cpp.
Step: TypeAlias = tuple[Any, ...]
FLOAT, DOUBLE = np.dtype(np.float32), np.dtype(np.float64)
FLOAT_MAX = float(np.finfo(FLOAT).max)


class Pipeline:
    """A lazy sequence, made by `from_` or `indices`. It reads its arrays each time it is used."""

    __slots__ = ("_dtypes", "_steps")

    def __init__(self, steps: tuple[Step, ...], dtypes: tuple[np.dtype[Any], ...]) -> None:
        self._steps = steps
        self._dtypes = dtypes

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type that holds all of an element's values."""
        dtypes = self._dtypes
        return dtypes[0] if dtypes.count(dtypes[0]) == len(dtypes) else np.result_type(*dtypes)

    def zip(self, other: Source) -> Pipeline:
        """This one's values, then the other's. Both must have one length, and no filter."""
        second = from_(other)
        return Pipeline((*self._steps, *second._steps, ("zip",)), self._dtypes + second._dtypes)

    def map(self, function: str | Function, dtype: DTypeLike | None = None) -> Pipeline:
        """The function's result, cast to `dtype`. With none, it must fit this sequence's."""
        own = self.dtype
        result = own if dtype is None else np.dtype(dtype)
        typed = typed_function(function, DOUBLE if result == DOUBLE else own, result)
        return Pipeline((*self._steps, ("map", typed, result, dtype is not None)), (result,))

    def astype(self, dtype: DTypeLike) -> Pipeline:
        return self._as(np.dtype(dtype), stated=True)

    def _as(self, dtype: np.dtype[Any], stated: bool) -> Pipeline:
        return Pipeline((*self._steps, ("as", dtype, stated)), (dtype,))

    def filter(self, predicate: str | Function) -> Pipeline:
        typed = typed_function(predicate, self.dtype)
        return Pipeline((*self._steps, ("filter", typed)), self._dtypes)

    def skip(self, count: int) -> Pipeline:
        return Pipeline((*self._steps, ("skip", _not_negative(count))), self._dtypes)

    def take(self, count: int) -> Pipeline:
        return Pipeline((*self._steps, ("take", _not_negative(count))), self._dtypes)

    def adjacent(self) -> Pipeline:
        """Each element's values, then its successor's."""
        return Pipeline((*self._steps, ("adjacent",)), self._dtypes * 2)


Source: TypeAlias = "Pipeline | Array | ArrayLike"


def from_(source: Source, *others: Source) -> Pipeline:
    """The elements of an array in C order, zipped with those of any others."""
    if not isinstance(source, Pipeline):
        data = source if isinstance(source, (np.ndarray, Array)) else as_ndarray(source)
        source = Pipeline((("load", data),), (data.dtype,))
    for other in others:
        source = source.zip(other)
    return source


def indices(count: int) -> Pipeline:
    """0, 1, 2 and so on, as uint64, from no memory."""
    return Pipeline((("indices", _not_negative(count)),), (np.dtype(np.uint64),))


def _not_negative(count: int) -> int:
    if not 0 <= operator.index(count) < 2**64:
        raise ArgumentError(f"{count} is no count of elements. Give one from 0 to 2^64 - 1.")
    return count


def typed_function(
    function: str | Function, elements: np.dtype[Any], result: np.dtype[Any] | None = None
) -> str | Function:
    """Narrows Python's floats where it can, since a double is slow on most GPUs and bars some."""
    if isinstance(function, str):
        return function
    if not isinstance(function, Function):
        raise ArgumentError(
            f"A {type(function).__name__} cannot run on a device. Pass OpenCL C, such as '2 * x'."
        )
    narrow = elements != DOUBLE and (
        np.can_cast(elements, FLOAT) or (result is not None and result == FLOAT)
    )
    typed = Function(function.text, function.definitions)
    for name, value in function.captures.items():
        fits = type(value) is float and _is_in_range_of_float(value)
        typed.captures[name] = np.float32(value) if narrow and fits else value
    return typed


def _is_in_range_of_float(value: float) -> bool:
    return value == 0 or not math.isfinite(value) or 2.0**-126 <= abs(value) <= FLOAT_MAX

"""Functions in OpenCL C, and lazy sequences that an algorithm computes inside its own kernel."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._core import ArgumentError, Call, Query
from .array import Array

Number: TypeAlias = "int | float | np.number[Any]"


class Function:
    """A function of one element: "a * x + y", "p, r => p * exp(-r)" or "v => { return v * v; }".

    `definitions` holds helper functions and macros. Other keywords become values that the text can
    use, and can change without a new build. A NumPy scalar keeps its type; a Python float is a
    `double` if the elements are, and otherwise a `float`; a Python int is a `long`.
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


Combiner: TypeAlias = Literal["sum", "min", "max", "or", "and"] | Operator


class Pipeline:
    """A lazy sequence, made by `from_` or `indices`. It reads its arrays each time it is used."""

    def __init__(self, build: Callable[[Call], Query], dtypes: tuple[np.dtype[Any], ...]) -> None:
        self._build = build
        self._dtypes = dtypes

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type that holds all of an element's values."""
        return np.result_type(*self._dtypes)

    def zip(self, other: Source) -> Pipeline:
        """This one's values, then the other's. Both must have one length, and no filter."""
        second = from_(other)
        return Pipeline(
            lambda call: self._build(call).zip(second._build(call)), self._dtypes + second._dtypes
        )

    def map(self, function: str | Function, dtype: DTypeLike | None = None) -> Pipeline:
        """The function's result, as `dtype`, or else as this sequence's."""
        result = self.dtype if dtype is None else np.dtype(dtype)
        typed = typed_function(function, result if result == np.float64 else self.dtype)
        if result == np.bool_:  # A cast to uchar would lose 0.5 and 256, and keep 2.
            wide = np.dtype(np.float64 if self.dtype == np.float64 else np.float32)
            test = Function("x != 0")
            return Pipeline(
                lambda call: self._build(call).map(typed, wide).map(test, result), (result,)
            )
        return Pipeline(lambda call: self._build(call).map(typed, result), (result,))

    def astype(self, dtype: DTypeLike) -> Pipeline:
        return self if self._dtypes == (np.dtype(dtype),) else self.map("x", dtype)

    def filter(self, predicate: str | Function) -> Pipeline:
        typed = typed_function(predicate, self.dtype)
        return Pipeline(lambda call: self._build(call).filter(typed), self._dtypes)

    def skip(self, count: int) -> Pipeline:
        return Pipeline(lambda call: self._build(call).skip(count), self._dtypes)

    def take(self, count: int) -> Pipeline:
        return Pipeline(lambda call: self._build(call).take(count), self._dtypes)

    def adjacent(self) -> Pipeline:
        """Each element's values, then its successor's."""
        return Pipeline(lambda call: self._build(call).adjacent(), self._dtypes * 2)


Source: TypeAlias = "Pipeline | Array | ArrayLike"


def from_(source: Source, *others: Source) -> Pipeline:
    """The elements of an array in C order, zipped with those of any others."""
    if not isinstance(source, Pipeline):
        data = source if isinstance(source, Array) else np.asanyarray(source)
        source = Pipeline(lambda call: call.load(data), (data.dtype,))
    return functools.reduce(Pipeline.zip, others, source)


def indices(count: int) -> Pipeline:
    """0, 1, 2 and so on, as uint64, from no memory."""
    return Pipeline(lambda _: Query.indices(count), (np.dtype(np.uint64),))


def typed_function(function: str | Function, elements: np.dtype[Any]) -> Function:
    """Narrows Python's floats, since a double would be slow on most GPUs and bar some."""
    if isinstance(function, str):
        return Function(function)
    if not isinstance(function, Function):
        raise ArgumentError(
            f"A {type(function).__name__} cannot run on a device. Pass OpenCL C, such as '2 * x'."
        )
    real = np.float64 if elements == np.float64 else np.float32
    typed = Function(function.text, function.definitions)
    for name, value in function.captures.items():
        typed.captures[name] = real(value) if type(value) is float else value
    return typed

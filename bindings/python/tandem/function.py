"""Functions in OpenCL C, which an algorithm computes inside its own kernel."""

from __future__ import annotations

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .array import Array

Number: TypeAlias = "int | float | np.number[Any]"


class Function:
    """A function of one element: "a * x + y", "p, r => p * exp(-r)" or "v => { return v * v; }".

    `definitions` holds helper functions and macros. Other keywords become values that the text can
    use, and can change without a new build. A NumPy scalar keeps its type; a Python int is a
    `long`; a Python float is a `float` if that holds the elements or is the stated result, and
    otherwise a `double`. An array is a lookup table, whose index is clamped to its length.
    """

    def __init__(self, text: str, /, definitions: str = "", **captures: ArrayLike | Array) -> None:
        self.text = text
        self.definitions = definitions
        self.captures = captures


class Operator:
    """An associative function of `x` and `y`, and the value that leaves any other unchanged."""

    def __init__(self, function: str | Function, identity: Number) -> None:
        self.function = function
        self.identity = identity


Combiner: TypeAlias = Literal["sum", "min", "max", "or", "and", "xor"] | Operator

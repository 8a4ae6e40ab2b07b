from __future__ import annotations

import math
import operator
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._core import Access, ArgumentError, Engine, Resident, ViewBlock
from .values import as_ndarray


class Array(Resident):
    """An array in pinned memory that stays on the devices between runs.

    `Array(engine, count)` and `Array(engine, (rows, columns))` start zeroed, and are float32
    unless a dtype is given. `Array(engine, values)` copies.
    """

    def __init__(
        self, engine: Engine, values: ArrayLike | tuple[int, ...], dtype: DTypeLike | None = None
    ) -> None:
        source = None
        if isinstance(values, int | np.integer | tuple):
            sides: tuple[Any, ...] = values if isinstance(values, tuple) else (values,)
            self._shape = tuple(map(operator.index, sides))
            self._dtype: np.dtype[Any] = np.dtype(np.float32 if dtype is None else dtype)
        else:
            source = as_ndarray(values, dtype)
            self._shape, self._dtype = source.shape, source.dtype
        if min(self._shape, default=0) < 0 or self.size >= 2**63:
            raise ArgumentError(f"An Array cannot have the shape {self._shape}. Check its sizes.")
        super().__init__(engine, self.size, self._dtype)
        if source is not None:
            with self.overwrite() as view:
                view[...] = source

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    @property
    def size(self) -> int:
        return math.prod(self._shape)

    def __len__(self) -> int:
        return self._shape[0]

    def __repr__(self) -> str:
        return f"<tandem.Array of {self._dtype}, shape {self._shape}>"

    def subspan(self, first: int, count: int) -> Array:
        """`count` elements from `first`, in C order, as a flat Array that shares them."""
        first, count = operator.index(first), operator.index(count)
        if not 0 <= first <= first + count <= self.size:
            raise ArgumentError(
                f"An Array of {self.size} has no {count} elements from {first}. Check the numbers."
            )
        part = Array.__new__(Array)
        part._shape, part._dtype = (count,), self._dtype
        Resident.__init__(part, self, first, count)
        return part

    def read(self) -> AbstractContextManager[NDArray[Any]]:
        """A read-only view for a `with` block, in which runs may only read the array."""
        return ViewBlock(self, Access.read)

    def write(self) -> AbstractContextManager[NDArray[Any]]:
        """A view for a `with` block, in which no run may use the array.

        Afterwards it is read-only. A slice of it still works, but holds the array on the host.
        """
        return ViewBlock(self, Access.write)

    def overwrite(self) -> AbstractContextManager[NDArray[Any]]:
        """`write` without fetching the old values, for a caller who will set every element."""
        return ViewBlock(self, Access.overwrite)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        """`np.asarray` gives a read-only view, which lasts while it has a reference."""
        view = self._view(self._dtype, Access.read).reshape(self._shape)
        return view.astype(self._dtype if dtype is None else dtype, copy=bool(copy))

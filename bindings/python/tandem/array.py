from __future__ import annotations

import math
import operator
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._core import Access, ArgumentError, Engine, Resident, ViewBlock
from .values import as_ndarray

DLPACK_CPU = 1


class Array(Resident):
    """An array in pinned memory that stays on the devices between runs.

    `Array(engine, count)` and `Array(engine, (rows, columns))` start zeroed, and are float32
    unless a dtype is given. `Array(engine, values)` copies. With no engine, nothing is pinned.
    """

    def __init__(
        self,
        engine: Engine | None,
        values: ArrayLike | tuple[int, ...],
        dtype: DTypeLike | None = None,
    ) -> None:
        source = None
        if isinstance(values, int | np.integer | tuple):
            sides: tuple[Any, ...] = values if isinstance(values, tuple) else (values,)
            element: np.dtype[Any] = np.dtype(np.float32 if dtype is None else dtype)
            shape, element = (*map(operator.index, sides), *element.shape), element.base
        else:
            source = as_ndarray(values, dtype)
            shape, element = source.shape, source.dtype
        if min(shape, default=0) < 0 or math.prod(side or 1 for side in shape) >= 2**63:
            raise ArgumentError(f"An Array cannot have the shape {shape}. Check its sizes.")
        super().__init__(engine, shape, element)
        if source is not None:
            self._view(Access.overwrite)[...] = source

    @staticmethod
    def adopt(engine: Engine, buffer: object, count: int, dtype: DTypeLike) -> Array:
        """The start of an OpenCL buffer in the engine's `context`, as an Array.

        Finish your own commands on the buffer first, and call `settle` before you use it again.
        """
        array = Array.__new__(Array)
        Resident.__init__(array, engine, buffer, count, np.dtype(dtype))
        return array

    @property
    def shape(self) -> tuple[int, ...]:
        return self._layout.shape

    @property
    def ndim(self) -> int:
        return self._layout.ndim

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._layout.dtype

    @property
    def size(self) -> int:
        return self._layout.size

    @property
    def nbytes(self) -> int:
        return self._layout.nbytes

    def __len__(self) -> int:
        return len(self._layout)

    def __repr__(self) -> str:
        return f"<tandem.Array of {self.dtype}, shape {self.shape}>"

    def __eq__(self, other: object) -> Any:
        """Compares each element on the host, as NumPy does with an Array on its right."""
        return np.array(self) == other

    def __ne__(self, other: object) -> Any:
        return np.array(self) != other

    __hash__ = object.__hash__

    def _part(self, layout: NDArray[Any]) -> Array:
        part = Array.__new__(Array)
        Resident.__init__(part, self, layout)
        return part

    def _select(self, key: object) -> Array:
        items = tuple(map(_basic_index, key if isinstance(key, tuple) else (key,)))
        # With an ellipsis, NumPy gives a view even of one element.
        return self._part(self._layout[items if ... in items else (*items, ...)])

    def __getitem__(self, key: object) -> Any:
        """An Array that shares the elements; or, if the key names one element, its value."""
        part = self._select(key)
        return part if part.ndim != 0 else np.array(part)[()]

    def __setitem__(self, key: object, values: ArrayLike) -> None:
        self._select(key)._view(Access.write)[...] = values

    def __iter__(self) -> Iterator[Any]:
        return iter(np.array(self)) if self.ndim == 1 else map(self.__getitem__, range(len(self)))

    def reshape(self, *shape: Any) -> Array:
        """An Array of this shape that shares the elements. One side may be -1."""
        if not self._layout.flags.c_contiguous:
            raise ArgumentError(
                "This slice of an Array has gaps, or is reversed, so it cannot be reshaped in "
                "place. Copy it first, with Array(engine, a)."
            )
        return self._part(self._layout.reshape(*shape))

    def subspan(self, first: int, count: int) -> Array:
        """`count` elements from `first`, in C order, as a flat Array that shares them."""
        first, count = operator.index(first), operator.index(count)
        if not 0 <= first <= first + count <= self.size:
            raise ArgumentError(
                f"An Array of {self.size} has no {count} elements from {first}. Check the numbers."
            )
        return self.reshape(self.size)._select(slice(first, first + count))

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
        view = self._view(Access.read)
        return view.astype(self.dtype if dtype is None else dtype, copy=bool(copy))

    def __dlpack__(self, **options: Any) -> Any:
        """Shares the host's memory, as a slice that outlives a `write` block does."""
        if options.get("copy"):
            return np.array(self).__dlpack__(**{**options, "copy": None})
        with self.write() as view:
            shared = view[...]
        return shared.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CPU, 0

    def __reduce__(self) -> tuple[Any, ...]:
        return Array, (None, np.array(self))


def _basic_index(item: object) -> Any:
    """Refuses the indices for which NumPy makes a copy."""
    if item is None or item is ... or isinstance(item, slice):
        return item
    if isinstance(item, SupportsIndex) and not isinstance(item, bool | np.bool_ | np.ndarray):
        return operator.index(item)
    raise ArgumentError(
        f"An Array takes integers, slices, ... and None as an index, not a {type(item).__name__}. "
        "For any other, index np.asarray(a)."
    )

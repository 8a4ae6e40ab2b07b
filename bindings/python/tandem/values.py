"""Makes NumPy arrays of what callers pass, and refuses where that would change a value."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._core import ArgumentError


def as_ndarray(values: Any, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """`np.asarray`, but it drops no mask, and rounds no integer unless `dtype` says so."""
    if type(values) is np.ndarray:
        return np.asarray(values, dtype)
    if hasattr(values, "__dlpack__") and not hasattr(values, "__array__"):
        values = np.from_dlpack(values)
    result = np.asanyarray(values, dtype)
    if isinstance(values, list | tuple):
        _check_items(values, result.dtype.kind == "f" and dtype is None)
    else:
        _refuse_mask(result)
    return np.asarray(result)


def _refuse_mask(values: object) -> None:
    if isinstance(values, np.ma.MaskedArray):
        raise ArgumentError("A kernel cannot see a mask. Pass a.filled() or a.compressed().")


def _check_items(items: list[Any] | tuple[Any, ...], became_floats: bool) -> None:
    if set(map(type, items)) <= ({float} if became_floats else {float, int}):
        return
    for item in items:
        _refuse_mask(item)
        if isinstance(item, list | tuple):
            _check_items(item, became_floats)
        elif became_floats and isinstance(item, int | np.integer) and float(item) != int(item):
            raise ArgumentError(
                f"NumPy makes floats of this list, which would round {item}. "
                "Make it an array with a stated dtype."
            )

from collections.abc import Callable, Sequence
from typing import TypedDict

from ._core import Report, Stop


class RunOptions(TypedDict, total=False):
    """The keywords that `Engine.run`, `Engine.enqueue` and every algorithm take."""

    split: Sequence[float] | None
    """One fixed weight for each device. By default, shares are measured."""
    device: int | None
    """Runs on this one of `Engine.devices()`, by position, and on no other."""
    verify: bool
    """Checks the declared reaches against an undeclared run first. Slow."""
    isolate: bool
    """Lets no device touch the caller's memory, so that any that hangs can be abandoned."""
    progress: Callable[[float], object] | None
    """Told the finished fraction, on the calling thread. An exception in it ends the run."""
    report: Callable[[Report], object] | None
    """Given the report, which the algorithms that return a value have no other way to give."""
    stop: Stop | None
    host: Callable[..., object] | None
    """Does a kernel's work for part of the grid: `host(slices, *arrays)`. Not for algorithms."""

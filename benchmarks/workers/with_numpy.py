"""Every job in NumPy: a peer, and the result that every other must give."""

from collections.abc import Callable
from typing import Any

import numpy as np
from protocol import Task, Work, serve, size_plus_last


def legs(xp: Any, latitude: Any, longitude: Any) -> Any:
    north, east = xp.radians(latitude), xp.radians(longitude)
    narrowing = xp.cos(north)
    squared_sine = (
        xp.sin(xp.diff(north) / 2) ** 2
        + narrowing[:-1] * narrowing[1:] * xp.sin(xp.diff(east) / 2) ** 2
    )
    return 12742 * xp.arcsin(xp.sqrt(xp.minimum(squared_sine, 1)))


def formulas(xp: Any, task: Task, a: Any, b: Any, c: Any) -> dict[str, Callable[[], Any]]:
    """For `xp`, which is NumPy or CuPy. A job's number, if it has one, is an int or a float."""
    w = task.width

    def stencil() -> None:
        plate = xp.pad(a.reshape(-1, w), 1, mode="edge")
        row = plate[1:-1]
        total = row[:, 1:-1] + row[:, :-2] + row[:, 2:] + plate[:-2, 1:-1] + plate[2:, 1:-1]
        xp.multiply(total, 0.2, out=c.reshape(-1, w))

    def negatives() -> Any:
        return np.compress(a < 0, a) if xp is np else a[a < 0]  # The faster in each.

    def exclusive_scan() -> None:
        c[0] = 0
        xp.cumsum(a[:-1], dtype=a.dtype, out=c[1:])

    def copy_if() -> int:
        kept = negatives()
        c[: kept.size] = kept
        return int(kept.size)

    def sort_by_key() -> None:
        order = xp.argsort(b, kind="stable")
        b[:], c[:] = b[order], c[order]

    return {
        "add": lambda: xp.add(a, b, out=c),
        "add_undeclared": lambda: xp.add(a, b, out=c),
        "haversine": lambda: xp.copyto(c, legs(xp, a, b)),
        "stencil": stencil,
        "transform": lambda: xp.add(xp.multiply(a, 2, out=c), b, out=c),
        "sum": lambda: float(a.sum()),
        "pipeline": lambda: float((a * xp.maximum(b, 0)).sum()),
        "min_max": lambda: float(a[a.argmax()] - a[a.argmin()]),
        "track_length": lambda: float(legs(xp, a, b).sum()),
        "gemm": lambda: xp.matmul(a.reshape(w, w), b.reshape(w, w), out=c.reshape(w, w)),
        "count_if": lambda: int(xp.count_nonzero(a < 0)),
        "copy_if": copy_if,
        "scan": lambda: xp.cumsum(a, dtype=a.dtype, out=c),
        "exclusive_scan": exclusive_scan,
        "collect": lambda: size_plus_last(negatives() if xp is np else negatives().get()),
        "histogram": lambda: xp.copyto(c, xp.bincount((a >> 24) + 128, minlength=256), "unsafe"),
        "sort": c.sort,
        "sort_by_key": sort_by_key,
        "fill": lambda: c.fill(7),
        "iota": lambda: xp.copyto(c, xp.arange(c.size, dtype=c.dtype)),
    }


def drawing(xp: Any, job: str, c: Any) -> Callable[[], object] | None:
    method = {"random": "random", "normal": "standard_normal"}.get(job)
    if not method:
        return None
    draw = getattr(xp.random.default_rng(1), method)
    return lambda: draw(c.size, np.float32, out=c)


def unsort(xp: Any, job: str, a: Any, b: Any, c: Any) -> None:
    if job == "sort":
        c[:] = a
    if job == "sort_by_key":
        b[:], c[:] = a, xp.arange(c.size, dtype=c.dtype)


def prepare(task: Task) -> Work | None:
    if task.place != "host":
        return None
    arrays = task.a, task.b, task.out
    if draw := drawing(np, task.job, task.out):
        return Work(draw)
    return Work(formulas(np, task, *arrays)[task.job], lambda: unsort(np, task.job, *arrays))


if __name__ == "__main__":
    serve(prepare)

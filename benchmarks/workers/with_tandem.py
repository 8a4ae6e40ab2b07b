"""Every job through Tandem's Python interface."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tandem
from protocol import KERNELS, Task, Work, serve, size_plus_last, source_of
from tandem import from_, in_, out

engine = tandem.Engine()
LEG = tandem.Function("great_circle_km(x, y, z, w)", source_of("great_circle"))


def launch(task: Task, a: Any, b: Any, c: Any) -> Callable[[], object]:
    kernel = engine.compile(source_of(KERNELS[task.job]), KERNELS[task.job])
    n, w = c.size, task.width
    return {
        "add": lambda: engine.run(
            kernel, n, in_(a).per_item(), in_(b).per_item(), out(c).per_item()
        ),
        "add_undeclared": lambda: engine.run(kernel, n, in_(a), in_(b), out(c)),
        "haversine": lambda: engine.run(
            kernel, n, in_(a).per_item().halo(1), in_(b).per_item().halo(1), out(c).per_item()
        ),
        "stencil": lambda: engine.run(
            kernel, (w, n // w), in_(a).per_row(w).halo(1), out(c).per_row(w)
        ),
    }[task.job]


def spread(values: Any) -> object:
    found = tandem.min_max(engine, values)
    return found and found.max - found.min


def algorithm(job: str, a: Any, b: Any, c: Any) -> Callable[[], object] | None:
    """Each pipeline is built once, and only for its own job, since `b` may be empty in another."""
    if job == "transform":
        pairs = from_(a, b)
        return lambda: tandem.transform(engine, pairs, c, "2 * x + y")
    if job == "pipeline":
        products = from_(a, b).filter("y > 0").map("x * y")
        return lambda: tandem.reduce(engine, products)
    if job == "track_length":
        legs = from_(a, b).adjacent().map(LEG)
        return lambda: tandem.reduce(engine, legs)
    if job == "collect":
        negative = from_(a).filter("x < 0")
        return lambda: size_plus_last(tandem.collect(engine, negative))
    return {
        "sum": lambda: tandem.reduce(engine, a),
        "min_max": lambda: spread(a),
        "random": lambda: tandem.random_uniform(engine, c, 1),
        "normal": lambda: tandem.random_normal(engine, c, 1),
        "count_if": lambda: tandem.count_if(engine, a, "x < 0"),
        "copy_if": lambda: tandem.copy_if(engine, a, c, "x < 0"),
        "scan": lambda: tandem.inclusive_scan(engine, a, c),
        "exclusive_scan": lambda: tandem.exclusive_scan(engine, a, c),
        "histogram": lambda: tandem.histogram(engine, a, c, -(2.0**31), 2.0**31),
        "sort": lambda: tandem.sort(engine, c),
        "sort_by_key": lambda: tandem.sort_by_key(engine, b, c),
        "fill": lambda: tandem.fill(engine, c, 7),
        "iota": lambda: tandem.iota(engine, c),
    }.get(job)


def prepare(task: Task) -> Work | None:
    resident = task.place == "resident"
    a, b, c = (tandem.Array(engine, x) if resident else x for x in (task.a, task.b, task.out))
    call = launch(task, a, b, c) if task.job in KERNELS else algorithm(task.job, a, b, c)
    if not call or task.place == "pinned":
        return None

    def before() -> None:
        if task.job == "sort":
            tandem.transform(engine, a, c, "x")
        if task.job == "sort_by_key":
            tandem.transform(engine, a, b, "x")
            tandem.iota(engine, c)

    def push_output() -> None:
        with c.overwrite() as view:
            view[:] = task.out

    if resident:
        return Work(call, before, push_output, lambda: np.copyto(task.out, np.asarray(c)))
    return Work(call, before)


if __name__ == "__main__":
    serve(prepare)

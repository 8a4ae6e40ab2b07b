#!/usr/bin/env python3
"""Times CuPy and NumPy on the jobs of algorithms_benchmark, under the same names."""

import importlib
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

cupy: Any = importlib.import_module("cupy")

SIZE = 1 << 27
SIDE = 8192
POINTS = 1 << 24


def report(name: str, run: Callable[[], object], repeats: int = 5) -> None:
    times = []
    for _ in range(1 + repeats):
        start = time.perf_counter()
        run()
        cupy.cuda.Device().synchronize()
        times.append(time.perf_counter() - start)
    print(f"{name:44} {1e3 * statistics.median(times[1:]):10.3f}", flush=True)


def compare(name: str, job: Callable[..., Any], *inputs: Any) -> None:
    """Host to host, the result lands in an array that already exists, as Tandem's does."""
    resident = [cupy.asarray(values) for values in inputs]
    result = job(*resident).get()
    report(f"resident/{name}/ CuPy", lambda: job(*resident), repeats=21)
    report(f"host/{name}/ CuPy", lambda: job(*map(cupy.asarray, inputs)).get(out=result))


def track_length(latitude: Any, longitude: Any) -> Any:
    xp = cupy.get_array_module(latitude)
    north, east = xp.radians(latitude), xp.radians(longitude)
    narrowing = xp.cos(north)
    squared_sine = (
        xp.sin(xp.diff(north) / 2) ** 2
        + narrowing[:-1] * narrowing[1:] * xp.sin(xp.diff(east) / 2) ** 2
    )
    return 12742 * xp.arcsin(xp.sqrt(squared_sine)).sum()


def main() -> None:
    random = np.random.default_rng(1)
    floats = random.random(SIZE, dtype=np.float32)
    keys = random.integers(0, 1 << 32, SIZE, dtype=np.uint32)
    compare(f"{SIZE}/32/sum", cupy.sum, floats)
    compare(f"{SIZE}/32/scan", lambda x: cupy.cumsum(x, dtype=x.dtype), keys)
    compare(f"{SIZE}/32/copy_if", lambda x: x[x < 1 << 31], keys)
    compare(f"{SIZE}/32/sort", cupy.sort, keys)
    compare(f"{SIDE}/32/gemm", cupy.matmul, *floats.reshape(2, SIDE, SIDE))

    steps = np.arange(POINTS)
    track = 48 + 2 * np.sin(1e-4 * steps), 11 + 3 * np.cos(7e-5 * steps)
    compare(f"{POINTS}/64/track_length", track_length, *track)
    report(f"host/{POINTS}/64/track_length/ NumPy", lambda: track_length(*track), repeats=3)


if __name__ == "__main__":
    main()

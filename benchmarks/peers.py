"""Times NumPy and CuPy on the benchmarks' jobs, and writes Google Benchmark's form of JSON."""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

HAVERSINE_IN_CUDA = """
    const float radians = 3.14159265358979f / 180;
    const float north = sinf((to_lat - lat) * (radians / 2));
    const float east = sinf((to_lon - lon) * (radians / 2));
    const float narrowing = cosf(lat * radians) * cosf(to_lat * radians);
    leg = 12742 * asinf(sqrtf(fminf(north * north + narrowing * east * east, 1)));
"""


def median_seconds(call: Callable[[], object], seconds: float = 0.4) -> float:
    call()
    times: list[float] = []
    while len(times) < 3 or sum(times) < seconds:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def inputs(xp: Any, count: int) -> list[Any]:
    """The same numbers as cli/timing/jobs.cpp makes."""
    index = xp.arange(count, dtype=np.uint32)
    return [
        (index * np.uint32(multiplier) >> 8).astype(np.float32) * np.float32(120 / 2**24) - 60
        for multiplier in (2654435761, 2246822519)
    ]


def haversine(latitude: Any, longitude: Any) -> Any:
    latitude, longitude = np.radians(latitude), np.radians(longitude)
    cosine = np.cos(latitude)
    north, east = np.sin(np.diff(latitude) / 2), np.sin(np.diff(longitude) / 2)
    return 12742 * np.arcsin(np.sqrt(north * north + cosine[:-1] * cosine[1:] * east * east))


def numpy_haversine(_: int) -> float:
    latitude, longitude = (values.astype(np.float64) for values in inputs(np, 10_000))
    return median_seconds(lambda: haversine(latitude, longitude))


class Gpu:
    """Two inputs and an output, on the host and on the GPU."""

    def __init__(self, n: int) -> None:
        import cupy  # type: ignore[import-not-found]

        self.cupy = cupy
        self.x, self.y = inputs(cupy, n + 1)
        self.z = cupy.empty(n, np.float32)
        self.host = [self.x.get(), self.y.get(), np.zeros(n, np.float32)]
        self.haversine = cupy.ElementwiseKernel(
            "float32 lat, float32 lon, float32 to_lat, float32 to_lon",
            "float32 leg",
            HAVERSINE_IN_CUDA,
        )

    def legs(self, begin: int, end: int) -> None:
        here, there = slice(begin, end), slice(begin + 1, end + 1)
        self.haversine(self.x[here], self.y[here], self.x[there], self.y[there], self.z[here])

    def time_pageable(self, kernel: Callable[[], object]) -> float:
        def call() -> None:
            self.x.set(self.host[0])
            self.y.set(self.host[1])
            kernel()
            self.z.get(out=self.host[2])

        return median_seconds(call)

    def check_legs(self, legs: Any) -> None:
        tail = [values[-10_001:].astype(np.float64) for values in self.host[:2]]
        np.testing.assert_allclose(legs[-10_000:], haversine(*tail), atol=0.1)


gpu_with = cache(Gpu)


def cupy_add(n: int) -> float:
    gpu = gpu_with(n)
    seconds = gpu.time_pageable(lambda: gpu.cupy.add(gpu.x[:n], gpu.y[:n], out=gpu.z))
    x, y, z = (values[:n:1009] for values in gpu.host)
    np.testing.assert_array_equal(z, x + y)
    return seconds


def cupy_haversine(n: int) -> float:
    gpu = gpu_with(n)
    seconds = gpu.time_pageable(lambda: gpu.legs(0, n))
    gpu.check_legs(gpu.host[2])
    return seconds


def cupy_haversine_pinned(n: int) -> float:
    """In chunks over three streams, so that upload, kernel and download overlap."""
    import cupyx  # type: ignore[import-not-found]

    gpu = gpu_with(n)
    x, y, z = (cupyx.empty_like_pinned(values) for values in gpu.host)
    x[:], y[:], z[:] = gpu.host[0], gpu.host[1], 0
    streams = [gpu.cupy.cuda.Stream(non_blocking=True) for _ in range(3)]
    chunk = n // 32

    def call() -> None:
        for k, begin in enumerate(range(0, n, chunk)):
            end = begin + chunk
            with streams[k % len(streams)]:
                gpu.x[begin : end + 1].set(x[begin : end + 1])
                gpu.y[begin : end + 1].set(y[begin : end + 1])
                gpu.legs(begin, end)
                gpu.z[begin:end].get(out=z[begin:end], blocking=False)
        for stream in streams:
            stream.synchronize()

    seconds = median_seconds(call)
    gpu.check_legs(z)
    return seconds


# The case that each figure belongs to, and its name there.
PEERS = [
    ("peers/haversine_10000", "numpy", numpy_haversine),
    ("peers/add", "cupy", cupy_add),
    ("peers/haversine", "cupy", cupy_haversine),
    ("arrays/haversine", "cupy_pinned", cupy_haversine_pinned),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="the JSON file to write")
    parser.add_argument("cases", nargs="+", help="the cases whose peers to time")
    parser.add_argument("--small", action="store_true")
    options = parser.parse_args()

    results: list[dict[str, object]] = []
    for case, name, measure in PEERS:
        if case in options.cases:
            try:
                results.append({"name": case, name: measure(1 << (18 if options.small else 27))})
            except Exception as error:  # noqa: BLE001 - one missing peer must not hide the others
                results.append({"name": case, "label": f"no {name}: {error}"})
            options.out.write_text(json.dumps({"benchmarks": results}))


if __name__ == "__main__":
    main()

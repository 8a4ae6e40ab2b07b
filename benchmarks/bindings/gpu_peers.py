"""Tandem against CuPy and PyOpenCL, with NumPy arrays in and out. All run the same kernels.

The peers keep their device buffers between calls, and copy straight into the caller's output.
"""

import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import tandem

ITEMS = 1 << 27
KERNELS = Path(__file__).parents[2] / "cl_kernels"
SOURCES = {name: (KERNELS / f"{name}.cl").read_text() for name in ("vector_add", "haversine")}
OPENCL_IN_CUDA = """
#define __kernel extern "C" __global__
#define __global
#define get_global_id(d) (blockIdx.x * size_t(blockDim.x) + threadIdx.x)
#define M_PI_F 3.14159265358979f
#define fmin fminf
"""

# Runs a kernel by name and gives its output, or for "sum" gives the first input's total.
Contender = Callable[[str], Any]


def with_tandem(x: Any, y: Any, z: Any) -> Contender:
    engine = tandem.Engine()
    kernels = {name: engine.compile(source, name) for name, source in SOURCES.items()}

    def call(job: str) -> Any:
        if job == "sum":
            return tandem.reduce(engine, x)
        inputs = (tandem.in_(a).per_item().halo(int(job == "haversine")) for a in (x, y))
        engine.run(kernels[job], ITEMS, *inputs, tandem.out(z).per_item())
        return z

    return call


def with_cupy(x: Any, y: Any, z: Any) -> Contender:
    cupy = import_module("cupy")
    kernels = {name: cupy.RawKernel(OPENCL_IN_CUDA + text, name) for name, text in SOURCES.items()}
    there = tuple(cupy.empty(a.size, a.dtype) for a in (x, y, z))

    def call(job: str) -> Any:
        there[0].set(x)
        if job == "sum":
            return there[0].sum().get()
        there[1].set(y)
        kernels[job]((ITEMS // 256,), (256,), there)
        return there[2].get(out=z)

    return call


def with_pyopencl(x: Any, y: Any, z: Any) -> Contender:
    cl, arrays = import_module("pyopencl"), import_module("pyopencl.array")
    gpus = [d for p in cl.get_platforms() for d in p.get_devices() if d.type & cl.device_type.GPU]
    queue = cl.CommandQueue(cl.Context(gpus[:1]))
    kernels = {
        name: cl.Kernel(cl.Program(queue.context, source).build(), name)
        for name, source in SOURCES.items()
    }
    there = [arrays.empty(queue, a.size, a.dtype) for a in (x, y, z)]

    def call(job: str) -> Any:
        there[0].set(x)
        if job == "sum":
            return arrays.sum(there[0]).get()
        there[1].set(y)
        kernels[job](queue, (ITEMS,), None, *(a.data for a in there))
        return there[2].get(ary=z)

    return call


def median_seconds(call: Contender, job: str) -> float:
    """Of the later half of a second's calls."""
    call(job)
    times: list[float] = []
    while len(times) < 4 or sum(times) < 1:
        start = time.perf_counter()
        call(job)
        times.append(time.perf_counter() - start)
    return median(times[len(times) // 2 :])


def main() -> None:
    x, y = 60 * np.random.default_rng(1).random((2, ITEMS + 1), np.float32)
    z = np.empty(ITEMS, np.float32)
    contenders = {"Tandem": with_tandem(x, y, z)}
    for name, make in (("CuPy", with_cupy), ("PyOpenCL", with_pyopencl)):
        try:
            contenders[name] = make(x, y, z)
        except Exception as error:  # noqa: BLE001 - one missing peer must not hide the other
            print(f"No {name}: {error}", file=sys.stderr)

    for job in (*SOURCES, "sum"):
        seconds, samples = {}, {}
        for name, call in contenders.items():
            seconds[name] = median_seconds(call, job)
            z.fill(np.nan)
            samples[name] = np.ravel(call(job))[::1009].copy()
            np.testing.assert_allclose(samples[name], samples["Tandem"], 1e-3, equal_nan=False)
            ratio = seconds[name] / seconds["Tandem"]
            print(f"{job:>12}{name:>10}{1e3 * seconds[name]:9.1f} ms{ratio:7.2f}x", flush=True)


if __name__ == "__main__":
    main()

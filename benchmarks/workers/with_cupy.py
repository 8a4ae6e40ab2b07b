"""Every job in CuPy, with device arrays kept, and the sample kernels compiled as CUDA."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
from protocol import KERNELS, Task, Work, serve, source_of
from with_numpy import drawing, formulas, unsort

cupy: Any = import_module("cupy")
cupyx: Any = import_module("cupyx")

# A launch is rounded up to whole blocks, whose spare threads do the last item again.
OPENCL_IN_CUDA = """
#define __kernel extern "C" __global__
#define __global
#define M_PI_F 3.14159265358979f
#define fmin fminf
#define get_global_size(d) size_t(d ? height_ : width_)
#define get_global_id(d) \\
  size_t(d ? blockIdx.y : min(blockIdx.x * blockDim.x + threadIdx.x, width_ - 1))
"""
BLOCK = 256
STREAMS, CHUNKS = 3, 32

twice_plus = cupy.ElementwiseKernel("T x, T y", "T z", "z = 2 * x + y", "twice_plus")
positions = cupy.ElementwiseKernel("", "int32 z", "z = i", "positions")


def sample_kernel(job: str) -> Callable[..., None]:
    """Takes the grid's width and height, and then the arrays."""
    name = KERNELS[job]
    sized = source_of(name).replace(f"void {name}(", f"void {name}(unsigned width_, int height_, ")
    kernel = cupy.RawKernel(OPENCL_IN_CUDA + sized, name)

    def launch(width: int, height: int, *arrays: Any) -> None:
        grid = -(-width // BLOCK), height
        kernel(grid, (BLOCK,), (np.uint32(width), np.int32(height), *arrays))

    return launch


def on_device(task: Task, a: Any, b: Any, c: Any) -> Callable[[], object]:
    if task.job in KERNELS:
        launch, w = sample_kernel(task.job), task.width
        if task.job == "stencil":
            return lambda: launch(w, c.size // w, a, c)
        return lambda: launch(c.size, 1, a, b, c)
    if draw := drawing(cupy, task.job, c):
        return draw
    fused = {"transform": lambda: twice_plus(a, b, c), "iota": lambda: positions(c)}
    return (formulas(cupy, task, a, b, c) | fused)[task.job]


def streamed(task: Task, a: Any, b: Any, c: Any) -> Work:
    """From pinned memory, in chunks, so that upload, kernel and download overlap."""
    x, y, z = (cupyx.empty_like_pinned(values) for values in (task.a, task.b, task.out))
    x[:], y[:] = task.a, task.b
    launch = sample_kernel(task.job)
    streams = [cupy.cuda.Stream(non_blocking=True) for _ in range(STREAMS)]
    chunk, halo = max(c.size // CHUNKS, 1 << 20), a.size - c.size

    def call() -> None:
        for k, begin in enumerate(range(0, c.size, chunk)):
            read, written = slice(begin, begin + chunk + halo), slice(begin, begin + chunk)
            with streams[k % STREAMS]:
                a[read].set(x[read])
                b[read].set(y[read])
                launch(c[written].size, 1, a[read], b[read], c[written])
                c[written].get(out=z[written], blocking=False)
        for stream in streams:
            stream.synchronize()

    return Work(
        call, push_output=lambda: np.copyto(z, task.out), pull_output=lambda: np.copyto(task.out, z)
    )


def prepare(task: Task) -> Work:
    cupy.get_default_memory_pool().free_all_blocks()
    host = task.a, task.b, task.out
    a, b, c = there = [cupy.asarray(values) for values in host]
    finish = cupy.cuda.Device().synchronize
    finish()
    if task.place == "pinned":
        return streamed(task, a, b, c)
    compute = on_device(task, a, b, c)
    in_place = {"sort": [2], "sort_by_key": [1, 2]}.get(task.job)
    read = in_place or [slot for slot in (0, 1) if host[slot].size > 1]
    written = in_place or [2] * (c.size > 1)

    def restore() -> None:
        unsort(cupy, task.job, a, b, c)
        finish()

    def resident() -> object:
        result = compute()
        finish()
        return result

    def host_to_host() -> object:
        for slot in read:
            there[slot].set(host[slot])
        result = compute()
        kept = slice(result if task.job == "copy_if" else None)
        for slot in written:
            there[slot][kept].get(out=host[slot][kept])
        return result

    if task.place == "resident":
        return Work(resident, restore, lambda: c.set(task.out), lambda: c.get(out=task.out))
    return Work(host_to_host, lambda: unsort(np, task.job, *host), lambda: c.set(task.out))


if __name__ == "__main__":
    cupy.cuda.Device().use()
    serve(prepare)

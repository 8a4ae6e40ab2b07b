"""Programs on other people's OpenCL libraries, which know nothing of Tandem.

Usage: programs.py NAME gpu|cpu SECONDS RESULT.npy

Prints the seconds that each step took, as JSON, and saves a sample of the last one's result.
"""

import atexit
import ctypes
import json
import sys
import time
from collections.abc import Callable
from ctypes import byref, c_float, c_size_t, c_void_p
from importlib import import_module
from typing import Any

np: Any = import_module("numpy")

# One unit of a program's work, which ends with its result on the host.
Step = Callable[[], Any]


def random_floats(count: int) -> Any:
    return np.resize(np.random.default_rng(1).random(65521, dtype=np.float32), count)


def start_pyopencl() -> tuple[Any, Any]:
    """The module, and a queue on the first GPU, or else on the first device."""
    cl: Any = import_module("pyopencl")
    import_module("pyopencl.array")
    import_module("pyopencl.clmath")
    devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
    device = max(devices, key=lambda device: bool(device.type & cl.device_type.GPU))
    return cl, cl.CommandQueue(cl.Context([device]))


def check(status: int) -> None:
    if status != 0:
        raise RuntimeError(f"the library returned status {status}")


def pyopencl_round_trip(large: bool) -> Step:
    """Uploads 512 MiB, takes its square roots, and downloads them to a new array."""
    cl, queue = start_pyopencl()
    values = random_floats(1 << (27 if large else 24))
    return lambda: cl.clmath.sqrt(cl.array.to_device(queue, values)).get()


def pyopencl_arrays(large: bool) -> Step:
    """A formula of seven operations on a resident array, and its sum."""
    cl, queue = start_pyopencl()
    math = cl.clmath
    x = cl.array.to_device(queue, random_floats(1 << (24 if large else 21)))
    return lambda: cl.array.sum(math.exp(math.sin(x) * math.cos(x)) + math.log(x + 1)).get()


def opencv_denoise(large: bool) -> Step:
    """Uploads a picture, applies a bilateral and a Gaussian filter, and downloads it."""
    cv2: Any = import_module("cv2")
    if not cv2.ocl.useOpenCL():
        raise RuntimeError("OpenCV has found no OpenCL device")
    side = 4096 if large else 768
    picture = (255 * random_floats(side * side)).astype(np.uint8).reshape(side, side)
    return lambda: cv2.GaussianBlur(
        cv2.bilateralFilter(cv2.UMat(picture), 15, 50, 50), (7, 7), 2
    ).get()


def clblast_gemm(large: bool) -> Step:
    """Multiplies two resident matrices, and downloads the product."""
    cl, queue = start_pyopencl()
    library = ctypes.CDLL("libclblast.so.1")
    side = 4096 if large else 512
    a, b, c = (cl.array.to_device(queue, random_floats(side * side)) for _ in range(3))
    row_major, not_transposed = 101, 111

    def matrix(array: Any) -> tuple[c_void_p, c_size_t, c_size_t]:
        return c_void_p(array.data.int_ptr), c_size_t(0), c_size_t(side)

    def step() -> Any:
        shape = (row_major, not_transposed, not_transposed, *[c_size_t(side)] * 3)
        operands = (c_float(1), *matrix(a), *matrix(b), c_float(0), *matrix(c))
        check(library.CLBlastSgemm(*shape, *operands, byref(c_void_p(queue.int_ptr)), None))
        return c.get()

    return step


def clfft_batch(large: bool) -> Step:
    """Transforms resident signals of 1,024 points there and back, and downloads the first."""
    cl, queue = start_pyopencl()
    library = ctypes.CDLL("libclFFT.so.2")
    points, signals = 1024, 32768 if large else 2048
    data = cl.array.to_device(queue, random_floats(2 * points * signals))
    plan, context = c_size_t(), c_void_p(queue.context.int_ptr)
    check(library.clfftSetup(None))
    atexit.register(library.clfftTeardown)
    check(library.clfftCreateDefaultPlan(byref(plan), context, 1, byref(c_size_t(points))))
    check(library.clfftSetPlanBatchSize(plan, c_size_t(signals)))
    queues, buffers = byref(c_void_p(queue.int_ptr)), byref(c_void_p(data.data.int_ptr))

    def step() -> Any:
        for direction in (-1, 1):
            events = (0, None, None)
            check(
                library.clfftEnqueueTransform(
                    plan, direction, 1, queues, *events, buffers, None, None
                )
            )
        return data[: 2 * points].get()

    return step


PROGRAMS = {
    program.__name__: program
    for program in (pyopencl_round_trip, pyopencl_arrays, opencv_denoise, clblast_gemm, clfft_batch)
}


def main(name: str, size: str, seconds: str, result_file: str) -> None:
    step = PROGRAMS[name](size == "gpu")
    times: list[float] = []
    while len(times) < 5 or sum(times[1:]) < float(seconds):
        start = time.perf_counter()
        result = step()
        times.append(time.perf_counter() - start)
    np.save(result_file, result.reshape(-1)[:: 1 + result.size // 100_003])
    print(json.dumps(times))


if __name__ == "__main__":
    main(*sys.argv[1:])

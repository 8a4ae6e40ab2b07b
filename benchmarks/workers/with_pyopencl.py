"""The kernels and the sum in PyOpenCL, host to host, with device arrays kept."""

from importlib import import_module
from typing import Any

from protocol import KERNELS, Task, Work, serve, source_of

cl: Any = import_module("pyopencl")
arrays: Any = import_module("pyopencl.array")

device = max(
    (device for platform in cl.get_platforms() for device in platform.get_devices()),
    key=lambda device: (bool(device.type & cl.device_type.GPU), device.max_compute_units),
)
queue = cl.CommandQueue(cl.Context([device]))


def prepare(task: Task) -> Work | None:
    if task.place != "host" or task.job not in ("add", "haversine", "sum"):
        return None
    a, b, c = (arrays.to_device(queue, values) for values in (task.a, task.b, task.out))

    def total() -> object:
        a.set(task.a)
        return float(arrays.sum(a).get())

    if task.job == "sum":
        return Work(total)
    name = KERNELS[task.job]
    kernel = cl.Kernel(cl.Program(queue.context, source_of(name)).build(), name)

    def launch() -> None:
        a.set(task.a)
        b.set(task.b)
        kernel(queue, (c.size,), None, a.data, b.data, c.data)
        c.get(ary=task.out)

    return Work(launch, push_output=lambda: c.set(task.out))


if __name__ == "__main__":
    serve(prepare)

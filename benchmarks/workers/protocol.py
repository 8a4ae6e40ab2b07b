"""A Python worker's side of the protocol in benchmarks/README.md."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from math import isqrt
from pathlib import Path
from typing import Any

import numpy as np

TYPES = {"f32": np.float32, "f64": np.float64, "i32": np.int32, "i64": np.int64}
KERNELS = {
    "add": "vector_add",
    "add_undeclared": "vector_add",
    "haversine": "haversine",
    "stencil": "heat",
}


@dataclass
class Task:
    job: str
    place: str
    a: Any
    b: Any
    out: Any

    @property
    def width(self) -> int:
        """Of a plate or a matrix."""
        return isqrt(self.out.size)


@dataclass
class Work:
    """A task, with everything built and allocated. Only `call` is timed."""

    call: Callable[[], object]
    # Restores what a sort has sorted.
    before: Callable[[], object] = lambda: None
    # Between the task and wherever the calls write the output.
    push_output: Callable[[], object] = lambda: None
    pull_output: Callable[[], object] = lambda: None


def source_of(kernel: str) -> str:
    return Path(f"kernels/{kernel}.cl").read_text()


def size_plus_last(kept: Any) -> int:
    """The number of `collect`, whose result is in no array of the task."""
    return int(kept.size) + int(kept[-1])


def read_task(job: str, type_name: str, place: str, a: str, b: str, out: str) -> Task:
    dtype = TYPES[type_name]
    inputs = np.fromfile("a", dtype, int(a)), np.fromfile("b", dtype, int(b))
    return Task(job, place, *inputs, np.zeros(int(out), dtype))


def time_calls(work: Work, seconds: float) -> list[float]:
    end = time.perf_counter() + seconds
    times: list[float] = []
    while not times or time.perf_counter() < end:
        work.before()
        start = time.perf_counter()
        work.call()
        times.append(time.perf_counter() - start)
    return times


def call_and_save(work: Work, task: Task) -> float:
    task.out.fill(0)
    work.push_output()
    work.before()
    result = work.call()
    work.pull_output()
    task.out.tofile("out")
    return float(result) if isinstance(result, int | float | np.number) else 0


def serve(prepare: Callable[[Task], Work | None]) -> None:
    task = work = None
    print("ready", flush=True)
    for command, *words in map(str.split, sys.stdin):
        if command == "prepare":
            work = prepare(task := read_task(*words))
            print("ready" if work else "lacks")
        elif command == "time" and work:
            print(*time_calls(work, float(words[0])))
        elif command == "check" and work and task:
            print(call_and_save(work, task))
        else:
            task = work = None
            print()
        sys.stdout.flush()

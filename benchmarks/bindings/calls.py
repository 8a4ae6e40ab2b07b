"""Compares programs that time `c = a + b` with the first of them. Each argument is NAME=COMMAND.

A program takes a kernel's source, a number of items and a number of calls. For each call it prints
the seconds that it saw, and the seconds in the report. The difference was spent outside the engine,
and does not suffer from the noise of the run itself.
"""

import shlex
import subprocess
import sys
from pathlib import Path
from statistics import median

SOURCE = (Path(__file__).parents[2] / "cl_kernels/vector_add.cl").read_text()
ROUNDS = 3


def sample(command: str, items: int, calls: int) -> list[tuple[float, float]]:
    """The later half of the calls, since runtimes and the balancer both warm up."""
    arguments = [*shlex.split(command), SOURCE, str(items), str(calls)]
    lines = subprocess.check_output(arguments, text=True).splitlines()[calls // 2 :]
    return [(float(seen), float(inside)) for seen, inside in map(str.split, lines)]


def compare(programs: dict[str, str], items: int, calls: int) -> None:
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in programs}
    for _ in range(ROUNDS):
        for name, command in programs.items():
            times[name] += sample(command, items, calls)
    whole = {name: median(seen for seen, _ in pairs) for name, pairs in times.items()}
    outside = {name: median(seen - run for seen, run in pairs) for name, pairs in times.items()}
    first = next(iter(programs))
    print(f"{items:>10} items   call (us)   ratio   added outside the engine (us)")
    for name in programs:
        ratio, added = whole[name] / whole[first], outside[name] - outside[first]
        print(f"{name:>16}{1e6 * whole[name]:12.1f}{ratio:8.3f}{1e6 * added:10.1f}", flush=True)


if __name__ == "__main__":
    named = dict(argument.split("=", 1) for argument in sys.argv[1:])
    compare(named, 1 << 24, 60)
    compare(named, 64, 30_000)

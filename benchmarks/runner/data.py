"""The files through which every worker gets the same inputs, and hands back its output."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from cases import Case

CHUNK = 1 << 20


def dtype_of(case: Case) -> np.dtype[Any]:
    return np.dtype(f"{case.job.type[0]}{int(case.job.type[1:]) // 8}")


@dataclass
class Result:
    number: float
    output: Any


class Folder:
    """Where workers run. Its arrays are in memory, since writing to a disk would disturb them."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.inputs: dict[str, tuple[str, int]] = {}
        (path / "kernels").symlink_to(Path(__file__).resolve().parents[2] / "cl_kernels")
        for name in ("a", "b", "out"):
            (path / name).symlink_to(f"/proc/{os.getpid()}/fd/{os.memfd_create(name)}")

    def provide(self, case: Case) -> None:
        """Integers take any value, and reals any from -60 to 60."""
        dtype = dtype_of(case)
        for seed, (name, count) in enumerate(zip("ab", case.counts, strict=False)):
            held_type, held = self.inputs.get(name, ("", 0))
            if held_type == case.job.type and held >= count:
                continue
            random = np.random.default_rng(seed)
            with (self.path / name).open("wb") as file:
                for _ in range(0, count, CHUNK):
                    if dtype.kind == "f":
                        file.write((120 * random.random(CHUNK, dtype) - 60).data)
                    else:
                        file.write(
                            random.bit_generator.random_raw(CHUNK * dtype.itemsize // 8).data
                        )
            self.inputs[name] = case.job.type, count

    def read(self, name: str, case: Case) -> Any:
        """Valid until the file is next written."""
        count = case.counts[("a", "b", "out").index(name)]
        return np.memmap(self.path / name, dtype_of(case), "r", shape=count)


def fault_in(result: Result, expected: Result, case: Case) -> str:
    """What is wrong with a result, if anything. Every element is compared."""
    if case.job.verb == "random":  # Each library has its own generator.
        mean = result.output.mean()
        plausible = abs(mean - 0.5) < 1.5 / case.size**0.5 and 0 <= result.output.min() < 0.1
        return "" if plausible else f"the numbers are not uniform: their mean is {mean}"
    if case.job.verb == "normal":
        moments = result.output.mean(dtype=float), result.output.var(dtype=float)
        plausible = np.allclose(moments, (0, 1), atol=7 / case.size**0.5)
        return "" if plausible else f"the numbers are not normal: mean and variance are {moments}"
    tolerance = case.job.tolerance + case.job.drift * case.size**0.5
    if not abs(result.number - expected.number) <= tolerance:
        return f"it gave {result.number}, not {expected.number}"
    for first in range(0, expected.output.size, CHUNK):
        got, wanted = (side.output[first : first + CHUNK] for side in (result, expected))
        right = abs(got - wanted) <= tolerance if tolerance else got == wanted
        if not right.all():
            i = right.argmin()
            return f"element {first + i} is {got[i]}, not {wanted[i]}"
    return ""

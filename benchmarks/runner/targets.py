"""Tandem's speed targets, and the gap between each figure and its target."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatch

from workers import BINDINGS

Figures = dict[str, float]


@dataclass
class Gap:
    """`ratio` is a figure over the most that its target allows, so above 1 is a miss."""

    ratio: float
    case: str
    who: str
    against: str
    target: str


def duration(seconds: float) -> str:
    return f"{seconds * 1e6:.1f} us" if seconds < 1e-3 else f"{seconds * 1e3:.2f} ms"


@dataclass
class Target:
    cases: str  # A regular expression.
    who: str
    rivals: str  # Patterns, of which the fastest match counts.
    speed: float = 1  # How many times as fast as that rival.
    or_within: float = 0  # Seconds.
    efficiency: bool = False  # The rivals' speeds are added up instead.
    only: str = ""  # "gpu" or "cpu": what the first device must be.

    def gap(self, case: str, figures: Figures) -> Gap | None:
        rivals = {
            name: time
            for name, time in figures.items()
            if any(fnmatch(name, pattern) for pattern in self.rivals.split())
        }
        if self.who not in figures or not rivals:
            return None
        rival, time = min(rivals.items(), key=lambda entry: entry[1])
        if self.efficiency:
            rival, time = "ideal", 1 / sum(1 / time for time in rivals.values())
        allowed = max(time / self.speed, time + self.or_within if self.or_within else 0)
        slack = f" or +{self.or_within * 1e6:.0f} us" if self.or_within else ""
        ratio = figures[self.who] / allowed
        return Gap(ratio, case, self.who, f"{rival} {duration(time)}", f"{self.speed:.2f}x{slack}")


JOB = "(host|pinned|resident)/.*"
N = 1 << 27
TARGETS = [
    # Never slower than one device, or than a peer on the same devices.
    Target(f"{JOB}|sweep/.*", "cpp", "alone_*", 1 / 1.03, 10e-6),
    Target(JOB, "cpp", "earlier", 1 / 1.05),
    Target(JOB, "cpp", "boost clblast"),
    Target(JOB, "alone_0", "boost clblast"),
    Target("host/.*", "cpp", "opencl", 1 / 1.2),
    Target("resident/.*", "cpp", "opencl", 1 / 1.03, 5e-6),
    Target("host/.*", "cpp", "vexcl", 2),
    Target("resident/.*", "cpp", "vexcl"),
    *(Target(JOB, binding, "cpp", 1 / 1.05, 5e-6) for binding in BINDINGS),
    # Kernels.
    Target(f"host/add/{N}", "alone_0", "boost opencl", 5, only="gpu"),
    Target(f"host/add/{N}", "alone_0", "cupy", 3),
    Target(f"host/add/{N}", "cpp", "cupy", 6),
    Target(f"host/add/{N}", "cpp", "openmp", 1 / 1.05),
    Target("host/.*/100003", "cpp", "openmp", 1 / 2),
    Target(f"host/haversine/{N}", "cpp", "opencl cupy openmp", 3, only="gpu"),
    Target(f"host/(add|haversine|sum)/{N}", "python", "cupy pyopencl", 3, only="gpu"),
    Target("host/track_length_64/10007", "cpp", "numpy", 5, only="gpu"),
    Target(f"pinned/haversine/{N}", "alone_0", "cupy"),
    Target(f"pinned/add/{N}", "cpp", "alone_*", 1.25, only="gpu"),
    # Algorithms.
    Target(f"resident/sum/{N}", "cpp", "boost", 2, only="gpu"),
    Target(f"resident/scan/{N}", "cpp", "boost", 3, only="gpu"),
    Target(f"resident/(copy_if|sort)/{N}", "cpp", "boost", 4, only="gpu"),
    Target(f"resident/(sum|scan|copy_if|sort)/{N}", "cpp", "boost", 3, only="cpu"),
    Target(f"resident/sort(_64)?/(10007|{N})", "cpp", "cupy"),
    Target(f"resident/scan(_64)?/{N}", "cpp", "cupy", 2),
    Target("(host|resident)/collect/.*", "cpp", "c", 1 / 1.05, 10e-6),
    Target(f"host/sum/{N}", "cpp", "boost cupy", 4, only="gpu"),
    Target(f"host/(scan|copy_if)/{N}", "cpp", "boost cupy", 3, only="gpu"),
    Target(f"host/sort/{N}", "cpp", "boost", 3, only="gpu"),
    Target(f"host/sort/{N}", "cpp", "cupy", 2),
    Target(f"host/gemm/{N}", "cpp", "clblast", 2.5, only="gpu"),
    Target(f"host/track_length_64/{1 << 24}", "cpp", "numpy", 50, only="gpu"),
    Target(f"host/track_length_64/{1 << 24}", "cpp", "cupy", 3),
    # Studies.
    Target("heavy/.*", "cpp", "alone_0", 1 / 1.03),
    Target("heavy/.*", "first", "alone_0", 1 / 1.1),
    Target("pair/.*", "cpp", "alone_*", 0.95, efficiency=True),
    Target("pair/.*", "first", "alone_*", 0.9, efficiency=True),
    Target("pair/.*", "second", "fixed", 1 / 1.03),
    Target("undeclared/.*", "inferred", "declared", 0.9),
    Target("undeclared/.*", "merged", "declared", 0.9),
    Target("arrays/haversine", "alone_0", "pinned_link", 1 / 1.15, only="gpu"),
    Target("arrays/haversine", "quarter_budget", "pinned_link", 0.85, only="gpu"),
    Target("arrays/stencil", "cpp", "alone_*", 0.92, efficiency=True),
    Target("scaling/.*", "tenfold", "once", 1 / 11),
    Target("process/start", "all_caches", "no_cache", 2),
]
MOST_MIB_BEYOND_ARRAYS = 512


def gaps_in(case: str, figures: Figures, first_device: str) -> Iterator[Gap]:
    for target in TARGETS:
        applies = target.only in ("", first_device) and re.fullmatch(target.cases, case)
        if applies and (gap := target.gap(case, figures)):
            yield gap
    if mib := figures.get(who := "beyond_arrays_mib"):
        yield Gap(mib / MOST_MIB_BEYOND_ARRAYS, case, who, "", f"{MOST_MIB_BEYOND_ARRAYS} MiB")

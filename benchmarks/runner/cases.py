"""What is timed: each job, in each place, at each size."""

from dataclasses import dataclass
from math import isqrt

# In the order that they are run. All but 1000 and the powers of two are prime.
SIZES = (1000, 100_003, 1 << 24, 1 << 27, 10_007, 4_000_037, 30_000_001, 1 << 28)
LARGE = 1 << 25
BINS = 256


@dataclass(frozen=True)
class Job:
    verb: str
    type: str
    # Which of the arrays a, b and out it uses.
    arrays: str
    # How far each result may be from NumPy's, and how much further for each root of the size.
    tolerance: float = 0
    drift: float = 0
    # It has a target at large sizes, so those are run before any other job's.
    headline: bool = False
    places: tuple[str, ...] = ("host", "resident")
    largest: int = 1 << 28
    # Each device is also timed alone.
    alone: bool = True

    @property
    def name(self) -> str:
        return self.verb + ("_64" if self.type.endswith("64") else "")


EVERYWHERE = ("host", "pinned", "resident")
JOBS = (
    Job("add", "f32", "a b out", headline=True, places=EVERYWHERE),
    Job("add_undeclared", "f32", "a b out"),
    Job("haversine", "f32", "a b out", 0.1, headline=True, places=EVERYWHERE),
    Job("stencil", "f32", "a out", 1e-4),
    Job("transform", "f32", "a b out"),
    Job("sum", "f32", "a", drift=0.1, headline=True),
    Job("pipeline", "f32", "a b", drift=3),
    Job("min_max", "f32", "a", 1e-4),
    Job("random", "f32", "out"),
    Job("normal", "f32", "out"),
    Job("count_if", "i32", "a"),
    Job("copy_if", "i32", "a out", headline=True),
    Job("scan", "i32", "a out", headline=True),
    Job("exclusive_scan", "i32", "a out"),
    Job("collect", "i32", "a"),
    Job("histogram", "i32", "a out"),
    Job("sort", "i32", "a out", headline=True),
    Job("sort_by_key", "i32", "a b out", largest=LARGE),
    Job("fill", "i32", "out"),
    Job("iota", "i32", "out"),
    Job("sum", "f64", "a", drift=1e-9, largest=1 << 27),
    Job("track_length", "f64", "a b", drift=1e-3, largest=LARGE),
    Job("copy_if", "i64", "a out", largest=1 << 27),
    Job("scan", "i64", "a out", largest=1 << 27),
    Job("sort", "i64", "a out", largest=1 << 27),
    # A CPU device takes half a minute to build CLBlast.
    Job("gemm", "f32", "a b out", drift=0.005, headline=True, largest=1 << 27, alone=False),
)


@dataclass(frozen=True)
class Case:
    job: Job
    place: str
    size: int

    @property
    def name(self) -> str:
        return f"{self.place}/{self.job.name}/{self.size}"

    @property
    def counts(self) -> tuple[int, int, int]:
        """The elements in a, b and out. An array that is not used has one."""
        n = self.size
        if self.job.verb == "stencil":
            n -= n % isqrt(n)
        if self.job.verb == "gemm":
            n = isqrt(n // 2) ** 2  # The size is that of both inputs.
        a, b, out = (n if name in self.job.arrays.split() else 1 for name in ("a", "b", "out"))
        return a, b, {"haversine": n - 1, "histogram": BINS}.get(self.job.verb, out)

    @property
    def bytes(self) -> int:
        return sum(self.counts) * int(self.job.type[1:]) // 8

    @property
    def effort(self) -> float:
        """What its time grows in proportion to, roughly."""
        return float(self.size ** (1.5 if self.job.verb == "gemm" else 1))

    @property
    def urgent(self) -> bool:
        """Most targets are for these."""
        return self.size in SIZES[:3] or (self.size == SIZES[3] and self.job.headline)


def all_cases(sizes: list[int]) -> list[Case]:
    """In order of importance, so that a run which is cut short loses the least."""
    cases = [
        Case(job, place, size)
        for size in sizes
        for job in JOBS
        for place in job.places
        if size <= job.largest
    ]
    return sorted(cases, key=lambda c: (not c.urgent, c.size > 1 << 24 and not c.job.headline))

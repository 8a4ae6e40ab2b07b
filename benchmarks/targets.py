"""Holds the benchmarks' figures against Tandem's speed targets. Run it on a results.json."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

# A case's figures by name, mostly seconds, and its "label".
Case = dict[str, Any]
# The figure as text, and whether it meets the target.
Judge = Callable[[Case], tuple[str, bool]]


def duration(seconds: float) -> str:
    return f"{seconds * 1e6:.1f} us" if abs(seconds) < 1e-3 else f"{seconds * 1e3:.1f} ms"


def times(case: Case, names: str) -> list[float]:
    """`names` are separated by spaces, and "alone" stands for every device that ran alone."""
    alone = [name for name in case if name.startswith("alone_")] or ["alone"]
    return [case[key] for name in names.split() for key in (alone if name == "alone" else [name])]


def faster(ours: str, rivals: str, at_least: float) -> Judge:
    def judge(case: Case) -> tuple[str, bool]:
        best = min(times(case, rivals))
        gain = best / case[ours]
        return f"{gain:.2f}x ({duration(case[ours])} vs {duration(best)})", gain >= at_least

    return judge


def within(ours: str, rivals: str, factor: float, or_seconds: float = 0) -> Judge:
    def judge(case: Case) -> tuple[str, bool]:
        time, best = case[ours], min(times(case, rivals))
        met = time <= max(best * factor, best + or_seconds)
        return f"{time / best:.2f} of it ({duration(time)} vs {duration(best)})", met

    return judge


def efficient(ours: str, at_least: float) -> Judge:
    def judge(case: Case) -> tuple[str, bool]:
        alone = times(case, "alone")
        efficiency = 1 / (case[ours] * sum(1 / time for time in alone))
        versus = ", ".join(map(duration, alone))
        return f"{efficiency:.2f} ({duration(case[ours])} vs {versus})", efficiency >= at_least

    return judge


def at_most(name: str, limit: float) -> Judge:
    return lambda case: (f"{case[name]:.0f}", case[name] <= limit)


@dataclass
class Target:
    cases: str
    text: str
    judge: Judge
    binding: bool = True


TARGETS = [
    Target("sweep/*", "best device +3%", within("all", "alone", 1.03, 10e-6)),
    Target("peers/add", "GPU: 5x Boost, OpenCL", faster("alone_gpu", "boost_compute opencl", 5)),
    Target("peers/add", "GPU: 3x CuPy", faster("alone_gpu", "cupy", 3)),
    Target("peers/add", "6x CuPy", faster("all", "cupy", 6)),
    Target("peers/add", "OpenMP, best device +5%", within("all", "openmp alone", 1.05)),
    Target(
        "peers/haversine", "3x every peer", faster("all", "opencl boost_compute cupy openmp", 3)
    ),
    Target("peers/haversine", "OpenMP -ffast-math", faster("all", "openmp_fast_math", 1), False),
    Target("peers/haversine_10000", "5x NumPy", faster("all", "numpy", 5)),
    Target("peers/haversine_10000", "OpenCL +20%", within("all", "opencl", 1.2)),
    Target("heavy/*", "GPU +3%", within("all", "alone_gpu", 1.03)),
    Target("heavy/*", "first run: GPU +10%", within("first", "alone_gpu", 1.1)),
    Target("pair/*", "efficiency 0.95", efficient("all", 0.95)),
    Target("pair/*", "first run: efficiency 0.90", efficient("first", 0.9)),
    Target("pair/*", "second run: best split +3%", within("second", "fixed", 1.03)),
    Target("undeclared/heavy*", "90% of declared", faster("undeclared", "declared", 0.9)),
    Target("undeclared/light", "best device +3%", within("all", "alone", 1.03)),
    Target("arrays/haversine", "pinned link +15%", within("alone_gpu", "pinned_link", 1.15)),
    Target("arrays/haversine", "level with pinned CuPy", faster("alone_gpu", "cupy_pinned", 1)),
    Target(
        "arrays/haversine", "4x budget: 85% of link", faster("quarter_budget", "pinned_link", 0.85)
    ),
    Target("arrays/add", "1.25x best device", faster("all", "alone", 1.25)),
    Target("arrays/launch", "raw launch +5 us", within("alone_gpu", "raw_launch", 1, 5e-6)),
    Target("arrays/stencil", "efficiency 0.90", efficient("all", 0.9)),
    Target("arrays/stencil", "rows copied a step", at_most("rows_moved_per_step", 4), False),
    Target("scaling/*", "10x: at most 11x the time", within("tenfold", "once", 11)),
    Target("process/memory", "512 MiB beyond the arrays", at_most("beyond_arrays_mib", 512)),
    Target("process/memory", "of which drivers", at_most("before_first_run_mib", 512), False),
    Target("process/start", "cached: 2x", faster("all_caches", "no_cache", 2)),
    Target("process/start", "Tandem's cache only", faster("own_cache", "no_cache", 2), False),
]


def table(results: dict[str, Case]) -> str:
    """One row for each target of each case, after a line on every case that missed or failed."""
    rows = [("case", "target", "figure", "met?")]
    notes = {name: case["label"] for name, case in results.items() if "FAILED" in case["label"]}
    for target in TARGETS:
        for name, case in results.items():
            if not fnmatch(name, target.cases):
                continue
            try:
                figure, met = target.judge(case)
                verdict = ("yes" if met else "NO") if target.binding else "-"
            except KeyError as missing:
                figure, verdict = f"no figure for {missing}", "?"
            if "FAILED" in case["label"]:
                verdict = "FAILED"
            if verdict in ("NO", "?") and case["label"]:
                notes[name] = case["label"]
            rows.append((name, target.text, figure, verdict))

    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [" | ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    met_count = sum(row[3] == "yes" for row in rows)
    judged = sum(row[3] != "-" for row in rows[1:])
    return "\n".join(
        [
            *(f"{name}: {note}" for name, note in notes.items()),
            "",
            *lines,
            f"{met_count} of {judged} met",
        ]
    )


if __name__ == "__main__":
    print(table(json.loads(Path(sys.argv[1]).read_text())))

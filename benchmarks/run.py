#!/usr/bin/env python3
"""Runs Tandem's benchmarks and their peers back to back, and prints which targets are met.

Leaves results.json (every figure and label) and log.txt in the output folder.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from targets import Case, table

# What Google Benchmark reports beside a case's own figures.
BOOKKEEPING = {
    *("family_index", "per_family_instance_index", "repetitions", "repetition_index"),
    *("run_name", "run_type", "threads", "iterations", "cpu_time", "time_unit", "error_occurred"),
}


def case_name(benchmark_name: str) -> str:
    return benchmark_name.removesuffix("/iterations:1")


def read_cases(file: Path) -> dict[str, Case]:
    """Also reads the file of a process that died, which ends after its last whole case."""
    text = file.read_text(errors="replace") if file.exists() else ""
    for ending in ("", "]}"):
        try:
            entries = json.loads(text + ending)["benchmarks"]
        except json.JSONDecodeError:
            continue
        return {
            case_name(entry.pop("name")): {k: v for k, v in entry.items() if k not in BOOKKEEPING}
            for entry in entries
        }
    return {}


class Session:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.program = str(options.program.resolve())
        self.small = ["--small"] if options.small else []
        self.deadline = time.monotonic() + options.seconds
        self.log: Path = options.out / "log.txt"
        self.scratch = scratch
        self.json = scratch / "last.json"
        self.results: dict[str, Case] = {}
        self.log.write_text("")

    def list_cases(self, pattern: str) -> list[str]:
        command = [self.program, "--benchmark_list_tests", *self.small]
        names = map(case_name, subprocess.check_output(command, text=True).split())
        return [name for name in names if re.search(pattern, name)]

    def execute(self, command: list[str], **variables: Path) -> tuple[dict[str, Case], str]:
        """Returns the cases that the command finished, and how it ended."""
        self.json.unlink(missing_ok=True)
        environment = {
            **os.environ,
            "OMP_WAIT_POLICY": "passive",  # Idle OpenMP threads would spin in the next one's turn.
            "TANDEM_CACHE_DIR": str(self.scratch / "cache"),
            **{name: str(value) for name, value in variables.items()},
        }
        with self.log.open("a") as log:
            try:
                status = subprocess.run(
                    command + self.small,
                    env=environment,
                    stdout=log,
                    stderr=log,
                    timeout=max(self.deadline - time.monotonic(), 0),
                    check=False,
                ).returncode
                ending = f"the process ended with status {status}; see {self.log.name}"
            except subprocess.TimeoutExpired:
                ending = "out of time; raise --seconds"
        return read_cases(self.json), ending

    def benchmark(self, names: list[str], **variables: Path) -> dict[str, Case]:
        """Runs the cases in one process. If one of them ends it, the rest run in the next."""
        found: dict[str, Case] = {}
        while left := [name for name in names if name not in found]:
            flags = [f"--benchmark_filter=^({'|'.join(left)})/", f"--benchmark_out={self.json}"]
            cases, ending = self.execute([self.program, *flags], **variables)
            found |= cases
            if unfinished := [name for name in left if name not in found]:
                found[unfinished[0]] = {"error_message": ending}
        return found

    def record(self, cases: dict[str, Case]) -> None:
        for name, case in cases.items():
            merged = self.results.setdefault(name, {"label": ""})
            error = case.pop("error_message", None)
            labels = (merged["label"], case.pop("label", ""), error and f"FAILED: {error}")
            merged.update(case, label=" | ".join(filter(None, labels)))

    def time_starts(self) -> None:
        """Three processes: with every cache empty, with all filled, and with only Tandem's."""
        for figure, drivers in (("no_cache", "a"), ("all_caches", "a"), ("own_cache", "b")):
            cases = self.benchmark(
                ["process/start"],
                TANDEM_CACHE_DIR=self.scratch / "start",
                POCL_CACHE_DIR=self.scratch / drivers / "pocl",
                CUDA_CACHE_PATH=self.scratch / drivers / "nvidia",
            )
            if "first_result" in (case := cases["process/start"]):
                case[figure] = case.pop("first_result")
            self.record(cases)

    def run(self, names: list[str]) -> None:
        if "process/start" in names:
            self.time_starts()
        if "process/memory" in names:
            self.record(self.benchmark(["process/memory"]))
        peers = Path(__file__).with_name("peers.py")
        self.record(self.execute([sys.executable, str(peers), str(self.json), *names])[0])
        self.record(self.benchmark([name for name in names if not name.startswith("process/")]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the built tandem_benchmarks")
    parser.add_argument("--filter", default="", help="run only cases that this regex finds")
    parser.add_argument("--list", action="store_true", help="print the cases and run none")
    parser.add_argument("--small", action="store_true", help="tiny sizes, to see that all works")
    parser.add_argument("--seconds", type=float, default=300, help="stop after this long")
    parser.add_argument("--out", type=Path, default=Path("build/benchmark-results"))
    options = parser.parse_args()

    options.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        session = Session(options, Path(scratch))
        names = session.list_cases(options.filter)
        if not names:
            parser.error(f"no case matches '{options.filter}'; --list shows them")
        if options.list:
            print("\n".join(names))
            return 0
        session.run(names)
    (options.out / "results.json").write_text(json.dumps(session.results, indent=1))
    print(table(session.results))
    return int(any("FAILED" in case["label"] for case in session.results.values()))


if __name__ == "__main__":
    sys.exit(main())

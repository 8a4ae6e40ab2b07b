"""Times every job through every interface, beside its peers, and ranks the gaps to the targets."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from cases import SIZES, all_cases
from contest import Contest, Outcome
from data import Folder
from results import Results
from studies import run_study
from workers import BINDINGS, PEERS, OutOfTimeError, Worker, WorkerError, all_workers

ALWAYS = ("cpp", "earlier")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("benchmarks/run", description=__doc__)
    add = parser.add_argument
    add("build", type=Path, help="the build folder, configured with TANDEM_BUILD_BENCHMARKS=ON")
    add("--filter", default="", metavar="REGEX", help="only the cases whose names it finds")
    add("--who", default="", metavar="REGEX", help="only the contenders whose names it finds")
    add("--earlier", type=Path, metavar="BUILD", help="also time this build of an earlier Tandem")
    add("--sizes", type=int, nargs="+", default=SIZES, metavar="N", help="1000 to 2^28")
    add("--seconds", type=float, default=450, help="stop after this long (default: 450)")
    add("--each", type=float, default=0.02, metavar="SECONDS", help="to time a small case for")
    add("--small", action="store_true", help="shrink the studies, only to see that they work")
    add("--require", nargs="+", default=[], choices=BINDINGS + PEERS, help="fail if absent")
    add("--rows", type=int, default=40, help="of the table to print; the file has them all")
    add("--out", type=Path, help="the folder for results.json and table.txt (default: BUILD)")
    add("--list", action="store_true", help="print the cases in order, and run none")
    options = parser.parse_args()
    options.build = options.build.resolve()
    options.earlier = options.earlier and options.earlier.resolve()
    for build in filter(None, (options.build, options.earlier)):
        if not (build / "bin/tandem_benchmarks").exists():
            parser.error(f"{build} has no benchmarks. Build with TANDEM_BUILD_BENCHMARKS=ON.")
    if not all(1000 <= size <= 1 << 28 for size in options.sizes):
        parser.error("sizes go from 1000 to 2^28")
    for pattern in (options.filter, options.who):
        try:
            re.compile(pattern)
        except re.error as error:
            parser.error(f"'{pattern}' is no regular expression: {error}")
    return options


def start_all(workers: list[Worker], absent: dict[str, str]) -> list[Worker]:
    """Returns those that are present."""
    for step in (Worker.start, Worker.answer):
        for worker in workers:
            try:
                if worker.name not in {*absent, "cli"}:
                    step(worker)
            except WorkerError as error:
                absent[worker.name] = str(error)
    return [worker for worker in workers if worker.name not in absent]


def plan(
    options: argparse.Namespace, contest: Contest, studies: Worker
) -> dict[str, Callable[[], Outcome]]:
    """The cases with most targets, the studies, the other cases, and last the studies' sweeps."""
    studies.start()
    names = studies.answer().split()
    order = [
        (0 if c.urgent else 2, c.name, partial(contest.run, c)) for c in all_cases(options.sizes)
    ]
    order += [
        (3 if "sweep" in name else 1, name, partial(run_study, studies, name)) for name in names
    ]
    order.sort(key=lambda entry: entry[0])
    return {name: run for _, name, run in order if re.search(options.filter, name)}


def measure(options: argparse.Namespace, scratch: Path, cleanup: ExitStack) -> Results:
    deadline = time.monotonic() + options.seconds
    program = str(options.build / "bin/tandem_benchmarks")
    results = Results(json.loads(subprocess.check_output([program, "devices"])))
    ids = [device["id"] for device in results.devices]
    everyone = all_workers(options.build, ids, scratch, deadline)
    if options.earlier:
        command = [str(options.earlier / "bin/tandem_benchmarks"), "cpp"]
        everyone.append(Worker("earlier", command, scratch, deadline))
    studies = Worker(
        "studies", [program, "studies", *["--small"] * options.small], scratch, deadline
    )
    for worker in (*everyone, studies):
        cleanup.callback(worker.stop)

    numpy = next(worker for worker in everyone if worker.name == "numpy")
    contest = Contest([], numpy, Folder(scratch), options.each)
    cases = plan(options, contest, studies)
    if options.list:
        print(*cases, sep="\n")
        sys.exit(0)
    if not cases:
        sys.exit(f"No case matches '{options.filter}'. --list shows them.")

    with suppress(OutOfTimeError, KeyboardInterrupt):
        chosen = [w for w in everyone if w.name in ALWAYS or re.search(options.who, w.name)]
        contest.workers = start_all(chosen, results.absent)
        for name, run in cases.items():
            if sys.stderr.isatty():
                print(f"\r\033[K{name}\r", end="", file=sys.stderr)
            results.cases[name] = run()
    results.not_reached = [name for name in cases if name not in results.cases]
    return results


def main() -> int:
    options = parse_options()
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as cleanup:
        results = measure(options, Path(scratch), cleanup)
    out = options.out or options.build
    out.mkdir(parents=True, exist_ok=True)
    (out / "results.json").write_text(results.to_json())
    (out / "table.txt").write_text(results.to_text() + "\n")
    print(results.to_text(options.rows))
    print(f"Every row is in {out / 'table.txt'}, and every figure in {out / 'results.json'}.")
    missed = {"cpp", *options.require} & set(results.absent)
    return int(bool(results.failures or missed or (options.require and results.not_reached)))


if __name__ == "__main__":
    sys.exit(main())

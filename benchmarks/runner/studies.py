"""Runs the measurements in benchmarks/studies, which time and check themselves."""

import json
from dataclasses import replace

from contest import Outcome
from workers import Worker, WorkerError


def ask_for(worker: Worker, name: str) -> Outcome:
    try:
        outcome = Outcome(**json.loads(worker.ask(name)))
    except WorkerError as error:
        return Outcome(failures={"cpp": str(error)})
    if "FAILED" in outcome.note:
        outcome.failures["cpp"] = outcome.note
    return outcome


def in_new_process(worker: Worker, name: str, **variables: object) -> Outcome:
    fresh = replace(worker, process=None, variables={k: str(v) for k, v in variables.items()})
    try:
        return ask_for(fresh, name)
    finally:
        fresh.stop()


def time_starts(worker: Worker) -> Outcome:
    """Three processes: with every cache empty, with all filled, and with only Tandem's."""
    outcome = Outcome()
    for figure, drivers in (("no_cache", "first"), ("all_caches", "first"), ("own_cache", "next")):
        start = in_new_process(
            worker,
            "process/start",
            TANDEM_CACHE_DIR=worker.folder / "start",
            POCL_CACHE_DIR=worker.folder / drivers / "pocl",
            CUDA_CACHE_PATH=worker.folder / drivers / "nvidia",
        )
        outcome.failures |= start.failures
        if not start.failures:
            outcome.figures[figure] = start.figures["first_result"]
    return outcome


def run_study(worker: Worker, name: str) -> Outcome:
    if name == "process/start":
        return time_starts(worker)
    return in_new_process(worker, name) if name.startswith("process/") else ask_for(worker, name)

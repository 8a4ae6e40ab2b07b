"""Times one case on every worker that has it, and checks what each gives."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import median

import numpy as np
from cases import Case, Job
from command_line import LAUNCHES, time_command
from data import Folder, Result, fault_in
from workers import Worker, WorkerError, is_tandem

TURNS = 6
# A contender is left out if one call would take longer, and a case if NumPy's or Tandem's would.
LONGEST_CALL, LONGEST_CASE = 2, 8
MEMORY = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
# These compile a hot path only after it has run for a while.
JUST_IN_TIME = ("java", "dotnet")


@dataclass
class Outcome:
    # Median seconds by contender, or whatever a study's names say.
    figures: dict[str, float] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    too_slow: list[str] = field(default_factory=list)
    note: str = ""


class Contest:
    def __init__(self, workers: list[Worker], numpy: Worker, folder: Folder, seconds: float):
        """Each contender is timed for `seconds`, and up to 15 times that on large cases."""
        self.workers, self.numpy, self.folder, self.seconds = workers, numpy, folder, seconds
        self.lacking: set[tuple[str, Job, str]] = set()
        # The effort and time of the largest case so far.
        self.largest: dict[tuple[str, Job, str], tuple[float, float]] = {}
        self.reference: tuple[Job, int, Result] | None = None

    def run(self, case: Case) -> Outcome:
        outcome = Outcome()
        if self.forecast("cpp", case) + self.forecast("numpy", on_host(case)) > LONGEST_CASE:
            return Outcome(too_slow=["cpp"])
        entered = []
        for worker in self.workers:
            if worker.name.startswith("alone") and not case.job.alone:
                continue
            if worker.name != "cpp" and self.forecast(worker.name, case) > LONGEST_CALL:
                outcome.too_slow.append(worker.name)
            elif (worker.name, case.job, case.place) not in self.lacking:
                entered.append(worker)
        self.folder.provide(case)
        seconds = self.seconds * min(15, 1 + case.size / 2**23)
        try:
            heat = Heat(case, self.folder, self.expected(case), seconds, outcome)
        except WorkerError as error:
            return Outcome(failures={"numpy": str(error)})

        # Each has its arrays twice, and a sort as many again.
        at_once = max(1, MEMORY // (4 * case.bytes))
        served = [worker for worker in entered if worker.name != "cli"]
        for first in range(0, len(served), at_once):
            lacking = heat.run(served[first : first + at_once])
            self.lacking |= {(name, case.job, case.place) for name in lacking}
        if case.place == "host" and case.job.verb in LAUNCHES:
            heat.each([worker for worker in entered if worker.name == "cli"], heat.run_command)

        for name, time in outcome.figures.items():
            key = name, case.job, case.place
            self.largest[key] = max(self.largest.get(key, (0, 0)), (case.effort, time))
        return outcome

    def forecast(self, name: str, case: Case) -> float:
        """A call's time, less the millisecond that a fixed cost may account for."""
        effort, time = self.largest.get((name, case.job, case.place), (1, 0))
        return (time - 1e-3) * case.effort / effort

    def expected(self, case: Case) -> Result:
        if not self.reference or self.reference[:2] != (case.job, case.size):
            self.numpy.ask(preparation(on_host(case)))
            result = Result(float(self.numpy.ask("check")), np.array(self.folder.read("out", case)))
            self.numpy.ask("drop")
            self.reference = case.job, case.size, result
        return self.reference[2]


def on_host(case: Case) -> Case:
    return Case(case.job, "host", case.size)


def preparation(case: Case) -> str:
    return " ".join(map(str, ("prepare", case.job.verb, case.job.type, case.place, *case.counts)))


@dataclass
class Heat:
    """Workers that hold a case at once. They take turns, so that drift touches all alike."""

    case: Case
    folder: Folder
    expected: Result
    seconds: float
    outcome: Outcome
    times: dict[str, list[float]] = field(default_factory=dict)

    def run(self, workers: list[Worker]) -> list[str]:
        """Returns the names of those that lack the case."""
        answers: dict[str, str] = {}
        self.each(workers, lambda worker: worker.send(preparation(self.case)))
        self.each(workers, lambda worker: answers.setdefault(worker.name, worker.answer()))
        lacking = [name for name, answer in answers.items() if answer == "lacks"]
        able = [worker for worker in workers if worker.name not in lacking]
        self.each(able, self.warm_up)
        for _ in range(TURNS):
            self.each(able, self.take_turn)
        self.each(able, self.finish)
        self.each(workers, lambda worker: worker.send("drop"))
        self.each(workers, Worker.answer)
        return lacking

    def each(self, workers: list[Worker], step: Callable[[Worker], object]) -> None:
        for worker in workers:
            try:
                if worker.name not in self.outcome.failures:
                    step(worker)
            except (WorkerError, ValueError) as error:  # The second is an answer out of turn.
                self.outcome.failures[worker.name] = str(error)
                worker.stop(0)

    def warm_up(self, worker: Worker) -> None:
        """Tandem learns from each call, and needs more of them than a peer does."""
        self.times[worker.name] = []
        if not is_tandem(worker.name):
            self.check(worker)
            return
        time_calls(worker, 0)  # This one builds.
        slow_starter = worker.name in JUST_IN_TIME and self.case.size < 1 << 20
        times = time_calls(worker, self.seconds * (5 if slow_starter else 0.5))
        while len(times) < 10 and sum(times) < 2 * self.seconds:
            times += time_calls(worker, 0)

    def take_turn(self, worker: Worker) -> None:
        times = self.times[worker.name]
        if len(times) < (3 if is_tandem(worker.name) else 2) or sum(times) < 2 * self.seconds:
            times += time_calls(worker, self.seconds / TURNS)

    def finish(self, worker: Worker) -> None:
        if is_tandem(worker.name):  # Now, with the split that it has settled on.
            self.check(worker)
        self.outcome.figures[worker.name] = median(self.times[worker.name])

    def run_command(self, worker: Worker) -> None:
        repeats = int(min(1000, 10 + 2 * self.seconds / self.outcome.figures.get("cpp", 1)))
        times, result = time_command(worker, self.case, self.folder, repeats)
        self.require_right(result)
        self.outcome.figures[worker.name] = median(times)

    def check(self, worker: Worker) -> None:
        self.require_right(Result(float(worker.ask("check")), self.folder.read("out", self.case)))

    def require_right(self, result: Result) -> None:
        if fault := fault_in(result, self.expected, self.case):
            raise WorkerError(f"wrong result: {fault}")


def time_calls(worker: Worker, seconds: float) -> list[float]:
    return [float(word) for word in worker.ask(f"time {seconds:f}").split()]

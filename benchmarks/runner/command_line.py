"""The kernel jobs through `tandem run`, which is timed by the reports of its own repeats."""

import json
import subprocess
import tempfile
import time
from math import isqrt
from pathlib import Path

import numpy as np
from cases import Case
from data import Folder, Result
from workers import OutOfTimeError, Worker, WorkerError

LAUNCHES = {
    "add": "vector_add.cl --global {n} a={a} b={b} c={out} --reach a=item --reach b=item "
    "--reach c=item --save c={saved}",
    "add_undeclared": "vector_add.cl --global {n} a={a} b={b} c={out} --save c={saved}",
    "haversine": "haversine.cl --global {n} latitude={a} longitude={b} leg={out} --reach "
    "latitude=item+1 --reach longitude=item+1 --reach leg=item --save leg={saved}",
    "stencil": "heat.cl --global {w},{h} now={a} next={out} --reach now=row:{w}+1 "
    "--reach next=row:{w} --save next={saved}",
}


def time_command(
    worker: Worker, case: Case, folder: Folder, repeats: int
) -> tuple[list[float], Result]:
    """The later half of the runs' times, and the last result."""
    n = case.counts[2]
    with tempfile.TemporaryDirectory(dir=folder.path) as name:
        here = Path(name)
        for array in "ab":
            np.save(here / array, folder.read(array, case))
        launch = LAUNCHES[case.job.verb].format(
            n=n, w=isqrt(n), h=n // isqrt(n), a="a.npy", b="b.npy", out=f"zeros:{n}", saved="c.npy"
        )
        words = f"run ../kernels/{launch} --repeat {repeats} --report report.json".split()
        try:
            subprocess.run(
                [*worker.command, *words],
                cwd=here,
                env=worker.environment,
                capture_output=True,
                text=True,
                timeout=max(worker.deadline - time.monotonic(), 0),
                check=True,
            )
        except subprocess.TimeoutExpired:
            raise OutOfTimeError from None
        except subprocess.CalledProcessError as error:
            raise WorkerError(error.stderr.strip()) from None
        reports = json.loads((here / "report.json").read_text())
        return [run["seconds"] for run in reports[repeats // 2 :]], Result(
            0, np.load(here / "c.npy")
        )

"""The processes that do the jobs: one for each interface, each device alone, and each peer."""

import os
import select
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[1] / "workers"
BINDINGS = ("c", "python", "java", "dotnet", "cli")
PYTHON_PEERS = ("cupy", "pyopencl", "numpy")
PEERS = ("opencl", "boost", "clblast", "vexcl", "openmp", "openmp_fast_math", *PYTHON_PEERS)


class WorkerError(Exception):
    pass


class OutOfTimeError(Exception):
    pass


@dataclass
class Worker:
    """Starts when it is first spoken to, and again after a failure."""

    name: str
    command: list[str]
    folder: Path
    deadline: float
    variables: dict[str, str] = field(default_factory=dict)
    process: subprocess.Popen[str] | None = None

    @property
    def environment(self) -> dict[str, str]:
        return {
            **os.environ,
            # Idle threads would spin in the next worker's turn.
            "OMP_WAIT_POLICY": "passive",
            "OPENBLAS_THREAD_TIMEOUT": "4",
            "PYTHONDONTWRITEBYTECODE": "1",
            "TANDEM_CACHE_DIR": str(self.folder / f"cache-{self.name}"),
            **self.variables,
        }

    @property
    def log(self) -> Path:
        return self.folder / f"{self.name}.log"

    def start(self) -> None:
        """The first answer is a greeting."""
        with self.log.open("w") as log:
            try:
                self.process = subprocess.Popen(
                    self.command,
                    cwd=self.folder,
                    env=self.environment,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    text=True,
                )
            except FileNotFoundError:
                raise WorkerError(f"there is no {self.command[0]}") from None

    def send(self, line: str) -> None:
        if not self.process:
            self.start()
            self.answer()
        assert self.process
        assert self.process.stdin
        try:
            os.write(self.process.stdin.fileno(), f"{line}\n".encode())
        except BrokenPipeError:
            self.answer()

    def answer(self, patience: float = 90) -> str:
        assert self.process
        assert self.process.stdout
        left = self.deadline - time.monotonic()
        answered = left > 0 and select.select([self.process.stdout], [], [], min(left, patience))[0]
        if answered and (line := self.process.stdout.readline()):
            return line.strip()
        self.stop(0)
        if not answered and left < patience:
            raise OutOfTimeError
        last_words = self.log.read_text(errors="replace").strip().splitlines()[-1:] or ["it died"]
        raise WorkerError(last_words[0] if answered else f"it hung for {patience} s")

    def ask(self, line: str) -> str:
        self.send(line)
        return self.answer()

    def stop(self, patience: float = 5) -> None:
        if not self.process:
            return
        try:
            self.process.communicate(timeout=patience)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self.process = None


def is_tandem(name: str) -> bool:
    return name not in PEERS


def all_workers(build: Path, device_ids: list[str], folder: Path, deadline: float) -> list[Worker]:
    """Devices alone come first: their first calls fill the drivers' caches for the rest."""
    program = str(build / "bin/tandem_benchmarks")
    work = build / "bindings-work"
    workers = []

    def add(name: str, *command: object, **variables: str) -> None:
        workers.append(Worker(name, [str(word) for word in command], folder, deadline, variables))

    for position, device in enumerate(device_ids if len(device_ids) > 1 else []):
        add(f"alone_{position}", program, "cpp", TANDEM_DEVICES=device)
    add("cpp", program, "cpp")
    add("c", build / "bin/c_worker")
    add("python", sys.executable, SOURCES / "with_tandem.py")
    add(
        "java",
        "java",
        "-XX:MaxRAMPercentage=50",
        "-cp",
        work / "java/tandem.jar",
        SOURCES / "Worker.java",
    )
    add("dotnet", "dotnet", work / "dotnet/bin/Worker/release/Worker.dll")
    add("cli", build / "bin/tandem")
    for peer in PEERS:
        script = SOURCES / f"with_{peer}.py"
        add(peer, *((sys.executable, script) if peer in PYTHON_PEERS else (program, peer)))
    return workers

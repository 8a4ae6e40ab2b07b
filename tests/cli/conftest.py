"""Runs the real program, named by TANDEM_PROGRAM, in a folder of each test's own."""

import json
import os
import shlex
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pytest


class Tandem:
    """In a command line, `run:NAME` stands for running that kernel of kernels.cl."""

    def command(self, line: str) -> list[str]:
        words = shlex.split(line)
        if words and words[0].startswith("run:"):
            source = str(Path(__file__).with_name("kernels.cl"))
            words[:1] = ["run", source, "--kernel", words[0].removeprefix("run:")]
        return [os.environ["TANDEM_PROGRAM"], *words]

    def call(self, line: str, status: int = 0) -> subprocess.CompletedProcess[str]:
        result = subprocess.run(self.command(line), capture_output=True, text=True, check=False)
        assert result.returncode == status, result.stderr
        return result

    def run(self, line: str, save: str, **inputs: Any) -> list[Any]:
        """Gives `inputs` as files, and returns the parameters that `save` names, after the run."""
        for name, array in inputs.items():
            np.save(f"{name}.npy", array)
            line += f" {name}={name}.npy"
        for name in save.split():
            line += f" --save {name}={name}.out.npy"
        assert self.call(line + " --report report.json").stderr == ""
        return [np.load(f"{name}.out.npy") for name in save.split()]

    def reports(self) -> Any:
        return json.loads(Path("report.json").read_text())

    def devices_that_worked(self) -> int:
        return sum(device["items"] > 0 for device in self.reports()[-1]["devices"])

    def fails(self, line: str, *words: str, status: int = 2) -> None:
        """Asserts that the message has all `words`, and that no file changed."""
        before = folder_contents()
        result = self.call(line, status)
        assert [word for word in words if word not in result.stderr] == [], result.stderr
        assert result.stdout == ""
        assert folder_contents() == before


def folder_contents() -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def tandem(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Tandem:
    monkeypatch.chdir(tmp_path)
    return Tandem()

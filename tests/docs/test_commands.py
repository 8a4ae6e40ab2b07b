"""The manual's command lines work as they are written."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from pages import ROOT, blocks

PROGRAM = Path(os.environ["TANDEM_PROGRAM"])


def run(command: list[str | Path], folder: Path, **variables: str) -> str:
    """With `folder`, the program under test and this Python first on the PATH."""
    path = f"{folder}:{PROGRAM.parent}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, **variables}
    return subprocess.check_output(command, cwd=folder, env=environment, text=True)


@pytest.mark.parametrize("page", ["docs/cli.md", "docs/tracing.md"])
def test_the_shell_blocks_of_a_page_run_in_order(page: str, tmp_path: Path) -> None:
    (tmp_path / "cl_kernels").symlink_to(ROOT / "cl_kernels")

    output = run(["bash", "-euc", "".join(blocks(ROOT / page, "sh"))], tmp_path)

    assert "in all." in output


@pytest.mark.parametrize(("number", "kernel"), [(0, "sin_kernel"), (1, "fft_fwd")])
def test_a_library_is_shared_under_exec(number: int, kernel: str, tmp_path: Path) -> None:
    example = blocks(ROOT / "docs/virtual-device.md", "python")[number]
    options = ["--split", "1,1", "--copy", "--report", "report.json"]

    run(
        [PROGRAM, "exec", *options, "--", "python3", "-c", example],
        tmp_path,
        XDG_CACHE_HOME=str(tmp_path),
    )

    kernels = json.loads((tmp_path / "report.json").read_text())["kernels"]
    first, second = next(one["devices"] for one in kernels if one["name"] == kernel)
    assert first["items"] == second["items"]


@pytest.mark.parametrize(("machine", "has_gpu"), [("hybrid_laptop", True), ("", False)])
def test_the_demo_misses_a_gpu_only_if_there_is_none(
    machine: str, has_gpu: bool, tmp_path: Path
) -> None:
    programs = tmp_path / "build/release/bin"
    programs.mkdir(parents=True)
    (tmp_path / "scripts").mkdir()
    shutil.copy(ROOT / "scripts/demo", tmp_path / "scripts")
    (programs / "tandem").symlink_to(PROGRAM)
    for idle in (
        "cmake",
        "scripts/install-packages",
        programs / "ray_tracer",
        programs / "plain_opencl",
    ):
        (tmp_path / idle).write_text("#!/bin/sh\n")
        (tmp_path / idle).chmod(0o755)
    emulated = {"OCL_ICD_VENDORS": os.environ["EMULATED_VENDORS"], "EMULATED_MACHINE": machine}

    output = run(["scripts/demo"], tmp_path, **(emulated if machine else {}))

    assert ("No GPU was found" not in output) == has_gpu

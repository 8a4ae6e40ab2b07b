"""Bad input, Ctrl-C and kill -9: a clear end, and no file lost or left in part."""

import json
import os
import pty
import random
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from conftest import Tandem, folder_contents

SCALE = "run:scale --global 8 --save y=old.npy "
GOOD = SCALE + "x=x.npy y=zeros:8 factor=2 "
PARAMETERS = "__global float* y, float factor"


@pytest.fixture(autouse=True)
def _files(tandem: Tandem) -> None:
    np.save("x.npy", np.ones(8, np.float32))
    np.save("doubles.npy", np.ones(8))
    np.save("old.npy", np.arange(3))
    Path("cut.npy").write_bytes(Path("x.npy").read_bytes()[:-1])
    Path("link.npy").symlink_to("x.npy")
    Path("broken.cl").write_text("kernel void k(global int* y) {\n  y[0] = 1;\n  oops;\n}\n")
    Path("wide.cl").write_text("kernel void k() {}\n", encoding="utf-16")
    Path("two.cl").write_text("kernel void one() {}\nkernel void other() {}\n")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", ["devices", "run", "bench"]),
        ("rnu", ["rnu"]),
        ("run:scale x=x.npy", ["--global"]),
        ("run:scale --global 8,,2", ["--global 8,,2", "whole number"]),
        ("run:scale --global 1,2,3,4", ["three dimensions"]),
        ("run absent.cl --global 1", ["absent.cl", "No such file"]),
        ("run wide.cl --global 1", ["UTF-16", "UTF-8"]),
        ("run broken.cl --global 1 y=zeros:1", [":3:", "oops"]),
        ("run two.cl --global 1", ["--kernel", "one, other"]),
        ("run:scael --global 1", ["scael", "scale"]),
        (SCALE + "x=x.npy", ["missing", "'y', 'factor'", PARAMETERS]),
        (GOOD + "z=1", ["unknown", "'z'", PARAMETERS]),
        (GOOD + "factor=3", ["repeated", "'factor'", PARAMETERS]),
        (SCALE + "x=x.npy y=zeros:8 factor=1e50", ["factor=1e50", "does not fit in float"]),
        (SCALE + "x=x.npy y=zeros:8 factor=0,5", ["one number", "with a point"]),
        (SCALE + "x=1 y=zeros:8 factor=2", ["x=1", "zeros:COUNT"]),
        (SCALE + "x=doubles.npy y=zeros:8 factor=2", ["x=doubles.npy", "float64", "takes float"]),
        (SCALE + "x=cut.npy y=zeros:8 factor=2", ["cut.npy", "truncated"]),
        (SCALE + "x=x.npy y=zeros:7 factor=2 --reach y=item", ["'y'", "7", "8"]),
        (GOOD + "--reach factor=item", ["--reach factor=item", "array"]),
        (GOOD + "--reach y=item+1", ["--reach y=item+1", "only read"]),
        (GOOD + "--split 1,2,3", ["split"]),
        (GOOD + "--repeat 0", ["--repeat"]),
        (GOOD + "--devices nonesuch", ["nonesuch", "cpu-"]),
        (GOOD + "--report absent/report.json", ["absent/report.json", "No such file"]),
        (GOOD + "--report .", ["directory"]),
        (GOOD + "--report ./old.npy", ["two outputs"]),
        (GOOD + "--save x=link.npy", ["link.npy", "is an input"]),
    ],
)
def test_bad_input_is_named_and_changes_no_file(
    tandem: Tandem, line: str, words: list[str]
) -> None:
    tandem.fails(line, *words)


def test_verify_names_a_false_reach(tandem: Tandem) -> None:
    np.save("ramp.npy", np.arange(512, dtype=np.float32))

    tandem.fails(
        "run:reverse --global 512 x=ramp.npy y=zeros:512 --reach x=item --reach y=item"
        " --split 1,1 --verify --save y=old.npy",
        "'y'",
        status=1,
    )


def test_a_kernel_that_crashes_the_process_gets_a_likely_cause(tandem: Tandem) -> None:
    tandem.fails("run:gather --global 8 x=null y=zeros:8", "outside an array", status=1)


def test_an_array_that_the_source_shows_to_be_short_is_refused(tandem: Tandem) -> None:
    tandem.fails(SCALE + "x=zeros:8 y=zeros:7 factor=2", "needs 8 elements, but the array holds 7")


def test_no_device_points_to_the_doctor(tandem: Tandem, monkeypatch: pytest.MonkeyPatch) -> None:
    Path("vendors").mkdir()
    monkeypatch.setenv("OCL_ICD_VENDORS", str(Path("vendors").resolve()))

    tandem.fails("devices", "Unset OCL_ICD_VENDORS", "tandem doctor", status=1)


def test_without_a_loader_the_program_starts_and_says_what_to_install(
    tandem: Tandem, monkeypatch: pytest.MonkeyPatch
) -> None:
    Path("libOpenCL.so.1").touch()  # It hides the system's, and cannot be loaded.
    monkeypatch.setenv("LD_LIBRARY_PATH", str(Path.cwd()))

    for command in ("devices", "bench --quick"):
        tandem.fails(command, "The ICD loader", "ocl-icd", status=1)
    findings = json.loads(tandem.call("doctor --json", status=1).stdout)["findings"]
    assert "no_loader" in [finding["cause"] for finding in findings]


def test_a_terminal_shows_progress_and_ctrl_c_ends_the_run(tandem: Tandem) -> None:
    before = folder_contents()
    screen, terminal = pty.openpty()
    hours_of_work = (
        "run:slow --global 16777216 result=zeros:16777216 rounds=200000 --reach result=item"
        " --save result=old.npy --report report.json"
    )
    with subprocess.Popen(tandem.command(hours_of_work), stderr=terminal) as process:
        os.close(terminal)
        try:
            shown = b""
            while b"%" not in shown:
                shown += os.read(screen, 1000)
            process.send_signal(signal.SIGINT)
            while b"interrupted" not in shown:
                shown += os.read(screen, 1000)
            assert process.wait() == 1
        finally:
            process.kill()
            os.close(screen)

    assert folder_contents() == before


def is_writing(pid: int, folder: Path) -> bool:
    """A file being written may have no name yet, so this looks at what the process has open."""
    try:
        return any(
            file.readlink().parent == folder.resolve() and file.stat().st_size > 0
            for file in Path(f"/proc/{pid}/fd").iterdir()
        )
    except OSError:  # The file was closed, or the process ended, meanwhile.
        return False


def test_a_kill_during_a_write_leaves_the_old_file_or_the_whole_new_one(tandem: Tandem) -> None:
    count = 1 << 22
    line = f"run:scale --global 8 x=x.npy y=zeros:{count} factor=2 --save y=out/y.npy"
    folder, output = Path("out"), Path("out/y.npy")
    folder.mkdir()
    tandem.call(line)
    whole = output.read_bytes()
    delays = random.Random(1)
    kills = int(os.environ.get("TANDEM_TEST_KILLS", "10"))
    cut_short = 0

    # A fast disk or a busy host can make a kill come too late, so they go on until one has not.
    for attempt in range(100 * kills):
        if attempt >= kills and cut_short > 0:
            break
        output.write_bytes(b"old")
        with subprocess.Popen(tandem.command(line), stdout=subprocess.DEVNULL) as process:
            while process.poll() is None and not is_writing(process.pid, folder):
                time.sleep(0.001)
            time.sleep(delays.choice([0, delays.uniform(0, 0.03)]))
            process.kill()
        assert output.read_bytes() in (b"old", whole)
        cut_short += output.read_bytes() == b"old"

    assert cut_short > 0, "no kill fell within a write"
    tandem.call(line)
    assert output.read_bytes() == whole

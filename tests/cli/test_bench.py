"""`tandem bench`, and the bug report that it writes with --json."""

import json
import os
import subprocess

import pytest
from conftest import Tandem

TESTS = {"in_place", "copied", "merged", "resident", "reduce", "scan", "sort"}


def emulate(monkeypatch: pytest.MonkeyPatch, faults: list[dict[str, object]]) -> None:
    devices = [{"name": "card"}, {"name": "shared", "in_place_alignment": 64}]
    machine = {"platforms": [{"name": "p", "devices": devices}], "faults": faults}
    monkeypatch.setenv("OCL_ICD_VENDORS", os.environ["EMULATED_VENDORS"])
    monkeypatch.setenv("EMULATED_MACHINE", json.dumps(machine))
    monkeypatch.setenv("POCL_WORK_GROUP_SPECIALIZATION", "0")
    monkeypatch.setenv("TANDEM_DEVICES", "all")


def test_the_report_tests_each_device_and_pair(
    tandem: Tandem, monkeypatch: pytest.MonkeyPatch
) -> None:
    emulate(monkeypatch, [])

    report = json.loads(tandem.call("bench --quick --json").stdout)

    card, shared = (device["id"] for device in report["devices"])
    tests = {(test["name"], *test["devices"]): test for test in report["self_tests"]}
    teams = [(card,), (shared,), (card, shared)]
    assert set(tests) == {(name, *team) for name in TESTS for team in teams}
    assert all(test["error"] == "" and test["seconds"] > 0 for test in tests.values())
    assert tests["copied", shared]["bytes_copied"][0] > 8 * tests["copied", shared]["items"]
    assert [device["in_place"] for device in report["devices"]] == [False, True]
    assert [list(job["seconds"]) for job in report["jobs"]] == 4 * [[card, shared, "together"]]
    for job in report["jobs"]:
        assert job["too_small"] == (min(job["seconds"][card], job["seconds"][shared]) < 0.001)


def test_a_failure_that_another_device_covers_is_still_reported(
    tandem: Tandem, monkeypatch: pytest.MonkeyPatch
) -> None:
    emulate(monkeypatch, [{"device": "card", "call": "clEnqueueNDRangeKernel", "times": 10**9}])

    report = json.loads(tandem.call("bench --quick --json", status=1).stdout)

    card = report["devices"][0]
    assert "CL_OUT_OF_RESOURCES" in card["error"]
    for test in report["self_tests"]:
        assert (test["error"] != "") == (card["id"] in test["devices"]), test


def test_the_tables_have_a_row_for_each_device_and_job(
    tandem: Tandem, monkeypatch: pytest.MonkeyPatch
) -> None:
    emulate(monkeypatch, [])

    lines = tandem.call("bench --quick").stdout.splitlines()

    assert "GB/s" in lines[1]
    assert "in place" in lines[2]
    assert [line.count(" ms") for line in lines if " ms" in line] == [3, 3, 3, 3]
    assert any("--quick only show that the devices work" in line for line in lines)


def test_a_machine_whose_core_is_shared_is_called_busy(tandem: Tandem) -> None:
    on_one_core = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
    command = on_one_core + tandem.command("bench --quick --devices basic")

    with subprocess.Popen(
        [*on_one_core, "timeout", "300", "yes"], stdout=subprocess.DEVNULL
    ) as rival:
        try:
            output = subprocess.check_output(command, text=True)
        finally:
            rival.terminate()

    assert "This machine is busy" in output

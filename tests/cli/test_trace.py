"""Traces and timelines, as files that other programs have to read."""

import json
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pytest
from conftest import Tandem

SCALE = "run:scale --global 4096 x=zeros:4096 y=zeros:4096 factor=2 --split 1,1 "


def events(name: str, category: str) -> list[Any]:
    trace = json.loads(Path(name).read_text())
    return [event for event in trace["traceEvents"] if event.get("cat") == category]


def test_a_trace_holds_every_run_on_every_device(tandem: Tandem) -> None:
    tandem.call(SCALE + "--repeat 3 --trace t.json --report report.json")

    kernels = events("t.json", "kernel")
    assert [launch["name"] for launch in events("t.json", "launch")] == ["scale"] * 3
    assert sum(kernel["args"]["items"] for kernel in kernels) == 3 * 4096
    assert len({kernel["pid"] for kernel in kernels}) == 2
    assert len(events("t.json", "balancer")) >= len(kernels)
    assert tandem.reports()[-1]["limit"] == events("t.json", "launch")[-1]["args"]["limit"]


def test_a_timeline_is_well_formed_and_names_each_device(tandem: Tandem) -> None:
    tandem.call(SCALE + "--timeline t.svg --report report.json")

    texts = [element.text for element in ElementTree.parse("t.svg").iter()]
    assert {"scale", "kernel"} <= set(texts)
    assert all(device["name"] in texts for device in tandem.reports()[0]["devices"])


def test_a_timeline_shows_the_merging_of_a_result_with_no_reach(tandem: Tandem) -> None:
    tandem.call("run:swap_pairs --global 512 x=zeros:512 y=zeros:512 --split 1,1 --timeline t.svg")

    assert "merge" in {element.text for element in ElementTree.parse("t.svg").iter()}


def test_the_variable_traces_all_engines_of_a_process(
    tandem: Tandem, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("TANDEM_TRACE", "all.json")

    tandem.call("bench --quick")

    assert {"vector_add", "mandelbrot"} <= {event["name"] for event in events("all.json", "launch")}


def test_the_variable_gives_each_mpi_rank_its_own_file(
    tandem: Tandem, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("TANDEM_TRACE", "t.json")
    monkeypatch.setenv("OMPI_COMM_WORLD_RANK", "3")

    tandem.call(SCALE)

    assert len(events("t.3.json", "launch")) == 1


def test_no_trace_replaces_another_file(tandem: Tandem, monkeypatch: pytest.MonkeyPatch) -> None:
    Path("common.h").write_text("#define N 4\n")

    tandem.fails(SCALE + "--trace t --timeline t", "two outputs")
    tandem.fails(SCALE + "--timeline absent/t.svg", "absent/t.svg", "No such file")
    tandem.fails(SCALE + "--trace common.h", "common.h", "source file")
    monkeypatch.setenv("TANDEM_TRACE", "common.h")
    tandem.fails(SCALE, "TANDEM_TRACE", "not a trace")


def test_an_output_on_stdout_is_all_that_is_there(tandem: Tandem) -> None:
    result = tandem.call(SCALE + "--trace /dev/stdout")

    assert json.loads(result.stdout)["traceEvents"]
    assert "Limited by" in result.stderr

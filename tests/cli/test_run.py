"""`tandem run` on files that NumPy writes and reads."""

import json
import os
from pathlib import Path
from typing import Literal

import numpy as np
import pytest
from conftest import Tandem
from numpy.testing import assert_array_equal

RAMP = np.arange(240, dtype=np.float32)
PARTICLE = np.dtype(
    {
        "names": ["tag", "place", "range", "weights"],
        "formats": ["i1", ("f4", 3), [("low", "i2"), ("high", "i2")], ("f8", 2)],
        "offsets": [0, 16, 32, 40],
        "itemsize": 64,
    }
)


def test_devices_lists_both_pocl_devices(tandem: Tandem) -> None:
    devices = json.loads(tandem.call("devices --json").stdout)

    assert [device["index"] for device in devices] == list(range(len(devices)))
    pocl = [device for device in devices if device["platform"] == "Portable Computing Language"]
    assert [device["kind"] for device in pocl] == ["CPU", "CPU"]
    assert all(device["name"] in tandem.call("devices").stdout for device in pocl)


def test_bench_times_every_job_on_each_device_and_on_all(tandem: Tandem) -> None:
    output = tandem.call("bench --quick").stdout

    assert output.count("GFLOP/s") == 2
    assert [line.count(" ms") for line in output.splitlines() if " ms" in line] == [3] * 4


def test_version_is_printed(tandem: Tandem) -> None:
    assert tandem.call("--version").stdout.startswith("tandem 0.")


def test_short_repeats_reach_a_gpu_that_was_asleep(
    tandem: Tandem, monkeypatch: pytest.MonkeyPatch, tmp_path: Path
) -> None:
    monkeypatch.setenv("OCL_ICD_VENDORS", os.environ["EMULATED_VENDORS"])
    monkeypatch.setenv("EMULATED_MACHINE", "hybrid_laptop")
    monkeypatch.setenv("TANDEM_DEVICES", "gpu")
    monkeypatch.setenv("TANDEM_CACHE_DIR", str(tmp_path / "cache"))
    Path("twice.cl").write_text("kernel void twice(global float* y) { y[get_global_id(0)] *= 2; }")

    tandem.run("run twice.cl --global 240 --repeat 2", "y", y=RAMP)

    devices = tandem.reports()[0]["devices"]
    assert [device["name"] for device in devices if device["items"]] == [
        "NVIDIA GeForce RTX 4060 Laptop GPU"
    ]


def test_each_repeat_starts_from_the_same_inputs_and_is_reported(tandem: Tandem) -> None:
    y = np.ones((4, 6, 10), np.float32)

    (result,) = tandem.run(
        "run:scale --global 240 --reach x=item --reach y=item factor=-0.5 --split 1,3 --repeat 3",
        "y",
        x=RAMP,
        y=y,
    )

    assert_array_equal(result, y - RAMP.reshape(y.shape) / 2)
    assert_array_equal(np.load("y.npy"), y)
    assert len(tandem.reports()) == 3
    for report in tandem.reports():
        first, second = report["devices"]
        assert report["seconds"] > 0
        assert report["reason"]
        assert 0 < first["items"] < second["items"] == 240 - first["items"]
        assert {"id", "name", "bytes_in", "bytes_out", "busy_seconds", "error"} < set(first)


@pytest.mark.parametrize(("byte_order", "axis_order"), [("<", "C"), (">", "F")])
def test_every_numeric_dtype_keeps_its_type_and_shape(
    tandem: Tandem, byte_order: str, axis_order: Literal["C", "F"]
) -> None:
    index = np.arange(24).reshape(2, 3, 4)
    codes = "i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8 c8 c16 b1"
    inputs = {code: (index % 5).astype(byte_order + code, axis_order) for code in codes.split()}
    inputs["c8"] += 2j

    results = tandem.run("run:every_type --global 24 --split 1,1", codes, **inputs)

    for (code, given), result in zip(inputs.items(), results, strict=True):
        assert result.dtype == given.dtype
        assert_array_equal(result, ~given if code == "b1" else given + index, code)


@pytest.mark.parametrize("version", [(2, 0), (3, 0)])
def test_later_npy_versions_are_read_and_keep_their_names(
    tandem: Tandem, version: tuple[int, int]
) -> None:
    y = RAMP.view([("größe" if version == (2, 0) else "大きさ", "f4")])
    with Path("y.npy").open("wb") as file:
        np.lib.format.write_array(file, y, version)

    (result,) = tandem.run("run:scale --global 240 y=y.npy factor=1", "y", x=RAMP)

    assert result.dtype == y.dtype
    assert_array_equal(result.view("f4"), 2 * RAMP)


def test_three_vectors_come_and_go_as_rows_of_three(tandem: Tandem) -> None:
    points = RAMP.reshape(80, 3)

    (result,) = tandem.run("run:shift --global 80 by=1,-2,0.5 extra=null", "points", points=points)

    assert_array_equal(result, points + np.array([1, -2, 0.5]))


def test_structs_pass_in_buffers_and_by_value(tandem: Tandem) -> None:
    particles = np.zeros(10, PARTICLE)
    particles["tag"] = np.arange(10)
    particles["weights"] = 3
    by = np.array((0, (1, 2, 3), (0, 7), (0, 0.5)), PARTICLE)

    moved, copies = tandem.run(
        "run:drift --global 10 copies=zeros:10", "particles copies", particles=particles, by=by
    )

    assert moved.dtype == PARTICLE
    assert_array_equal(
        moved, np.array([(k, (1, 2, 3), (0, 7), (3, 1.5)) for k in range(10)], PARTICLE)
    )
    assert_array_equal(copies["tag"], np.arange(10))
    assert_array_equal(copies["range.high"], np.full(10, 7))


@pytest.mark.parametrize("halo", ["+1", "+1:wrap"])
def test_rows_with_a_halo_are_split(tandem: Tandem, halo: str) -> None:
    grid = np.arange(33 * 8, dtype=np.int32).reshape(33, 8)

    (sums,) = tandem.run(
        f"run:neighbours --global 8,33 --reach grid=row:8{halo} --reach sums=row:8"
        " --split 1,1 --verify",
        "sums",
        grid=grid,
        sums=np.zeros_like(grid),
    )

    assert_array_equal(sums, grid + np.vstack([grid[1:], grid[-1]]))
    assert tandem.devices_that_worked() == 2


def test_groups_planes_and_local_memory_are_split(tandem: Tandem) -> None:
    planes = np.arange(256, dtype=np.int32).reshape(2, 8, 16)

    (sums,) = tandem.run(
        "run:group_sums --global 128 --local 16 sums=zeros:8 scratch=local:64 --split 1,1"
        " --reach planes=item/2x128 --reach sums=group",
        "sums",
        planes=planes,
    )

    assert_array_equal(sums, planes.sum(axis=(0, 2)))
    assert tandem.devices_that_worked() == 2


def test_appended_lists_and_reductions_are_split(tandem: Tandem) -> None:
    hits, count, largest = tandem.run(
        "run:search --global 700 hits=zeros:100 count=zeros:1 largest=zeros:1 --split 1,1"
        " --reach hits=append:count --reach largest=max",
        "hits count largest",
    )

    assert_array_equal(np.sort(hits), np.arange(0, 700, 7))
    assert (count.tolist(), largest.tolist()) == ([100], [699])
    assert tandem.devices_that_worked() == 2


def test_floats_behind_an_integer_pointer_are_summed_as_floats(tandem: Tandem) -> None:
    (total,) = tandem.run(
        "run:add_halves --global 512 --reach total=sum --split 1,1",
        "total",
        total=np.array([3], np.float32),
    )

    assert total.tolist() == [259]
    assert tandem.devices_that_worked() == 2


def test_images_take_their_size_from_the_array(tandem: Tandem) -> None:
    source = np.arange(240, dtype=np.uint8).reshape(6, 10, 4)
    np.save("source.npy", source)

    (target,) = tandem.run(
        "run:pan --global 10,6 source=normalized:source.npy sampler=nearest,clamp_to_edge",
        "target",
        target=np.zeros(source.shape, np.float32),
    )

    assert_array_equal(np.rint(target * 255), source[:, [*range(1, 10), 9]])


def test_a_windows_file_finds_its_includes_and_macros(tandem: Tandem) -> None:
    for name, text in {
        "my kernels/only.cl": '#include "near.h"\n#include <far.h>\n'
        "kernel void only(global int* y) { y[0] = NEAR + FAR + SPACED + \\\n JOINED + EXTRA; }\n",
        "my kernels/near.h": "#define NEAR 1\n",
        "near.h": "#error The kernel's own folder comes first.\n",
        "elsewhere/far.h": "#define FAR 20\n",
    }.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text, encoding="utf-8-sig", newline="\r\n")

    (y,) = tandem.run(
        "run 'my kernels/only.cl' --global 1 -I elsewhere -D 'SPACED=(100 + 200)' -DJOINED=4000"
        " y=zeros:1 --build-options '-DEXTRA=50000' --devices -basic,-minimal,pocl",
        "y",
    )

    assert y.tolist() == [54321]
    assert len(tandem.reports()[0]["devices"]) == 1

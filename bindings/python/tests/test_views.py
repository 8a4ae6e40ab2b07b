"""What is left of a view after its block never makes the host and the devices disagree."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
import tandem
from tandem import Array, Engine

LEFTOVERS: dict[str, Callable[[Any], Any]] = {
    "slice": lambda view: view[:4],
    "reshape": lambda view: view.reshape(2, 4)[0],
    "memoryview": memoryview,
    "frombuffer": lambda view: np.frombuffer(view, "i4"),
    "strided": lambda view: np.lib.stride_tricks.as_strided(view, (4,)),
}


@pytest.fixture(scope="module")
def staged() -> Engine:
    return Engine("basic", in_place=False)


def bytes_uploaded(engine: Engine, array: Array) -> int:
    reports: list[tandem.Report] = []
    tandem.reduce(engine, array, report=reports.append)
    return reports[0].devices[0].bytes_in


@pytest.mark.parametrize("access", ["write", "overwrite"])
@pytest.mark.parametrize("kind", LEFTOVERS)
def test_a_leftover_stays_in_step_with_the_devices(staged: Engine, kind: str, access: str) -> None:
    array = Array(staged, 8, "i4")
    with getattr(array, access)() as view:
        view[:] = 1
        kept = LEFTOVERS[kind](view)
    assert tandem.reduce(staged, array) == 8

    kept[0] = 7
    assert tandem.reduce(staged, array) == 14
    tandem.fill(staged, array, 3)
    assert kept[0] == 3


def test_a_memoryview_is_noticed_though_no_variable_has_the_view(staged: Engine) -> None:
    array = Array(staged, 8, "i4")
    with array.write() as view:
        kept = memoryview(view)
        del view
    assert tandem.reduce(staged, array) == 0

    kept[0] = 7

    assert tandem.reduce(staged, array) == 7


def test_a_slice_of_a_read_view_is_never_stale(staged: Engine) -> None:
    array = Array(staged, 8, "i4")
    with array.read() as view:
        kept = view[:4]

    tandem.fill(staged, array, 3)

    assert kept.tolist() == [3] * 4
    assert not kept.flags.writeable


def test_an_array_stays_on_the_devices_once_only_the_view_is_left(staged: Engine) -> None:
    array = Array(staged, (2, 4096), "i4")
    with array.write() as view:
        for row in view:
            row[:] = 1
    uploads = [bytes_uploaded(staged, array) for _ in range(2)]

    del row
    uploads += [bytes_uploaded(staged, array) for _ in range(3)]

    assert uploads[1] >= view.nbytes > uploads[-1]
    with pytest.raises(ValueError, match="read-only"):
        np.asarray(view)[0] = 2

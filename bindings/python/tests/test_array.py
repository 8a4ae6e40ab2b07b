"""An Array's slices and shapes, and the ways in which it leaves the package."""

import copy
import gc
import pickle

import numpy as np
import pytest
import tandem
from numpy.testing import assert_array_equal
from tandem import ArgumentError, Array, Engine, in_, inout, out

SOURCE = """
kernel void twice(global int* a) { a[get_global_id(0)] *= 2; }
kernel void next(global const int* a, global int* b) {
  b[get_global_id(0)] = a[get_global_id(0)] + 1;
}
"""
KEYS = [
    np.s_[2],
    np.s_[-3:],
    np.s_[1, 2:4],
    np.s_[None, 1:3],
    np.s_[::2],
    np.s_[::-1],
    np.s_[..., 1],
    np.s_[1:4, 3:0:-2, np.int64(-1)],
    np.s_[4:2],
]


@pytest.fixture(scope="module")
def engine():
    return Engine(in_place=False)


def counting():
    return np.arange(120, dtype="i4").reshape(6, 5, 4)


# features: array_part
@pytest.mark.parametrize("key", KEYS, ids=str)
def test_a_slice_shares_the_elements_that_numpy_would_select(engine, key):
    array, expected = Array(engine, counting()), counting()
    twice, part = engine.compile(SOURCE, "twice"), array[key]

    engine.enqueue(twice, array.size, inout(array), split=[1, 1])
    engine.enqueue(twice, part.size, inout(part), split=[1, 1])
    engine.enqueue(twice, array.size, inout(array), split=[1, 0])

    expected[key] *= 2
    assert (part.shape, part.ndim) == (expected[key].shape, expected[key].ndim)
    assert tandem.reduce(engine, part) == 4 * expected[key].sum()
    assert_array_equal(part, 4 * expected[key])
    assert_array_equal(array, 4 * expected)


def test_rows_and_reshapes_stay_on_the_devices(engine):
    array, twice = Array(engine, counting()), engine.compile(SOURCE, "twice")
    engine.run(twice, array.size, inout(array), device=0)

    report = engine.run(twice, 40, inout(array.reshape(-1, 10)[3:7].reshape((2, 20))), device=0)

    assert report.devices[0].bytes_in == report.devices[0].bytes_out == 0
    assert [array[1, 2, 1], array[1, 2, 2]] == [2 * 29, 4 * 30]


def test_overwriting_a_slice_keeps_what_lies_in_its_gaps(engine):
    array = Array(engine, 6, "i4")
    tandem.iota(engine, array)

    with array[::2].overwrite() as view:
        view[:] = 9
    array[-1] = 7
    array[:2] = array[3:5]

    assert tandem.collect(engine, array).tolist() == list(array) == [3, 9, 9, 3, 9, 7]


def test_slices_of_one_array_may_be_the_input_and_the_output(engine):
    array = Array(engine, counting().reshape(60, 2))

    engine.run(engine.compile(SOURCE, "next"), 60, in_(array[:, 1]), out(array[:, 0]))

    assert_array_equal(array[:, 0], np.arange(2, 121, 2))


def test_a_slice_outlives_its_array(engine):
    rows = list(Array(engine, counting()))
    gc.collect()

    assert_array_equal(rows[5], counting()[5])


def test_comparing_an_array_compares_its_elements(engine):
    array = Array(engine, np.int32([0, 1, 0]))

    assert (array == 0).tolist() == [True, False, True]
    assert (array != array[::-1]).tolist() == [False] * 3
    assert {array: 1}[array] == 1


def test_what_cannot_be_a_view_is_refused(engine):
    array = Array(engine, counting())
    for key in ([0, 1], np.array([0]), counting() > 3, True, "x", 1.5):
        with pytest.raises(ArgumentError, match=r"np\.asarray"):
            array[key]
    with pytest.raises(IndexError):
        array[6]
    with pytest.raises(ValueError, match="reshape"):
        array.reshape(7, -1)
    with pytest.raises(ArgumentError, match="gaps"):
        array[:, :2].reshape(-1)
    with pytest.raises(ArgumentError, match="overlap"):
        engine.run(engine.compile(SOURCE, "next"), 1, out(array), out(array[::2]))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda a: pickle.loads(pickle.dumps(a))])
def test_a_pickled_array_is_a_copy_that_any_engine_takes(engine, duplicate):
    array, twice = Array(engine, counting()), engine.compile(SOURCE, "twice")
    engine.enqueue(twice, array.size, inout(array))

    other = duplicate(array[:, ::2])
    engine.run(twice, other.size, inout(other), split=[1, 1])

    assert isinstance(other, Array)
    assert_array_equal(other, 4 * counting()[:, ::2], strict=True)
    assert_array_equal(array, 2 * counting())


def test_records_and_empty_arrays_pickle(engine):
    for values in (np.ones(3, [("x", "f4"), ("n", "i4")]), np.ones((0, 2)), np.ones((), bool)):
        restored = pickle.loads(pickle.dumps(Array(engine, values)))
        assert_array_equal(np.array(restored), values, strict=True)


def test_dlpack_shares_the_memory_both_ways(engine):
    array, twice = Array(engine, counting()), engine.compile(SOURCE, "twice")
    engine.enqueue(twice, array.size, inout(array))

    shared, copied = np.from_dlpack(array[1:, 0]), np.from_dlpack(array, copy=True)
    shared[0, 0] = -1
    engine.enqueue(twice, array.size, inout(array))

    assert shared[0].tolist() == [-2, 84, 88, 92]
    assert_array_equal(copied, 2 * counting())
    del array
    gc.collect()
    assert shared[-1, -1] == 4 * 103


class Tensor:
    """Another library's array, which offers DLPack alone."""

    def __init__(self, values):
        self.__dlpack__, self.__dlpack_device__ = values.__dlpack__, values.__dlpack_device__


def test_an_object_with_dlpack_goes_where_a_numpy_array_does(engine):
    result = counting()

    engine.run(engine.compile(SOURCE, "next"), 120, in_(Tensor(counting())), out(Tensor(result)))

    assert_array_equal(Array(engine, Tensor(result)), counting() + 1)

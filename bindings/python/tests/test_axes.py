"""Reductions along axes, argsort, and lookup tables."""

import numpy as np
import pytest
import tandem
from numpy.testing import assert_array_equal
from tandem import ArgumentError, Array, Function, Operator, from_

HALVES = (1, 1)
CUBE = np.random.default_rng(3).integers(-1000, 1000, (37, 5, 1100), np.int32)


@pytest.mark.parametrize("axis", [0, 1, -1, (0, 1), (2, 0), (0, 1, 2), ()], ids=str)
def test_a_reduction_along_axes_is_numpys(engine, axis):
    for values in (CUBE, Array(engine, CUBE), CUBE.T):
        totals = tandem.reduce(engine, values, axis=axis, split=HALVES)
        greatest = tandem.reduce(engine, values, "max", axis=axis, split=HALVES)

        assert_array_equal(totals, np.sum(np.array(values), axis, np.int64), strict=True)
        assert_array_equal(greatest, np.max(np.array(values), axis), strict=True)


def test_each_line_has_the_bits_of_its_own_reduction(engine):
    values = np.random.default_rng(4).standard_normal((3, 70_001), np.float32)
    expected = [tandem.reduce(engine, row) for row in values]

    assert_array_equal(tandem.reduce(engine, values, axis=1, split=HALVES), expected)
    assert_array_equal(tandem.reduce(engine, values.T, axis=0, split=HALVES), expected)


def test_pipelines_and_operators_keep_their_shape_and_order(engine):
    a, b = CUBE[:, 0], CUBE[:, 1]
    last_positive = Operator("y > 0 ? y : x", 0)

    products = tandem.transform_reduce(engine, from_(a, b), "x * y", axis=1)
    counts = tandem.count_if(engine, a, "x > 0", axis=0)
    last = tandem.reduce(engine, from_(a).filter("x > 0"), last_positive, axis=1)

    assert_array_equal(products, (a * b).sum(axis=1))
    assert_array_equal(counts, (a > 0).sum(axis=0))
    assert last.tolist() == [row[row > 0][-1] for row in a]


def test_min_max_finds_the_first_positions_and_passes_over_nans(engine):
    values = CUBE.astype(np.float32)
    values[0, 0, :] = values[:, 1, 0] = np.nan

    for axis in (0, 2):
        found = tandem.min_max(engine, values, axis=axis, split=HALVES)
        none, low = np.isnan(values).all(axis), np.nan_to_num(values, nan=np.inf)
        high = np.nan_to_num(values, nan=-np.inf)
        assert_array_equal(found.min, low.min(axis))
        assert_array_equal(found.min_position, np.where(none, -1, low.argmin(axis)))
        assert_array_equal(found.max_position, np.where(none, -1, high.argmax(axis)))


def test_an_empty_axis_gives_the_identity_and_another_gives_no_results(engine):
    assert tandem.reduce(engine, np.ones((0, 3), "f4"), axis=0).tolist() == [0] * 3
    assert tandem.reduce(engine, np.ones((3, 0), "f4"), axis=0).shape == (0,)


@pytest.mark.parametrize("dtype", ["i8", "u8"])
def test_a_sum_along_an_axis_is_refused_only_if_it_passes_64_bits(engine, dtype):
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    fitting = [[most - 1, 1, 0], [least, 0, 0], [most, 5, -9] if least else [2**32 - 1] * 3]

    totals = tandem.reduce(engine, np.array(fitting, dtype), axis=1)

    assert totals.tolist() == [sum(row) for row in fitting]
    passing = np.array([[1, 2], [most, 1]], dtype)
    with pytest.raises(ArgumentError, match=r"at \(1,\) does not fit"):
        tandem.reduce(engine, passing, axis=1)
    assert tandem.reduce(engine, passing, dtype=dtype, axis=1).tolist() == [3, least]


@pytest.mark.parametrize("axis", [3, -4, (0, 0), (2, -1)], ids=str)
def test_an_axis_that_the_array_lacks_is_refused(engine, axis):
    with pytest.raises(ArgumentError, match="from -3 to 2"):
        tandem.reduce(engine, CUBE, axis=axis)


def test_argsort_is_stable_and_leaves_the_keys_alone(engine):
    values = CUBE.ravel().astype(np.float32)
    values[::7] = np.nan
    keys = Array(engine, values)

    assert_array_equal(tandem.argsort(engine, keys), np.argsort(values, kind="stable"), strict=True)
    assert_array_equal(keys, values)
    assert_array_equal(
        tandem.argsort(engine, CUBE, descending=True, split=HALVES),
        np.argsort(-CUBE.ravel(), kind="stable"),
    )
    assert tandem.argsort(engine, values[:0]).shape == (0,)


# features: lookup_table
def test_a_function_reads_its_tables_anew_in_each_call(engine):
    curve, offsets = np.linspace(0, 1, 512, dtype=np.float32)[::2], Array(engine, [10, 20], "i4")
    lookup = Function("curve[x] + offsets[i & 1]", curve=curve, offsets=offsets)
    graded = from_(np.array([-5, 0, 100, 999], np.int32)).map(lookup, np.float32)

    for _ in range(2):
        expected = curve[[0, 0, 100, 255]] + np.tile(offsets, 2).astype(np.float32)
        assert_array_equal(tandem.collect(engine, graded), expected)
        curve[100], offsets[0] = 7, 30


def test_tables_serve_filters_operators_and_neighbours(engine):
    turns = np.array([1, 2, 0, 2, 2], np.int32)
    add_mod_3 = Operator(Function("sums[x + y]", sums=np.array([0, 1, 2, 0, 1], np.int32)), 0)
    pairs = from_(turns).map(Function("t[x]", t=[5, 6, 7]), "i4").adjacent().map("10 * x + y")

    assert tandem.reduce(engine, turns, add_mod_3) == 1
    assert tandem.count_if(engine, turns, Function("kept[x]", kept=[True, False, True])) == 4
    assert tandem.collect(engine, pairs).tolist() == [67, 75, 57, 77]


def test_a_pipeline_refuses_an_array_that_has_changed_its_size(engine):
    values = np.ones(8, np.float32)
    pipeline = from_(values)
    values.resize(4, refcheck=False)

    with pytest.raises(ArgumentError, match="changed"):
        tandem.reduce(engine, pipeline)

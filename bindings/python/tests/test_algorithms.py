import numpy as np
import pytest
import tandem
from numpy.testing import assert_allclose, assert_array_equal
from tandem import Engine, Function

HALVES = (1, 1)
VALUES = np.random.default_rng(1).integers(-1000, 1000, 100_003, dtype=np.int32)


def test_transform_zips_captures_and_writes_through_strides(engine: Engine) -> None:
    result = np.zeros((VALUES.size, 2), np.float32)
    function = Function("a * x + twice(y)", "int twice(int v) { return 2 * v; }", a=0.5)

    tandem.transform(engine, tandem.from_(VALUES, VALUES[::-1]), result[:, 1], function)

    assert_array_equal(result[:, 1], 0.5 * VALUES + 2 * VALUES[::-1])
    assert not result[:, 0].any()


def test_a_captured_float_keeps_the_precision_of_doubles(engine: Engine) -> None:
    assert tandem.transform_reduce(engine, [1.0], Function("a * x", a=0.1)) == 0.1


def test_reductions_give_numpy_scalars_and_a_report(engine: Engine) -> None:
    reports: list[tandem.Report] = []

    total = tandem.reduce(engine, VALUES, split=HALVES, report=reports.append)

    assert (total, total.dtype) == (VALUES.sum(), np.int64)
    assert all(device.items > 0 for device in reports[0].devices)
    assert tandem.reduce(engine, VALUES[:0]) == 0
    assert tandem.reduce(engine, VALUES > 0) == (VALUES > 0).sum()
    assert tandem.reduce(engine, VALUES, tandem.Operator("x ^ y", 0)) == np.bitwise_xor.reduce(
        VALUES
    )
    assert tandem.min_max(engine, VALUES) == tandem.Extremes(
        -1000, 999, int(VALUES.argmin()), int(VALUES.argmax())
    )
    assert tandem.min_max(engine, VALUES[:0]) is None


# features: collect
def test_filters_keep_their_order(engine: Engine) -> None:
    positive, room = VALUES[VALUES > 0], np.zeros_like(VALUES)

    assert tandem.count_if(engine, VALUES, "x > 0") == positive.size
    assert tandem.copy_if(engine, VALUES, room, "x > 0", split=HALVES) == positive.size
    assert_array_equal(room[: positive.size], positive)
    assert_array_equal(tandem.collect(engine, tandem.from_(VALUES).filter("x > 0")), positive)


# features: pipeline
def test_a_pipeline_is_lazy(engine: Engine) -> None:
    values = np.zeros(20, np.int64)[::2]
    gaps = tandem.from_(values).skip(1).take(4).adjacent().map("y - x")

    tandem.transform(engine, tandem.indices(10), values, "x * x")

    assert tandem.collect(engine, gaps).tolist() == [3, 5, 7]


def test_scans_and_histograms_match_numpy(engine: Engine) -> None:
    result, counts = tandem.Array(engine, VALUES.size, np.int32), np.zeros(8, np.int64)

    tandem.inclusive_scan(engine, VALUES, result, split=HALVES)
    assert_array_equal(result, VALUES.cumsum())
    tandem.exclusive_scan(engine, VALUES, result, 7)
    assert_array_equal(result, VALUES.cumsum() - VALUES + 7)
    tandem.histogram(engine, VALUES, counts, -1000, 1000)
    assert_array_equal(counts, np.histogram(VALUES, 8, (-1000, 1000))[0])


def test_sorts_work_in_place(engine: Engine) -> None:
    keys, order = VALUES.copy(), np.arange(VALUES.size, dtype=np.int32)

    tandem.sort_by_key(engine, keys, order, split=HALVES)
    assert_array_equal(order, np.argsort(VALUES, kind="stable"))
    tandem.sort(engine, keys[::2], descending=True)
    assert_array_equal(keys[::2], np.sort(VALUES)[::2][::-1])


def test_generators_fill_an_output(engine: Engine) -> None:
    values = np.empty(100_000, np.float32)

    tandem.fill(engine, values, 2.5)
    assert_array_equal(values, 2.5)
    tandem.iota(engine, values, 3)
    assert_array_equal(values, np.arange(3, 100_003))
    tandem.random_uniform(engine, values, seed=1)
    assert_allclose(values.mean(), 0.5, atol=0.01)
    tandem.random_normal(engine, values, seed=1)
    assert_allclose(values.std(), 1, atol=0.01)


def test_what_cannot_run_is_refused(engine: Engine) -> None:
    with pytest.raises(tandem.ArgumentError, match="OpenCL C"):
        tandem.count_if(engine, VALUES, lambda x: x > 0)  # type: ignore[arg-type]
    with pytest.raises(tandem.ArgumentError, match="read-only"):
        tandem.sort(engine, np.frombuffer(bytes(16), np.int32))
    with pytest.raises(tandem.ArgumentError, match="single integers"):
        tandem.reduce(engine, np.ones(4, np.complex64))
    with pytest.raises(tandem.ArgumentError, match="'mean'"):
        tandem.reduce(engine, VALUES, "mean")  # type: ignore[arg-type]


def test_a_boolean_result_is_a_test_for_zero(engine: Engine) -> None:
    mask = np.zeros(VALUES.size, bool)
    tandem.transform(engine, VALUES, mask, "x & 256")
    assert_array_equal(mask.view(np.uint8), (VALUES & 256) != 0)


def test_a_strided_output_may_be_its_input_under_another_dtype(engine: Engine) -> None:
    values = np.arange(8, dtype=np.float32)
    tandem.transform(engine, values[::2], values.view(np.int32)[::2], "x")
    assert_array_equal(values.view(np.int32)[::2], [0, 2, 4, 6])

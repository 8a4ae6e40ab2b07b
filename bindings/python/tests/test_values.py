"""A value is kept or refused, unless the caller stated the narrower type."""

import numpy as np
import pytest
import tandem
from tandem import ArgumentError, Array, Engine, Function, from_, in_, inout, out

MASKED = np.ma.array([1, 2, 3], mask=[False, True, False])
ODD = np.array([1, 3, 5])
KERNELS = """
typedef struct { float x, y; int tag[2]; } Point;
kernel void points(global Point* all, Point one) { all[0] = one; }
kernel void scalars(global uchar* flags, float real, char2 pair) { flags[0] = real + pair.x; }
"""
POINT = [("x", "f4"), ("y", "f4"), ("tag", "i4", 2)]

REFUSED = {
    "masked Array": lambda e: Array(e, MASKED),
    "masked rows": lambda e: tandem.reduce(e, [MASKED, MASKED]),
    "masked value": lambda e: tandem.fill(e, np.zeros(2), MASKED[1]),
    "mixed list": lambda e: tandem.reduce(e, [2**63 + 1, -1]),
    "fill past the type": lambda e: tandem.fill(e, np.zeros(2, "u1"), 300),
    "fill with a fraction": lambda e: tandem.fill(e, np.zeros(2, "i4"), 2.5),
    "fill past a half": lambda e: tandem.fill(e, np.zeros(2, "f2"), 1e6),
    "fill of bools": lambda e: tandem.fill(e, np.zeros(2, bool), np.uint8(2)),
    "fill past 64 bits": lambda e: tandem.fill(e, np.zeros(2), 2**70 + 1),
    "iota of bools": lambda e: tandem.iota(e, np.zeros(3, bool)),
    "counts": lambda e: tandem.histogram(e, np.zeros(300, "i8"), np.zeros(1, "u1"), 0, 1),
    "bounds": lambda e: tandem.histogram(e, ODD, np.zeros(1, "i8"), 0, 2**60 + 1),
    "scan of bools": lambda e: tandem.inclusive_scan(e, ODD > 0, np.zeros(3, bool)),
    "sum past 64 bits": lambda e: tandem.reduce(e, np.full(4, 2**62)),
    "unstated map": lambda e: tandem.collect(e, from_(ODD).map("x * 0.5")),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_value_that_would_change_is_refused(engine: Engine, case: str) -> None:
    with pytest.raises(ArgumentError, match=r"mask|fit|round|64 bits"):
        REFUSED[case](engine)  # type: ignore[no-untyped-call]


def test_sums_widen_unless_their_type_is_stated(engine: Engine) -> None:
    values = np.full(300, 200, "u1")

    total = tandem.reduce(engine, values)

    assert (total, total.dtype) == (60000, np.uint64)
    assert tandem.transform_reduce(engine, values, "x * x") == 300 * 40000
    assert tandem.reduce(engine, values, dtype="u1") == 60000 % 256


def test_a_later_dtype_is_the_type_of_a_map(engine: Engine) -> None:
    assert tandem.reduce(engine, from_(ODD).map("x * 0.5"), dtype="f8") == 4.5


def test_a_captured_float_keeps_wide_integers_apart(engine: Engine) -> None:
    limit = Function("x < limit", limit=2.0**40 + 4)

    assert tandem.count_if(engine, 2**40 + ODD, limit) == 2


def test_bools_hold_zero_or_one(engine: Engine) -> None:
    flags, resident = np.zeros(64, bool), Array(engine, 1, bool)
    scalars = engine.compile(KERNELS, "scalars")

    tandem.random_uniform(engine, flags, 1)
    engine.run(scalars, 1, out(flags), 7, (0, 0))
    engine.run(scalars, 1, out(resident), 7, (0, 0))

    assert set(flags.view("u1")) == {0, 1}
    assert np.array(resident).view("u1").tolist() == [1]


def test_a_scalar_must_fit_its_parameter(engine: Engine) -> None:
    scalars = engine.compile(KERNELS, "scalars")
    for real, pair in (1e300, (0, 0)), (2**24 + 1, (0, 0)), (0, np.array([0, 200], "u1")):
        with pytest.raises(ArgumentError, match="does not fit"):
            engine.run(scalars, 1, out(np.zeros(1, "u1")), real, pair)


@pytest.mark.parametrize(
    "dtype",
    [
        [("y", "f4"), ("x", "f4"), ("tag", "i4", 2)],
        [("a", "f4"), ("b", "i4"), ("c", "i4", 2)],
        [("a", "f8"), ("b", "i4", 2)],
        ("f4", 4),
    ],
)
def test_a_struct_with_other_fields_is_refused(engine: Engine, dtype: np.dtype) -> None:
    points, right, wrong = engine.compile(KERNELS, "points"), np.ones(1, POINT), np.ones(1, dtype)

    engine.run(points, 1, inout(right), right[0])
    for array, value in (wrong, right[0]), (Array(engine, wrong), right[0]), (right, wrong[0]):
        with pytest.raises(ArgumentError, match="Point"):
            engine.run(points, 1, in_(array), value)

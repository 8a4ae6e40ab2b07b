import array
import gc
import signal
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
import tandem
from numpy.testing import assert_array_equal
from numpy.typing import NDArray
from tandem import Engine, Grid, in_, inout, out

N = 4096
HALVES = (1, 1)


def floats(count: int = N) -> NDArray[np.float32]:
    return np.arange(count, dtype=np.float32)


def ints() -> NDArray[np.int32]:
    return np.arange(N, dtype=np.int32)


def test_devices_are_listed_and_selected(engine: Engine) -> None:
    listed = tandem.list_devices()

    assert [device.id for device in engine.devices()] == [device.id for device in listed]
    assert [device.name for device in Engine("-0").devices()] == [listed[1].name]
    assert listed[0].kind == "CPU"
    with pytest.raises(tandem.ArgumentError, match="abacus"):
        Engine("abacus")


def test_a_run_is_split_and_reported(engine: Engine, source: str) -> None:
    x, y = floats(), floats()

    report = engine.run(
        engine.compile(source, "saxpy"),
        Grid(N),
        2,
        in_(x).per_item(),
        inout(y).per_item(),
        split=HALVES,
    )

    assert_array_equal(y, 3 * x)
    assert [device.items for device in report.devices] == [N // 2, N // 2]
    assert report.reason in str(report)


def test_a_report_says_what_limited_the_run_and_what_would_help(
    engine: Engine, source: str
) -> None:
    saxpy = engine.compile(source, "saxpy")

    report = engine.run(saxpy, N, 2, in_(floats()), inout(floats()).per_item(), verify=True)

    assert report.limit in ("launch", "build", "transfer", "compute")
    assert "leave verify off" in report.advice


def test_a_contiguous_array_is_not_copied(engine: Engine) -> None:
    where = "__kernel void k(__global ulong* a) { a[0] = (ulong)a; }"
    values = np.zeros(1, np.uint64)

    engine.run(engine.compile(where, "k"), 1, out(values).per_item(), split=(1, 0))

    assert values[0] == values.ctypes.data


def test_a_stencil_keeps_what_it_does_not_write(engine: Engine, source: str) -> None:
    image, result = ints().reshape(64, 64), np.full((64, 64), -1, np.int32, order="F")
    arguments = in_(image).per_row(64).halo(1), out(result).per_row(64)

    engine.run(engine.compile(source, "smooth"), (64, 64), *arguments, split=HALVES)

    assert_array_equal(result[1:-1], 2 * image[1:-1])
    assert_array_equal(result[[0, -1]], -1)


# features: wrapping_halo
def test_a_halo_can_wrap(engine: Engine) -> None:
    roll = engine.compile(
        "kernel void roll(global const int* a, global int* b) {"
        "  size_t i = get_global_id(0); b[i] = a[(i + 1) % get_global_size(0)]; }",
        "roll",
    )
    a, b = ints(), np.zeros_like(ints())

    engine.run(roll, a.size, in_(a).per_item().wrapping_halo(1), out(b).per_item(), verify=True)

    assert_array_equal(b, np.roll(a, -1))


def test_appended_and_reduced_arguments_are_joined(engine: Engine, source: str) -> None:
    values, found = in_(ints()).per_item(), ints()
    count, top = np.zeros(1, np.int32), np.zeros(1, np.int32)
    odd_ones, largest = engine.compile(source, "odd_ones"), engine.compile(source, "largest")

    engine.run(odd_ones, N, values, out(found).appended(count), inout(count), split=HALVES)
    engine.run(largest, N, values, inout(top).reduced("max"), split=HALVES)

    assert_array_equal(np.sort(found[: count[0]]), ints()[1::2])
    assert top[0] == N - 1


def test_groups_local_memory_planes_and_offsets_arrive(engine: Engine, source: str) -> None:
    values, firsts, planes = ints(), np.zeros(N // 16, np.int32), np.zeros((2, N), np.int32)
    tiles = inout(values).per_item(), out(firsts).per_group(), tandem.local(np.int32, 16)
    both = out(planes).per_item().planes(2, N)

    engine.run(engine.compile(source, "mirror"), Grid(N).local(16), *tiles, split=HALVES)
    engine.run(engine.compile(source, "ids"), Grid(N - 64).offset(64), both, N, None, split=HALVES)

    assert_array_equal(values, ints() ^ 15)
    assert_array_equal(firsts, ints()[::16])
    assert_array_equal(planes, np.where(ints() < 64, 0, [ints(), -ints()]))


# features: touches
def test_a_function_declares_any_reach(engine: Engine, source: str) -> None:
    reverse, result = engine.compile(source, "reverse"), ints()

    def run(given: tandem.Memory) -> None:
        engine.run(reverse, N, given, out(result).per_item(), split=HALVES, verify=True)

    run(in_(ints()).touches(lambda ids: [(N - ids.stop, N - ids.start)]))
    assert_array_equal(result, ints()[::-1])
    with pytest.raises(tandem.ArgumentError, match="ZeroDivisionError"):
        run(in_(ints()).touches(lambda ids: [(0, ids.stop // 0)]))
    with pytest.raises(tandem.VerifyError):
        run(in_(ints()).per_item())


def test_structs_and_vectors_are_values(engine: Engine, source: str) -> None:
    items = np.ones(8, [("weight", "f4"), ("tag", "i4")])
    weigh, change = engine.compile(source, "weigh"), np.array((0.5, 2), items.dtype)

    engine.run(weigh, 8, inout(items), change, (0, 0, 0, 4.0), 3)

    assert items.tolist() == [(6.0, 24)] * 8
    for shift in (256, -1, 1.5, 2**70):
        with pytest.raises(tandem.ArgumentError, match=r"'shift'.*cannot hold"):
            engine.run(weigh, 8, inout(items), change, (0, 0, 0, 4.0), shift)


LAYOUTS: dict[str, Callable[[NDArray[Any]], NDArray[Any]]] = {
    "every other": lambda a: a[::2],
    "backwards": lambda a: a[::-1],
    "transposed": lambda a: a.reshape(64, -1).T,
    "columns": lambda a: a.reshape(64, -1)[:, 3:9],
    "empty": lambda a: a[:0],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_strided_array_gives_the_right_result(engine: Engine, source: str, layout: str) -> None:
    pick, add = LAYOUTS[layout], engine.compile(source, "add")
    a, c, expected = floats(), -floats(), -floats()
    pick(expected)[...] += pick(a)
    arguments = (use.per_item() for use in (in_(pick(a)), in_(pick(c)), out(pick(c))))

    engine.run(add, pick(a).size, *arguments, split=HALVES)

    assert_array_equal(c, expected)


def test_broadcasts_and_buffers_are_arrays_too(engine: Engine, source: str) -> None:
    y = array.array("f", [1, 2, 3])

    engine.run(
        engine.compile(source, "saxpy"), 3, 2.0, in_(np.broadcast_to(np.float32(5), 3)), inout(y)
    )

    assert list(y) == [11, 12, 13]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (lambda y: (1, in_(np.zeros(N)), inout(y)), "float.*double"),
        (lambda y: (1, in_(ints()), inout(y)), "float.*int"),
        (lambda y: (1, in_(floats().astype(">f4")), inout(y)), "byte order"),
        (lambda y: (1, in_(floats().astype(object)), inout(y)), "object"),
        (lambda y: (1, in_(np.ma.masked_array(floats())), inout(y)), "mask"),
        (lambda y: (1, in_(y), inout(np.frombuffer(bytes(4 * N), "f4"))), "'y'.*read-only"),
        (lambda y: (1, in_(y), inout(y.tolist())), "list cannot be an output"),
        (lambda y: (1, out(y[::-1]), inout(y)), "overlap"),
        (lambda y: (1, in_(y[:9]).per_item(), inout(y)), "'x'"),
        (lambda y: (1, y, inout(y)), "bare numpy.ndarray"),
        (lambda y: (np.float64(1), in_(y), inout(y)), "float.*double"),
        (lambda y: (in_(y), in_(y), inout(y)), "takes a value"),
        (lambda y: (1, inout(y)), "3"),
    ],
)
def test_a_wrong_argument_is_named_and_nothing_changes(
    engine: Engine, source: str, arguments: Callable[[Any], tuple[Any, ...]], words: str
) -> None:
    y = floats()

    with pytest.raises(tandem.ArgumentError, match=words):
        engine.run(engine.compile(source, "saxpy"), N, *arguments(y))

    assert_array_equal(y, floats())


def test_other_mistakes_raise_what_python_expects(engine: Engine) -> None:
    with pytest.raises(tandem.BuildError, match="oops"):
        engine.compile("__kernel void k() { oops; }", "k")
    with pytest.raises(ValueError, match="negative"):
        Grid(-1)
    with pytest.raises(TypeError, match="splat"):
        tandem.reduce(engine, ints(), splat=HALVES)  # type: ignore[call-arg]


def test_an_array_stays_resident_and_is_seen_without_a_copy(source: str) -> None:
    engine = Engine(in_place=False)
    saxpy = engine.compile(source, "saxpy")
    x, y = tandem.Array(engine, floats()), tandem.Array(engine, N)

    def step() -> int:
        report = engine.run(saxpy, N, 1, in_(x).per_item(), inout(y).per_item(), split=HALVES)
        return sum(device.bytes_in for device in report.devices)

    assert step() > 0
    assert step() == 0
    with y.write() as view:
        view += 1
        with pytest.raises(tandem.ArgumentError, match="view"):
            step()
    step()

    assert not view.flags.writeable
    assert np.shares_memory(view, np.asarray(y))
    assert not np.shares_memory(view, np.array(y))
    assert_array_equal(y, 3 * floats() + 1)


def test_a_view_outlives_its_array_and_engine() -> None:
    with tandem.Array(Engine(), np.arange(1 << 20).reshape(2, -1)).read() as view:
        gc.collect()
    gc.collect()

    assert view[1, -1] == (1 << 20) - 1


def run_slowly(
    engine: Engine, source: str, values: NDArray[np.int32], rounds: int, **options: Any
) -> None:
    kernel = engine.compile(source, "slow_increment")
    engine.run(kernel, Grid(values.size).local(8), inout(values).per_item(), rounds, **options)


# features: cancellation
def test_other_threads_run_and_collect_garbage_during_a_run(engine: Engine, source: str) -> None:
    """Only the other thread ends this long run, whose array has no name."""
    stop, started = tandem.Stop(), threading.Event()

    def disturb() -> None:
        started.wait()
        for _ in range(3):
            gc.collect()
        stop.request()

    thread = threading.Thread(target=disturb)
    thread.start()
    with pytest.raises(tandem.Cancelled):
        run_slowly(
            engine,
            source,
            np.zeros(1 << 24, np.int32)[::2],
            1 << 16,
            stop=stop,
            progress=lambda _: started.set(),
        )
    thread.join()


# features: progress
def test_garbage_collection_in_a_callback_leaves_the_result_right(
    engine: Engine, source: str
) -> None:
    values, fractions = ints(), []

    def collect(fraction: float) -> None:
        fractions.append(fraction)
        gc.collect()

    run_slowly(engine, source, values[::-1], 1000, progress=collect, split=HALVES)

    assert_array_equal(values, ints() + 1)
    assert fractions[-1] == 1


def test_ctrl_c_ends_a_run_and_the_engine_lives_on(engine: Engine, source: str) -> None:
    """The other thread needs the GIL to send the signal."""
    values = np.zeros(1 << 23, np.int32)

    def send_once_running() -> None:
        while not values.any():
            threading.Event().wait(0.01)
        signal.raise_signal(signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    thread = threading.Thread(target=send_once_running)
    thread.start()
    with pytest.raises(KeyboardInterrupt):
        run_slowly(engine, source, values, 1 << 16)
    thread.join()
    signal.signal(signal.SIGINT, previous)

    assert not values.all()
    run_slowly(engine, source, values := ints(), 1)
    assert_array_equal(values, ints() + 1)

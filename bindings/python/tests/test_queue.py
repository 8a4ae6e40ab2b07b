"""Queued commands, their events, and the parts of Arrays."""
# mypy: allow-untyped-defs, allow-untyped-calls, no-check-untyped-defs

import asyncio
import gc
import signal
import threading
import time
import weakref
from contextlib import contextmanager

import numpy as np
import pytest
import tandem
from numpy.testing import assert_array_equal
from tandem import ArgumentError, Array, Engine, in_, inout, out

N = 4096
SOURCE = """
kernel void step_on(global uint* a, uint k) { a[get_global_id(0)] = 3 * a[get_global_id(0)] + k; }
kernel void set_all(global uchar* a, uchar k) { a[get_global_id(0)] = k; }
kernel void twice(global const uint* a, global uint* b) {
  b[get_global_id(0)] = 2 * a[get_global_id(0)];
}"""


@pytest.fixture(scope="module", params=[True, False], ids=["in_place", "staged"])
def engine(request):
    return Engine(in_place=request.param)


@pytest.fixture
def step_on(engine):
    return engine.compile(SOURCE, "step_on")


def counting(count=N):
    return np.arange(count, dtype="u4")


def stepped(values, steps):
    for step in range(steps):
        values = 3 * values + np.uint32(step)
    return values


def cancelled():
    stop = tandem.Stop()
    stop.request()
    return stop


@contextmanager
def held(engine, values):
    """Queues the doubling of `values`, and holds it until the block ends or `opened` is set."""
    gate = np.zeros(N, "u4")
    opened, caller = threading.Event(), threading.get_ident()

    def reach(ids):
        if threading.get_ident() != caller:
            assert opened.wait(60)
        return [(ids.start, ids.stop)]

    twice = engine.compile(SOURCE, "twice")
    engine.enqueue_copy(values, gate)
    event = engine.enqueue(twice, N, in_(gate).touches(reach), out(values), split=[1, 1])
    try:
        yield event, opened
    finally:
        opened.set()


@pytest.mark.parametrize("split", [None, [1, 0], [1, 1]])
def test_launches_run_in_the_order_of_their_calls(engine, step_on, split):
    resident, host = Array(engine, counting()), counting()

    for step in range(60):
        engine.enqueue(step_on, N, inout(resident), step, split=split)
        engine.enqueue(step_on, (N,), inout(data=host), np.uint32(step), split=split)
    engine.finish()

    assert_array_equal(host, stepped(counting(), 60))
    assert_array_equal(resident, host)


# features: enqueue enqueue_copy
def test_parts_are_arguments_ends_of_copies_and_views(engine, step_on):
    whole, result = Array(engine, (3, 100), "u4"), np.zeros(50, "u4")
    middle = whole.subspan(100, 100)

    with whole.subspan(0, 100).write() as first:
        engine.enqueue_copy(counting(100), middle)
        engine.enqueue(step_on, 100, inout(middle), 0)
        engine.enqueue_copy(middle, whole.subspan(200, 100))
        engine.enqueue_copy(middle.subspan(50, 50), result).wait()
        first[:] = 7
        with pytest.raises(ArgumentError, match="view"):
            engine.enqueue(step_on, 2, inout(whole.subspan(99, 2)), 0)

    assert_array_equal(result, 3 * counting(100)[50:])
    assert_array_equal(whole, [[7] * 100, 3 * counting(100), 3 * counting(100)])
    assert tandem.reduce(engine, middle.subspan(1, 2)) == 9


def test_an_event_waits_reports_and_calls_back(engine):
    values, seen = counting(), []
    with held(engine, values) as (event, _):
        event.then(lambda ended: seen.append((ended is event, ended.ready(), int(values[1]))))
        assert not event.ready()

    assert [device.items for device in event.report().devices] == [N // 2] * 2
    engine.finish()
    event.then(seen.append)
    assert seen == [(True, True, 2), event]


# features: async_event
def test_an_event_is_awaited_while_other_tasks_run(engine, step_on):
    values = counting()

    async def main():
        with held(engine, values) as (event, opened):
            with pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(event, 0.01)
            asyncio.get_running_loop().call_soon(opened.set)
            following = engine.enqueue(step_on, N, inout(values), 0)
            reports = await asyncio.gather(event, following)
        with pytest.raises(tandem.Cancelled):
            await engine.enqueue(step_on, N, inout(counting()), 0, stop=cancelled())
        return [report.kernel for report in (*reports, await event)]

    assert asyncio.run(main()) == ["twice", "step_on", "twice"]
    assert_array_equal(values, 6 * counting())
    engine.finish()


def test_submit_gives_a_future(engine, step_on):
    values = counting()

    done = engine.submit(step_on, N, inout(values), 1)
    failed = engine.submit(step_on, N, inout(counting()), 1, stop=cancelled())

    assert done.result().kernel == "step_on"
    assert isinstance(failed.exception(), tandem.Cancelled)
    assert values[1] == 4
    engine.finish()


def test_a_callback_may_use_the_engine_and_finish_raises_its_error(engine, step_on):
    values = counting()

    def follow(_):
        engine.enqueue(step_on, N, inout(values), 0).wait()
        tandem.iota(engine, values[:2], 9)
        raise KeyError("from a callback")

    with held(engine, values) as (event, _):
        event.then(follow)

    with pytest.raises(KeyError, match="from a callback"):
        engine.finish()
    engine.finish()
    assert values[:3].tolist() == [9, 10, 12]


def test_an_error_is_raised_by_its_event_or_else_once_by_finish(engine, step_on):
    seen = engine.enqueue(step_on, N, inout(a := counting()), 0, stop=cancelled())
    engine.enqueue(step_on, N, inout(b := counting()), 0, stop=cancelled())

    with pytest.raises(tandem.Cancelled):
        seen.wait()
    with pytest.raises(tandem.Cancelled):
        engine.finish()
    engine.finish()
    assert_array_equal([a, b], [counting()] * 2)


def test_arguments_live_until_their_command_has_ended(engine):
    values, given = counting(), counting()
    kept = weakref.ref(given)

    with held(engine, values):
        engine.enqueue(engine.compile(SOURCE, "twice"), N, in_(given), out(values))
        del given
        gc.collect()
        assert kept() is not None
    engine.finish()

    assert kept() is None
    assert_array_equal(values, 2 * counting())


def test_a_loop_that_never_waits_keeps_a_bounded_number_of_arguments(engine, step_on):
    alive, most = weakref.WeakValueDictionary(), 0
    for step in range(4000):
        alive[step] = values = counting(64)
        engine.enqueue(step_on, 64, inout(values), 1, split=[1, 0])
        most = max(most, len(alive))
    engine.finish()

    assert most < 2500
    assert list(alive) == [3999]


@pytest.mark.parametrize("how", ["enqueue", "run", "enqueue_copy", "algorithm"])
def test_a_strided_array_is_copied_only_after_the_commands_that_write_it(engine, how):
    values, result = counting(), np.zeros(N, "u4")
    twice = engine.compile(SOURCE, "twice")

    with held(engine, values) as (_, opened):
        threading.Timer(0.02, opened.set).start()
        if how == "enqueue_copy":
            engine.enqueue_copy(values[::-2], result[::2])
        elif how == "algorithm":
            tandem.copy(engine, values[::-2], result[::2])
        else:
            getattr(engine, how)(twice, N // 2, in_(values[::-2]), out(result[::2]))

    factor = 4 if how in ("enqueue", "run") else 2
    assert_array_equal(result[::2], factor * counting()[::-2])
    assert not result[1::2].any()


@pytest.mark.parametrize("resident", [False, True])
def test_a_queued_bool_output_holds_only_0_or_1(engine, resident):
    flags = Array(engine, 8, bool) if resident else np.zeros(8, bool)

    event = engine.enqueue(engine.compile(SOURCE, "set_all"), 8, out(flags), 2)

    assert event.report().seconds > 0
    assert np.array(flags).view("u1").tolist() == [1] * 8


def test_a_slice_left_from_a_view_stays_current(engine, step_on):
    array = Array(engine, counting())
    with array.subspan(8, 8).write() as view:
        kept = view[:2]

    kept[0] = 1
    engine.enqueue(step_on, N, inout(array), 0)

    assert kept.tolist() == [3, 27]


def test_a_view_waits_for_a_command_that_was_given_an_earlier_view(engine):
    array = Array(engine, N, "u4")
    with array.write() as view:
        view[:] = counting()
        with held(engine, view) as (_, opened):
            threading.Timer(0.02, opened.set).start()
            assert_array_equal(np.array(array), 2 * counting())


@pytest.mark.parametrize("how", ["wait", "finish", "view", "algorithm"])
def test_ctrl_c_ends_a_wait_and_the_command_goes_on(how):
    engine = Engine()  # It has seen no brief waits.
    values = Array(engine, counting())
    tandem.reduce(engine, values, split=[1, 1])  # A build is waited for.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with held(engine, values) as (event, _):
        waits = {
            "wait": event.wait,
            "finish": engine.finish,
            "view": lambda: values[0],
            "algorithm": lambda: tandem.reduce(engine, values, split=[1, 1]),
        }
        with pytest.raises(KeyboardInterrupt):  # noqa: PT012
            threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
            waits[how]()
    signal.signal(signal.SIGINT, previous)

    engine.finish()
    assert_array_equal(values, 2 * counting())


def test_dropping_an_engine_waits_for_its_callbacks():
    engine, values, seen = Engine(), counting(), []
    with held(engine, values) as (event, _):
        event.then(lambda _: time.sleep(0.02) or seen.append(int(values[1])))

    del engine

    assert seen == [2]
    assert event.report().seconds > 0


def test_mistakes_are_refused_at_once(engine, step_on):
    array = Array(engine, 8, "u4")
    for words, mistake in {
        "subspan": lambda: engine.enqueue_copy(counting(9), array),
        "converts": lambda: engine.enqueue_copy(np.zeros(8, "f4"), array),
        "bools": lambda: engine.enqueue_copy(np.zeros(8, "u1"), np.zeros(8, bool)),
        "cannot be an output": lambda: engine.enqueue_copy(array, [0] * 8),
        "9 elements": lambda: array.subspan(0, 9),
        "from -1": lambda: array.subspan(-1, 1),
        "argument 1": lambda: engine.enqueue(step_on, 8, array, 0),
        "2 arguments": lambda: engine.enqueue(step_on, 8),
    }.items():
        with pytest.raises(ArgumentError, match=words):
            mistake()
    for mistake in (
        lambda: engine.enqueue("step_on", 8),
        lambda: engine.enqueue(step_on, 8, inout(array), 0, spilt=[1, 1]),
        lambda: in_(array, array),
        tandem.Event,
    ):
        with pytest.raises(TypeError):
            mistake()


def test_launches_that_repeat_are_fused_unless_the_option_is_off():
    def is_fused_within(engine, rounds):
        step_on, state = engine.compile(SOURCE, "step_on"), Array(engine, counting())
        for done in range(1, rounds + 1):
            events = [engine.enqueue(step_on, N, inout(state), k, device=0) for k in range(240)]
            if "fused" in events[-1].report().reason:
                return done
        return None

    rounds = is_fused_within(Engine(), 10_000)

    assert rounds
    assert not is_fused_within(Engine(optimise=False), 2 * rounds)

"""Forking and exiting, each in a process of its own."""

import os
import subprocess
import sys

import pytest

START = """
import atexit, multiprocessing, os, sys, threading, time
import numpy as np, tandem
values = np.arange(1 << 18)
def total(): return int(tandem.reduce(tandem.Engine(), values, split=[1, 1]))
"""


def output_of(program: str) -> str:
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", START + program]
    result = subprocess.run(command, check=False, timeout=120, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


@pytest.mark.skipif(os.name != "posix", reason="Windows has no fork.")
def test_only_a_worker_forked_after_the_first_use_is_refused() -> None:
    program = """
for _ in range(2):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        try: print(pool.apply(total) == total())
        except tandem.Error as error: print(error)
engine = tandem.Engine()
array = tandem.Array(engine, values)
tandem.reduce(engine, array, split=[1, 1])
if os.fork() == 0: sys.exit(3)
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    before, after, status = output_of(program).splitlines()

    assert (before, status) == ("True", "3")
    assert "spawn" in after


def test_python_exits_while_daemon_threads_are_in_calls() -> None:
    program = """
engine = tandem.Engine()
array = tandem.Array(engine, values)
kernel = engine.compile("kernel void k(global long* a) { a[get_global_id(0)] += 1; }", "k")
reach = lambda ids: time.sleep(0.001) or [(ids.start, ids.stop)]
calls = [
    lambda: tandem.reduce(engine, array, progress=lambda _: time.sleep(0.001)),
    lambda: tandem.collect(engine, tandem.from_(values[::2]).filter("x % 3"), report=repr),
    lambda: engine.run(kernel, 64, tandem.inout(np.arange(64)).touches(reach)),
    lambda: engine.compile(f"kernel void k() {{}} // {time.time()}", "k").wait_until_built(),
    lambda: np.array(array),
    lambda: engine.enqueue(kernel, 64, tandem.inout(np.arange(64))).then(lambda e: e.report()),
    tandem.list_devices,
]
started = threading.Barrier(len(calls) + 1)
def repeat(call):
    call()
    started.wait()
    while True: call()
for call in calls: threading.Thread(target=repeat, args=[call], daemon=True).start()
started.wait()
time.sleep(0.1)
"""
    assert output_of(program) == ""


def test_an_exit_handler_may_still_wait_for_a_thread() -> None:
    program = """
go = threading.Event()
thread = threading.Thread(target=lambda: go.wait() and print(total()), daemon=True)
thread.start()
atexit.register(lambda: go.set() or thread.join())
"""
    assert int(output_of(program)) == sum(range(1 << 18))


def test_python_exits_after_its_queued_commands_and_their_callbacks() -> None:
    program = """
def start():
    engine = tandem.Engine()
    kernel = engine.compile("kernel void k(global long* a) { a[get_global_id(0)] += 1; }", "k")
    reach = lambda ids: time.sleep(0.01) or [(ids.start, ids.stop)]
    data = np.arange(64)
    event = engine.enqueue(kernel, 64, tandem.inout(data).touches(reach), split=[1, 1])
    event.then(lambda _: time.sleep(0.1) or os.write(1, f"{data[9]} ".encode()) and engine)
    return engine
start()  # Only its callback holds this one.
engine = start()
"""
    assert output_of(program) == "10 10 "

"""Waits in Python's own forms: futures, `await`, and calls that Ctrl-C can leave."""

from __future__ import annotations

import threading
from collections.abc import Callable, Generator
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from ._core import Event, Report

T = TypeVar("T")


def _resolve(future: Future[T], result_of: Callable[[], T]) -> None:
    try:
        future.set_result(result_of())
    except Exception as error:  # noqa: BLE001
        future.set_exception(error)


def future_of(event: Event) -> Future[Report]:
    """It counts as running, so it cannot be cancelled. A `Stop` cancels the command."""
    future: Future[Report] = Future()
    future.set_running_or_notify_cancel()
    event.then(lambda ended: _resolve(future, ended.report))
    return future


def awaited(event: Event) -> Generator[Any, None, Report]:
    """`await event`. If the task is cancelled, the command's error is left for `finish`."""
    import asyncio  # It takes longer to import than all of this package.

    if not event.ready():
        ended: Future[Event] = Future()
        ended.set_running_or_notify_cancel()
        event.then(ended.set_result)
        yield from asyncio.wrap_future(ended).__await__()
    return event.report()


def interruptibly(call: Callable[[], T]) -> T:
    """Makes a call that cannot be stopped, such as a build. After Ctrl-C, it goes on unwatched."""
    # Only the main thread sees signals, and once that has ended no other thread may be started.
    main = threading.main_thread()
    if threading.current_thread() is not main or not main.is_alive():
        return call()
    future: Future[T] = Future()
    worker = threading.Thread(target=_resolve, args=(future, call), daemon=True)
    worker.start()
    while not wait([future], timeout=0.05).done:  # Windows cannot interrupt an endless wait.
        pass
    worker.join()  # It must not be the last to hold the engine.
    return future.result()

"""A time limit on a call of a user's code, on any thread. It ends a loop in Python, but not one long call into C."""

import ctypes
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

_lock = threading.Lock()
_calls: dict[tuple[int, float, float], float] = {}  # (thread, clock and processor time at its start): seconds allowed


class Overdue(BaseException):
    """It passes through the `except Exception` of a user's loop."""


@contextmanager
def within(seconds: float) -> Iterator[None]:
    """Raises Overdue inside the block. Only time spent computing counts, and not that at a debugger's prompt."""
    _start_watching()
    call = threading.get_ident(), time.monotonic(), time.process_time()
    _calls[call] = seconds
    try:
        yield
    finally:
        with _lock:
            _calls.pop(call, None)


@cache
def _start_watching() -> None:
    threading.Thread(target=_watch, name="charlm-deadline", daemon=True).start()


def _watch() -> None:
    while True:
        time.sleep(0.5)
        with _lock:
            for (thread, clock, processor), seconds in _calls.copy().items():
                if min(time.monotonic() - clock, time.process_time() - processor) > seconds:
                    del _calls[thread, clock, processor]
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(Overdue))

"""Which pretrained models are in memory. They are shared by all callers, and leave once they are out of use."""

import ctypes
import gc
import platform
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar

from charlm.training.devices import PROCESS_BYTES, memory_here

T = TypeVar("T")

IDLE_SECONDS, TIDY_SECONDS = 600, 1.0
MOST_MODELS = 2  # side by side
OVERHEAD = 1.2  # on the weights: activations, and the tokenizer


@dataclass
class _Held:
    value: Any
    weights: int  # in bytes
    used: float


_held: dict[Hashable, _Held] = {}
_lock = threading.RLock()
_tidying = False
_GLIBC = platform.libc_ver()[0] == "glibc"


def needed(weights: int) -> float:
    return OVERHEAD * weights + PROCESS_BYTES


def fits(weights: int) -> bool:
    """Training may take the same share."""
    return needed(weights) <= 0.7 * memory_here()


def held(key: Hashable, load: Callable[[], T], weights: int = 0) -> T:
    """What `load` gives, loaded once for all threads. The models that were used longest ago make room for it."""
    global _tidying
    with _lock:
        if key not in _held:
            models = sorted((each for each in _held if _held[each].weights), key=lambda each: _held[each].used)
            while weights and models and not _has_room(weights, models):
                _release([models.pop(0)])
            _held[key] = _Held(load(), weights, 0)
            if weights:
                gc.collect()  # of what loading and probing have left
        _held[key].used = time.monotonic()
        if not _tidying:
            _tidying = True
            threading.Thread(target=_tidy, daemon=True).start()
        return _held[key].value


def release_idle(seconds: float) -> None:
    """Let go of all that has not been asked for in so long. A caller that still has a model keeps it alive."""
    with _lock:
        limit = time.monotonic() - seconds
        _release([key for key, each in _held.items() if each.used <= limit])


def _has_room(weights: int, others: list[Hashable]) -> bool:
    return len(others) < MOST_MODELS and fits(weights + sum(_held[key].weights for key in others))


def _tidy() -> None:
    """For as long as anything is held: release what is idle, and hand back what recent passes have freed."""
    global _tidying
    while True:
        time.sleep(TIDY_SECONDS)
        with _lock:
            release_idle(IDLE_SECONDS)
            if any(time.monotonic() - each.used < 60 for each in _held.values()):
                _trim()
            _tidying = bool(_held)
            if not _tidying:
                return


def _release(keys: list[Hashable]) -> None:
    for key in keys:
        del _held[key]
    if keys:
        gc.collect()
        _trim()


def _trim() -> None:
    if _GLIBC:  # which would keep most freed tensors for this process
        ctypes.CDLL(None).malloc_trim(0)

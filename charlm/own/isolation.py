"""A user's file runs inside the app, the worker or their own program, and must leave that process as it was."""

import random
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial
from types import ModuleType
from typing import Any, NoReturn

import numpy as np
import torch

from charlm.own.code import Code
from charlm.own.mistakes import filename

_generator = threading.RLock()  # a stranger draws from torch's global one
_SWITCHES: dict[Callable[[], Any], Callable[[Any], object]] = {  # that scripts set at their top
    torch.get_default_dtype: torch.set_default_dtype,
    torch.get_default_device: torch.set_default_device,
    torch.is_grad_enabled: torch.set_grad_enabled,
    torch.is_anomaly_enabled: torch.autograd.set_detect_anomaly,
    torch.get_num_threads: torch.set_num_threads,
    torch.get_deterministic_debug_mode: torch.set_deterministic_debug_mode,
    torch.get_float32_matmul_precision: torch.set_float32_matmul_precision,
}


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    with _generator, torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        yield


def seed_all(seed: int) -> None:
    torch.default_generator.manual_seed(seed)
    np.random.seed(seed % 2**32)
    random.seed(seed)


@contextmanager
def isolated(code: Code, seed: int) -> Iterator[ModuleType]:
    """An empty module for the file to run in. Afterwards torch's switches and all generators are as before."""
    file = ModuleType(f"model_{code.hash[:12]}")
    # The standard output is for results, and nobody is there to answer a question.
    vars(file).update(__file__=filename(code), print=partial(print, file=sys.stderr), input=_no_input)
    with seeded(seed), redirect_stdout(sys.stderr):
        sys.modules[file.__name__] = file  # where dataclasses look for it
        switches, numpys, pythons = {read: read() for read in _SWITCHES}, np.random.get_state(), random.getstate()
        try:
            seed_all(seed)
            yield file
        finally:
            np.random.set_state(numpys)
            random.setstate(pythons)
            for read, before in switches.items():
                if read() != before:
                    _SWITCHES[read](before)


def _no_input(*_: object) -> NoReturn:
    raise EOFError("a model's file cannot ask for input")

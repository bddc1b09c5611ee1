"""`metrics.jsonl`: a line for every few steps, appended while a run trains.

    {"step": 40, "seconds": 0.31, "loss": [...], "val_loss": 2.31, "updates": {...}, "samples": [...]}

`loss` has one batch loss for each step since the line before. The last three fields are on some lines only.
A run that is fine-tuned on other data has `earlier_loss` beside each `val_loss`.
"""

import json
import math
import os
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field

from charlm.errors import CharlmError
from charlm.files import patiently, writing
from charlm.runs.bounds import Amount, Count, Loss

METRICS = "metrics.jsonl"
BY_STEP = ("val_loss", "updates", "samples", "earlier_loss")
SHOWN_SEED = 2  # of every run's `samples`


class _Line(BaseModel, allow_inf_nan=False, defer_build=True):
    step: Count
    seconds: Amount
    loss: Annotated[list[Loss], Field(fail_fast=True)]
    val_loss: Loss | None = None
    val_targets: Count = 0
    earlier_loss: Loss | None = None
    updates: dict[str, Loss] | None = None
    samples: Annotated[list[str], Field(max_length=100)] | None = None


@dataclass(frozen=True)
class History:
    """`loss[i]` is the batch loss of step i + 1, and `seconds[i]` the time at step i. The dictionaries are by step."""

    loss: np.ndarray = field(default_factory=lambda: np.zeros(0))
    seconds: np.ndarray = field(default_factory=lambda: np.zeros(1))
    val_loss: dict[int, float] = field(default_factory=dict)  # on a fixed subset of `val_targets` targets
    val_targets: int = 0
    updates: dict[int, dict[str, float]] = field(default_factory=dict)  # matrix -> std(update) / std(weights)
    samples: dict[int, list[str]] = field(default_factory=dict)
    earlier_loss: dict[int, float] = field(default_factory=dict)  # as `val_loss`, on the corpus before fine-tuning

    @property
    def step(self) -> int:
        return len(self.loss)

    def until(self, step: int) -> "History":
        """As it was at that step."""
        by_step: dict[str, Any] = {
            name: {at: value for at, value in getattr(self, name).items() if at <= step} for name in BY_STEP
        }
        return History(self.loss[:step], self.seconds[: step + 1], val_targets=self.val_targets, **by_step)


def append(folder: Path, line: dict[str, Any]) -> None:
    with writing(folder), patiently(lambda: (folder / METRICS).open("ab")) as file:
        file.write(_encoded(line) + b"\n")


def flush(folder: Path, durable: bool) -> int:
    """The length of the lines so far. If `durable`, they are brought onto the disk, where a power cut spares them."""
    with writing(folder), patiently(lambda: (folder / METRICS).open("ab")) as file:
        if durable:
            os.fsync(file.fileno())
        return file.tell()


def length_until(folder: Path, step: int) -> int | None:
    """The bytes of the lines up to that step; None if they do not reach it."""
    length, found = 0, None
    with suppress(FileNotFoundError, ValueError):
        for line in patiently((folder / METRICS).read_bytes).split(b"\n")[:-1]:
            length += len(line) + 1
            if _Line.model_validate_json(line).step == step:
                found = length
    return found


def without_samples(content: bytes) -> bytes:
    """The whole lines, with spaces in place of their samples: the resume state counts the bytes."""
    lines = content.split(b"\n")[:-1]
    bare = ({name: value for name, value in json.loads(line).items() if name != "samples"} for line in lines)
    return b"".join(_encoded(new).ljust(len(old)) + b"\n" for new, old in zip(bare, lines, strict=True))


def _encoded(line: dict[str, Any]) -> bytes:
    return json.dumps(line, separators=(",", ":"), allow_nan=False).encode()


def rounded(values: list[float]) -> list[float]:
    """The leading finite values, as short as they can be written."""
    finite = next((i for i, value in enumerate(values) if not math.isfinite(value)), len(values))
    return [round(value, 4) for value in values[:finite]]


def read_history(folder: Path) -> History:
    try:
        stat = (folder / METRICS).stat()
        return _parse(folder / METRICS, stat.st_mtime_ns, stat.st_size)
    except FileNotFoundError:
        return History()
    except (OSError, ValueError):
        raise CharlmError(f"The run {folder.name!r} is damaged: its {METRICS} cannot be read.") from None


@lru_cache(maxsize=48)
def _parse(file: Path, *_version: int) -> History:
    whole = patiently(file.read_bytes).split(b"\n")[:-1]  # the last line may still be on its way
    lines = [_Line.model_validate_json(line) for line in whole]
    if not lines:
        return History()
    steps = [line.step for line in lines]
    if np.cumsum([len(line.loss) for line in lines]).tolist() != steps:
        raise ValueError("lines are missing")
    loss = np.concatenate([line.loss for line in lines])
    seconds = np.interp(np.arange(len(loss) + 1), steps, [line.seconds for line in lines])

    def by_step(name: str) -> dict[int, Any]:
        return {line.step: value for line in lines if (value := getattr(line, name)) is not None}

    others = {name: by_step(name) for name in BY_STEP}
    return History(loss, seconds, val_targets=lines[0].val_targets, **others)

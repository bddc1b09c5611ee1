"""`metrics.jsonl`: a line for every few steps, appended while a run trains.

    {"step": 40, "seconds": 0.31, "loss": [...], "val_loss": 2.31, "updates": {...}, "samples": [...]}

`loss` has one batch loss for each step since the line before. The last three fields are on some lines only.
"""

import json
import math
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from charlm.errors import CharlmError
from charlm.files import patiently, writing

METRICS = "metrics.jsonl"


@dataclass(frozen=True)
class History:
    """`loss[i]` is the batch loss of step i + 1, and `seconds[i]` the time at step i. The dictionaries are by step."""

    loss: np.ndarray = field(default_factory=lambda: np.zeros(0))
    seconds: np.ndarray = field(default_factory=lambda: np.zeros(1))
    val_loss: dict[int, float] = field(default_factory=dict)  # on a fixed subset of `val_targets` targets
    val_targets: int = 0
    updates: dict[int, dict[str, float]] = field(default_factory=dict)  # matrix -> std(update) / std(weights)
    samples: dict[int, list[str]] = field(default_factory=dict)

    @property
    def step(self) -> int:
        return len(self.loss)


def append(folder: Path, line: dict[str, Any]) -> None:
    with writing(folder), patiently(lambda: (folder / METRICS).open("ab")) as file:
        file.write(json.dumps(line, separators=(",", ":"), allow_nan=False).encode() + b"\n")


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
    except (OSError, ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise CharlmError(f"The run {folder.name!r} is damaged: its {METRICS} cannot be read.") from None


@lru_cache(maxsize=48)
def _parse(file: Path, *_version: int) -> History:
    whole = patiently(file.read_bytes).split(b"\n")[:-1]  # the last line may still be on its way
    lines = json.loads(b"[" + b",".join(whole) + b"]")
    if not lines:
        return History()
    loss = np.concatenate([np.asarray(line["loss"], float) for line in lines])
    if len(loss) != lines[-1]["step"]:
        raise ValueError("lines are missing")
    seconds = np.interp(np.arange(len(loss) + 1), [line["step"] for line in lines], [line["seconds"] for line in lines])

    def by_step(key: str) -> dict[int, Any]:
        return {line["step"]: line[key] for line in lines if key in line}

    return History(
        loss, seconds, by_step("val_loss"), lines[0].get("val_targets", 0), by_step("updates"), by_step("samples")
    )

"""Loss curves made fit to draw: smoothed, thinned, and placed on an axis of steps, seconds or tokens."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from charlm.runs.metrics import History
from charlm.runs.record import Record

Axis = Literal["steps", "seconds", "tokens"]
AXES: tuple[Axis, ...] = ("steps", "seconds", "tokens")
Points = tuple[np.ndarray, np.ndarray]


def smooth(values: np.ndarray, width: int) -> np.ndarray:
    """Each value's mean with those before it, so that nothing shows before its cause. The window grows to `width`."""
    index = np.arange(len(values))
    first = index - np.minimum(index // 6, max(0, width - 1))
    sums = np.concatenate([[0], np.cumsum(values)])
    return (sums[index + 1] - sums[first]) / (index + 1 - first)


def thin(values: np.ndarray, most: int = 600) -> np.ndarray:
    """About `most` indices: the ends, and the lowest and highest value of each stretch, so that no spike is lost."""
    if len(values) <= most:
        return np.arange(len(values))
    width = -(-2 * len(values) // most)
    stretches = np.pad(values, (0, -len(values) % width), mode="edge").reshape(-1, width)
    starts = np.arange(len(stretches)) * width
    return np.unique([0, *(starts + stretches.argmin(1)), *(starts + stretches.argmax(1)), len(values) - 1])


def place(record: Record, history: History, steps: ArrayLike, axis: Axis) -> np.ndarray:
    """Where a run's steps lie on the axis. A child starts where its parent's result was."""
    at = np.asarray(steps, dtype=int)
    start = getattr(record.parent, axis) if record.parent else 0
    if axis == "seconds":
        return start + history.seconds[np.minimum(at, history.step)]
    return start + at * (record.tokens_per_step if axis == "tokens" else 1.0)


@dataclass(frozen=True)
class Curves:
    """One run's lines, each as (x, y)."""

    raw: Points
    smoothed: Points
    val: Points
    earlier: Points  # the validation loss on the corpus before fine-tuning


def curves(record: Record, history: History, axis: Axis, until: int | None = None) -> Curves:
    loss = history.loss[:until]
    mean = smooth(loss, min(1000, max(5, record.settings.steps // 25)))

    def measured(by_step: dict[int, float]) -> Points:
        steps = [step for step in by_step if step <= len(loss)]
        return place(record, history, steps, axis), np.array([by_step[step] for step in steps])

    def points(values: np.ndarray) -> Points:
        kept = thin(values)
        return place(record, history, kept + 1, axis), values[kept].astype(np.float32)

    return Curves(points(loss), points(mean), measured(history.val_loss), measured(history.earlier_loss))

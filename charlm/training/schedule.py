"""When the rate falls, and when a run is measured. All of it follows from the settings, never from the clock."""

import math
from collections.abc import Sequence

from charlm.config import Settings
from charlm.sizes import nominal_seconds

SUBSET = 20_000  # the most targets that a live or training loss takes


def learning_rate(s: Settings, step: int, changes: Sequence[tuple[int, float]] = ()) -> float:
    """The rate of the update that starts from `step`. A change replaces `lr`; the schedule still applies."""
    lr = next((lr for since, lr in reversed(changes) if step >= since), s.lr)
    if step < s.warmup:
        lr *= (step + 1) / s.warmup
    done = step / s.steps
    match s.schedule:
        case "constant":
            return lr
        case "step":
            return lr if done < 0.75 else lr / 10
        case "linear":
            return lr * (1 - done)
        case "cosine":
            return lr * (1 + math.cos(math.pi * done)) / 2
        case _:  # the finder
            return lr * 1e5 ** (done - 1)


def snapshot_steps(steps: int, count: int, late: bool = False) -> set[int]:
    """`count` steps from 0 to the end, log-spaced: a model changes most at the start. Words are heard only `late`."""
    if late and count > 1:
        return {round(steps * (i / (count - 1)) ** 2.5) for i in range(count)}
    chosen = [0]
    for left in range(count - 1, 0, -1):
        start = chosen[-1]
        chosen.append(min(steps, max(start + 1, round(start * (steps / start) ** (1 / left)) if start else 1)))
    return {*chosen[:-1], steps} if count > 1 else set()


def live_evaluation(s: Settings, vocab_size: int, tokens_per_step: float, device: str) -> tuple[set[int], int]:
    """The steps at which the validation loss is measured, about four a second, and on how many targets.

    A forward pass costs about a third of a step, so a 16th of the training tokens costs 2% of the time.
    """
    count = min(400, max(10, round(4 * nominal_seconds(s, vocab_size, device))))
    steps = {0} | {math.ceil(s.steps * part / count) for part in (0.25, 0.5, *range(1, count + 1))}
    return steps, min(SUBSET, max(2048, round(s.steps * tokens_per_step / 16 / count)))

"""Whether a run diverged, or learned nothing.

A loss is held against the run's start: its own first loss, or a uniform guess if that is higher. So a model that
begins confidently wrong has not diverged, and neither has one that comes back from a spike.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from charlm.presets import OPTIMIZER_DEFAULTS

if TYPE_CHECKING:
    from charlm.runs.metrics import History

HOPELESS = 20  # times the start. Up to here a falling rate often brings a run back
BLOWN_UP = 2  # times the start, at the peak
NOT_BACK = 1.05  # times the start, at the end
GUESSING = 0.98  # times the loss of a uniform guess
LONGEST_LOSS = 1000  # from here on, it is not written out


@dataclass
class Alarm:
    """Ends a run early, once every batch loss has been hopeless for a tenth of the steps."""

    steps: int
    vocab_size: int
    start: float | None = None
    streak: int = 0

    @property
    def ringing(self) -> bool:
        return self.streak >= min(max(10, self.steps // 10), 10_000)

    def hear(self, losses: Sequence[float]) -> list[float]:
        """Takes the next batch losses, and returns them up to the one at which it rings."""
        for count, loss in enumerate(losses, start=1):
            self.start = self.start or max(loss, math.log(self.vocab_size))
            self.streak = self.streak + 1 if loss > HOPELESS * self.start else 0
            if self.ringing:
                return list(losses[:count])
        return list(losses)


def blow_up(history: "History", vocab_size: int, last_loss: Callable[[], float]) -> float | None:
    """The peak of a run that shot up and ended worse than it began. One that memorises does so on validation alone.

    `last_loss` is the training loss of the last weights. No batch loss shows it, as each comes before its update.
    """
    if not history.step or 0 not in history.val_loss:
        return None
    start = max(history.val_loss[0], math.log(vocab_size))
    if history.val_loss[max(history.val_loss)] <= NOT_BACK * start or (train := last_loss()) <= NOT_BACK * start:
        return None
    peak = max(train, float(history.loss.max()))
    return None if peak <= BLOWN_UP * start else peak


def why_diverged(history: "History", peak: float | None, lr: float, optimizer: str) -> str:
    lower = min(lr / 10, OPTIMIZER_DEFAULTS[optimizer]["lr"])
    what = f"was no longer finite after step {history.step:,}"
    if peak is not None and math.isfinite(peak):
        what = f"blew up to {loss_text(peak, 1)} and did not come back"
    return f"The loss {what}: try a lower lr than {lr:g}, such as {lower:g}."


def why_nothing_learned(history: "History", val_loss: float, vocab_size: int) -> str | None:
    """None for a run that beat a uniform guess at some step, or came a good way down from a bad start."""
    uniform, first = math.log(vocab_size), history.val_loss.get(0, val_loss)
    if min([val_loss, *history.val_loss.values()]) < max(GUESSING * uniform, 0.8 * first):
        return None
    return f"It learned nothing: its validation loss is {loss_text(val_loss)}, and a uniform guess gets {uniform:.3f}."


def loss_text(loss: float, decimals: int = 3) -> str:
    """Short, however high the loss."""
    return f"{loss:.{decimals}f}" if abs(loss) < LONGEST_LOSS else f"{loss:.1e}"

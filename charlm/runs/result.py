"""Choosing the step that stands for a run, and its final losses."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
from torch import nn

from charlm import waiting
from charlm.data.batches import Rows
from charlm.runs import commands
from charlm.runs.run import Run
from charlm.runs.snapshots import load_weights
from charlm.training.evaluation import evaluate, loss_margin
from charlm.training.schedule import SUBSET

# Most snapshots are far behind, and a few targets show it: (targets, how far behind the best one may be and go on).
HEATS = ((256, 0.25), (2048, 0.04))
SMALL_SPLIT = 3000  # targets. Below it, other validation text would give a loss that differs by some hundredths
LARGE_SPLIT = 8192  # targets. On a smaller corpus a model can pass its best between two points of the live curve


def contenders(steps: Collection[int], live: Mapping[int, float]) -> list[int]:
    """The steps that the live curve does not rule out: beside the others it stays above its lowest point, by more
    than it ever rises. That costs nothing, and of a run that improves to its end it leaves only the last step."""
    at, losses = np.array(list(live)), np.array(list(live.values()))
    limit = losses.min() + np.diff(losses).max(initial=0) + 0.005
    beside = {step: losses[max(0, at.searchsorted(step) - 1) : at.searchsorted(step) + 1] for step in steps}
    return [step for step in steps if step > at[-1] or beside[step].min() <= limit]


@dataclass(frozen=True)
class Judge:
    """Measures a run's snapshots by loading them into the training model, once training is over."""

    run: Run
    model: nn.Module
    train: Rows
    val: Rows

    def loss(self, step: int, rows: Rows, targets: int | None = None) -> float:
        self.model.load_state_dict(load_weights(self.run.folder, step))
        loss = evaluate(self.model, rows, targets)[0]
        return loss if math.isfinite(loss) else math.inf

    def overflowing(self) -> set[int]:
        """The last snapshots of a diverged run, whose weights are finite but whose loss is not."""
        steps = [step for step in self.run.snapshots if step]
        good = next((step for step in reversed(steps) if self.loss(step, self.val, SUBSET) < math.inf), 0)
        return {step for step in steps if step > good}

    def result(self, candidates: Collection[int]) -> dict[str, float]:
        """The record's fields for the best of these steps. The whole validation split decides."""
        steps = sorted(candidates)
        if len(steps) > 1 and self.val.targets > LARGE_SPLIT:
            steps = contenders(steps, self.run.history().val_loss) or steps
        for targets, margin in HEATS:
            if len(steps) > 1 and self.val.targets > 4 * targets:
                losses = {step: self.loss(step, self.val, targets) for step in steps}
                steps = [step for step in steps if losses[step] <= min(losses.values()) + margin]
        with waiting.watched(lambda _, share: commands.tell_measured(self.run.folder, share), too=True):
            losses = dict(zip(steps, waiting.each(lambda step: self.loss(step, self.val), steps), strict=True))
        step = min(losses, key=losses.__getitem__)
        found = {"val_loss": losses[step], "train_loss": self.loss(step, self.train, SUBSET)}
        if self.val.targets < SMALL_SPLIT:
            found["val_margin"] = loss_margin(self.model, self.val)
        return {"result_step": step, **{name: loss for name, loss in found.items() if loss < math.inf}}

"""Choosing the step that stands for a run, and its final losses."""

import math
from dataclasses import dataclass

from torch import Tensor, nn

from charlm.data.batches import Rows
from charlm.runs.progress import drop_snapshots
from charlm.runs.run import Run
from charlm.training.evaluation import evaluate
from charlm.training.schedule import SUBSET

Weights = dict[str, Tensor]


@dataclass(frozen=True)
class Judge:
    """Measures weights by loading them into the training model, once training is over."""

    model: nn.Module
    train: Rows
    val: Rows

    def loss(self, weights: Weights, rows: Rows, targets: int | None = None) -> float:
        self.model.load_state_dict(weights)
        loss = evaluate(self.model, rows, targets)[0]
        return loss if math.isfinite(loss) else math.inf

    def last_good(self, run: Run) -> dict[int, Weights]:
        """A diverged run's last snapshot with a finite loss. Weights can be finite and still overflow: those go."""
        for step in reversed(run.snapshots):
            weights = run.model(step).state_dict()
            if self.loss(weights, self.val, SUBSET) < math.inf or step == 0:
                return {step: weights}
            drop_snapshots(run, {step})
        return {}

    def result(self, candidates: dict[int, Weights]) -> dict[str, float]:
        """The record's fields. The whole validation split decides, since the live subset is too small to."""
        losses = {step: self.loss(weights, self.val) for step, weights in candidates.items()}
        step = min(losses, key=losses.__getitem__)
        found = {"val_loss": losses[step], "train_loss": self.loss(candidates[step], self.train, SUBSET)}
        return {"result_step": step, **{name: loss for name, loss in found.items() if loss < math.inf}}

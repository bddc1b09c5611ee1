"""Losses: means in nats over targets, in eval mode."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from charlm import waiting
from charlm.data.batches import IGNORE, Rows


def cross_entropy(logits: Tensor, targets: Tensor, reduction: str = "mean") -> Tensor:
    return F.cross_entropy(logits.flatten(0, 1).float(), targets.flatten(), ignore_index=IGNORE, reduction=reduction)


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    """Eval mode without gradients: in training mode BatchNorm would update its buffers, even under no_grad."""
    was_training = model.training
    if was_training:
        model.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        if was_training:
            model.train()


def evaluate(model: nn.Module, rows: Rows, targets: int | None = None) -> tuple[float, int]:
    """The loss and the number of targets behind it: all of them, or a fixed subset of at most `targets`."""
    sums, counts = [], []
    with evaluating(model):
        for part in waiting.along("Measuring the loss", rows.subset(targets).split(rows.at_once)):
            ids, wanted = rows.batch(part)
            sums.append(cross_entropy(model(ids), wanted, "sum"))
            counts.append((wanted != IGNORE).sum())
    count = int(torch.stack(counts).sum())
    return sum(torch.stack(sums).tolist()) / count, count


def loss_margin(model: nn.Module, rows: Rows) -> float:
    """Half the 95% interval of the loss on a small split, by eight stretches of it, since neighbours are alike."""
    with evaluating(model):
        batches = map(rows.batch, rows.subset().split(rows.at_once))
        losses = torch.cat([cross_entropy(model(ids), to, "none")[to.flatten() != IGNORE] for ids, to in batches])
    means = torch.stack([stretch.mean() for stretch in losses.tensor_split(8)])
    return 2.365 * float(means.std()) / 8**0.5  # Student's t, with seven degrees of freedom

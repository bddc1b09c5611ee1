"""A few of a run's logits, stored when it ends. They tell whether another charlm makes the same model of it."""

import random
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from charlm.errors import CharlmError
from charlm.own.isolation import seeded
from charlm.runs.record import LOGITS, Outputs

if TYPE_CHECKING:
    from charlm.runs.run import Run

LONGEST = 1024
ROUNDING = 1e-6  # of a weight: several times what float32 leaves open


def measure(run: "Run", step: int) -> Outputs | None:
    """From the form of the model that gave the run its losses. None if they overflow."""
    values = _logits(run, run.settings.family.faster(run.load(step)))
    return Outputs(step=step, logits=tuple(float(f"{x:.7g}") for x in values)) if values.isfinite().all() else None


def check(run: "Run", stored: Outputs) -> None:
    """Another device or version of torch only rounds differently, so the limit is what rounding does to this model."""
    model = run.load(stored.step)
    found = _logits(run, model)
    gap = (found - torch.tensor(stored.logits)).abs().max()
    limit = 2e-4 * (1 + found.abs().max())
    if gap > limit:
        with seeded(0), torch.no_grad():
            for parameter in model.parameters():
                parameter.mul_(1 + ROUNDING * torch.randn_like(parameter))
        limit += 30 * (_logits(run, model) - found).abs().max()
    if not gap <= limit:
        raise CharlmError(
            f"The run {run.name!r} is another model here than where it was trained: its logits differ by up to "
            f"{gap:.2g}. It comes from a changed charlm, or its code, weights or libraries have changed since."
        )


def _logits(run: "Run", model: nn.Module) -> Tensor:
    draw, tokenizer, family = random.Random(0).random, run.tokenizer, run.settings.family  # the same in every Python
    T = family.context_length if family.windowed else min(family.context_length, LONGEST)
    rows = 8 if family.windowed else 2
    ids = torch.tensor([[int(draw() * tokenizer.vocab_size) for _ in range(T)] for _ in range(rows)])
    if tokenizer.boundary is not None:  # one row is a single long item
        ids[0] = ids[0].clamp(min=1)
    with seeded(0), torch.no_grad():
        logits = model(ids).flatten()
    return logits[[int(draw() * len(logits)) for _ in range(LOGITS)]]

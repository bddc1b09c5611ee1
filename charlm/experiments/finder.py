"""Find lr: a short trial of the whole schedule at each of nine rates. It never looks at the rate that is set."""

import math
from dataclasses import replace

import numpy as np

from charlm.experiments.design import Design
from charlm.experiments.record import Experiment, Point
from charlm.runs.planning import Plan
from charlm.sizes import nominal_seconds
from charlm.training.devices import Device

RATES = (1e-4, 3e-4, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
FEWEST_STEPS, MOST_STEPS, MOST_SECONDS = 50, 400, 2.0  # of a trial, which has a fifth of the run's steps within these
LONGER_RUNS = 0.25  # a run that is 16 times as long as its trials does best with about half their rate


def design(plan: Plan, seed: int, device: Device | None = None) -> Design:
    plan, s = replace(plan, device=device or plan.device, notes=()), plan.settings
    affordable = s.steps * MOST_SECONDS / nominal_seconds(s, plan.dataset.tokenizer.vocab_size, plan.device)
    steps = min(s.steps, max(FEWEST_STEPS, min(s.steps // 5, MOST_STEPS, int(affordable))))
    short = {"steps": steps, "warmup": min(s.warmup, steps // 5), "keep": "last"}
    rates = RATES[:-2] if s.optimizer == "adamw" else RATES[2:]
    points: list[tuple[Point, Plan | None]] = [
        (Point(label=f"lr={lr:g}"), replace(plan, settings=s.changed(short | {"lr": lr}))) for lr in rates
    ]
    return Design("finder", plan.preset, f"Find lr for {s.steps:,} steps", plan.dataset.corpus, 1, points, seed=seed)


def rates(search: Experiment) -> list[float]:
    return [point.settings.lr for point in search.points if point.settings]


def suggest(search: Experiment, steps: int) -> float | None:
    """For a run of so many steps: the low point of a parabola through the best trial and its neighbours, lowered
    because a longer run has time for smaller steps. None until all trials have ended, or if none learned anything."""
    losses = np.array([point.mean if point.sound and not point.mark else math.inf for point in search.points])
    best, trial = int(losses.argmin()), search.points[0].settings
    if trial is None or losses[best] == math.inf or not all(cell.ended for cell in search.cells):
        return None
    x, around = np.log(rates(search)), slice(best - 1, best + 2)
    low = x[best]
    if 0 < best < len(x) - 1:
        curve, slope, _ = np.polyfit(x[around], np.minimum(losses[around], losses[best] + 1), 2)
        low = -slope / (2 * curve)
    return float(f"{math.exp(low) * (trial.steps / steps) ** LONGER_RUNS:.1g}")

"""The learning-rate finder: a short run whose rate rises with every step, until the loss turns round."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from charlm.errors import CharlmError
from charlm.runs import store
from charlm.runs.planning import Plan, create
from charlm.runs.run import Run
from charlm.training.schedule import learning_rate

TAG = "finder"
RISING = {"schedule": "finder", "lr": 10.0, "steps": 100, "warmup": 0, "keep": "best"}


def start(plan: Plan, seed: int) -> Run:
    """A finder for the plan's settings, in place of the last one."""
    for old in store.list_runs(cells=True):
        if TAG in old.record.tags:
            with suppress(CharlmError):  # another tab's may be training
                store.delete(old)
    rising = replace(plan, settings=plan.settings.changed(RISING), notes=())
    return create(rising, seed, store.free_name(None, "lr-finder"), snapshots=1, tags={TAG: "lr", store.CELL: ""})


def rates(run: Run, steps: int) -> np.ndarray:
    return np.array([learning_rate(run.settings, step) for step in range(steps)])


def suggest(run: Run, smoothed_loss: np.ndarray) -> float:
    """Below the rate with the lowest loss, where it is about to turn round. Steps of a fixed size can go closer."""
    margin = 2 if run.settings.optimizer in ("muon", "kfac") else 5
    return float(f"{learning_rate(run.settings, int(smoothed_loss.argmin())) / margin:.1g}")

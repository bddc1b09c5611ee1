"""What a training run has achieved, and keeping that on disk so that it can go on after any interruption."""

import json
import math
import os
from dataclasses import dataclass, field

import torch
from torch import Tensor

from charlm.errors import CharlmError
from charlm.files import drop_scratch, patiently, writing
from charlm.runs.metrics import METRICS, flush
from charlm.runs.run import Run
from charlm.runs.snapshots import RESUME, load_tensors, save_tensors, snapshot_file
from charlm.training.trainer import Trainer


@dataclass
class Progress:
    seconds: float = 0.0
    rate_changes: list[tuple[int, float]] = field(default_factory=list)
    best_loss: float = math.inf  # on the live subset
    best_step: int = 0
    best: dict[str, Tensor] = field(default_factory=dict)  # the weights then


def save(run: Run, trainer: Trainer, progress: Progress) -> None:
    """One atomic file, with the length of the metrics that belong to it."""
    facts = {name: value for name, value in vars(progress).items() if name != "best"}
    facts["metrics_bytes"] = flush(run.folder)
    encoded = torch.frombuffer(bytearray(json.dumps(facts).encode()), dtype=torch.uint8)
    best = {f"best.{name}": tensor for name, tensor in progress.best.items()}
    save_tensors(run.folder / RESUME, {**trainer.state(), **best, "facts": encoded}, durable=True)


def restore(run: Run, trainer: Trainer) -> Progress:
    """Put trainer and folder back to the last saved state, or to the start: what came later is trained again."""
    progress, length = Progress(rate_changes=list(run.record.rate_changes)), 0
    afresh = f"delete {RESUME} in its folder, and it resumes from step 0"
    if (run.folder / RESUME).exists():
        try:
            state = load_tensors(run.folder / RESUME, "It")
            trainer.restore(state)
            facts = json.loads(state["facts"].numpy().tobytes())
            length = facts.pop("metrics_bytes")
            best = {name.removeprefix("best."): tensor for name, tensor in state.items() if name.startswith("best.")}
            progress = Progress(**facts, best=best)
        except (CharlmError, KeyError, ValueError, TypeError, RuntimeError):
            raise CharlmError(f"The resume state of the run {run.name!r} is damaged: {afresh}.") from None
    with writing(run.folder):
        (run.folder / METRICS).touch()
        if (run.folder / METRICS).stat().st_size < length:
            raise CharlmError(f"The {METRICS} of the run {run.name!r} is cut short: {afresh}.")
        patiently(lambda: os.truncate(run.folder / METRICS, length))
        (run.folder / "snapshots").mkdir(exist_ok=True)  # git and some copiers leave out an empty folder
    drop_scratch(run.folder, run.folder / "snapshots")
    drop_snapshots(run, {step for step in run.snapshots if step > trainer.step})
    return progress


def drop_snapshots(run: Run, steps: set[int]) -> None:
    with writing(run.folder):
        for step in steps:
            patiently(snapshot_file(run.folder, step).unlink)

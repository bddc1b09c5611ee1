"""What a training run has achieved, and keeping that on disk so that it can go on after any interruption."""

import json
import math
import os
from dataclasses import dataclass, field

import torch
from torch import Tensor

from charlm.errors import CharlmError
from charlm.files import drop_scratch, patiently, writing
from charlm.runs.metrics import METRICS, flush, length_until
from charlm.runs.run import Run
from charlm.runs.snapshots import RESUME, load_tensors, load_weights, save_tensors, snapshot_file
from charlm.training.trainer import Trainer


@dataclass
class Progress:
    seconds: float = 0.0
    rate_changes: list[tuple[int, float]] = field(default_factory=list)
    best_loss: float = math.inf  # on the live subset
    best_step: int = 0
    best: dict[str, Tensor] = field(default_factory=dict)  # the weights then
    rescued: list[int] = field(default_factory=list)  # the snapshots that it had when its resume state was lost


def save(run: Run, trainer: Trainer, progress: Progress) -> None:
    """One atomic file, with the length of the metrics that belong to it."""
    facts = {name: value for name, value in vars(progress).items() if name != "best"}
    durable = trainer.step > 0  # at step 0 a power cut takes no training with it
    facts["metrics_bytes"] = flush(run.folder, durable)
    encoded = torch.frombuffer(bytearray(json.dumps(facts).encode()), dtype=torch.uint8)
    best = {f"best.{name}": tensor for name, tensor in progress.best.items()}
    save_tensors(run.folder / RESUME, {**trainer.state(), **best, "facts": encoded}, durable)


def restore(run: Run, trainer: Trainer) -> Progress:
    """Put trainer and folder back to the last saved state: what came later is trained again, to the same weights."""
    progress, length = (_from_state if (run.folder / RESUME).exists() else _from_snapshot)(run, trainer)
    with writing(run.folder):
        (run.folder / METRICS).touch()
        if length is None or (run.folder / METRICS).stat().st_size < length:
            raise CharlmError(
                f"The {METRICS} of the run {run.name!r} is cut short, so it cannot go on. It keeps its weights: "
                "Fine-tune starts a new run from them."
            )
        patiently(lambda: os.truncate(run.folder / METRICS, length))
        (run.folder / "snapshots").mkdir(exist_ok=True)  # git and some copiers leave out an empty folder
    drop_scratch(run.folder, run.folder / "snapshots")
    drop_snapshots(run, {step for step in run.snapshots if step > trainer.step})
    return progress


def _from_state(run: Run, trainer: Trainer) -> tuple[Progress, int | None]:
    try:
        state = load_tensors(run.folder / RESUME, "It")
        trainer.restore(state)
        facts = json.loads(state["facts"].numpy().tobytes())
        length = facts.pop("metrics_bytes")
        best = {name.removeprefix("best."): tensor for name, tensor in state.items() if name.startswith("best.")}
        return Progress(**facts, best=best), length
    except (CharlmError, KeyError, ValueError, TypeError, RuntimeError):
        way_out = f"delete {RESUME} in its folder, and it goes on from its latest snapshot"
        raise CharlmError(f"The resume state of the run {run.name!r} is damaged: {way_out}.") from None


def _from_snapshot(run: Run, trainer: Trainer) -> tuple[Progress, int | None]:
    """Without a resume state: the latest weights, with a fresh optimizer. A new run has none, and starts at step 0."""
    step = max(run.snapshots, default=0)
    progress = Progress(rate_changes=[change for change in run.record.rate_changes if change[0] <= step])
    if not step:
        return progress, 0
    trainer.model.load_state_dict(load_weights(run.folder, step))
    trainer.step, progress.rescued = step, run.snapshots
    if length := length_until(run.folder, step):
        progress.seconds = float(run.history().seconds[step])
    return progress, length


def drop_snapshots(run: Run, steps: set[int]) -> None:
    with writing(run.folder):
        for step in steps:
            patiently(snapshot_file(run.folder, step).unlink)

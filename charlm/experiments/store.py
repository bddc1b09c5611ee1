"""The workspace's experiments. A small file each says which runs belong to it; the results stay with the runs."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from charlm import paths
from charlm.errors import CharlmError
from charlm.experiments.record import Cell, Experiment, Kind
from charlm.files import patiently, write_atomic, writing
from charlm.runs import store
from charlm.runs.locks import locked
from charlm.runs.record import update_record
from charlm.runs.run import Run


def save(experiment: Experiment) -> None:
    write_atomic(_file(experiment), experiment.model_dump_json().encode(), durable=True)


def listed(kind: Kind) -> list[Experiment]:
    """The user's experiments, newest first and not yet `measured`, then the examples."""
    found = [*_read(paths.home() / "experiments"), *_read(paths.bundled() / "experiments")]
    return sorted((one for one in found if one.kind == kind), key=lambda one: (one.example, -one.created))


def runs_of(experiment: Experiment) -> dict[str, Run]:
    """Those that are still there, by id, in the order of their training."""
    there = {run.id: run for run in store.scan()[0]}
    cells = sorted(experiment.cells, key=lambda cell: cell.seed)
    return {cell.run: there[cell.run] for cell in cells if cell.run in there}


def measured(experiment: Experiment) -> Experiment:
    """A copy with the results so far."""
    if experiment.example:
        return experiment
    runs, result = runs_of(experiment), experiment.model_copy(deep=True)
    for point in result.points:
        for cell in point.cells:
            cell.status = "deleted"
            with suppress(KeyError, CharlmError):
                run = runs[cell.run]
                _measure(cell, run, experiment.in_bits)
                if cell.status == "finished" and run.record.max_snapshots > 1:
                    samples = run.history().samples
                    point.samples = samples[max(samples)] if samples else []
    return result


def delete(experiment: Experiment) -> None:
    """Delete an experiment together with its runs."""
    store.delete(*runs_of(experiment).values())
    with writing(_file(experiment)):
        patiently(lambda: _file(experiment).unlink(missing_ok=True))


def abandon(runs: Iterable[Run]) -> None:
    """Mark as stopped the runs that this process has queued and is not going to train."""
    for run in runs:
        with suppress(CharlmError), locked(run.id, ""):
            if run.record.status == "queued":
                update_record(run.folder, status="stopped", owner=None)


def _measure(cell: Cell, run: Run, in_bits: bool) -> None:
    status, record = run.status, run.record
    cell.status, cell.seconds = status, record.train_seconds
    if status == "finished" and record.val_loss is None:
        cell.status = "diverged"  # in its very last steps
    elif status == "finished" and record.val_loss is not None:
        cell.loss = run.bits_per_character(record.val_loss) if in_bits else record.val_loss


def _file(experiment: Experiment) -> Path:
    return paths.home() / "experiments" / f"{experiment.id}.json"


def _read(folder: Path) -> list[Experiment]:
    """A damaged file is left out. Its runs are still there, among the sweep cells."""
    found = []
    for file in folder.glob("*.json"):
        with suppress(OSError, ValidationError):
            found.append(Experiment.model_validate_json(patiently(file.read_bytes)))
    return found

"""The workspace's experiments. A small file each says which runs belong to it, and keeps their results."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from pydantic import ValidationError

from charlm import paths
from charlm.errors import CharlmError
from charlm.experiments.record import Cell, Experiment, Kind, Point
from charlm.files import patiently, write_atomic, writing
from charlm.runs import store
from charlm.runs.locks import locked
from charlm.runs.record import ACTIVE, update_record
from charlm.runs.run import Run

PASSING: tuple[Kind, ...] = ("finder", "check")  # the Train page's, whose runs go when the next one starts
KEPT = 20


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


def find(id: str) -> Experiment | None:
    """One of the user's own, as stored."""
    return next(iter(_read(paths.home() / "experiments", id)), None) if id.isalnum() else None


def changing() -> AbstractContextManager[None]:
    """Held from reading an experiment's file to writing it."""
    return locked("experiments", "Another charlm is keeping the sweeps and ladders busy: try again.", timeout=30)


def measured(experiment: Experiment) -> Experiment:
    """A copy with the results so far. They are stored too, so that no figure changes when a run is deleted."""
    if experiment.example:
        return experiment
    stored = find(experiment.id) or experiment
    runs, result = runs_of(stored), stored.model_copy(deep=True)
    for point in result.points:
        for cell in point.cells:
            try:
                _measure(result, point, cell, runs[cell.run])
            except (KeyError, CharlmError):
                cell.status, cell.missing = cell.status if cell.ended else "deleted", True
    if _lasting(result) != _lasting(stored):
        with suppress(CharlmError), changing():  # a read-only workspace still shows them
            if find(stored.id) == stored:
                save(result)
    return result


def holding(runs: Iterable[Run]) -> list[Experiment]:
    """The experiments that these runs belong to, with their results stored. Call it before deleting them."""
    ids, own = {run.id for run in runs}, _read(paths.home() / "experiments")
    return [measured(one) for one in own if any(cell.run in ids for cell in one.cells)]


def deletion_notes(runs: Iterable[Run]) -> list[str]:
    """What deleting these runs means for sweeps and ladders."""
    again = "keeps the results that it has, and the Compare page can train its deleted runs again"
    return [f"The {one.kind} “{one.title}” {again}." for one in holding(runs) if one.kind not in PASSING]


def delete(experiment: Experiment) -> None:
    """Delete an experiment together with its runs."""
    with changing():
        store.delete(*runs_of(find(experiment.id) or experiment).values())
        with writing(_file(experiment)):
            patiently(lambda: _file(experiment).unlink(missing_ok=True))


def forget(kind: Kind, shown: Callable[[str], object], but: str = "") -> None:
    """Delete the runs of earlier ones. The results stay, of the last few and of those whose id is `shown`."""
    runs = [run for run in store.list_runs(cells=True) if run.tags.get(kind, but) != but]
    holding(runs)
    with suppress(CharlmError):  # another tab has got there first
        store.delete(*(run for run in runs if run.status not in ACTIVE))
        for old in listed(kind)[KEPT:]:
            if not shown(old.id):
                delete(old)


def abandon(runs: Iterable[Run]) -> None:
    """Mark as stopped the runs that this process has queued and is not going to train."""
    for run in runs:
        with suppress(CharlmError), locked(run.id, ""):
            if run.record.status == "queued":
                update_record(run.folder, status="stopped", owner=None)


def _measure(experiment: Experiment, point: Point, cell: Cell, run: Run) -> None:
    status, record = run.status, run.record
    experiment.corpus, experiment.device = experiment.corpus or record.data, record.device
    point.preset, point.settings = record.preset, record.settings
    cell.status, cell.seconds, cell.missing = status, record.train_seconds, False
    cell.loss, cell.learned_nothing = None, record.learned_nothing
    if status == "finished" and record.val_loss is not None:
        cell.loss = run.bits_per_character(record.val_loss) if experiment.in_bits else record.val_loss
        if record.max_snapshots > 1 and (samples := run.history().samples):
            point.samples = samples[max(samples)]


def _lasting(experiment: Experiment) -> object:
    """What is worth a write: results, and the settings, which an older file lacks."""
    return [(point.settings, [(cell.ended, cell.loss) for cell in point.cells]) for point in experiment.points]


def _file(experiment: Experiment) -> Path:
    return paths.home() / "experiments" / f"{experiment.id}.json"


def _read(folder: Path, id: str = "*") -> list[Experiment]:
    """A damaged file is left out. Its runs are still there, among the sweep cells."""
    found = []
    for file in folder.glob(f"{id}.json"):
        with suppress(OSError, ValidationError):
            found.append(Experiment.model_validate_json(patiently(file.read_bytes)))
    return found

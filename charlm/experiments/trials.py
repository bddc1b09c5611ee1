"""Live trials: runs that follow the sliders. They are hidden like a sweep's cells, and go unless they are kept."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from charlm.errors import CharlmError
from charlm.experiments import comparison
from charlm.experiments import store as experiments
from charlm.experiments.sweeps import written
from charlm.runs import store
from charlm.runs.locks import locked
from charlm.runs.outcome import loss_text
from charlm.runs.planning import Plan, create, stem_of
from charlm.runs.record import ACTIVE, update_record
from charlm.runs.run import Run
from charlm.runs.worker import worker

TAG = "trial"
SHOWN, STORED = 6, 10  # a few more than are shown, for Back
MOST_NAMED = 3  # settings in a trial's name


def find(ids: Sequence[str]) -> list[Run]:
    """Those that are still there, oldest first."""
    there = {run.id: run for run in store.list_runs(cells=True)}
    return [there[id] for id in dict.fromkeys(ids) if id in there][-SHOWN:]


def is_of(run: Run, plan: Plan, seed: int) -> bool:
    record = run.record
    own = record.settings, run.data.hash, record.seed, record.device, record.parent and record.parent.id
    return own == (plan.settings, plan.dataset.corpus.hash, seed, plan.device, plan.parent and plan.parent.id)


def start(plan: Plan, seed: int, before: Sequence[Run]) -> list[Run]:
    """Stop the trial that trains, and start this one. Returns the trials to show: those that compare with it."""
    begun = [run for run in before if len(run.history().val_loss) > 1 or run.status == "diverged"]  # have a curve
    stop()
    run = create(plan, seed, store.free_name(None, TAG), tags={TAG: "", store.CELL: TAG})
    worker().submit(run)
    task = comparison.task_of(run)
    alike = [each for each in begun if comparison.task_of(each) == task and not is_of(each, plan, seed)]
    return [*alike, run][-SHOWN:]


def stop() -> None:
    """As a pause, which spares the next trial the wait for a final evaluation."""
    for run in reversed(worker().queue()):
        if TAG in run.tags:
            with suppress(CharlmError):  # it has just ended
                worker().pause(run)


def forget(spared: Callable[[str], object], newest: int = STORED) -> None:
    """Delete the trials but for the newest, and those whose id is `spared`."""
    for run in [run for run in store.list_runs(cells=True) if TAG in run.tags][newest:]:
        with suppress(CharlmError):  # it still trains, or another tab has got there first
            if not spared(run.id):
                store.delete(run)


def forget_all(spared: Callable[[str], object]) -> None:
    """With the runs of their checks."""
    forget(spared, newest=0)
    experiments.forget("check", spared)


def keep(run: Run) -> Run:
    """Make it a run like any other."""
    if TAG not in run.record.tags:
        return run
    with locked(run.id, "The trial is still training: let it end first."):
        record = update_record(run.folder, tags={})
    return store.rename(run, store.free_name(None, stem_of(record)))


def names(runs: Sequence[Run]) -> list[str]:
    """What sets each apart: its preset, and the settings that differ among the trials of that preset."""
    starts = [_start(run) for run in runs]
    found = []
    for run, own in zip(runs, starts, strict=True):
        alike = [each for each, other in zip(runs, starts, strict=True) if other == own]
        values = {name: column[alike.index(run)] for name, column in comparison.differences(alike).items()}
        words = [f"{name}={written(value)}" for name, value in values.items() if value is not None]
        words = [own] * (len(set(starts)) > 1 or not words) + words
        found.append(", ".join(words[:MOST_NAMED]) + ", …" * (len(words) > MOST_NAMED))
    return found


def change(before: Run, after: Run) -> str:
    """What differs between two trials, as `n_head 2 → 4`."""
    if _start(before) != _start(after):
        return f"{_start(before)} → {_start(after)}"
    pairs = comparison.differences([before, after]).items()
    words = [f"{name} {written(old)} → {written(new)}" for name, (old, new) in pairs]
    return ", ".join(words[:MOST_NAMED]) + ", …" * (len(words) > MOST_NAMED) or "The same settings"


def effect(runs: Sequence[Run]) -> str:
    """One line on what the last change did."""
    after = runs[-1]
    if len(runs) == 1:
        return "The first trial. Move a slider, and the next one starts."
    before, what = runs[-2], change(*runs[-2:])
    if (status := after.status) != "finished":
        return f"{what}: " + {"diverged": "it diverged.", "failed": "it failed."}.get(
            status, "training…" if status in ACTIVE else "it was cut short."
        )
    (group,) = comparison.groups([before, after])
    name, new = group.unit if group.in_bits else "val loss", (after.val_loss or 0) * group.factor(after)
    if before.status != "finished" or before.val_loss is None:
        how = "diverged" if before.status == "diverged" else "did not finish"
        return f"{what}: {name} {loss_text(new)}. The trial before {how}."
    old = before.val_loss * group.factor(before)
    gap = round(new, 3) - round(old, 3)  # of the figures shown
    verdict = f"{loss_text(abs(gap))} {'lower' if gap < 0 else 'higher'}" if gap else "the same"
    return f"{what}: {name} {loss_text(old)} → {loss_text(new)}, {verdict} on this seed."


def _start(run: Run) -> str:
    return run.record.preset + ", fine-tuned" * bool(run.record.parent)

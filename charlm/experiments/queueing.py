"""Experiments in the app's worker. Their runs give way to a click on Train."""

from contextlib import suppress

from charlm.errors import CharlmError
from charlm.experiments import store
from charlm.experiments.design import Design, replace_deleted
from charlm.experiments.record import Experiment, Kind
from charlm.runs.record import ACTIVE, RESUMABLE
from charlm.runs.worker import worker


def start(design: Design) -> Experiment:
    experiment, runs = design.create_once()
    for run in runs:
        worker().submit(run, background=True)
    return experiment


def cancel(experiment: Experiment) -> None:
    """From the back, so that the worker starts none of them in the meantime."""
    for run in reversed(store.runs_of(experiment).values()):
        with suppress(CharlmError):  # it has just ended, or been deleted
            if run.status in ACTIVE:
                worker().stop(run)


def cancel_all(kind: Kind) -> None:
    for run in reversed(worker().queue()):
        if kind in run.tags:
            with suppress(CharlmError):
                worker().pause(run)


def go_on(experiment: Experiment) -> None:
    for run in store.runs_of(experiment).values():
        if run.status in RESUMABLE:
            worker().submit(run, background=True)


def train_deleted(experiment: Experiment) -> None:
    for run in replace_deleted(experiment):
        worker().submit(run, background=True)

"""Live: each change of the controls starts a trial, and the chart keeps the last few."""

import html
import threading
from contextlib import suppress
from dataclasses import replace

import streamlit as st

from charlm.errors import CharlmError
from charlm.experiments import comparison, queueing, trials
from charlm.own.trust import is_trusted
from charlm.runs.planning import Plan
from charlm.runs.record import ACTIVE
from charlm.runs.run import Run
from charlm.talks.store import slides_using
from pages.train import live, written
from pages.train.choice import Setup
from viz.curves import Axis
from viz.loss import Trained
from viz.trials import trials_chart
from viz.ui import controls, url
from viz.ui.frames import News

_starting = threading.Lock()  # a rerun begins while the one before it may still be running


def is_on() -> bool:
    return url.flag("live")


def switch() -> None:
    def switched() -> None:
        if not is_on():
            stop()
            url.update(trials=None, checked=None, moved=None)

    controls.toggle(
        "Live", "live", on_change=switched, help="Start a new training, a trial, whenever a control changes"
    )


def stop() -> None:
    trials.stop()
    queueing.cancel_all("check")


def shown(view: url.View) -> list[Run]:
    found = trials.find(view.params.get("trials", "").split(","))
    return [run for run in found if comparison.task_of(run) == comparison.task_of(found[-1])]


def start(plan: Plan, seed: int, view: url.View) -> dict[str, object]:
    """Returns the parameters that show the new trial."""
    queueing.cancel_all("check")
    ids = ",".join(run.id for run in trials.start(plan, seed, shown(view)))
    trials.forget(lambda id: id in ids or slides_using(id))
    return {"trials": ids, "checked": None}


def follow(setup: Setup, trail: url.Trail, actions: int) -> None:
    """Start a trial if the user's last action calls for one. A link or Back starts none, and no new code is run."""
    if not actions or not is_on():
        return
    view, code = trail.view, setup.start.settings.family.code
    with _starting, suppress(CharlmError):  # what is wrong with the plan shows on the page
        plan, last = setup.plan(run_code=bool(code and is_trusted(code))), shown(view)[-1:]
        if trail.actions == actions and not (last and trials.is_of(last[0], plan, setup.seed)):
            # A part of that action, and so no entry of its own in the history.
            view.params["trials"] = str(start(plan, setup.seed, view)["trials"])
            view.params.pop("checked", None)


def keep_button(run: Run) -> None:
    def keep() -> None:
        url.update(run=trials.keep(run).id, step=None)

    kept = trials.TAG not in run.tags
    label, help = ("Kept", None) if kept else ("Keep", "Save the last trial as a run, to look into on the other pages")
    can = not kept and run.status not in ACTIVE and bool(run.snapshots)
    st.button(label, icon=":material/bookmark:", key="keep", on_click=keep, disabled=not can, help=help)


def show(runs: list[Run], active: bool, axis: Axis, places: live.Places) -> None:
    newest, names, (group,) = runs[-1], trials.names(runs), comparison.groups(runs)
    unit, factors = "val loss" + f", {group.unit}" * group.in_bits, [group.factor(run) for run in runs]

    def fetch() -> News:
        last = newest.status not in ACTIVE
        drawn = [Trained(name, run.record, run.history()) for name, run in zip(names, runs, strict=True)]
        line = f'<p class="effect" role="status">{html.escape(trials.effect(runs))}</p>'
        parts = {"figures": line, "written": written.of_run(newest, drawn[-1].history)}
        return News(trials_chart(drawn, factors, axis, unit), parts, last)

    live.lay_out(replace(fetch(), last=not active), fetch, places, newest)

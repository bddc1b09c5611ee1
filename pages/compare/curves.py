"""Compare's first tab: the chosen runs as curves or on a frontier, above their table."""

from collections.abc import Sequence
from functools import lru_cache
from typing import cast

import plotly.graph_objects as go
import streamlit as st

from charlm.errors import CharlmError
from charlm.experiments import comparison
from charlm.runs import store
from charlm.runs.record import ACTIVE
from charlm.runs.run import Run
from pages.compare import code
from pages.compare.refresh import refreshed
from pages.compare.table import ROW, run_table
from viz import compare, curves
from viz.ui import controls, page, url
from viz.ui.chart import Click, chart
from viz.ui.runs import run_label, selected_run

MOST_RUNS = 40
TEST = (
    "The loss on a part of the data that was kept aside. Look only when you have chosen your settings, or it flatters"
)
EXAMPLES = ("names-bigram", "names-wavenet", "names-gated", "names-transformer", "digits", "digits-local", "notes")
LOSSES = {"val": "Validation", "train": "Training, smoothed", "batch": "Each batch"}
COSTS = {"size": "parameters", "time": "seconds"}
VIEWS = {axis: axis.title() for axis in curves.AXES} | {"size": "Best for size", "time": "Best for time"}


def show() -> None:
    with controls.row():
        runs, others = _pick_runs()
        view = controls.segmented("Loss by", "by", VIEWS)
        code.show(runs)
        with controls.more():
            loss = controls.segmented("Curves", "loss", LOSSES, disabled=view in COSTS)
            log_x = controls.toggle("Logarithmic x axis", "log", disabled=view in COSTS)
            whole = controls.toggle("Show the first steep fall too", "whole", disabled=view in COSTS)
            test = controls.toggle("Show the test split", "test", help=TEST)
    if not runs:
        raise CharlmError("Choose the runs to compare.")
    page.credit(*(run.data.source for run in runs))
    if len(set(map(comparison.task_of, runs))) > 1:
        page.note("Losses on different data cannot be ranked, so each corpus has its own panel and its own columns.")
    if view in COSTS and (blown := [run.name for run in runs if comparison.blown_up(run)]):
        page.note(f"Left out, because the loss blew up: {', '.join(blown[:4])}{' and more' * (len(blown) > 4)}.")
    if test and (untested := [run.name for run in runs if not run.data.splits.get("test") or not run.corpus()]):
        page.note(f"No test loss for {', '.join(untested[:4])}: it needs a list of items, and the corpus itself.")

    def toggle(click: Click) -> None:
        ids = [run.id for run in runs]
        url.update(runs=[id for id in ids if id != click.custom] if click.custom in ids else [*ids, click.custom])

    def picture(_training: bool) -> None:
        if view in COSTS:
            chart(_frontiers(runs, others, view), "runs", on_click=toggle)
        else:
            reserve = 46 + ROW * len(runs) if len(runs) <= 4 and not url.presenting() else 0  # a short table fits too
            chart(_curves(runs, cast(curves.Axis, view), loss, log_x, whole), "runs", reserve=reserve)

    refreshed(lambda: any(run.status in ACTIVE for run in runs), bool, picture)
    if not url.presenting():
        with st.spinner("Measuring the test split") if test else st.container():
            run_table(runs, test=test, height=37 + ROW * min(len(runs), 12))


def _pick_runs() -> tuple[list[Run], list[Run]]:
    """The chosen runs, and those to show behind them on a frontier."""
    everything, damaged = store.scan()
    if damaged:
        page.note(f"{len(damaged)} of the run folders cannot be opened: the Runs tab says why.")
    asked = url.view().params.get("runs", "").split(",")
    if len(asked) > MOST_RUNS:
        page.note(f"One chart takes at most {MOST_RUNS} runs, so these are the first {MOST_RUNS}.")
        url.pin(runs=asked[:MOST_RUNS])
    own, examples = [run for run in everything if store.CELL not in run.tags or run.id in asked], store.examples()
    known = {run.id: run for run in (*own, *examples)}
    labels = {id: run_label(run) for id, run in known.items()}
    if any(asked) and known.keys().isdisjoint(asked):
        page.note("The runs that were asked for are no longer here.")
        url.pin(runs=None)
    ids = controls.multiselect("Runs", "runs", labels, _default(own, known), max_selections=MOST_RUNS, wrap=False)
    url.pin(runs=ids)  # so that a copy of the address, or a slide, shows the same later
    return [known[id] for id in ids], own or examples


def _default(own: Sequence[Run], known: dict[str, Run]) -> list[str]:
    """The selected run and the newest on its data. A first run is shown beside the examples on that data."""
    first = known.get(selected_run(), own[0] if own else known[EXAMPLES[0]])
    alike = [run for run in own if run.data.hash == first.data.hash]
    if len(alike) < 2:
        alike += [known[id] for id in EXAMPLES if known[id].data.hash == first.data.hash]
    return list(dict.fromkeys(run.id for run in (first, *alike)))[:4]


def _curves(runs: Sequence[Run], axis: curves.Axis, loss: str, log_x: bool, whole: bool) -> go.Figure:
    panels: dict[compare.Panel, list[compare.Line]] = {}
    for group in comparison.groups(runs):
        about = (
            "a line is an estimate made while training, and its dot is the final result"
            if loss == "val"
            else LOSSES[loss].lower()
        )
        title = group.name if len(group.runs) < len(runs) else f"On {group.name}: {about}"
        lines = panels[compare.Panel(title, group.unit)] = []
        for run in group.runs:
            try:
                lines.append(_line(run, axis, loss, group.factor(run, "val" if loss == "val" else "train")))
            except CharlmError as error:
                page.message(str(error))
    name = "val loss" if loss == "val" else "train loss"
    return compare.loss_curves(panels, axis, name, log_x=log_x, whole=whole or loss == "batch")


def _line(run: Run, axis: curves.Axis, loss: str, factor: float) -> compare.Line:
    record, history = run.record, run.history()
    drawn = _thinned(run, axis, history.step, len(history.val_loss))
    x, y = {"val": drawn.val, "train": drawn.smoothed, "batch": drawn.raw}[loss]
    result = None
    if loss == "val" and record.val_loss is not None and record.result_step is not None:
        result = float(curves.place(record, history, record.result_step, axis)), record.val_loss * factor
    remark = "diverged" if record.status == "diverged" else ""
    return compare.Line(run.id, run.name, (x, y * factor), result, comparison.blown_up(run), remark)


@lru_cache(maxsize=4 * MOST_RUNS)
def _thinned(run: Run, axis: curves.Axis, *_version: int) -> curves.Curves:
    return curves.curves(run.record, run.history(), axis)


def _frontiers(chosen: Sequence[Run], others: Sequence[Run], view: str) -> go.Figure:
    corpora = {run.data.hash for run in chosen}
    pool = [
        run for run in dict.fromkeys([*chosen, *others]) if run.data.hash in corpora and not comparison.blown_up(run)
    ]
    panels = {}
    for group in comparison.groups(pool):
        dots = [
            compare.Dot(run.id, run.name, cost, loss * group.factor(run), run in chosen)
            for run in group.runs
            if (loss := run.val_loss) is not None
            and (cost := run.record.parameters if view == "size" else comparison.seconds(run))
        ]
        if dots:
            panels[compare.Panel(f"On {group.name}", group.unit)] = dots
    if not panels:
        raise CharlmError("None of these runs has a result to rank.")
    return compare.frontiers(panels, COSTS[view])

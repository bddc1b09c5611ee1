"""What ladders and sweeps share on the page: starting one, and watching it fill in."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress

import plotly.graph_objects as go
import streamlit as st

from charlm.errors import CharlmError
from charlm.experiments import queueing, store
from charlm.experiments.design import Design
from charlm.experiments.record import Experiment
from charlm.runs.worker import worker
from pages.compare.all_runs import confirm_delete
from pages.compare.refresh import refreshed
from viz.ui import controls, page, url
from viz.ui.chart import Click, chart

MOST_QUEUED_SHOWN = 8


def start_button(design: Design | None, key: str) -> None:
    """The button says what it will cost. `key` is the URL parameter that names the experiment on show."""
    label = "No runs"
    if design:
        label = f"{len(design.plans) * design.seeds} runs, about {page.duration(design.seconds(), tenths=False)}"
    play(label, (lambda: design) if design else None, key)


def play(label: str, design: Callable[[], Design] | None, key: str) -> None:
    def start() -> dict[str, str]:
        return {key: queueing.start(design()).id} if design else {}

    controls.start_button(label, "start", start, type="primary", icon=":material/play_arrow:", disabled=not design)


def watch(
    experiments: Sequence[Experiment],
    key: str,
    draw: Callable[[Experiment], go.Figure],
    on_choice: Callable[[], None] | None = None,
) -> None:
    """The chosen one of `experiments`, redrawn while it trains, above a line with its progress and its buttons."""
    labels = {one.id: _label(one) for one in experiments}
    chosen = controls.choice(key, labels)[0]
    experiment = next(one for one in experiments if one.id == chosen)
    url.pin(**{key: chosen if experiment.cells else None})  # so that a copy of the address shows the same later

    def clicked(click: Click) -> None:
        if isinstance(click.custom, int) and (runs := store.measured(experiment).points[click.custom].runs):
            url.update(tab=None, runs=runs)

    def show(now: Experiment) -> None:
        on_click = None if now.example or not now.cells else clicked
        chart(draw(now), key, reserve=0 if url.presenting() else 50, on_click=on_click)
        if url.presenting() or (len(experiments) == 1 and not now.cells):
            return
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            controls.select("Showing", key, labels, label_visibility="collapsed", width=380, on_change=on_choice)
            page.text(_progress(now) if now.cells else "", muted=True)
            if now.cells and not now.example:
                _buttons(now)
        for point in now.points:
            if point.problem:
                page.text(f"{point.label} is invalid: {point.problem}", muted=True)

    refreshed(lambda: store.measured(experiment), lambda now: now.active, show)


def _label(experiment: Experiment) -> str:
    when = "example" if experiment.example else time.strftime("%d %b %H:%M:%S", time.localtime(experiment.created))
    return f"{experiment.title} ({when if experiment.cells else 'not trained yet'})"


def _progress(experiment: Experiment) -> str:
    cells = experiment.cells
    done = [cell for cell in cells if cell.ended]
    seconds = page.duration(sum(cell.seconds for cell in done), tenths=False)
    if experiment.example:
        return f"Measured on {len(cells)} runs that are not kept here. The blue button trains your own."
    return f"{len(done)} of {len(cells)} runs done" + (f", in {seconds} of training" if done else "")


def _buttons(experiment: Experiment) -> None:
    if experiment.active:
        _queue()
        st.button("Cancel", icon=":material/close:", key="cancel", on_click=queueing.cancel, args=(experiment,))
        return
    if experiment.resumable:
        st.button("Continue", icon=":material/play_arrow:", key="continue", on_click=queueing.go_on, args=(experiment,))
    if count := len(experiment.missing):
        label = f"Train {count} deleted run{'s' * (count > 1)} again"
        st.button(label, icon=":material/replay:", key="again", on_click=queueing.train_deleted, args=(experiment,))
    if firsts := [run for point in experiment.points for run in point.runs[:1]]:
        st.button(
            "Curves", icon=":material/show_chart:", key="curves", on_click=lambda: url.update(tab=None, runs=firsts)
        )
    if st.button("Delete", icon=":material/delete:", key="delete-experiment"):
        confirm_delete(list(store.runs_of(experiment).values()), lambda: store.delete(experiment), experiment.id)


def _queue() -> None:
    with st.popover("Queue", icon=":material/list:", key="queue"):
        queue = worker().queue()
        for run in queue[:MOST_QUEUED_SHOWN]:
            with suppress(CharlmError), st.container(horizontal=True, vertical_alignment="center", wrap=False):
                page.text(f"{run.name} ({run.status})")
                st.button("Cancel", type="tertiary", key=f"cancel-{run.id}", on_click=worker().stop, args=(run,))
        if len(queue) > MOST_QUEUED_SHOWN:
            page.text(f"and {len(queue) - MOST_QUEUED_SHOWN} more", muted=True)
        page.text("A click on Train goes ahead of these." if queue else "Another charlm is training it.", muted=True)

"""Is this real? and Try all values: a small experiment in the trials' place."""

from collections.abc import Callable

import streamlit as st

from charlm.config import Settings
from charlm.experiments import checks, comparison, queueing, store
from charlm.experiments.design import Design
from charlm.experiments.record import Experiment
from charlm.runs.planning import Plan
from charlm.runs.run import Run
from charlm.talks.store import slides_using
from pages.train.choice import Setup
from viz.sweep import sweep
from viz.ui import controls, page, settings, url
from viz.ui.chart import live_chart
from viz.ui.frames import News


def buttons(setup: Setup, current: Settings, runs: list[Run]) -> None:
    differing = set(comparison.differences(runs[-2:])) - {"seed"}
    help = "Was the difference only luck? This trains the last two trials again, with five new seeds each"
    _button("Is this real?", "real", lambda: checks.repeat(*runs[-2:]), disabled=not differing, help=help)

    name = controls.choice("moved", setup.names(current), "lr")[0]
    values = settings.valid_values(current, name, setup.start.settings)

    def all_values() -> Design:
        def plan_with(value: object) -> Plan:
            return setup.plan(settings.with_context(current, name, value), run_code=True)

        return checks.all_values(name, values, plan_with, setup.plan(run_code=True), setup.seed)

    help = f"Train once for each value of `{name}`, the control that you moved last"
    _button("Try all values", "all-values", all_values, disabled=len(values) < 2, help=help)


def named() -> Experiment | None:
    check = store.find(url.get("checked", ""))
    if check and check.kind == "check":
        return check
    url.pin(checked=None)
    return None


def close_button(check: Experiment) -> None:
    def close() -> None:
        queueing.cancel(check)
        url.update(checked=None)

    st.button("Back to the trials", icon=":material/arrow_back:", on_click=close, key="close-check")


def show(check: Experiment) -> None:
    def fetch() -> News:
        now = store.measured(check)
        return News(sweep(now, said=checks.answer(now) if checks.REPEATED in now.axes else None), {}, not now.active)

    for point in check.points:
        if point.problem:
            page.note(f"{point.label} is invalid: {point.problem}")
    live_chart(fetch(), "check", fetch)


def _button(label: str, key: str, design: Callable[[], Design], **button: object) -> None:
    def start() -> dict[str, str]:
        check = queueing.start(design())
        store.forget("check", but=check.id, shown=slides_using)
        return {"checked": check.id}

    controls.start_button(label, key, start, **button)

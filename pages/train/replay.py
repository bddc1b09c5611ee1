"""A run's training played back under a slider. A handout has this in place of a live training."""

import plotly.graph_objects as go

from charlm import paths
from charlm.runs import store
from charlm.runs.metrics import History
from charlm.runs.planning import Plan
from charlm.runs.record import ACTIVE
from charlm.runs.run import Run
from pages.train import live, said
from viz.curves import Axis
from viz.ui import controls, page, runs, url
from viz.ui.chart import place, scrub

STOPS = 24


def is_on() -> bool:
    return url.flag("replay")


def pick(plan: Plan | None, seed: int) -> Run | None:
    """Where the view names no run, one that is like what Train would start. A handout brings a `stand-in` too."""
    if not plan or url.get("run", runs.LATEST) != runs.LATEST:
        return live.pick(plan)
    view = url.view()
    if plan.parent:
        view.runs["parent"] = plan.parent.id
    if not (run := _nearest(plan) or view.passing.get("stand-in", lambda *_: None)(plan, seed)):
        with page.slots().notes:
            page.message("This model has not been trained on this data yet, so there is no recording.")
        return None
    view.runs["run"] = run.id
    page.text(runs.run_label(run), muted=True)
    page.credit(run.data.source)
    if _differs(run, plan):
        page.note("This is a recording of a similar training, whose settings were not all the same.")
    return run


def show(run: Run, axis: Axis, places: live.Places) -> None:
    history, news = run.history(), live.reporter(run, axis)
    if (view := url.view()).shown is not None:
        view.shown |= {"step"}  # no slide can have kept this slider
    steps = {step: f"{step:,}" for step in _stops(history)}
    ending = news().figure.layout

    def draw(step: int) -> go.Figure:
        figure = news(step).figure
        return figure.update_layout(xaxis_range=ending.xaxis.range, yaxis=ending.yaxis)

    shown = controls.choice("step", steps, history.step)[0]
    said.generate(run, history.until(shown))
    now = news(shown)
    with places.chart:
        place(now, "figures")
        scrub(draw, steps, "loss", "step", history.step, param="step")
    if places.samples:
        with places.samples:
            place(now, "written")


def _nearest(plan: Plan) -> Run | None:
    """At best it has the very same settings. The user's own come newest first, and so win a tie."""
    wanted = (plan.settings.model, plan.dataset.corpus.hash, plan.parent and plan.parent.id)
    recordings = map(Run, sorted((paths.bundled() / "recordings").glob("*/")))  # runs without their weights
    ended = (
        run
        for run in (*store.list_runs(), *store.examples(), *recordings)
        if run.status not in ACTIVE and run.record.step
    )
    return min(
        (run for run in ended if _kind(run) == wanted),
        key=lambda run: (_differs(run, plan), run.example * abs(run.record.parameters - plan.parameters)),
        default=None,
    )


def _kind(run: Run) -> tuple[str, str, str | None]:
    return run.settings.model, run.data.hash, run.record.parent.id if run.record.parent else None


def _differs(run: Run, plan: Plan) -> bool:
    """`keep` only chooses a snapshot afterwards."""
    s, planned = run.settings, plan.settings
    names = (name for name in s.declared if s.applies(name) and name != "keep")
    return s.family.code != planned.family.code or any(getattr(s, n) != getattr(planned, n, None) for n in names)


def _stops(history: History) -> list[int]:
    """The first steps at which it wrote something, since most changes there, and then steps at equal distances."""
    evenly = (round(history.step * stop / STOPS) for stop in range(STOPS + 1))
    return sorted({*sorted(history.samples)[:3], *evenly})

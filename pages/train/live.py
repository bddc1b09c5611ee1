"""A run while it trains: its figures, its loss and what it writes, redrawn several times a second."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from charlm.data.bigram import counted_bigram_loss
from charlm.errors import CharlmError
from charlm.experiments.comparison import task_of
from charlm.runs import store
from charlm.runs.planning import Plan
from charlm.runs.record import ACTIVE, Status
from charlm.runs.run import Run
from pages.train import figures, said, written
from viz import theme
from viz.curves import Axis
from viz.loss import Trained, empty_chart, loss_chart
from viz.ui import controls, page, runs, stage, url
from viz.ui.chart import live_chart, place
from viz.ui.frames import News


class Places(NamedTuple):
    chart: DeltaGenerator
    samples: DeltaGenerator | None  # while More is open, it has their place


def pick(plan: Plan | None) -> Run | None:
    """The run to show. A slide that names none opens untrained, unless its run is training now, or is past Train."""
    if plan and url.presenting() and url.get("run", runs.LATEST) == runs.LATEST:
        own, wanted = store.list_runs(), (plan.settings, plan.dataset.corpus.hash)
        going, trained = [run for run in own if (run.settings, run.data.hash) == wanted], stage.trained()
        going = [run for run in going if (run.status in ACTIVE if trained is None else trained)]
        if not going:
            labels = {runs.LATEST: "untrained"} | {run.id: runs.run_label(run) for run in (*own, *store.examples())}
            controls.select("Run", "run", labels, label_visibility="collapsed", width=270)
            return None
        url.pin(run=going[0].id)
    return runs.pick_run(example=_example(plan), unstarted=True, sound=True, label_visibility="collapsed")


def _example(plan: Plan | None) -> str:
    """For sound, the one that is most like the planned run: first in its data, and then in its settings."""
    if not (plan and plan.settings.family.hears):
        return "names-wavenet"

    def distance(run: Run) -> tuple[bool, int]:
        differing = dict(run.settings).items() - dict(plan.settings).items()
        return run.data.hash != plan.dataset.corpus.hash, len(differing)

    return min(filter(runs.hears, store.examples()), key=distance).id


def reporter(run: Run, axis: Axis) -> Callable[..., News]:
    """What there is to show of the run: now, or as it was at an earlier step."""
    (ancestors, previous), on_stage = _relatives(run), url.presenting()

    def news(step: int | None = None) -> News:
        status, now = run.status, _trained(run)
        if step is not None and step < now.history.step:
            status, record = "running", now.record.model_copy(update={"status": "running", "result_step": None})
            now = Trained(now.name, record, now.history.until(step))
        parts = {
            "figures": figures.of_run(run, status, now.history, on_stage),
            "written": written.of_run(run, now.history, *ancestors[:1]),
        }
        chart = loss_chart(now, axis, theme.run_colour(run.id), ancestors, previous, on_stage)
        return News(chart, parts, status not in ACTIVE)

    return news


def show(run: Run, status: Status, axis: Axis, places: Places) -> None:
    fetch = reporter(run, axis)
    lay_out(replace(fetch(), last=status not in ACTIVE), fetch, places, run)  # as the buttons above have it


def show_untrained(plan: Plan, places: Places) -> None:
    """The same places as a run has, so that nothing moves when it starts."""
    levels = {
        "uniform guess": math.log(plan.dataset.tokenizer.vocab_size),
        "counted bigram": counted_bigram_loss(plan.dataset),
    }
    sound = plan.settings.family.hears
    state = "not started" if plan.parent else "untrained"
    blank = {f"step ({state})": f"0 / {plan.settings.steps:,}", "train loss": "–", "val loss": "–"}
    parts = {"figures": page.stats_html(blank), "written": written.nothing(sound)}
    news = News(empty_chart(levels, plan.settings.steps, sound, url.presenting()), parts, last=True)
    page.credit(plan.dataset.corpus.source)
    lay_out(news, lambda: news, places)


def lay_out(news: News, fetch: Callable[[], News], places: Places, run: Run | None = None) -> None:
    with places.chart:
        place(news, "figures")
        live_chart(news, "loss", fetch)
    if places.samples:
        with places.samples:
            with (listing := st.empty()):
                place(news, "written")
            if run and said.generate(run, run.history()):
                with listing:
                    place(fetch(), "written")


def _trained(run: Run) -> Trained:
    return Trained(run.name, run.record, run.history())


def _relatives(run: Run) -> tuple[list[Trained], Trained | None]:
    """The runs that it continues, and else the one before it whose losses compare with its own."""
    own = store.list_runs()
    by_id = {other.id: other for other in (*own, *store.examples())}
    ancestors: list[Trained] = []
    record, trained_here = run.record, stage.trained() is not None
    with suppress(CharlmError):  # a damaged relative is left out
        while record.parent and (parent := by_id.pop(record.parent.id, None)):
            ancestors.append(_trained(parent))
            record = parent.record
        for other in () if run.record.parent or run.example else own:
            rehearsal = url.presenting() and other.settings == run.settings
            stranger = trained_here and other.settings.model not in (run.settings.model, stage.model_before())
            if other.record.status == "diverged" or rehearsal or stranger:
                continue
            alike = (task_of(other), other.data.splits) == (task_of(run), run.data.splits)
            if alike and other.record.created < record.created and other.val_loss is not None and not other.tags:
                return ancestors, _trained(other)
    return ancestors, None

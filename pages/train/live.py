"""A run while it trains: its figures, its loss and what it writes, redrawn several times a second."""

import html
from contextlib import suppress
from dataclasses import replace

import numpy as np
import streamlit as st

from charlm import presets
from charlm.errors import CharlmError
from charlm.runs import store
from charlm.runs.metrics import History
from charlm.runs.record import ACTIVE, Status
from charlm.runs.run import Run
from charlm.runs.worker import worker
from viz import theme
from viz.curves import Axis
from viz.loss import Trained, loss_chart
from viz.ui import page
from viz.ui.chart import live_chart, place
from viz.ui.frames import News

EARLIER_STEPS = 6
LONG_ITEM = 10  # characters on average, past which two columns would cut items short
NEWER_OPTIMIZERS = {"kfac": "K-FAC", "muon": "Muon"}


def show(run: Run, status: Status, axis: Axis) -> None:
    ancestors, previous = _relatives(run)
    layout = run.data.kind + " long" * (run.data.characters["train"] > LONG_ITEM * run.tokenizer.counts[0])

    def fetch() -> News:
        last, now = run.status not in ACTIVE, _trained(run)
        figures = page.stats_html(_figures(run, now.history)) + _departures(run)
        written = f'<div class="written {layout}">{_latest(run, now.history)}{_earlier(now.history)}</div>'
        figure = loss_chart(now, axis, theme.run_colour(run.id), ancestors, previous)
        return News(figure, {"figures": figures, "written": written}, last)

    news = replace(fetch(), last=status not in ACTIVE)  # as the buttons above have it
    left, right = st.columns([2, 1], gap="medium")
    with left:
        place(news, "figures")
        live_chart(news, "loss", fetch)
    with right:
        place(news, "written")


def _trained(run: Run) -> Trained:
    return Trained(run.name, run.record, run.history())


def _relatives(run: Run) -> tuple[list[Trained], Trained | None]:
    """The runs that it continues, and else the one before it whose losses compare with its own."""
    runs = store.list_runs()
    by_id = {other.id: other for other in (*runs, *store.examples())}
    ancestors: list[Trained] = []
    record = run.record
    with suppress(CharlmError):  # a damaged relative is left out
        while record.parent and (parent := by_id.pop(record.parent.id, None)):
            ancestors.append(_trained(parent))
            record = parent.record
        for other in () if run.record.parent or run.example else runs:
            if other.record.status == "diverged":
                continue
            alike = (other.data.hash, other.data.splits) == (run.data.hash, run.data.splits)
            if alike and other.record.created < record.created and other.val_loss is not None and not other.tags:
                return ancestors, _trained(other)
    return ancestors, None


def _figures(run: Run, history: History) -> dict[str, str]:
    record, status, step = run.record, run.status, history.step
    recent = max(0, min(step - 1, int(np.searchsorted(history.seconds, history.seconds[-1] - 3))))
    first = recent if status == "running" else 0
    pace = (step - first) / max(history.seconds[-1] - history.seconds[first], 1e-9)  # steps a second
    figures = {f"step ({status})": f"{step:,} / {record.settings.steps:,}"}
    if record.val_loss is not None and record.train_loss is not None and status not in ACTIVE:
        figures |= {"train loss, subset": f"{record.train_loss:.3f}", "val loss, whole split": f"{record.val_loss:.3f}"}
        if record.settings.tokenizer != "char":
            figures["bits / char"] = f"{run.bits_per_character(record.val_loss):.2f}"
    else:
        figures["train loss, latest"] = f"{history.loss[-20:].mean():.3f}" if step else "–"
        figures["val loss, subset"] = f"{history.val_loss[max(history.val_loss)]:.3f}" if history.val_loss else "–"
    figures["tokens / s"] = f"{float(f'{pace * record.tokens_per_step:.3g}'):,.0f}" if step else "–"
    if status in ACTIVE:
        figures["time left"] = page.duration((record.settings.steps - step) / pace) if step else "–"
    else:
        figures["time"] = page.duration(history.seconds[-1])
    return figures | {"device": record.device}


def _departures(run: Run) -> str:
    s = run.settings
    found = presets.departures(s, run.data.listed)
    if s.applies("norm_bias") and s.norm_bias:
        found.append(f"beta starts at {s.norm_bias:g}")
    if s.optimizer in NEWER_OPTIMIZERS:
        found.append(f"the {NEWER_OPTIMIZERS[s.optimizer]} optimizer")
    return f'<p class="departures">Unlike in the lecture: {", ".join(found)}.</p>' if found else ""


def _latest(run: Run, history: History) -> str:
    if run.status == "queued" and (ahead := worker().queue()[:1]) and ahead != [run] and not ahead[0].tags:
        return f"<h2>This run waits for {html.escape(ahead[0].name)} to end</h2>"
    if not history.samples:
        return "<h2>What it writes will appear here</h2>"
    step = max(history.samples)
    lines = "".join(f"<li>{html.escape(text) or '&nbsp;'}</li>" for text in history.samples[step])
    return f"<h2>What it writes at step {step:,}</h2><ul>{lines}</ul>"


def _earlier(history: History) -> str:
    """A line from each of a few earlier steps, each later than the one before by about the same factor."""
    steps = sorted(history.samples)[:-1]
    wanted = np.geomspace(4, steps[-1] + 4, EARLIER_STEPS) - 4 if steps else ()
    chosen = sorted({steps[np.abs(np.array(steps) - step).argmin()] for step in wanted})
    lines = {step: " ".join(history.samples[step]).replace("\n", "↵") for step in chosen}
    rows = "".join(f"<dt>{step:,}</dt><dd>{html.escape(line)}</dd>" for step, line in lines.items())
    return f"<h2>At earlier steps</h2><dl>{rows}</dl>" if rows else ""

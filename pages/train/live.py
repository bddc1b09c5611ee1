"""A run while it trains: its figures, its loss and what it writes, redrawn several times a second."""

import html
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from streamlit.delta_generator import DeltaGenerator

from charlm.data.bigram import counted_bigram_loss
from charlm.errors import CharlmError
from charlm.runs import store
from charlm.runs.metrics import History
from charlm.runs.outcome import loss_text
from charlm.runs.planning import Plan
from charlm.runs.record import ACTIVE, Status
from charlm.runs.run import Run
from charlm.runs.worker import worker
from viz import theme
from viz.curves import Axis
from viz.loss import Trained, empty_chart, loss_chart
from viz.ui import controls, page, runs, stage, url
from viz.ui.chart import live_chart, place
from viz.ui.frames import News

EARLIER_STEPS = 6
LONG_ITEM = 10  # characters on average, past which two columns would cut items short
NOTHING_WRITTEN = "<h2>What it writes will appear here</h2>"
BLANK = "&nbsp;"
NEWER_OPTIMIZERS = {"kfac": "K-FAC", "muon": "Muon"}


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
    return runs.pick_run(example="names-wavenet", unstarted=True, label_visibility="collapsed")


def reporter(run: Run, axis: Axis) -> Callable[..., News]:
    """What there is to show of the run: now, or as it was at an earlier step."""
    (ancestors, previous), on_stage = _relatives(run), url.presenting()

    def news(step: int | None = None) -> News:
        status, now = run.status, _trained(run)
        if step is not None and step < now.history.step:
            status, record = "running", now.record.model_copy(update={"status": "running", "result_step": None})
            now = Trained(now.name, record, now.history.until(step))
        figures = page.stats_html(_figures(run, status, now.history, on_stage))
        parts = {
            "figures": figures + ("" if on_stage else _departures(run)),
            "written": written(run, now.history, *ancestors[:1]),
        }
        return News(loss_chart(now, axis, theme.run_colour(run.id), ancestors, previous), parts, status not in ACTIVE)

    return news


def show(run: Run, status: Status, axis: Axis, places: Places) -> None:
    fetch = reporter(run, axis)
    lay_out(replace(fetch(), last=status not in ACTIVE), fetch, places)  # as the buttons above have it


def show_untrained(plan: Plan, places: Places) -> None:
    """The same places as a run has, so that nothing moves when it starts."""
    levels = {
        "uniform guess": math.log(plan.dataset.tokenizer.vocab_size),
        "counted bigram": counted_bigram_loss(plan.dataset),
    }
    figures = {"step (untrained)": f"0 / {plan.settings.steps:,}", "train loss": "–", "val loss": "–"}
    parts = {"figures": page.stats_html(figures), "written": f'<div class="written">{NOTHING_WRITTEN}</div>'}
    news = News(empty_chart(levels, plan.settings.steps), parts, last=True)
    lay_out(news, lambda: news, places)


def lay_out(news: News, fetch: Callable[[], News], places: Places) -> None:
    with places.chart:
        place(news, "figures")
        live_chart(news, "loss", fetch)
    if places.samples:
        with places.samples:
            place(news, "written")


def written(run: Run, history: History, parent: Trained | None = None) -> str:
    layout = run.data.kind + " long" * (run.data.characters["train"] > LONG_ITEM * run.tokenizer.counts[0])
    layout = layout if run.tokenizer.separator == "\n" else "text"  # items of several lines stand as passages
    if run.record.parent and 0 in history.samples:
        inherited = parent and parent.history.samples.get(run.record.parent.step)  # step 0 has the new tokens already
        before = _samples("What it wrote before fine-tuning", inherited or history.samples[0])
        return f'<div class="written pair {layout}">{before}{_latest(run, history)}</div>'
    return f'<div class="written {layout}">{_latest(run, history)}{_earlier(history)}</div>'


def _trained(run: Run) -> Trained:
    return Trained(run.name, run.record, run.history())


def _relatives(run: Run) -> tuple[list[Trained], Trained | None]:
    """The runs that it continues, and else the one before it whose losses compare with its own."""
    own = store.list_runs()
    by_id = {other.id: other for other in (*own, *store.examples())}
    ancestors: list[Trained] = []
    record = run.record
    with suppress(CharlmError):  # a damaged relative is left out
        while record.parent and (parent := by_id.pop(record.parent.id, None)):
            ancestors.append(_trained(parent))
            record = parent.record
        for other in () if run.record.parent or run.example else own:
            if other.record.status == "diverged":
                continue
            alike = (other.data.hash, other.data.splits) == (run.data.hash, run.data.splits)
            if alike and other.record.created < record.created and other.val_loss is not None and not other.tags:
                return ancestors, _trained(other)
    return ancestors, None


def _figures(run: Run, status: Status, history: History, on_stage: bool) -> dict[str, str]:
    record, step = run.record, history.step
    recent = max(0, min(step - 1, int(np.searchsorted(history.seconds, history.seconds[-1] - 3))))
    first = recent if status == "running" else 0
    pace = (step - first) / max(history.seconds[-1] - history.seconds[first], 1e-9)  # steps a second
    figures = {f"step ({status})": f"{step:,} / {record.settings.steps:,}"}
    if record.val_loss is not None and record.train_loss is not None and status not in ACTIVE:
        kept = f"step {record.result_step:,}" if status == "diverged" else None  # its best snapshot, not its last
        margin = f" ± {loss_text(record.val_margin, 2)}" if record.val_margin else ""
        figures[f"train loss, {kept or 'subset'}"] = loss_text(record.train_loss)
        figures[f"val loss, {kept or 'whole split'}"] = loss_text(record.val_loss) + margin
        if record.settings.tokenizer != "char":
            figures["bits / char"] = loss_text(run.bits_per_character(record.val_loss), 2)
    else:
        figures["train loss, latest"] = loss_text(history.loss[-20:].mean()) if step else "–"
        figures["val loss, subset"] = loss_text(history.val_loss[max(history.val_loss)]) if history.val_loss else "–"
    if record.imported:
        return {"weights": "imported"} | dict(list(figures.items())[1:])
    if record.earlier and history.earlier_loss:
        name, before = record.earlier[0].name[:20], record.parent and record.parent.earlier_loss
        if record.earlier_loss is not None and status not in ACTIVE:
            figures[f"val loss on {name}"] = (f"{loss_text(before)} → " if before else "") + loss_text(
                record.earlier_loss
            )
        else:
            figures[f"on {name}, subset"] = loss_text(history.earlier_loss[max(history.earlier_loss)])
    elif not on_stage:
        figures["tokens / s"] = f"{float(f'{pace * record.tokens_per_step:.3g}'):,.0f}" if step else "–"
    if status in ACTIVE:
        figures["time left"] = page.duration((record.settings.steps - step) / pace) if step else "–"
    else:
        figures["time"] = page.duration(history.seconds[-1])
    return figures if on_stage else figures | {"device": record.device}


def _departures(run: Run) -> str:
    s = run.settings
    found = s.family.departures(run.data.listed)
    if s.applies("norm_bias") and s.norm_bias:
        found.append(f"beta starts at {s.norm_bias:g}")
    if s.optimizer in NEWER_OPTIMIZERS:
        found.append(f"the {NEWER_OPTIMIZERS[s.optimizer]} optimizer")
    return f'<p class="departures">Unlike in the lecture: {", ".join(found)}.</p>' if found else ""


def _samples(heading: str, texts: list[str]) -> str:
    return f"<h2>{heading}</h2><ul>{''.join(f'<li>{html.escape(text) or BLANK}</li>' for text in texts)}</ul>"


def _latest(run: Run, history: History) -> str:
    if run.status == "queued" and (ahead := worker().queue()[:1]) and ahead != [run] and not ahead[0].tags:
        return f"<h2>This run waits for {html.escape(ahead[0].name)} to end</h2>"
    if not history.samples:
        return NOTHING_WRITTEN
    step = max(history.samples)
    return _samples(f"What it writes at step {step:,}", history.samples[step])


def _earlier(history: History) -> str:
    """A line from each of a few earlier steps, each later than the one before by about the same factor."""
    steps = sorted(history.samples)[:-1]
    wanted = np.geomspace(4, steps[-1] + 4, EARLIER_STEPS) - 4 if steps else ()
    chosen = sorted({steps[np.abs(np.array(steps) - step).argmin()] for step in wanted})
    lines = {step: " ".join(history.samples[step]).replace("\n", "↵") for step in chosen}
    rows = "".join(f"<dt>{step:,}</dt><dd>{html.escape(line)}</dd>" for step, line in lines.items())
    return f"<h2>At earlier steps</h2><dl>{rows}</dl>" if rows else ""

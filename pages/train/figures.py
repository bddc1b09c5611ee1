"""The figures above a run's loss: how far it is, how good and how fast."""

import numpy as np

from charlm.runs.commands import share_measured
from charlm.runs.metrics import History
from charlm.runs.outcome import loss_text
from charlm.runs.record import ACTIVE, Status
from charlm.runs.run import Run
from viz import terms
from viz.ui import page

NEWER_OPTIMIZERS = {"kfac": "K-FAC", "muon": "Muon"}


def of_run(run: Run, status: Status, history: History, on_stage: bool) -> str:
    """As HTML. A slide has fewer."""
    return page.stats_html(_figures(run, status, history, on_stage)) + ("" if on_stage else _departures(run))


def _figures(run: Run, status: Status, history: History, on_stage: bool) -> dict[str, str]:
    record, step = run.record, history.step
    sound = record.data.kind == "sound"
    bits, unit = ("bits per sample", "samples") if sound else ("bits per character", "tokens")
    recent = max(0, min(step - 1, int(np.searchsorted(history.seconds, history.seconds[-1] - 3))))
    first = recent if status == "running" else 0
    pace = (step - first) / max(history.seconds[-1] - history.seconds[first], 1e-9)  # steps a second
    figures = {f"step ({status})": f"{step:,} / {record.settings.steps:,}"}
    if record.val_loss is not None and record.train_loss is not None and status not in ACTIVE:
        kept = f" at step {record.result_step:,}" * (status == "diverged")  # its best snapshot, not its last
        margin = f" ± {loss_text(record.val_margin, 2)}" if record.val_margin else ""
        figures[f"train loss{kept}"] = loss_text(record.train_loss)
        figures[f"val loss{kept}"] = loss_text(record.val_loss) + margin
        if record.settings.tokenizer != "char" or sound:
            figures[bits] = loss_text(run.bits_per_character(record.val_loss), 2)
    else:
        figures["train loss, latest"] = loss_text(history.loss[-20:].mean()) if step else "–"
        latest = history.val_loss[max(history.val_loss)] if history.val_loss else None
        figures["val loss, estimate"] = "–" if latest is None else loss_text(latest)
        if sound:
            figures[bits] = "–" if latest is None else loss_text(run.bits_per_character(latest), 2)
    if record.imported:
        return {"weights": "imported"} | dict(list(figures.items())[1:])
    if record.earlier and history.earlier_loss:
        name, before = record.earlier[0].name[:20], record.parent and record.parent.earlier_loss
        if record.earlier_loss is not None and status not in ACTIVE:
            figures[f"val loss on {name}"] = (f"{loss_text(before)} → " if before else "") + loss_text(
                record.earlier_loss
            )
        else:
            figures[f"val loss on {name}"] = loss_text(history.earlier_loss[max(history.earlier_loss)])
    elif not on_stage:
        figures[f"{unit} / s"] = f"{float(f'{pace * record.tokens_per_step:.3g}'):,.0f}" if step else "–"
    if status == "running" and (share := share_measured(run.folder)):
        figures["measuring the val loss"] = f"{share:.0%}"
    elif status in ACTIVE:
        figures["time left"] = page.duration((record.settings.steps - step) / pace) if step else "–"
    else:
        figures["time"] = page.duration(history.seconds[-1])
    return figures if on_stage else figures | {"device": record.device}


def _departures(run: Run) -> str:
    s = run.settings
    if s.family.hears:  # no lecture has sound
        return ""
    found = s.family.departures(run.data.listed)
    if s.applies("norm_bias") and s.norm_bias:
        found.append(f"a shift (beta) of {s.norm_bias:g} in each norm at the start")
    if s.optimizer in NEWER_OPTIMIZERS:
        found.append(f"the {NEWER_OPTIMIZERS[s.optimizer]} optimizer")
    return f'<p class="departures">Unlike in the lecture: {terms.explained(", ".join(found))}.</p>' if found else ""

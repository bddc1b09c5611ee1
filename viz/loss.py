"""The Train page's picture: a run's loss as it falls."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import plotly.graph_objects as go

from charlm.presets import PRESETS
from charlm.runs.metrics import History
from charlm.runs.outcome import loss_text
from charlm.runs.record import ACTIVE, Record
from viz import parts, theme
from viz.curves import Axis, Points, curves, place

LABEL = {"font": {"size": 15, "color": theme.MUTED}}
ANCESTORS = 1.5  # their curves get at most so many times the width of the run's own


@dataclass(frozen=True)
class Trained:
    name: str
    record: Record
    history: History


def references(record: Record, of_lecture: bool = True) -> dict[str, float]:
    """The losses to beat. The lecture's holds only for its own corpus and tokens."""
    found = {"uniform guess": math.log(record.data.vocab_size), "counted bigram": record.data.bigram_loss}
    name = record.preset.removeprefix("lecture-").removesuffix("-quick")
    lecture = PRESETS.get(f"lecture-{name}") if of_lecture else None
    if lecture and lecture.lecture_loss and (lecture.data, "char") == (record.data.source, record.settings.tokenizer):
        found["the lecture"] = lecture.lecture_loss
    return found


def loss_chart(
    run: Trained,
    axis: Axis,
    colour: str,
    ancestors: Sequence[Trained] = (),
    previous: Trained | None = None,
    on_stage: bool = False,
) -> go.Figure:
    """`ancestors` are the runs that this one continues, nearest first. The x axis already reaches the last step."""
    record, history = run.record, run.history
    own = curves(record, history, axis)
    traces = []
    if previous:
        points = curves(previous.record, previous.history, axis).val
        loss = previous.record.val_loss  # on the whole split: the curves' subsets differ from run to run
        name = f"previous: {parts.escape(previous.name[:20])}" + (f", val loss {loss_text(loss)}" if loss else "")
        traces.append(line(points, name, theme.FAINT, 2.5))
    drawn = [own]
    for child, parent in zip([run, *ancestors], ancestors, strict=False):
        drawn.append(curves(parent.record, parent.history, axis, child.record.parent and child.record.parent.step))  # type: ignore[arg-type]
    lineage = [run, *ancestors]
    if earlier := record.earlier[0] if record.earlier else None:
        on_earlier = [
            each.val if trained.record.data.hash == earlier.hash else each.earlier
            for trained, each in zip(lineage, drawn, strict=True)
            if earlier.hash in (data.hash for data in (trained.record.data, *trained.record.earlier[:1]))
        ]
        xs, ys = map(np.concatenate, zip(*on_earlier[::-1], strict=True))
        dashed = {"line": {"color": theme.MUTED, "width": 3, "dash": "dash"}}
        traces.append(line((xs, ys), f"validation on {parts.escape(earlier.name[:24])}", "", 0) | dashed)
    unit = "samples" if record.data.kind == "sound" else "tokens"
    name = f"validation, on {history.val_targets:,} {unit}" if history.val_targets else "validation"
    name = f"validation on {parts.escape(record.data.name[:24])}" if earlier else name
    for i, (trained, each) in enumerate(zip(lineage, drawn, strict=True)):
        listed = {"showlegend": i == 0}
        traces += [
            line(each.raw, "each batch", colour, 1, opacity=0.22, showlegend=False, hoverinfo="skip"),
            line(each.smoothed, "train, smoothed", colour, 3, **listed),
        ]
        if trained.record.data.hash == record.data.hash:
            marked = {"mode": "lines+markers" if len(each.val[0]) < 60 else "lines", "marker": {"size": 6}}
            traces.append(line(each.val, name, theme.INK, 2, **listed) | marked)

    levels = references(record, of_lecture=not on_stage)
    shown = np.concatenate(
        [[*levels.values()], *(each.smoothed[1] for each in drawn), *(each.val[1] for each in drawn), own.earlier[1]]
    )
    if previous:
        shown = np.append(shown, min(previous.history.val_loss.values(), default=shown.min()))
    tall = record.status == "diverged" and shown.max() > 3 * levels["uniform guess"]
    sound = record.data.kind == "sound" and not tall
    yaxis, shapes, labels = _tall_frame(levels, shown) if tall else frame(levels, shown, sound, on_stage)
    empty, bits = _bits(yaxis) if sound else ([], {})
    marks = [(step, f"lr {lr:g}") for step, lr in record.rate_changes] + [(0, "fine-tuned")] * bool(ancestors)
    for i, (step, text) in enumerate(marks):
        x = float(place(record, history, step, axis))
        shapes.append(_rule(x0=x, x1=x, y0=0, y1=1, yref="paper"))
        side = "right" if ancestors and i == len(marks) - 1 else "left"
        labels.append({"text": text, "x": x, "xanchor": side, "y": 0.84 - 0.07 * (i % 4), "yref": "paper"})
    if record.result_step is not None and record.result_step != record.step:
        x = float(place(record, history, record.result_step, axis))
        shapes.append(_rule(x0=x, x1=x, y0=0, y1=1, yref="paper"))
        side = "right" if record.result_step > record.step / 2 else "left"
        at = {"x": x, "xanchor": side, "y": 1 if record.status == "diverged" else 0.55, "yref": "paper"}
        labels.append({"text": f"best: step {record.result_step:,}"} | at)

    start = float(place(record, history, 0, axis))
    cut_short = record.status in ("stopped", "diverged", "failed")
    end = float(place(record, history, history.step if cut_short else record.settings.steps, axis))
    if axis == "seconds" and record.status in ACTIVE:
        end = start + 2 ** math.ceil(math.log2(max(end - start, 2)))  # grows in leaps, and so holds still
    if previous and end < (other := points[0].max(initial=0)) < 3 * end:
        end = float(other)
    first = max(0, start - ANCESTORS * (end - start)) if ancestors else start
    return theme.figure(
        [*empty, *traces],
        xaxis={"title": {"text": axis}, "range": [first, end + 0.01 * (end - first) or 1]},
        yaxis=yaxis,
        shapes=shapes,
        annotations=[label | LABEL for label in labels],
        showlegend=True,
        margin={"t": 28},
        uirevision=f"{record.id} {axis} {yaxis.get('type')}",
        **bits,
    )


def empty_chart(levels: dict[str, float], steps: int, sound: bool = False, on_stage: bool = False) -> go.Figure:
    """Before a run: the axes, and the losses to beat."""
    yaxis, shapes, labels = frame(levels, np.array([*levels.values(), 0.8 * min(levels.values())]), sound, on_stage)
    xaxis = {"title": {"text": "steps"}, "range": [0, steps * 1.01]}
    traces, bits = _bits(yaxis) if sound else ([], {})
    annotations = [label | LABEL for label in labels]
    return theme.figure(
        traces, xaxis=xaxis, yaxis=yaxis, shapes=shapes, annotations=annotations, margin={"t": 28}, **bits
    )


def _bits(yaxis: parts.Spec) -> tuple[list[parts.Spec], parts.Spec]:
    """A second axis, which has the same loss in bits, and empty traces: plotly draws no axis without one."""
    low, high = np.array(yaxis["range"]) / math.log(2)
    bits = np.arange(0, high, 0.5 if high - low < 4 else 1 + (high - low) // 8)
    axis = {"overlaying": "y", "matches": "y", "side": "right", "showgrid": False, "zeroline": False}
    axis |= {"title": {"text": "bits per sample"}, "tickvals": bits * math.log(2), "ticktext": [f"{b:g}" for b in bits]}
    empty: list[parts.Spec] = [parts.QUIET | {"x": [], "y": [], "yaxis": name} for name in ("y", "y2")]
    return empty, {"yaxis2": axis | {"range": yaxis["range"]}}


def frame(
    levels: dict[str, float], shown: np.ndarray, sound: bool = False, on_stage: bool = False
) -> tuple[parts.Spec, list[parts.Spec], list[parts.Spec]]:
    """A y axis for the losses shown, which no blow-up stretches, and a labelled rule for each level."""
    uniform = levels["uniform guess"]
    low, high = math.floor(shown.min() * 5 - 0.3) / 5, min(shown.max(), 3 * uniform) + 0.08
    crowded = uniform - levels["counted bigram"] < 0.2 * (high - low)  # no room for two labels between their lines
    if crowded:
        low, high = low - 0.06 * (high - low), max(high, uniform + 0.1 * (high - low))
    above = "uniform guess" if crowded else "counted bigram"
    plain = {"uniform guess": "blind guess", "counted bigram": f"guess from the last {'sample' if sound else 'token'}"}
    text = {
        name: f"{plain.get(name, name) if on_stage else name} {y:.3f}" + f", or {y / math.log(2):.2f} bits" * sound
        for name, y in levels.items()
    }
    right = {"x": 1, "xref": "paper", "xanchor": "right"}
    return (
        {"title": {"text": "loss"}, "range": [max(low, -0.02), high], "zeroline": False},
        [_rule(y0=y, y1=y, x0=0, x1=1, xref="paper") for y in levels.values()],
        [
            right | {"text": text[name], "y": y, "yanchor": "bottom" if name == above else "top"}
            for name, y in levels.items()
        ],
    )


def _tall_frame(levels: dict[str, float], shown: np.ndarray) -> tuple[parts.Spec, list[parts.Spec], list[parts.Spec]]:
    """As `frame`, on a log axis that holds the whole of a blow-up, and with the uniform guess alone."""
    uniform, low, high = levels["uniform guess"], math.log10(max(shown.min(), 0.1)), math.log10(shown.max())
    powers = range(0, math.ceil(high) + 1, 1 + int(high) // 6)
    ticks = [digit * 10.0**power for power in powers for digit in ((1, 2, 5) if high < 2 else (1,))]
    axis = {"title": {"text": "loss, log scale"}, "type": "log", "range": [low - 0.1 * high, 1.08 * high]}
    label = {"text": f"uniform guess {uniform:.3f}", "x": 1, "xref": "paper", "xanchor": "right", "yanchor": "bottom"}
    return (
        axis | {"tickvals": ticks, "ticktext": [f"{tick:,g}" for tick in ticks]},
        [_rule(y0=uniform, y1=uniform, x0=0, x1=1, xref="paper")],
        [label | {"y": math.log10(uniform)}],
    )


def line(points: Points, name: str, colour: str, width: float, **trace: object) -> parts.Spec:
    plain = {
        "type": "scatter",
        "mode": "lines",
        "x": points[0],
        "y": points[1],
        "line": {"color": colour, "width": width},
    }
    return plain | {"name": name, "hovertemplate": "%{x:,.4~f}: <b>%{y:.4g}</b>"} | trace


def _rule(**ends: object) -> parts.Spec:
    return {"type": "line", "layer": "below", "line": {"dash": "dot", "width": 1.5, "color": theme.MUTED}, **ends}

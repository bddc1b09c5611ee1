"""A ladder, rung by rung."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from charlm.experiments import noise
from charlm.experiments.intervals import Difference
from charlm.experiments.record import Experiment
from charlm.runs.outcome import loss_text
from viz import parts, theme
from viz.experiments import figure, heading, seeds, unit, updatable
from viz.parts import Spec

SAMPLE_WIDTH = 38  # characters


def ladder(experiment: Experiment) -> go.Figure:
    """A row for each rung: its loss with a dot for each seed, the change from the rung before, and what it writes."""
    rungs = experiment.points
    rows = np.arange(len(rungs))
    means = np.array([rung.mean if rung.sound else np.nan for rung in rungs])
    stairs = {"line": {"shape": "vh", "color": theme.FAINT, "width": 3}, "marker": {"size": 17, "color": theme.BLUE}}
    traces = [
        {"type": "scatter", "name": "mean", "x": means, "y": rows, "mode": "lines+markers", "customdata": rows.tolist()}
        | stairs
        | {"hovertemplate": "mean: <b>%{x:.4f}</b><extra></extra>", "showlegend": False},
        seeds(rungs, rows, rows, "yx") | {"marker": {"symbol": "line-ns-open", "size": 24, "color": theme.INK}},
    ]
    lectures = np.array([rung.lecture_loss for rung in rungs], float)
    if np.isfinite(lectures).any():
        diamond = {"symbol": "diamond-open", "size": 15, "color": theme.ORANGE, "line": {"width": 2.5}}
        traces.append({"type": "scatter", "name": "in the lecture", "x": lectures, "y": rows, "mode": "markers"})
        traces[-1] |= {"marker": diamond, "hovertemplate": "in the lecture: <b>%{x}</b><extra></extra>"}
    losses = [f"<b>{loss_text(rung.mean)}</b>" if rung.sound else rung.state for rung in rungs]
    changes, colours = zip(*map(_change, noise.climbs(rungs)), strict=True)
    samples = [_sample(rung.samples, experiment.items, 2 if len(rungs) <= 5 else 1) for rung in rungs]
    traces += [
        _column("val loss", losses, 1, {"size": [21 if rung.sound else 16 for rung in rungs]}),
        _column("change", changes, 2, {"size": 18, "color": colours}),
        _column("samples", samples, 3, {"size": 16, "family": theme.MONO}),
    ]
    small = "  <span style='font-size:15px'>{:,}</span>"
    names = [f"<b>{parts.escape(r.label)}</b>" + (small.format(r.parameters) if r.parameters else "") for r in rungs]
    y = {"range": [len(rungs) - 0.5, -0.5], "fixedrange": True, "zeroline": False, "showgrid": False}
    named = y | {"tickvals": rows, "ticktext": names, "tickfont": {"size": 18, "color": theme.INK}}
    blank = {"visible": False, "range": [0, 1], "fixedrange": True}
    layout = parts.panels(
        [""] * 4,
        [{"title": unit(experiment), "showgrid": True, "zeroline": False}, blank, blank, blank],
        [named, *[y | {"visible": False}] * 3],
        columns=(2.8, 0.8, 2.2, 4),
        gap=(0.008, 0),
    )
    if experiment.cells:
        feet = {"x": ("model, parameters", "right"), "x2": ("mean", "left"), "x3": ("change", "left")}
        for axis, (text, anchor) in (feet | {"x4": ("what it writes", "left")}).items():
            place = {"xref": f"{axis} domain", "x": 0, "xanchor": anchor, "yref": "paper", "y": 0, "yanchor": "top"}
            layout["annotations"].append({"text": text, "font": {"color": theme.MUTED}, "yshift": -4} | place)
    margins = {climb.margin is not None for climb in noise.climbs(rungs) if climb}
    luck = (
        " ± is how far luck could move a change (95%)."
        if any(margins)
        else " One seed cannot tell a change from luck." * bool(margins)
    )
    detail = " ".join(experiment.notes) + luck if experiment.cells else "It has not been run yet."
    verdict = noise.verdict(rungs)
    level = [rung.label for i, rung in enumerate(rungs) if verdict.ties and i in (verdict.best, *verdict.ties)]
    tie = f": {' and '.join(level) if len(level) == 2 else f'{len(level)} models'} tie for first" if level else ""
    title = heading(experiment, experiment.title + tie, detail)
    band = {"xref": "paper", "x0": 0, "x1": 1, "layer": "below", "fillcolor": theme.PANEL, "line": {"width": 0}}
    layout["shapes"] = [band | {"y0": row - 0.5, "y1": row + 0.5} for row in range(0, len(rungs), 2)]
    climbs = noise.climbs(rungs)
    columns: Spec = {"change": [c and c.value for c in climbs], "± (95%)": [c and c.margin for c in climbs]}
    columns |= {"in the lecture": [r.lecture_loss for r in rungs], "samples": [" ".join(r.samples) for r in rungs]}
    return figure(
        experiment, traces, {"rung": [r.label for r in rungs]}, columns, title=title, uirevision=experiment.id, **layout
    )


def _column(name: str, texts: Sequence[str], panel: int, font: Spec) -> Spec:
    place = {"x": np.zeros(len(texts)), "y": np.arange(len(texts)), **parts.on_panel(panel)}
    look = {
        "mode": "text",
        "text": updatable(texts),
        "textposition": "middle right",
        "textfont": font,
        "cliponaxis": False,
    }
    return {"type": "scatter", "name": name, "hoverinfo": "skip", "showlegend": False} | place | look


def _change(climb: Difference | None) -> tuple[str, str]:
    if climb is None:
        return "", theme.MUTED
    number = f"{'−' if climb.value < 0 else '+'}{loss_text(abs(climb.value))}"
    if climb.margin is None:
        return number, theme.MUTED
    word, colour = ("better", theme.GREEN) if climb.value < 0 else ("worse", theme.RED)
    said = f"<b>{number}</b> ± {loss_text(climb.margin)}"
    return (f"{said} {word}", colour) if climb.real else (f"{said} a tie", theme.MUTED)


def _sample(samples: Sequence[str], items: bool, count: int) -> str:
    """One or two lines: the first whole items that fit, or the start of one text."""
    if not items:
        text = samples[0].strip().replace("\n", "↵") if samples else ""
        lines = [text[:SAMPLE_WIDTH], text[SAMPLE_WIDTH : 2 * SAMPLE_WIDTH]]
    else:
        lines = [""]
        for item in (sample.replace("\n", "↵") for sample in samples if sample):
            if lines[-1] and len(lines[-1]) + len(item) > SAMPLE_WIDTH:
                lines.append("")
            lines[-1] += f"{item}  "
    return "<br>".join(parts.escape(line).replace(" ", "\u00a0") for line in lines[:count] if line)

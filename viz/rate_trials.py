"""Find lr's picture: where each short trial ended, against its rate."""

import math

import numpy as np
import plotly.graph_objects as go

from charlm.experiments.finder import rates
from charlm.experiments.record import Experiment
from viz import parts, theme


def rate_trials(search: Experiment, suggested: float | None) -> go.Figure:
    """Every trial has its place from the start. Along the top stand those that wait, and those that went wrong."""
    x, points = np.array(rates(search)), search.points
    uniform = math.log(search.corpus.vocab_size) if search.corpus else 0
    losses = np.array([point.mean if point.sound else np.nan for point in points])
    low = min([0.7 * uniform, *losses[np.isfinite(losses)]])
    top = uniform + 0.2 * (uniform - low)
    placed = losses < uniform + 0.1 * (uniform - low)
    best = int(np.where(placed, losses, np.inf).argmin())
    places = ["bottom left"] * best + ["bottom center"] + ["bottom right"] * (len(x) - best - 1)
    line = {"type": "scatter", "name": "val loss", "x": x, "y": np.where(placed, losses, np.nan)}
    line |= {"mode": "lines+markers+text", "line": {"color": theme.BLUE}, "marker": {"size": 14}}
    line |= {"text": [f"{loss:.3f}" if shown else "\xa0" for loss, shown in zip(losses, placed, strict=True)]}
    line |= {"textposition": places, "hovertemplate": "lr %{x}: <b>%{y:.3f}</b><extra></extra>"}
    states = [
        "\xa0" if shown else "off the chart" if p.sound else p.state for p, shown in zip(points, placed, strict=True)
    ]
    marks = parts.QUIET | {"x": x, "y": np.full(len(x), top), "mode": "text", "text": states}
    marks |= {"textposition": "bottom center", "textfont": {"color": theme.MUTED}}

    rule = {"type": "line", "layer": "below", "line": {"dash": "dot"}}
    shapes = [rule | {"xref": "paper", "x0": 0, "x1": 1, "y0": uniform, "y1": uniform}]
    guess = {"text": f"uniform guess {uniform:.3f}", "xref": "paper", "x": 1, "xanchor": "right", "y": uniform}
    labels = [guess | {"yanchor": "top", "font": {"size": 15, "color": theme.MUTED}}]
    if search.active and not placed.any():
        middle = {"xref": "paper", "yref": "paper", "x": 0.5, "y": 0.45, "bgcolor": theme.PAPER, "font": {"size": 22}}
        labels.append(middle | {"text": "The first trial is on its way. Each one adds a dot here when it ends."})
    if suggested:
        place = {"x0": suggested, "x1": suggested, "y0": losses[best], "y1": uniform}
        shapes.append(rule | place | {"layer": "between", "line": {"color": theme.ORANGE, "width": 3}})
        labels.append({"text": parts.strong(f"try {suggested:g}", theme.ORANGE), "x": math.log10(suggested)})
        labels[-1] |= {"y": 0.6 * uniform + 0.4 * losses[best], "xanchor": "left", "xshift": 6, "font": {"size": 20}}
    span = np.log10([min(x[0], suggested or x[0]) / 2, x[-1] * 2]).tolist()
    ticks = {"tickvals": x, "ticktext": [f"{lr:g}" for lr in x]}
    return theme.figure(
        [line, marks],
        title=_headline(search, suggested),
        xaxis={"type": "log", "title": "learning rate, lr", "range": span, "showgrid": True} | ticks,
        yaxis={"title": "val loss", "range": [low - 0.15 * (uniform - low), top], "zeroline": False},
        shapes=shapes,
        annotations=labels,
        showlegend=False,
    )


def _headline(search: Experiment, suggested: float | None) -> str:
    cells, trial = search.cells, search.points[0].settings
    done = sum(cell.ended for cell in cells)
    trials = f"{len(cells)} trials of {trial.steps if trial else 0:,} steps"
    if search.active:
        waits = not done and all(cell.status != "running" for cell in cells)
        return f"{trials} are waiting to start" if waits else f"{done} of {trials} are done"
    if done < len(cells):
        return f"It stopped after {done} of {trials}: press Find lr to try again"
    return (
        f"{trials}. A longer run does best with a slightly lower rate than the best trial's"
        if suggested
        else f"None of {trials} learned anything"
    )

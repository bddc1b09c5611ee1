"""What the pictures of ladders and sweeps share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from charlm.experiments.record import Experiment, Point
from viz import parts, theme
from viz.parts import Spec

MARGIN = {"t": 74}


def figure(experiment: Experiment, traces: Sequence[Spec], names: Spec, more: Spec, **layout: Any) -> go.Figure:
    """Its CSV has a row for each point: the columns that name it, its losses, and `more`."""
    points = experiment.points
    table = names | {"parameters": [p.parameters or None for p in points]}
    table[f"mean {unit(experiment)}"] = [p.mean if p.sound else None for p in points]
    for seed in sorted({cell.seed for cell in experiment.cells}):
        table[f"seed {seed}"] = [next((cell.loss for cell in p.cells if cell.seed == seed), None) for p in points]
    drawn = [trace | {"meta": parts.DECORATION} for trace in traces]
    return theme.figure(drawn, [table | more], margin=MARGIN, **layout)


def seeds(points: Sequence[Point], indices: np.ndarray, places: np.ndarray, axes: str) -> Spec:
    """`axes` names the axis of the places, then that of the losses."""
    counts = [len(point.losses) for point in points]
    losses = np.array([loss for point in points for loss in point.losses])
    hover = f"one seed: <b>%{{{axes[1]}:.4f}}</b><extra></extra>"
    trace = {"type": "scatter", "name": "seeds", "mode": "markers", "showlegend": False, "hovertemplate": hover}
    return trace | {axes[0]: places.repeat(counts), axes[1]: losses, "customdata": indices.repeat(counts).tolist()}


def updatable(texts: Sequence[str]) -> list[str]:
    """Plotly never fills in a label that was once empty."""
    return [text or "\u00a0" for text in texts]


def unit(experiment: Experiment) -> str:
    return "val loss, bits per character" if experiment.in_bits else "val loss"


def heading(experiment: Experiment, headline: str, detail: str) -> Spec:
    detail = "An example. " * experiment.example + detail
    subtitle = {"text": parts.escape(detail.strip()), "font": {"size": 16, "color": theme.MUTED}}
    place = {"yref": "paper", "y": 1, "yanchor": "bottom", "pad": {"t": 0, "b": 50}}
    return {"text": f"<b>{parts.escape(headline)}</b>", "subtitle": subtitle} | place

"""One moment of a generated sound: what the model read, and the probabilities from which the sample was drawn."""

import numpy as np
import plotly.graph_objects as go

from viz import parts, theme
from viz.sound.pieces import MS, Sheet, samples_line

TIME = "time"  # the `meta` of the traces whose x is a moment
TICK = {"ticksuffix": " ms", "zeroline": False}


def one_moment(
    samples: np.ndarray, label: str, at: int, level: int, probabilities: np.ndarray, reach: int, highest: float
) -> go.Figure:
    """Sample `at` has this `level`, and depends on the `reach` before it. The bars' axis goes up to `highest`."""
    sheet, first = Sheet(), max(0, at - reach)
    whole = samples_line(samples, "whole sound", theme.BLUE, meta=TIME)
    top = sheet.panel((0, 1), (0.7, 1), [whole], TICK | {"range": [0, len(samples) * MS]}, _up_to(samples, 3))
    title = (
        f"{parts.strong(parts.escape(label), theme.BLUE)}: {len(samples):,} samples, each drawn after the one before"
    )
    sheet.playable(top, label, samples, title, per_second=1000)
    tall = parts.refs(top) | {"yref": "y domain", "y0": 0, "y1": 1, "x1": at * MS}
    sheet.layout["shapes"] += [
        tall
        | {"type": "rect", "x0": first * MS, "fillcolor": theme.translucent(theme.GREEN, 0.25), "line": {"width": 0}},
        tall | {"type": "line", "x0": at * MS, "line": {"color": theme.ORANGE, "width": 3}},
    ]

    dots = {"mode": "lines+markers", "marker": {"size": 4.5}} if reach < 400 else {}
    read = samples_line(samples[first:at], "receptive field", theme.GREEN, first, meta=TIME, **dots)
    drawn = samples_line(samples[at : at + 1], "next sample", theme.ORANGE, at, mode="markers", marker={"size": 14})
    stretch = TICK | {"range": [(at - reach) * MS, (at + 0.03 * reach) * MS]}
    left = sheet.panel((0, 0.56), (0, 0.45), [read, drawn], stretch, _up_to(samples[first : at + 1], 5))
    sheet.title(left, f"It reads {parts.strong(f'the last {reach * MS:.0f} ms', theme.GREEN)}, or {reach:,} samples")

    bar = {"type": "bar", "hovertemplate": "level %{x}: <b>%{y:.4f}</b><extra></extra>", "width": 1}
    bars = [
        bar | {"y": probabilities, "name": "probability", "marker": {"color": theme.BLUE, "cornerradius": 0}},
        parts.QUIET
        | {"x": [level] * 2, "y": [0, probabilities[level]]}
        | parts.marked_line(theme.ORANGE, np.arange(2)),
    ]
    count = len(probabilities)
    levels = {"range": [-0.5, count - 0.5], "title": {"text": "level"}, "zeroline": False}
    levels["tickvals"] = sorted({*range(0, count, max(1, count // 4)), count - 1})
    right = sheet.panel((0.63, 1), (0, 0.45), bars, levels, {"range": [0, 1.1 * highest], "nticks": 5})
    chosen = parts.strong(f"level {level} had a chance of {probabilities[level]:.2g}", theme.ORANGE)
    sheet.title(right, f"The next sample: {chosen}")
    return sheet.figure(hovermode="x")


def _up_to(samples: np.ndarray, ticks: int) -> parts.Spec:
    loudest = 1.15 * float(np.abs(samples).max())
    return {"range": [-loudest, loudest], "nticks": ticks}

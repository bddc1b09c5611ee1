"""One update of one weight: the gradient of its matrix, the loss as a curve over it, and what the step achieves."""

import math

import numpy as np
import plotly.graph_objects as go

from charlm.analysis.descent import Curve, Place
from viz import parts, theme

SIDE = 16  # of the piece of the matrix that is drawn


def one_update(gradient: np.ndarray, place: Place, curve: Curve, index: int, target: str) -> go.Figure:
    """The step at `curve.rates[index]`. A click on the matrix, trace 0, has a weight's row as `y` and column as `x`."""
    top, left = (at // SIDE * SIDE for at in place)
    piece = gradient[top : top + SIDE, left : left + SIDE]
    tip = "row %{y}, column %{x}: <b>%{z:.3g}</b><extra></extra>"
    traces = parts.heatmap(piece, "signed", numbers=False, x0=left, y0=top, name="gradient", hovertemplate=tip)
    ring = {"symbol": "square-open", "size": 20, "color": theme.INK, "line": {"width": 3}}
    traces.append(parts.QUIET | {"x": [place[1]], "y": [place[0]], "mode": "markers", "marker": ring})

    weights, losses = curve.weights, curve.losses
    (w0, w1), (before, after) = weights[[curve.start, index]], losses[[curve.start, index]]
    colour = theme.GREEN if after <= before else theme.RED
    low, high = np.nanmin(losses), np.nanmax(losses)
    spare = 0.15 * (high - low) or 0.1
    tangent = before + curve.slope * (weights[[0, -1]] - w0)
    middle = {"type": "scatter", "mode": "lines"} | parts.on_panel(1)
    dots = {"size": 18, "color": [theme.INK, colour], "line": {"color": theme.PAPER, "width": 2}}
    traces += [
        middle | {"x": weights, "y": losses, "name": "loss", "line": {"color": theme.BLUE, "width": 4}},
        middle
        | {"x": weights[[0, -1]], "y": tangent, "name": "tangent", "line": {"color": theme.ORANGE, "dash": "dash"}},
        parts.QUIET
        | middle
        | {"x": [w0, w1, w1], "y": [before, before, after], "line": {"color": colour, "width": 2.5}},
        middle | {"x": [w0, w1], "y": [before, after], "name": "before and after", "mode": "markers", "marker": dots},
    ]
    chances = [math.exp(-before), math.exp(-after)]
    numbers = {"text": [f"<b>{p:.3g}</b>" for p in chances], "textfont": {"size": 20}}
    traces.append(parts.bars(chances, [theme.FAINT, colour], panel=2, name="probability of the target", **numbers))

    cells = {"showgrid": False, "zeroline": False, "fixedrange": True, "dtick": 4, "tickformat": "d"}
    x = [
        cells | {"title": "column"},
        {"title": "the weight", "zeroline": False},
        {"tickvals": [0, 1], "ticktext": ["before", "after"], "tickfont": {"size": 17}},
    ]
    y = [
        cells | {"title": "row", "autorange": "reversed"},
        {"title": "loss", "range": [low - spare, high + spare], "zeroline": False},
        parts.probability_axis(np.exp(-losses), room=0.16),
    ]
    slope = parts.strong(f"slope {curve.slope:.3g}".replace("-", "−"), theme.ORANGE)
    titles = ["each weight’s gradient: click one", f"the loss as this weight changes, and its {slope}"]
    titles.append(f"probability of {parts.typed(parts.visible(target))}")
    layout = parts.panels(titles, x, y, columns=(1.5, 3.2, 1), gap=(0.075, 0), title_size=18)
    factor = f"{curve.slope:.3g}" if curve.slope >= 0 else f"({curve.slope:.3g})"
    step = f"{w0:.3f} − {curve.rates[index]:.3g} × {parts.strong(factor, theme.ORANGE)} = <b>{w1:.3f}</b>"
    step = step.replace("-", "−")
    title = {"text": f"weight − rate × slope = {step}.  {verdict(curve, index)}", "font": {"size": 21}}
    return theme.figure(traces, title=title, margin={"t": 80}, showlegend=False, **layout)


def verdict(curve: Curve, index: int) -> str:
    before, after = curve.losses[[curve.start, index]]
    if not curve.slope:
        return "This weight has no effect on this example."
    if index == curve.start:
        return f"The loss stays at {before:.3g}."
    change = f"from {before:z.3f} to {after:z.3f}"
    if not after <= before:
        return f"{parts.strong('It overshoots', theme.RED)}: the loss rises {change}."
    beyond = curve.losses[curve.start : index].min() < after
    return f"{parts.strong('The loss falls', theme.GREEN)} {change}{', but the step is too long' * bool(beyond)}."

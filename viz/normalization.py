"""Matrices under BatchNorm and LayerNorm: which numbers each mean is taken over."""

from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from viz import parts, theme
from viz.parts import BARE, Spec

COLOURS = {"BatchNorm": theme.VIOLET, "LayerNorm": theme.GREEN}
ALL_COLOURS = COLOURS | {"RMSNorm": theme.BLUE}
EDGES = {"mean": theme.INK, "std": theme.PINK}
MOST_CELLS = 160  # a side; the statistics cover the whole matrix
CELLS = "cells"  # the `meta` of a matrix, by which a click on it is known


def matrices(
    panels: Mapping[str, ArrayLike], titles: Sequence[str], cell: tuple[int, int], unbiased: bool
) -> go.Figure:
    """Matrices side by side. Each has its columns' mean and std below it, and its rows' on its right.

    The row and the column through `cell` are spelled out. Colours reach to 3, or further where a matrix needs it.
    """
    values = {name: np.asarray(x) for name, x in panels.items()}
    stats = {name: [_statistics(x, axis, unbiased) for axis in (0, 1)] for name, x in values.items()}
    rows, columns = (min(n, MOST_CELLS) for n in next(iter(values.values())).shape)
    across, down = {"range": [-0.5, columns - 0.5]}, {"range": [rows - 0.5, -0.5]}
    traces, notes, shapes, layout = [], [], [], {}
    for i, (name, x) in enumerate(values.items()):
        limit = max(3.0, float(np.quantile(np.abs(x[:rows, :columns]), 0.99)))
        scale = _edge_axis([line for edge in stats[name] for line in edge.values()])
        left, colour = i * 0.342, ALL_COLOURS.get(name, theme.INK)
        # Each matrix has two x and two y axes: its edges borrow one of its own, and add one.
        (xa, ya), (xb, yb) = (parts.on_panel(2 * i + k).values() for k in (0, 1))
        layout[parts.layout_key(xa)] = BARE | across | {"domain": [left, left + 0.25], "anchor": ya}
        layout[parts.layout_key(ya)] = BARE | down | {"domain": [0.24, 1], "anchor": xa}
        layout[parts.layout_key(xb)] = scale | {"domain": [left + 0.255, left + 0.316], "anchor": ya}
        layout[parts.layout_key(yb)] = scale | {"domain": [0, 0.225], "anchor": xa}
        cells: Spec = {"name": name, "digits": 1, "xgap": 0, "ygap": 0, "meta": CELLS}
        cells["numbers"] = rows <= 12 and columns <= 6
        traces += parts.heatmap(x[:rows, :columns], "signed", limit=limit, panel=2 * i, **cells)
        for what, line_colour in EDGES.items():
            line = {"type": "scatter", "mode": "lines", "line": {"color": line_colour, "width": 2}}
            of_columns = {"y": stats[name][0][what][:columns], "xaxis": xa, "yaxis": yb}
            of_rows = {"x": stats[name][1][what][:rows], "xaxis": xb, "yaxis": ya}
            for edge, side, along, value in ((of_columns, "column", "x", "y"), (of_rows, "row", "y", "x")):
                hover = f"{side} %{{{along}}}: {what} <b>%{{{value}:.4f}}</b><extra></extra>"
                traces.append(line | edge | {"name": f"{name}: {side} {what}", "hovertemplate": hover})

        frame = {"type": "rect", "xref": xa, "yref": ya, "line": {"color": colour, "width": 2.5}}
        tint = {"type": "rect", "x0": 0, "x1": 1, "y0": 0, "y1": 1, "layer": "below", "line": {"width": 0}}
        if name == "BatchNorm":
            shapes.append(frame | {"x0": cell[1] - 0.5, "x1": cell[1] + 0.5, "y0": -0.5, "y1": rows - 0.5})
            tint |= {"xref": f"{xa} domain", "yref": f"{yb} domain"}
        elif name in ALL_COLOURS:
            shapes.append(frame | {"x0": -0.5, "x1": columns - 0.5, "y0": cell[0] - 0.5, "y1": cell[0] + 0.5})
            tint |= {"xref": f"{xb} domain", "yref": f"{ya} domain"}
        if name in ALL_COLOURS:
            shapes.append(tint | {"fillcolor": theme.translucent(colour, 0.18)})

        lines = [
            f"{side} {at}: mean <b>{edge['mean'][at]:z.4f}</b>, std <b>{edge['std'][at]:.4f}</b>"
            for side, at, edge in zip(("column", "row"), cell[::-1], stats[name], strict=True)
        ]
        place = {"xref": "paper", "yref": "paper", "x": left, "xanchor": "left", "align": "left"}
        notes.append(place | {"text": titles[i], "y": 1, "yanchor": "bottom", "font": {"size": 19}})
        notes.append(place | {"text": "<br>".join(lines), "y": 0, "yanchor": "top", "yshift": -4, "font": {"size": 17}})
        key = f"{parts.strong('std', EDGES['std'])}<br><b>mean</b>"
        notes.append(place | {"text": key, "x": left + 0.257, "y": 0.08, "yanchor": "middle"})
    margin = {"t": 34, "b": 52, "l": 26, "r": 8}
    return theme.figure(traces, annotations=notes, shapes=shapes, showlegend=False, margin=margin, **layout)


def named(norm: str, rest: str = "") -> str:
    return f"{parts.strong(norm, ALL_COLOURS[norm])}{rest}"


def outlier(x: ArrayLike, xhat: Mapping[str, ArrayLike], moved: Mapping[str, ArrayLike]) -> go.Figure:
    """A batch whose example 0 is an outlier, each norm's `xhat`, and beside it how far each example has moved."""
    count = len(np.asarray(x))
    cells: Spec = {
        "limit": 3,
        "digits": 1,
        "numbers": count <= 16,
    }
    traces = parts.heatmap(x, "signed", name="input", **cells)
    titles = ["<b>input</b><br>example 0 is the outlier"]
    for i, norm in enumerate(COLOURS):
        distances = np.asarray(moved[norm])
        traces += parts.heatmap(xhat[norm], "signed", name=norm, panel=1 + 2 * i, **cells)
        colours = [theme.FAINT] + [COLOURS[norm]] * (count - 1)
        sideways: Spec = {"orientation": "h", "x": distances, "y": np.arange(count), "name": f"{norm}: moved by"}
        sideways["text"] = [f"{d:.2f}" for d in distances] if count <= 16 else None
        sideways |= {"hovertemplate": "<b>%{x:.4f}</b><extra></extra>"}
        traces.append(parts.bars(distances, colours, panel=2 + 2 * i, **sideways))
        titles += [named(norm, f"<br>the others move by <b>{distances[1:].mean():.2f}</b>"), ""]
    down = BARE | {"range": [count - 0.5, -0.5]}
    labelled = down | {"showticklabels": True, "dtick": 1 + count // 17, "title": "example"}
    grid, reach = BARE | {"title": "features"}, BARE | {"range": [0, max(4, count**0.5 + 1)], "title": "moved by"}
    spans = ((0, 0.22), (0.26, 0.48), (0.485, 0.61), (0.65, 0.87), (0.875, 1))
    across = [axis | {"domain": span} for axis, span in zip((grid, grid, reach, grid, reach), spans, strict=True)]
    return theme.figure(
        traces, margin={"t": 62}, **parts.panels(titles, across, [labelled] + [down] * 4, title_size=20)
    )


def bug_and_fix(
    x: ArrayLike, means: Sequence[ArrayLike], position: int, channel: int, details: bool = True
) -> go.Figure:
    """A (B, T, C) input, twice, with the means that the bug and the fix keep. The numbers behind one mean are lit."""
    B, T, C = (given := np.asarray(x)).shape
    stacked = given.transpose(1, 0, 2).reshape(T * B, C)  # all examples at position 0, then at position 1, ...
    limit = float(np.quantile(np.abs(stacked), 0.98)) or 1
    places = np.arange(T * B)[:, None]
    rows = {"y": places % B, "position": places // B}
    traces, shapes, titles, captions = [], [], [], []
    for side, (what, axes, colour) in enumerate((("The bug", "0", theme.RED), ("The fix", "(0, 1)", theme.GREEN))):
        mean = np.asarray(means[side])
        first, count, row = (position * B, B, position) if mean.shape[1] > 1 else (0, T * B, 0)
        lit: Spec = {"x0": channel, "dx": 1, "y0": first, "dy": 1, "xgap": 0, "ygap": 0, "numbers": False}
        lit["colorscale"] = [[0, theme.translucent(colour, 0.35)], [1, colour]]
        lit |= {"meta": parts.DECORATION, "hoverinfo": "skip", "hovertemplate": None}
        hover = "channel %{x}<br><b>%{z:.4f}</b><extra></extra>"
        style: Spec = {"limit": limit, "hovertemplate": hover, "meta": "input"}
        traces += parts.heatmap(stacked, "signed", panel=side, name=f"{what}: input", opacity=0.4, csv=rows, **style)
        column = stacked[first : first + count, channel, None]
        traces += parts.heatmap(column, "signed", panel=side, name=f"{what}: lit", limit=limit, **lit)
        style |= {"meta": "mean" if mean.shape[1] > 1 else "shared mean", "xgap": 1, "ygap": 1}
        traces += parts.heatmap(mean[0], "signed", panel=2 + side, name=f"{what}: mean", **style)
        frame = {"type": "rect", "x0": channel - 0.6, "x1": channel + 0.6, "line": {"color": colour, "width": 3}}
        shapes.append(frame | parts.refs(side) | {"y0": first - 0.5, "y1": first + count - 0.5})
        shapes.append(frame | parts.refs(2 + side) | {"y0": row - 0.5, "y1": row + 0.5})
        code = f"x.mean({axes}) turns {given.shape} into <b>{mean.shape}</b>"
        words = "each position has its own means" if mean.shape[1] > 1 else "all positions share their means"
        titles.append(f"{parts.strong(what, colour)}: {code if details else words}")
        value = f"{mean[0, row, channel]:z.3f}"
        captions.append(f"{mean.size} means. This one, {value}, averages {parts.strong(f'{count} numbers', colour)}")
    across = BARE | {"range": [-0.7, C - 0.3]}
    blocks = BARE | {"range": [T * B, -1], "domain": [0.31, 1], "tickvals": np.arange(1, T) * B - 0.5}
    blocks |= {"showgrid": True, "gridcolor": theme.MUTED, "gridwidth": 1.5}
    strip = BARE | {"range": [T - 0.4, -0.6], "domain": [0, 0.16]}
    x_axes = [across] * 2 + [across | {"showticklabels": True, "title": "channel"}] * 2
    layout = parts.panels(
        titles + captions, x_axes, [blocks, blocks, strip, strip], columns=2, gap=(0.04, 0), title_size=20
    )
    label = {"xref": "paper", "x": 0, "xanchor": "right", "xshift": -4, "font": {"color": theme.MUTED}}
    layout["annotations"] += [label | {"text": f"position {t}", "yref": "y", "y": (t + 0.5) * B} for t in range(T)]
    layout["annotations"].append(label | {"text": "means", "yref": "y3", "y": (T - 1) / 2})
    return theme.figure(traces, shapes=shapes, margin={"l": 84}, **layout)


def _statistics(x: np.ndarray, axis: int, unbiased: bool) -> dict[str, np.ndarray]:
    found = {"mean": x.mean(axis, dtype=float), "std": x.std(axis, dtype=float, ddof=unbiased and x.shape[axis] > 1)}
    return {what: line.astype(np.float32) for what, line in found.items()}


def _edge_axis(lines: Sequence[np.ndarray]) -> Spec:
    """Room for all these lines, and always for 0 and 1."""
    low, high = min(-0.5, *(float(line.min()) for line in lines)), max(1.4, *(float(line.max()) for line in lines))
    room = 0.06 * (high - low)
    ticks = [0, 1] if high - low < 4.5 else [0, float(f"{high * 0.75 if high > -low else low * 0.75:.1g}")]
    axis = {"range": [low - room, high + room], "tickvals": ticks, "tickangle": 0, "automargin": False}
    return axis | {"showgrid": True, "fixedrange": True}

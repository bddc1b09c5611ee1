"""Pieces that many figures are made of: safe labels, token axes, heatmaps, panels and probability bars."""

import html
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from viz import theme

Spec = dict[str, Any]  # a plotly trace, axis or layout, as a plain dict
Scale = Literal["probability", "signed", "positive"]

DECORATION = "decoration"  # a trace with this `meta` holds no data, and stays out of the CSV
QUIET: Spec = {"type": "scatter", "hoverinfo": "skip", "showlegend": False, "meta": DECORATION}
BARE: Spec = {"showgrid": False, "zeroline": False, "showticklabels": False, "fixedrange": True}  # an axis
MOST_CELLS_WITH_TEXT = 16  # a side

_MARKS = str.maketrans({" ": "␣", "\n": "↵", "\t": "⇥", "\r": "␍"})


def visible(token: str) -> str:
    """A token with marks in place of its white space."""
    return token.translate(_MARKS)


def escape(text: str) -> str:
    """Text that plotly shows as typed: no tags, no entities, no TeX and no template fields."""
    return html.escape(text, quote=False).replace("$", "&#36;").replace("%{", "&#37;{")


def shortened(token: str, most: int) -> str:
    """A token's label in at most `most` characters."""
    return escape(visible(token if len(token) <= most else f"{token[: most - 1]}…"))


def tinted(text: str, colour: str) -> str:
    return f'<span style="color:{colour}">{text}</span>'


def strong(text: str, colour: str) -> str:
    """Bold words in a palette colour, for a title."""
    return tinted(f"<b>{text}</b>", colour)


def typed(text: str) -> str:
    """A user's text in bold monospace, for a title."""
    family = theme.MONO.replace('"', "")
    return f"<span style='font-family:{family}'><b>{escape(text)}</b></span>"


def token_labels(tokens: Sequence[str]) -> list[str]:
    return [escape(visible(token)) for token in tokens]


def token_axis(tokens: Sequence[str], *, reverse: bool = False, size: int | None = None, **axis: Any) -> Spec:
    """An axis with token i at position i, so that repeated letters and digits keep their own places."""
    count = len(tokens)
    size = max(size or (18 if count <= 12 else 16 if count <= 20 and not reverse else 14), theme.SMALLEST)
    return {
        "tickvals": np.arange(count),
        "ticktext": token_labels(tokens),
        "tickfont": {"family": theme.MONO, "size": size, "color": theme.INK},
        "tickangle": 0 if max(map(len, tokens), default=0) <= 2 or reverse else None,
        "range": [count - 0.5, -0.5] if reverse else [-0.5, count - 0.5],
        "showgrid": False,
        "zeroline": False,
    } | axis


def colour_scale(values: ArrayLike, scale: Scale, limit: float | None = None) -> Spec:
    """Heatmap colours: 0 to 1 for probabilities, else out to `limit`, by default the largest magnitude."""
    if scale == "probability":
        limit = 1.0
    elif limit is None:
        magnitudes = np.abs(np.asarray(values))
        limit = float(magnitudes[np.isfinite(magnitudes)].max(initial=0)) or 1.0
    if scale == "signed":
        return {"colorscale": theme.SIGNED, "zmin": -limit, "zmax": limit}
    return {"colorscale": theme.PROBABILITY, "zmin": 0, "zmax": limit}


def heatmap(
    values: ArrayLike,
    scale: Scale = "probability",
    *,
    limit: float | None = None,
    masked: ArrayLike | None = None,
    numbers: bool | None = None,
    digits: int = 2,
    panel: int = 0,
    **trace: Any,
) -> list[Spec]:
    """The traces of one matrix. Masked and infinite cells are hatched; `numbers=None` prints values where they fit."""
    z = np.array(np.asarray(values), dtype=np.float32)
    hidden = np.isinf(z) if masked is None else np.isinf(z) | np.asarray(masked, dtype=bool)
    z[hidden] = np.nan
    gap = 2 if max(z.shape) <= 16 else 1 if max(z.shape) <= 40 else 0
    cells = {"type": "heatmap", "z": z, "xgap": gap, "ygap": gap, "showscale": False, "hoverongaps": False}
    cells |= {"hovertemplate": "row %{y}, column %{x}<br><b>%{z:.4f}</b><extra></extra>"}
    if numbers or (numbers is None and max(z.shape) <= MOST_CELLS_WITH_TEXT):
        written = _brief if scale == "probability" and max(z.shape) > 10 else f"{{:z.{digits}f}}".format
        text = [["" if np.isnan(value) else written(value) for value in row] for row in z.tolist()]
        cells |= {"text": np.array(text), "texttemplate": "%{text}"}
    cells |= {"textfont": {"size": 17 if max(z.shape) <= 10 else 15}}  # viz/legible.js shrinks them to their cells
    cells |= colour_scale(z, scale, limit) | on_panel(panel) | trace
    return [cells, hatching(hidden) | on_panel(panel)] if hidden.any() else [cells]


def matrix_table(name: str, values: ArrayLike, **columns: Any) -> Spec:
    """A matrix that is not drawn as a heatmap, as one of a figure's `tables`."""
    z = np.asarray(values)
    return {"series": name, "x": np.arange(z.shape[1]), "y": np.arange(len(z))[:, None], "value": z} | columns


def stretches(marked: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row, the first column and the one past the last, of each unbroken stretch of true cells."""
    edges = np.diff(np.pad(marked, ((0, 0), (1, 1))).astype(np.int8))
    (row, start), (_, stop) = np.nonzero(edges == 1), np.nonzero(edges == -1)
    return row, start, stop


def hatching(hidden: np.ndarray) -> Spec:
    """Stripes over the true cells of a matrix: one rectangle for each unbroken stretch of a row."""
    row, start, stop = stretches(hidden)
    gap = np.full(len(row), np.nan)
    return QUIET | {
        "x": np.stack([start, stop, stop, start, gap], axis=1, dtype=np.float32).ravel() - 0.5,
        "y": np.stack([row, row, row + 1, row + 1, gap], axis=1, dtype=np.float32).ravel() - 0.5,
        "mode": "none",
        "fill": "toself",
        "fillpattern": {"shape": "/", "size": 7, "solidity": 0.18, "fgcolor": theme.FAINT, "bgcolor": theme.PAPER},
    }


def on_panel(panel: int) -> Spec:
    """The keys that put a trace on one of `panels`, counted from 0."""
    return {"xaxis": f"x{_suffix(panel)}", "yaxis": f"y{_suffix(panel)}"}


def refs(panel: int) -> Spec:
    """The same for a shape or an annotation."""
    return {"xref": f"x{_suffix(panel)}", "yref": f"y{_suffix(panel)}"}


def heading(panel: int, text: str, size: int = 17, **label: Any) -> Spec:
    """Words above a panel, as an unseen shape. The browser draws an annotation twice, and measures it each time."""
    axes, where = on_panel(panel), {"textposition": "top center", "yanchor": "bottom", "padding": 3}
    box = {"xref": f"{axes['xaxis']} domain", "yref": f"{axes['yaxis']} domain", "x0": 0, "x1": 1, "y0": 0, "y1": 1}
    return box | {"line": {"width": 0}, "label": {"text": text, "font": {"size": size}} | where | label}


def layout_key(axis: str) -> str:
    """The layout's name for the axis of a trace: "xaxis2" for "x2"."""
    return f"{axis[0]}axis{axis[1:]}"


def panels(
    titles: Sequence[str],
    x: Spec | Sequence[Spec] | None = None,
    y: Spec | Sequence[Spec] | None = None,
    *,
    columns: int | Sequence[float] | None = None,
    gap: tuple[float, float] = (0.07, 0.18),
    square: bool = False,
    title_size: int = 17,
) -> Spec:
    """The layout of a grid of titled panels, far cheaper than `make_subplots`.

    `x` and `y` are one axis for all panels or one each, `columns` a number or relative widths,
    `gap` the share of the width and the height between panels. `square` makes heatmap cells square.
    """
    widths = list(columns) if isinstance(columns, Sequence) else [1.0] * (columns or len(titles))
    across, down = _spans(widths, gap[0]), _spans([1.0] * -(-len(titles) // len(widths)), gap[1])[::-1]
    layout: Spec = {"annotations": []}
    for i, title in enumerate(titles):
        n = _suffix(i)
        xaxis, yaxis = ((axis[i] if isinstance(axis, Sequence) else axis) or {} for axis in (x, y))
        if square:
            xaxis = {"constrain": "domain"} | xaxis
            yaxis = {"constrain": "domain", "constraintoward": "top", "scaleanchor": f"x{n}"} | yaxis
        layout[f"xaxis{n}"] = {"domain": across[i % len(widths)], "anchor": f"y{n}"} | xaxis
        layout[f"yaxis{n}"] = {"domain": down[i // len(widths)], "anchor": f"x{n}"} | yaxis
        if title:
            place = {"xref": f"x{n} domain", "yref": f"y{n} domain", "x": 0.5, "y": 1, "yanchor": "bottom"}
            layout["annotations"].append({"text": title, "yshift": 4, "font": {"size": title_size}} | place)
    return layout


def token_heatmap(
    values: ArrayLike,
    rows: Sequence[str],
    columns: Sequence[str],
    scale: Scale = "probability",
    *,
    title: str = "",
    row_title: str = "",
    column_title: str = "",
    **options: Any,
) -> go.Figure:
    """One matrix with tokens on both axes. The options are those of `heatmap`."""
    traces = heatmap(values, scale, **({"showscale": True} | options))
    x, y = token_axis(columns, title=column_title), token_axis(rows, reverse=True, title=row_title)
    return theme.figure(traces, title=title, **panels([""], x, y, square=True))


def bars(probabilities: ArrayLike, colour: str | Sequence[str] = theme.BLUE, *, panel: int = 0, **trace: Any) -> Spec:
    """The trace of upright probability bars at positions 0, 1, 2, ..., each with its value on top."""
    heights = np.asarray(probabilities, dtype=np.float32)
    return {
        "type": "bar",
        "x": np.arange(len(heights)),
        "y": heights,
        "marker": {"color": colour},
        "text": [probability_text(p) for p in heights],
        "textposition": "outside",
        "constraintext": "none",
        "hovertemplate": "%{x}: <b>%{y:.4f}</b><extra></extra>",
        "showlegend": False,
        **on_panel(panel),
        **trace,
    }


def marked_line(colour: str, marked: np.ndarray, size: int = 14) -> Spec:
    """The style of a line with a dot where `marked` is true."""
    marker = {"size": size * marked, "opacity": 1, "line": {"width": 0}}
    style = {"type": "scatter", "mode": "lines+markers", "line": {"color": colour}, "marker": marker}
    return style | {"hovertemplate": "%{y:.3g}<extra></extra>"}


def probability_text(p: float) -> str:
    return "" if not p > 0 else f"{p:.2f}" if p >= 0.0995 else f"{p:.3f}"


def probability_axis(fitted_to: ArrayLike | None = None, room: float = 0.12, **axis: Any) -> Spec:
    """0 to 1, or to the longest of the bars that it is `fitted_to`, with `room` beyond for that bar's label."""
    if fitted_to is None:
        return {"range": [0, 1 + room], "tickvals": [0, 0.25, 0.5, 0.75, 1], "fixedrange": True} | axis
    longest = float(np.nan_to_num(np.asarray(fitted_to)).max(initial=0)) or 1
    return {"range": [0, longest * (1 + room)], "showticklabels": False, "showgrid": False, "fixedrange": True} | axis


def next_token_bars(
    probabilities: ArrayLike, tokens: Sequence[str], *, top: int = 12, mark: int | None = None, title: str = ""
) -> go.Figure:
    """The likeliest tokens, largest first, with token `mark` in orange. A click's `custom` is the token's id."""
    p = np.asarray(probabilities)
    ids = np.argsort(-p, kind="stable")[:top]
    if mark is not None and mark not in ids:
        ids[-1] = mark
    trace = bars(p[ids], [theme.ORANGE if i == mark else theme.BLUE for i in ids], customdata=ids.tolist())
    trace["name"] = "probability"
    x, y = token_axis([tokens[i] for i in ids]), probability_axis(p, title="probability")
    return theme.figure([trace], title=title, xaxis=x, yaxis=y)


def _brief(p: float) -> str:
    """Fewer and shorter numbers, for small cells."""
    return "" if p < 0.05 else f"{p:.2f}".removeprefix("0")[:3]


def _suffix(panel: int) -> str:
    return str(panel + 1) if panel else ""


def _spans(sizes: Sequence[float], gap: float) -> list[list[float]]:
    """Split 0 to 1 in proportion to `sizes`, with gaps that together never take more than half."""
    gap = min(gap, 0.5 / max(len(sizes) - 1, 1))
    lengths = np.array(sizes) / sum(sizes) * (1 - gap * (len(sizes) - 1))
    stops = np.cumsum(lengths + gap) - gap
    return np.stack([stops - lengths, stops], axis=1).clip(0, 1).round(5).tolist()

"""Figures of the Health page. Each is headed by its finding, so that the sentence follows the step slider."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from charlm.analysis import findings
from charlm.analysis.findings import Finding
from charlm.analysis.health import PER_DECADE, Activations, Gradient
from viz import curves, parts, theme
from viz.attention import place
from viz.parts import BARE, Spec

TANH_AXIS = BARE | {"range": [-1.07, 1.07], "tickvals": [-1, 0, 1], "showticklabels": True, "showline": True}
FLAT = {"tanh": "saturated", "relu": "zero", "swiglu": "near zero", "gelu": "near zero", "silu": "near zero"}
STATES = [[0, theme.PANEL], [0.5, theme.ORANGE], [1, theme.INK]]  # active, flat, dead


def activations(layers: Mapping[int, Activations], finding: Finding) -> go.Figure:
    """For each numbered layer: its histogram, and below it which units are flat on which examples."""
    count, traces, titles, captions = len(layers), [], [], []
    x: list[Spec] = [
        TANH_AXIS if layer.kind == "tanh" else {"nticks": 3 if count > 4 else 7, "showline": True, "tickangle": 0}
        for layer in layers.values()
    ]
    fixed = BARE | {"automargin": False}
    y = [fixed | {"domain": [0.57, 1], "title": "share of values", "visible": i == 0} for i in range(count)]
    layout = parts.panels([""] * count, [axis | {"automargin": False} for axis in x], y, gap=(0.02, 0))
    spans = [layout[parts.layout_key(parts.on_panel(i)["xaxis"])]["domain"] for i in range(count)]
    for i, ((n, layer), span) in enumerate(zip(layers.items(), spans, strict=True)):
        traces.append(histogram(layer, theme.BLUE, theme.ORANGE, name=f"layer {n}") | parts.on_panel(i))
        traces.append(_states(layer.picture, span, f"layer {n}") | parts.on_panel(count))
        share = parts.strong(f"{layer.flat:.0%} {FLAT[layer.kind]}", theme.ORANGE)
        titles.append(parts.heading(i, f"<b>layer {n}</b>, std {layer.std:#.2g}<br>{share}", 18 if count <= 6 else 15))
        captions.append(f"units: <b>{layer.dead:,}</b> of {layer.units:,} dead")
    # The lower pictures share one panel, since each axis costs the browser time.
    under = {"tickvals": np.mean(spans, axis=1), "ticktext": captions, "showticklabels": True, "tickangle": 0}
    across = fixed | under | {"range": [0, 1], "tickfont": {"size": 16}}
    layout |= place(count, [0, 1], [0, 0.42], across, fixed | {"range": [1, 0], "title": "examples"})
    return theme.figure(traces, title=headline(finding), margin={"t": 98, "l": 30, "b": 28}, shapes=titles, **layout)


def _states(picture: np.ndarray, span: Sequence[float], name: str) -> Spec:
    """A layer's examples by its units, over this span of the width."""
    rows, columns = picture.shape
    wide = (span[1] - span[0]) / columns
    edges = {"x0": span[0] + wide / 2, "dx": wide, "y0": 0.5 / rows, "dy": 1 / rows}
    cells = {"type": "heatmap", "z": picture, "colorscale": STATES, "zmin": 0, "zmax": 2, "showscale": False}
    places = {"x": np.arange(columns), "y": np.arange(rows)[:, None]}
    return cells | edges | {"name": f"{name}: 0 active, 1 flat, 2 dead", "hoverinfo": "skip", "csv": places}


def histogram(layer: Activations, active: str, saturated: str, **trace: Any) -> Spec:
    """The bars of one layer. The two that hold tanh's saturated values are narrower bins, drawn as wide as the rest."""
    edges, shares = layer.histogram.edges, layer.histogram.shares
    width = edges[2] - edges[1]
    middles = edges[1] + width * (np.arange(len(shares)) - 0.5)
    ends = np.isin(np.arange(len(shares)), (0, len(shares) - 1)) & (layer.kind == "tanh")
    marker = {"color": np.where(ends, saturated, active).tolist(), "cornerradius": 0}
    bars = {"type": "bar", "x": middles, "y": shares, "width": width * 0.9, "marker": marker}
    bars["csv"] = {"x": (edges[:-1] + edges[1:]) / 2, "from": edges[:-1], "to": edges[1:]}
    return bars | {"showlegend": False, "hovertemplate": "near %{x:.2f}: <b>%{y:.1%}</b><extra></extra>"} | trace


def gradients(layers: Mapping[int, Sequence[Gradient]], finding: Finding) -> go.Figure:
    """A ridge for each numbered layer: the sizes of the gradient at its activations, and at its weights."""
    traces, seen = [], [math.log10(gradient.std) for pair in layers.values() for gradient in pair if gradient.std]
    low, high = min([-8, *(math.floor(s) - 1 for s in seen)]), max([0, *(math.ceil(s) + 1 for s in seen)])
    for panel, (what, colour) in enumerate((("activations", theme.BLUE), ("weights", theme.GREEN))):
        for row, (n, pair) in enumerate(layers.items()):
            edges, shares = pair[panel].histogram.edges, pair[panel].histogram.shares
            shown = (edges[:-1] >= low) & (edges[1:] <= high)
            bars = {"type": "bar", "x": edges[:-1][shown] + 0.5 / PER_DECADE, "base": -row}
            bars |= {"width": 0.9 / PER_DECADE, "marker": {"color": colour, "cornerradius": 0}}
            bars |= {"y": 0.9 * shares[shown] / (shares.max() or 1), "customdata": shares[shown].astype(np.float32)}
            bars |= {"name": f"layer {n}: {what}", "hovertemplate": "<b>%{customdata:.1%}</b> of all<extra></extra>"}
            start, stop = 10.0 ** edges[:-1][shown], 10.0 ** edges[1:][shown]
            bars["csv"] = {"x": np.sqrt(start * stop), "y": shares[shown], "from": start, "to": stop}
            traces.append(bars | parts.on_panel(panel))
        stds = np.array([pair[panel].std for pair in layers.values()])
        rows = -np.arange(len(layers)) + 0.3
        line = {"x": np.log10(np.where(stds > 0, stds, np.nan)), "y": rows, "name": f"std at the {what}"}
        line["csv"] = {"x": list(layers), "y": stds}
        line |= {"mode": "lines+markers", "line": {"color": theme.INK, "width": 2}, "marker": {"size": 10}}
        words = {"x": np.full(len(rows), high), "y": rows, "mode": "text", "textposition": "middle left"}
        words |= {"text": [f"std <b>{std:.1e}</b>" if std else "all zero" for std in stds], "meta": parts.DECORATION}
        traces += [{"type": "scatter", "hoverinfo": "skip"} | part | parts.on_panel(panel) for part in (line, words)]
    powers = range(int(low), int(high) + 1, 1 + int(high - low) // 11)
    x = {"range": [low, high], "tickvals": list(powers), "ticktext": [f"1e{p}" if p else "1" for p in powers]}
    x |= {"title": "size of the gradient", "showgrid": True, "zeroline": False, "tickangle": 0}
    y = BARE | {"range": [1 - len(layers), 1]}
    names = {"tickvals": rows, "ticktext": [f"<b>layer {n}</b>" for n in layers], "showticklabels": True}
    names |= {"tickfont": {"size": 17, "color": theme.INK}}
    titles = ["gradient of each layer's activations", "gradient of each layer's weights"]
    layout = parts.panels(titles, x, [y | names, y], gap=(0.05, 0), title_size=18)
    return theme.figure(
        traces, title=headline(finding), margin={"t": 76}, showlegend=False, barmode="overlay", **layout
    )


def updates(ratios: Mapping[int, Mapping[str, float]], step: int, rate: float, finding: Finding) -> go.Figure:
    """Each matrix's update-to-weight ratio over training, and in one `step`, taken at `rate` times the full rate."""
    steps, names = np.array(list(ratios)), list(map(parts.escape, ratios[step]))
    table = np.array([[row[key] or np.nan for key in ratios[step]] for row in ratios.values()], dtype=np.float32)
    now, roomy = table[list(ratios).index(step)], len(names) <= 16
    colours = [theme.PALETTE[i % len(theme.PALETTE)] for i in range(len(names))]
    traces = []
    for name, colour, column in zip(names, colours, table.T, strict=True):
        hover = f"{name}, step %{{x:,}}: <b>%{{y:.2p}}</b><extra></extra>"
        line = {"x": steps, "y": column, "name": name, "line": {"color": colour, "width": 2.5}, "hovertemplate": hover}
        traces.append({"type": "scatter", "mode": "lines" if len(steps) > 1 else "markers"} | line)
    dots = {"x": now, "y": np.arange(len(names)), "name": f"step {step}", "mode": "markers+text", "cliponaxis": False}
    dots |= {"marker": {"color": colours, "size": 16 if roomy else 9}, "textposition": "middle right"}
    dots |= {"text": [findings.percent(ratio) if ratio > 0 and roomy else "\xa0" for ratio in now]}
    traces.append(
        {"type": "scatter", "hovertemplate": "%{y}: <b>%{x:.2p}</b><extra></extra>"} | dots | parts.on_panel(1)
    )

    sizes = np.log10([*table[np.isfinite(table)], *findings.UPDATE_RATIOS])
    scale = {"type": "log", "range": [sizes.min() - 0.3, sizes.max() + 0.3], "showgrid": True, "tickformat": ".1p"}
    x = [
        step_axis(),
        scale
        | {
            "title": "change in one step: std(update) / std(weights)",
            "tickangle": 0,
            "dtick": 1 + np.ptp(sizes) // 4.5,
        },
    ]
    listed = {"tickvals": np.arange(len(names)), "ticktext": names, "range": [len(names) - 0.5, -0.5]}
    listed |= {"zeroline": False, "tickfont": {"size": 16 if len(names) <= 12 else 14, "color": theme.INK}}
    slowed = f", at {findings.percent(rate)} of the full lr" if rate < 0.95 else ""
    titles = [
        "how much a step changes each weight matrix (the dashed line is 0.1%)",
        f"in step <b>{step:,}</b>{slowed}",
    ]
    gap = 0.03 + 0.006 * max(map(len, names))
    layout = parts.panels(titles, x, [scale | {"dtick": 1}, listed], columns=(3, 2), gap=(gap, 0), title_size=18)
    rule = {"type": "line", "layer": "below", "line": {"color": theme.MUTED, "dash": "dash"}}
    layout["shapes"] = [
        step_mark(step),
        rule | {"xref": "x domain", "x0": 0, "x1": 1, "y0": 1e-3, "y1": 1e-3},
        rule | {"xref": "x2", "yref": "y2 domain", "x0": 1e-3, "x1": 1e-3, "y0": 0, "y1": 1},
    ]
    layout["shapes"][-1]["opacity"] = 0.5  # it runs behind the labels
    return theme.figure(traces, title=headline(finding), margin={"t": 76, "r": 40}, showlegend=False, **layout)


def losses(
    train: tuple[ArrayLike, ArrayLike],
    val: Mapping[int, float],
    start: Mapping[str, float],
    end: Mapping[str, float],
    found: Sequence[Finding],
) -> go.Figure:
    """The loss curves between two pairs of bars: the first loss and ln(vocabulary), then training and validation.

    A run that diverged has no `end`.
    """
    later = {step: loss for step, loss in val.items() if step}  # a log axis has no step 0
    curve = {"type": "scatter", "hovertemplate": "step %{x:,.0f}: <b>%{y:.3f}</b><extra></extra>"} | parts.on_panel(1)
    traces = [
        curve | {"name": "training batches", "x": np.asarray(train[0]), "y": np.asarray(train[1]), "mode": "lines"},
        curve | {"name": "a validation sample", "x": np.array(list(later)), "y": np.array(list(later.values()))},
    ]
    traces[0]["line"], traces[1]["line"] = {"color": theme.BLUE}, {"color": theme.ORANGE}
    pairs = [start, end] if end else [start]
    for panel, pair, colours in zip(
        (0, 2), pairs, ([theme.FAINT, theme.ORANGE], [theme.BLUE, theme.ORANGE]), strict=False
    ):
        text = {"text": [f"<b>{loss:#.4g}</b>" for loss in pair.values()], "textfont": {"size": 19}}
        traces.append(parts.bars(list(pair.values()), colours, panel=panel, name=" and ".join(pair), **text))
    x = [{"tickvals": [0, 1], "ticktext": list(pair), "tickangle": 0, "tickfont": {"size": 16}} for pair in pairs]
    x.insert(1, step_axis())
    tall = BARE | {"range": [0, 1.12 * max(*start.values(), *end.values())]}
    exploded = max(np.max(train[1], initial=0), *val.values()) > 10 * min(start.values())
    y: list[Spec] = [
        tall,
        {"type": "log", "exponentformat": "e", "dtick": 1} if exploded else {},
        tall,
    ]
    key = f"{parts.strong('training batches', theme.BLUE)} and {parts.strong('validation text', theme.ORANGE)}"
    titles = ["before training", f"the loss on {key}", "after training"][: len(x)]
    layout = parts.panels(titles, x, y, columns=(1, 3, 1) if end else (1, 4), gap=(0.06, 0), title_size=18)
    even = next(iter(start.values()))
    rule = {"type": "line", "xref": "x2 domain", "yref": "y2", "x0": 0, "x1": 1, "y0": even, "y1": even}
    options = {"shapes": [rule | {"line": {"dash": "dash"}}], "showlegend": False, "margin": {"t": 106}}
    return theme.figure(traces, title=headline(*found), **options, **layout)


def headline(*found: Finding) -> Spec:
    marks = {True: parts.strong("Fine", theme.GREEN), False: parts.strong("Trouble", theme.RED)}
    text = "<br>".join(f"{marks[finding.healthy]}  {parts.escape(finding.sentence)}" for finding in found)
    return {"text": text, "font": {"size": 21}, "pad": {"t": 10 if len(found) == 1 else 26}}


def loss_curve(losses: np.ndarray) -> curves.Points:
    """Smoothed batch losses, at steps that are evenly spaced on a `step_axis`."""
    steps = np.unique(np.geomspace(1, max(len(losses), 1), 150).round().astype(int))[: len(losses)]
    return steps, curves.smooth(losses, len(losses) // 8)[steps - 1]


def step_axis(**axis: Any) -> Spec:
    return {"title": "step", "type": "log", "dtick": 1, "tickformat": ",", "zeroline": False} | axis


def step_mark(step: int) -> Spec:
    """An upright line on the first panel's `step_axis`."""
    at = max(step, 1)
    return {"type": "line", "yref": "y domain", "x0": at, "x1": at, "y0": 0, "y1": 1}

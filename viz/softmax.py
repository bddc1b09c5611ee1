"""Figures of the Softmax page."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from charlm.analysis.softmax import Head
from viz import parts, theme
from viz.parts import strong

SIDES = {"without scaling": theme.ORANGE, "with scaling": theme.BLUE}


def scaled_logits(logits: ArrayLike, scale: float, along: Mapping[float, ArrayLike], entropy: float) -> go.Figure:
    """Logits times `scale`, their softmax, and its place among the probabilities at every scale in `along`."""
    given, p = np.asarray(logits), np.asarray(along[scale])
    finite = np.where(np.isinf(given), 0, given)  # -inf has a label, and no bar
    colours = [theme.ORANGE if value == given.max() else theme.BLUE for value in given]
    shared: parts.Spec = {"textfont": {"size": 19 if len(p) <= 6 else 14}, "csv": {"x": given}}
    products = np.where(np.isinf(given), given, finite * scale)
    pale = [theme.translucent(colour, 0.55) for colour in colours]
    inputs = parts.bars(finite * scale, pale, name="logit × scale", text=[f"{x:z.3g}" for x in products], **shared)
    inputs["csv"] = {"x": given, "y": products}
    figures = [f"{x:.4f}" if len(p) <= 6 else f"{x:.2f}".removeprefix("0") for x in p]
    outputs = parts.bars(p, colours, panel=1, name="probability", text=figures, **shared)
    scales = np.array(list(along))
    line = {"x": scales, "showlegend": False, "hovertemplate": "× %{x}: <b>%{y:.4f}</b><extra></extra>"}
    line |= parts.on_panel(2)
    lines = [
        parts.marked_line(colour, scales == scale, 13) | line | {"y": y, "name": f"probability of logit {value:g}"}
        for y, value, colour in zip(np.stack([*map(np.asarray, along.values())], 1), given, colours, strict=True)
    ]

    reach = scale + 0.6  # the axis gives way as the bars grow, so that they can be read at every scale
    low, high = min(finite.min(), 0) * reach, max(finite.max(), 0) * reach
    room = 0.1 * (high - low) or 1
    names = parts.token_axis([f"{value:g}" for value in given], title="logit", size=17 if len(p) <= 6 else 14)
    even = math.log(np.isfinite(given).sum())
    layout = parts.panels(
        [
            f"logits × <b>{scale:g}</b>",
            f"softmax: largest <b>{p.max():.2f}</b>, entropy <b>{entropy:z.2f}</b> of {even:.2f} nats",
            "probabilities at every scale",
        ],
        [names, names, {"title": "scale", "range": [-0.6, scales.max() + 0.6], "dtick": 4, "zeroline": False}],
        [{"range": [low - room, high + room], "showgrid": False}, parts.probability_axis(), parts.probability_axis()],
        columns=(3, 5, 3) if len(p) <= 6 else (5, 5, 2),
        title_size=21,
    )
    return theme.figure([inputs, outputs, *lines], **layout)


def with_and_without(
    weis: Sequence[ArrayLike],
    tokens: Sequence[str],
    curves: Mapping[int, Sequence[Head]],
    at: int,
    x_title: str,
    details: bool = True,
) -> go.Figure:
    """`wei` without and with the scaling at one point of `curves`, beside the variance and gradient along them all."""
    count, here = len(curves), list(curves).index(at)
    future = np.triu(np.ones((len(tokens), len(tokens))), 1)
    traces, titles = [], []
    for side, (name, colour) in enumerate(SIDES.items()):
        wei, now = np.asarray(weis[side]), curves[at][side]
        traces += parts.heatmap(wei, masked=future, panel=side, name=f"wei {name}")
        variances = f"var(q) {_short(now.q_variance)}, var(k) {_short(now.k_variance)}"
        plain = strong(f"weights {name}", colour)
        titles.append(f"{strong(f'weights (wei) {name}', colour)}<br>{variances}" if details else plain)
        for panel, quantity in ((2, "variance"), (3, "gradient")):
            values = np.array([getattr(pair[side], quantity) for pair in curves.values()])
            points = {"name": f"{quantity} {name}", "x": np.arange(count), "y": values, "csv": {"x": list(curves)}}
            traces.append(parts.marked_line(colour, np.arange(count) == here) | points | parts.on_panel(panel))

    now_coloured = list(zip(curves[at], SIDES.values(), strict=True))
    titles.append("variance of the scores<br>" + " and ".join(strong(_short(h.variance), c) for h, c in now_coloured))
    titles.append("gradient passed: " + " and ".join(strong(f"{h.gradient:.2f}", c) for h, c in now_coloured))

    every = -(-count // 5)
    along = {"tickvals": np.arange(0, count, every), "ticktext": [f"{x:,}" for x in curves][::every], "tickangle": 0}
    along |= {"range": [-0.5, count - 0.5], "zeroline": False, "domain": [0.76, 1]}
    across, down = parts.token_axis(tokens), parts.token_axis(tokens, reverse=True)
    letters = 10 * min(max(map(len, tokens)), 12)  # in pixels; words have room on the left alone
    x = [across | {"domain": [0, 0.32]}, across | {"domain": [0.36, 0.68]}, along, along | {"title": x_title}]
    y = [
        down,
        down | {"showticklabels": letters <= 20},
        {"domain": [0.64, 1], "type": "log", "dtick": 1},
        {"domain": [0, 0.36], "rangemode": "tozero"},
    ]
    x, y = ([axis | {"automargin": False} for axis in axes] for axes in (x, y))  # measuring them doubles a redraw
    margin = {"t": 62, "l": 24 + letters, "b": max(54, 14 + letters)}
    headings = [parts.heading(panel, title, 19) for panel, title in enumerate(titles)]
    return theme.figure(traces, showlegend=False, margin=margin, shapes=headings, **parts.panels([""] * 4, x, y))


def _short(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.5 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"

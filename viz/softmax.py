"""Figures of the Softmax page."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from charlm.analysis.softmax import Sharpness
from viz import parts, theme

SIDES = {"without scaling": theme.ORANGE, "with scaling": theme.BLUE}


def scaled_logits(logits: ArrayLike, scale: float, probabilities: ArrayLike, entropy: float, reach: float) -> go.Figure:
    """Logits times `scale` beside their softmax. The left axis has room for a scale of `reach`, so bars can grow."""
    given, p = np.asarray(logits), np.asarray(probabilities)
    colours = [theme.ORANGE if value == given.max() else theme.BLUE for value in given]
    digits = 4 if len(p) <= 8 else 2
    font = {"size": 19 if len(p) <= 8 else 13}
    text = [f"{value:z.3g}" for value in given * scale]
    pale = [theme.translucent(colour, 0.55) for colour in colours]
    inputs = parts.bars(given * scale, pale, name="logit × scale", text=text, textfont=font)
    outputs = parts.bars(p, colours, panel=1, name="probability", text=[f"{x:.{digits}f}" for x in p], textfont=font)

    low, high = min(given.min(), 0) * reach, max(given.max(), 0) * reach
    room = 0.1 * (high - low) or 1
    layout = parts.panels(
        [
            f"logits × <b>{scale:g}</b>",
            f"softmax: largest <b>{p.max():.2f}</b>, entropy <b>{entropy:z.2f}</b> of {math.log(len(p)):.2f} nats",
        ],
        parts.token_axis([f"{value:g}" for value in given], title="logit", size=font["size"] - 2),
        [{"range": [low - room, high + room], "showgrid": False}, parts.probability_axis(showgrid=False)],
        columns=(2, 3),
        title_size=22,
    )
    return theme.figure([inputs, outputs], **layout)


def with_and_without(
    curves: Mapping[int, Sequence[Sharpness]], at: int, x_title: str, tokens: Sequence[str]
) -> go.Figure:
    """`wei` without and with the scaling at one point of `curves`, and the variance and gradient along all of them."""
    count, here = len(curves), list(curves).index(at)
    future = np.triu(np.ones((len(tokens), len(tokens))), 1)
    traces, titles = [], []
    for side, (name, colour) in enumerate(SIDES.items()):
        now = curves[at][side]
        traces += parts.heatmap(now.wei, masked=future, numbers=len(tokens) <= 10, panel=side, name=f"wei {name}")
        titles.append(
            f'<span style="color:{colour}"><b>wei {name}</b></span><br>'
            f"score variance <b>{_short(now.variance)}</b>, largest weight <b>{now.largest:.2f}</b>"
        )
        for panel, measure in ((2, "variance"), (3, "gradient")):
            line = {
                "type": "scatter",
                "name": f"{measure} {name}",
                "y": np.array([getattr(pair[side], measure) for pair in curves.values()]),
                "x": np.arange(count),
                "mode": "lines+markers",
                "line": {"color": colour},
                "marker": {"size": [14 * (i == here) for i in range(count)], "opacity": 1, "line": {"width": 0}},
                "hovertemplate": "%{y:.3g}<extra></extra>",
            }
            traces.append(line | parts.on_panel(panel))

    gradients = " against ".join(f"<b>{side.gradient:.2f}</b>" for side in curves[at])
    titles += ["variance of the scores", f"gradient let through: {gradients}"]
    every = -(-count // 6)
    along = {"tickvals": list(range(0, count, every)), "ticktext": [f"{x:,}" for x in curves][::every]}
    along |= {"range": [-0.5, count - 0.5], "zeroline": False}
    across, down = parts.token_axis(tokens, size=16), parts.token_axis(tokens, reverse=True, size=16)
    layout = parts.panels(titles, [across, across, along, along], [down, down, {}, {}], title_size=18)
    for n, domain in (("", [0, 0.32]), ("2", [0.355, 0.675])):
        layout[f"xaxis{n}"] |= {"domain": domain, "constrain": "domain"}
        layout[f"yaxis{n}"] |= {"scaleanchor": f"x{n}", "constrain": "domain", "constraintoward": "top"}
    layout["xaxis3"] |= {"domain": [0.75, 1]}
    layout["xaxis4"] |= {"domain": [0.75, 1], "title": x_title}
    layout["yaxis3"] |= {"domain": [0.61, 1], "type": "log", "dtick": 1}
    layout["yaxis4"] |= {"domain": [0, 0.39], "rangemode": "tozero"}
    return theme.figure(traces, showlegend=False, margin={"t": 62}, **layout)


def _short(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"

"""Figures of the Sample page: the distribution that a token is drawn from, and where a token's loss comes from."""

import math
from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from charlm.analysis.scoring import Score
from viz import parts, theme

MOST_BARS = 28  # the 26 letters, the boundary and one more
LINE = 108  # characters that fit under the bars, level
CONTEXT_CHARACTERS = 48


def figure_of(value: float, digits: int = 3) -> str:
    """A loss or a logit, short even for a run that diverged."""
    return f"{value:z.{digits}f}" if abs(value) < 1e4 else f"{value:.1e}"


def before_and_after(before: ArrayLike, after: ArrayLike, labels: Sequence[str], how: str, heading: str) -> go.Figure:
    """The model's probabilities behind those that are drawn from, likeliest first. A click's `custom` is an id.

    With no `how`, nothing has changed them, and each token has one bar.
    """
    p, q = np.asarray(before), np.asarray(after)
    order = np.argsort(-p, kind="stable")
    longest = max(len(labels[i]) for i in order[:MOST_BARS])
    level = [n for n in range(8, MOST_BARS // 2 + 1) if n * max(len(labels[i]) + 1 for i in order[:n]) <= LINE]
    ids = order[: MOST_BARS if longest <= 2 else max(level, default=8)]
    names, rest = [labels[i] for i in ids], order[len(ids) :]
    shared = {"customdata": ids.tolist(), "showlegend": True, "hovertemplate": "%{y:.4f}", "width": 0.42}
    model = parts.bars(p[ids], theme.FAINT, name="the model's probabilities", offset=-0.42, text=None, **shared)
    drawn = parts.bars(q[ids], name=how, offset=0, textfont={"size": 14 if len(ids) > 14 else 16}, **shared)
    x = parts.token_axis(names, size=22 if max(map(len, names)) <= 2 else 17, fixedrange=True)
    y = parts.probability_axis([p[ids], q[ids]], title="probability")
    top, cut = y["range"][1], np.flatnonzero(q[ids] == 0)
    lost = f"{np.count_nonzero(q == 0):,} cut off"
    crosses = {"name": lost, "showlegend": True, "x": cut + 0.21, "y": np.full(len(cut), 0.025 * top)}
    crosses |= {"mode": "markers", "marker": {"symbol": "x", "size": 10, "color": theme.RED}}
    alone = {"name": model["name"], "offset": -0.35, "width": 0.7, "showlegend": False}
    tables = []
    if len(rest):  # as one bar they would dwarf the others
        x["title"] = (
            f"the {len(ids)} likeliest tokens; the other {len(rest):,} together have <b>{q[rest].sum():.2f}</b>"
        )
        sums = [float(p[rest].sum()), float(q[rest].sum())]
        series = list(filter(None, [model["name"], how]))
        tables = [{"series": series, "y": sums[: len(series)], "x_label": f"the other {len(rest)}"}]
    return theme.figure(
        [model, drawn, parts.QUIET | crosses] if how else [drawn | alone],
        tables,
        title=f"{heading}: each one's chance of being drawn",
        xaxis=x,
        yaxis=y,
        hovermode="x",
        barmode="overlay",
    )


def alternatives(score: Score, at: int, labels: Sequence[str], most: int = 5) -> str:
    """A token's tooltip, as plain text."""
    loss = score.losses[at]
    head = (
        f"{labels[score.targets[at]]}  p = {math.exp(-loss):.3g}, loss {figure_of(loss, 2)}, rank {score.ranks[at]:,}"
    )
    likeliest = zip(score.top[at, :most], np.exp(score.top_logits[at] - score.normalisers[at]), strict=False)
    return "\n".join([head, "the model expected:", *(f"{p:7.1%}  {labels[id]}" for id, p in likeliest)])


def loss_chain(score: Score, at: int, labels: Sequence[str], formulas: bool = True) -> go.Figure:
    """From one token's context to its loss, and on to the mean. A click on the last panel has the position as `x`.

    Without `formulas`, the logits and the logarithm's curve are left out.
    """
    ids, logits, p = score.candidates(at)
    target, losses = int(score.targets[at]), score.losses
    loss, chance = float(losses[at]), math.exp(-losses[at])
    colours = [theme.ORANGE if id == target else theme.BLUE for id in ids]
    highest = 4.0 * math.ceil(max(losses.max() * 1.05, 8) / 4)
    curve = np.linspace(0, math.sqrt(highest), 80) ** 2

    def lying(values: np.ndarray, name: str, texts: list[str]) -> parts.Spec:
        bar = {"type": "bar", "orientation": "h", "x": values, "y": np.arange(len(values)), "name": name}
        label = {"text": texts, "textposition": "outside", "constraintext": "none", "hoverinfo": "skip"}
        return bar | label | {"marker": {"color": colours}}

    def line(x: ArrayLike, y: ArrayLike, **style: object) -> parts.Spec:
        return parts.QUIET | {"mode": "lines", "x": x, "y": y, "line": style}

    point = {
        "type": "scatter",
        "x": [chance],
        "y": [loss],
        "name": "-ln p",
        "hoverinfo": "skip",
        "cliponaxis": False,
    }
    each = {"type": "bar", "x": np.arange(len(losses)), "y": losses, "name": "loss"}
    targets = [labels[id] for id in score.targets]
    each["csv"] = {"x_label": targets}
    tints = [theme.ORANGE if i == at else theme.BLUE for i in range(len(losses))]
    panels = [
        [lying(logits, "logit", [figure_of(value, 1) for value in logits])],
        [lying(p, "probability", [f"{value:.3f}" for value in p])],
        [
            line(np.exp(-curve), curve, color=theme.BLUE),
            line([chance, chance, 0], [0, loss, loss], color=theme.ORANGE, dash="dot", width=2),
            point | {"mode": "markers", "marker": {"size": 16, "color": theme.ORANGE}},
        ],
        [
            each | {"marker": {"color": tints}, "hovertemplate": "<b>%{y:.3f}</b><extra></extra>"},
            line([-0.5, len(losses) - 0.5], [score.loss] * 2, color=theme.INK, dash="dash", width=2),
        ],
    ]
    titles = [
        "scores (logits)",
        f"softmax: p = <b>{chance:.3g}</b>",
        f"loss: −ln p = <b>{figure_of(loss)}</b>",
        f"mean of all {len(losses):,} losses = <b>{figure_of(score.loss)}</b>",
    ]
    low, high = min(logits.min(), 0), max(logits.max(), 4)
    room = 0.3 * (high - low)  # for the bars' labels
    few = len(losses) * max(map(len, targets)) <= (28 if formulas else 64)  # else the tokens above the chart name them
    x: list[parts.Spec] = [
        {"range": [low - room * (low < 0), high + room], "showticklabels": False, "zeroline": True},
        parts.probability_axis(p, room=0.3),
        {"range": [0, 1.02], "tickvals": [0, 0.5, 1], "title": "p"},
        parts.token_axis(targets, tickangle=0) if few else {"title": "position"},
    ]
    rows, height = parts.token_axis([labels[id] for id in ids], reverse=True, size=17), {"range": [0, highest]}
    y, widths = [rows, rows, height, height], [1, 1, 0.9, 1.3]
    if not formulas:
        titles = ["what the model expected", f"each surprise, and their mean: the loss, <b>{figure_of(score.loss)}</b>"]
        panels, x, y, widths = panels[1::2], x[1::2], y[1::2], [1, 1.8]
    traces = [trace | parts.on_panel(number) for number, panel in enumerate(panels) for trace in panel]
    layout = parts.panels(titles, x, y, columns=widths, gap=(0.055, 0), title_size=19)
    context = "".join(labels[id] for id in score.contexts[at])
    context = context if len(context) <= CONTEXT_CHARACTERS else "…" + context[-CONTEXT_CHARACTERS:]
    title = (
        f"After {parts.typed(context)} comes {parts.typed(labels[target])}, "
        f"which the model ranks number {score.ranks[at]:,} of {len(labels):,}"
    )
    return theme.figure(traces, title=title, showlegend=False, margin={"t": 76}, dragmode=False, **layout)

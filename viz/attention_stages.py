"""One attention head, stage by stage, with the arithmetic of one cell.

In a notebook: `one_head(run.trace("emma"), run.tokenizer.labels, layer=0, head=1, stage="scale")`.
"""

import unicodedata
from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go
import torch
from torch import Tensor

from charlm.analysis import attention
from charlm.analysis.attention import Stages, Trace
from charlm.arguments import typed
from charlm.errors import CharlmError
from viz import parts, theme
from viz.attention import outline, place, quote, text_axis, tokens_of, wei_cells
from viz.parts import Spec, heading

STAGES = {"qk": "q, k", "dot": "q @ kᵀ", "scale": "scale", "mask": "mask", "softmax": "softmax", "out": "@ v"}
MOST_LETTERS = 12  # of a token, for which the margins are reckoned
Part = tuple[list[Spec], Spec, list[Spec], list[Spec]]  # traces, axes, frames and titles


@typed
def one_head(
    trace: Trace,
    labels: Sequence[str],
    layer: int = 0,
    head: int = 0,
    stage: str = "softmax",
    query: int = -1,
    key: int | None = None,
    details: bool = True,
) -> go.Figure:
    """A head at one of `STAGES`. The cell is in row `query` and column `key`, by default that row's heaviest.

    Without `details` the labels are in words, and the cell is followed only as far as this stage.
    """
    if stage not in STAGES:
        raise CharlmError(f"There is no stage {stage!r}: choose from {', '.join(STAGES)}.")
    s, tokens = attention.stages(trace, layer, head), tokens_of(trace, labels)
    query = range(len(tokens))[query]
    key = int(s.wei[query].argmax()) if key is None else key
    if stage == "out":
        pieces = [_gathering(s, tokens, query, details)]
    else:
        main = _vectors(s, tokens, query, key) if stage == "qk" else _matrix(s, tokens, stage, query, key, details)
        pieces = [main, _products(s, tokens, query, key), _journey(s, stage, query, key, details)]
    wide = any(unicodedata.east_asian_width(letter) in "WF" for letter in "".join(tokens))
    measured = {"automargin": wide or len(tokens) > 33 or max(map(len, tokens)) > MOST_LETTERS}
    return theme.figure(
        [each for traces, *_ in pieces for each in traces],
        **{name: axis | measured for _, axes, *_ in pieces for name, axis in axes.items()},
        shapes=[shape for *_, frames, titles in pieces for shape in frames + titles],
        margin=_margin(tokens, stage),
    )


def _margin(tokens: list[str], stage: str) -> Spec:
    """Room for the tokens' labels. Where the browser has to find it, it draws the picture twice."""
    letters = min(max(map(len, tokens)), MOST_LETTERS)
    beside, under = (16 + 0.6 * letters * text_axis(tokens, reverse)["tickfont"]["size"] for reverse in (True, False))
    if stage in ("qk", "out"):
        return {"t": 52 if stage == "out" else 32, "l": max(30, beside), "b": max(30, under * (stage == "out"))}
    return {"t": 32, "l": 8, "b": under if letters > 3 else 4}


def _channels(values: Tensor, name: str, panel: int, limit: float | None = None, meta: str = "") -> list[Spec]:
    hover = f"<b>%{{y}}</b>, channel %{{x}}: <b>%{{z:.4f}}</b><extra>{name}</extra>"
    options: Spec = {"name": name, "meta": meta, "hovertemplate": hover, "xgap": int(values.shape[1] <= 32)}
    return parts.heatmap(values.numpy(), "signed", limit=limit, numbers=False, panel=panel, **options)


def _channel_axis(size: int, **axis: object) -> Spec:
    return {"range": [-0.5, size - 0.5], "title": f"{size} numbers", "showticklabels": False, "zeroline": False} | axis


def _inner(tokens: list[str]) -> Spec:
    """The token axis of a panel that has another on its left, and so has room for short labels only."""
    return text_axis(tokens, reverse=True, showticklabels=len(tokens) <= 33 and max(map(len, tokens)) <= 3)


def _largest(*tensors: Tensor) -> float:
    return max(float(values.nan_to_num(0, 0, 0).abs().max()) for values in tensors) or 1.0


def _vectors(s: Stages, tokens: list[str], query: int, key: int) -> Part:
    size, limit = s.q.shape[1], _largest(s.q, s.k)
    x, y = _channel_axis(size), text_axis(tokens, reverse=True)
    return (
        _channels(s.q, "q", 0, limit, "query") + _channels(s.k, "k", 1, limit, "key"),
        place(0, [0, 0.26], [0, 1], x, y) | place(1, [0.31, 0.57], [0, 1], x, _inner(tokens)),
        [outline(0, (0, size - 1), (query, query)), outline(1, (0, size - 1), (key, key))],
        [heading(0, "<b>q</b>: what each token looks for"), heading(1, "<b>k</b>: what each token offers")],
    )


def _matrix(s: Stages, tokens: list[str], stage: str, query: int, key: int, details: bool) -> Part:
    """The (T, T) matrix, with q along its rows and k along its columns, as in a product worked by hand."""
    (T, size), limit = s.q.shape, _largest(s.q, s.k)
    dot, wei, hidden = (
        ("q @ kᵀ", "wei", "get -inf, and so") if details else ("Scores", "Weights", "are hidden, and get")
    )
    about = {
        "dot": f"<b>{dot}</b>: how well each query matches each key",
        "scale": f"<b>Divided by √{size}</b>, so that softmax does not pick just one"
        if s.scaled
        else "<b>Scores</b>, as this model scales them"
        if not s.is_dot_times(1)
        else "<b>No scaling</b>: this head leaves its scores as they are",
        "mask": "<b>No mask</b>: every token sees the whole text"
        if s.mask.all() and T > 1
        else f"<b>Mask</b>: later {'' if s.mask[-1].all() else 'and distant '}tokens {hidden} no weight",
        "softmax": f"<b>{wei}</b>: softmax makes each row add up to 1",
    }[stage]
    if stage == "softmax":
        cells = wei_cells(s.wei, s.mask, digits=4 if T <= 8 else 2)
    else:  # one colour scale for these three stages, so that the scaling shows as fading
        values, reach = {"dot": s.dot, "scale": s.scores, "mask": s.masked}[stage], _largest(s.dot)
        hover = "<b>%{y}</b> with <b>%{x}</b>: <b>%{z:.4f}</b><extra></extra>"
        options: Spec = {"name": STAGES[stage], "meta": "cell", "hovertemplate": hover}
        digits = max(0, min(2 if T <= 10 else 1, 2 - int(np.log10(max(_largest(values), 1)))))
        cells = parts.heatmap(values.numpy(), "signed", limit=reach, digits=digits, **options)
        if T > 12 and "text" in cells[0]:  # the chosen row's numbers alone can be taken in
            cells[0]["text"][np.arange(T) != query] = ""
    keys = _channels(s.k.T, "kᵀ", 2, limit, "column")
    keys[0] |= {"xgap": 0, "ygap": 0, "hovertemplate": "<b>%{x}</b>, channel %{y}: <b>%{z:.4f}</b>"}
    queries = _channels(s.q, "q", 1, limit, "query")
    queries[0] |= {"xgap": 0, "ygap": 0}
    words = max(map(len, tokens)) > 3  # which stand upright, and have no room under kᵀ
    x, y = text_axis(tokens, side="bottom" if words else "top"), text_axis(tokens, reverse=True)
    beside: Spec = {"textposition": "middle left", "xanchor": "right", "yanchor": "middle", "padding": 0}
    upright = {"visible": False, "fixedrange": True, "range": [size - 0.5, -0.5]}
    across, up = [0.14 + 0.008 * min(max(map(len, tokens)) - 1 + 3 * (T > 33), 8), 0.57], [0, 0.84 if words else 0.76]
    return (
        cells + queries + keys,
        place(0, across, up, x, y)
        | place(1, [0, 0.11], up, None, y | {"visible": False, "matches": "y"})
        | place(2, across, [0.87, 1], x | {"visible": False, "matches": "x"}, upright),
        [
            *_gaps(T, size, cells[0]["xgap"]),
            outline(0, (key, key), (query, query), width=4),
            outline(1, (0, size - 1), (query, query)),
            outline(2, (key, key), (0, size - 1)),
        ],
        [
            heading(1, f"<b>q</b> ({T}, {size})" if details else "<b>queries</b>"),
            heading(2, f"<b>kᵀ</b> ({size}, {T})" if details else "<b>keys</b>", **beside) | {"x0": -0.02},
            heading(2, about, 18),
        ],
    )


def _gaps(T: int, size: int, width: int) -> list[Spec]:
    """Between the tokens of q and of kᵀ. As a heatmap's own gaps, they would have the browser draw it cell by cell."""
    between, line = np.arange(T - 1) + 0.5, {"color": theme.PAPER, "width": width}
    paths = {1: [f"M-0.5,{at}H{size - 0.5}" for at in between], 2: [f"M{at},-0.5V{size - 0.5}" for at in between]}
    return [{"path": "".join(path), "line": line} | parts.refs(i) for i, path in paths.items() if path and width]


def _products(s: Stages, tokens: list[str], query: int, key: int) -> Part:
    """One query over one key, and their products channel by channel."""
    pair, size = torch.stack([s.q[query], s.k[key]]), s.q.shape[1]
    products = pair.prod(0).numpy()
    strips = _channels(pair, "q and k", 3, _largest(s.q, s.k))
    if size <= 16:
        strips[0] |= {"texttemplate": "%{z:.1f}", "xgap": 0}
    bars = {
        "type": "bar",
        "name": "products",
        "x": np.arange(size),
        "y": products,
        "marker": {"color": np.where(products < 0, theme.ORANGE, theme.BLUE).tolist()},
        "hovertemplate": "channel %{x}: <b>%{y:.4f}</b><extra></extra>",
        "showlegend": False,
    }
    if size <= 16:
        bars |= {
            "texttemplate": "%{y:.2f}" if _largest(pair.prod(0)) < 1 else "%{y:.1f}",
            "textposition": "outside",
            "constraintext": "none",
            "textfont": {"size": 14},
        }
    room = 0.25 * _largest(pair.prod(0))  # for the labels
    low, high = np.nan_to_num([products.min(initial=0), products.max(initial=0)]).tolist()
    rows = {"tickvals": [0, 1], "ticktext": ["q", "k"], "range": [1.5, -0.5], "showgrid": False, "zeroline": False}
    heights = {"range": [low - room, high + room], "fixedrange": True, "nticks": 5}
    across, x = [0.635, 1], _channel_axis(size, visible=False, fixedrange=True)
    return (
        [*strips, bars | parts.on_panel(4)],
        place(3, across, [0.86, 1], x, rows | {"fixedrange": True}) | place(4, across, [0.3, 0.73], x, heights),
        [],
        [
            heading(3, f"One cell: the query of {quote(tokens[query])} and the key of {quote(tokens[key])}", 18),
            heading(4, f"Their {size} products add up to <b>{products.sum():z.2f}</b>"),
        ],
    )


def _journey(s: Stages, stage: str, query: int, key: int, details: bool) -> Part:
    """The cell's number after each stage, with the open stage in front."""
    score = f"{s.scores[query, key]:z.2f}"
    stops = {
        "dot": ("q · k" if details else "score", f"{s.dot[query, key]:z.2f}"),
        "scale": (f"÷ √{s.q.shape[1]}" if s.scaled else "unscaled" if s.is_dot_times(1) else "score", score),
        "mask": ("mask", score if s.mask[query, key] else "-inf"),
        "softmax": ("softmax", f"{s.wei[query, key]:.4f}"),
    }
    words, low = [], {"yref": "paper", "y0": 0.005, "y1": 0.165}
    inside: Spec = {"textposition": "middle center", "yanchor": "middle"}
    reached = len(stops) if details else list(STAGES).index(stage)
    for i, (name, (what, number)) in enumerate(list(stops.items())[:reached]):
        x, edge = 0.1 + i * 0.8 / 3, {"color": theme.ORANGE if name == stage else theme.PANEL, "width": 2}
        box = {"x0": x - 0.095, "x1": x + 0.095, "line": edge, "fillcolor": theme.PANEL}
        words.append(heading(4, f"{what}<br><b>{number}</b>", **inside) | box | low)
        if i:
            words.append(heading(4, "→", 18, **inside) | {"x0": x - 0.8 / 3, "x1": x} | low)
    return [], {}, [], words


def _gathering(s: Stages, tokens: list[str], query: int, details: bool) -> Part:
    """`wei @ v`, with one row worked out: every value times its weight, and their sum."""
    (T, size), limit = s.v.shape, _largest(s.v)
    weighted, who = s.wei[query, :, None] * s.v, quote(tokens[query])
    x, y, up = _channel_axis(size), text_axis(tokens, reverse=True), [0, 1]
    axes = place(0, [0, 0.31], up, text_axis(tokens), y)
    for panel in (1, 2, 3):
        axes |= place(panel, [0.125 + 0.23 * panel, 0.31 + 0.23 * panel], up, x, _inner(tokens))
    wei, out = ("wei", "out = wei @ v") if details else ("weights", "result")
    headings = [
        f"<b>{wei}</b><br>how much to take from whom",
        "<b>v</b><br>what each token hands over",
        f"<b>v</b> times the weights of {who}<br>these rows add up to ...",
        f"<b>{out}</b><br>... the row of {who} here",
    ]
    return (
        wei_cells(s.wei, s.mask)
        + _channels(s.v, "v", 1, limit)
        + _channels(weighted, "weighted v", 2, limit)
        + _channels(s.out, "out", 3, limit, "query"),
        axes,
        [outline(0, (0, T - 1), (query, query)), outline(3, (0, size - 1), (query, query))],
        [heading(panel, text) for panel, text in enumerate(headings)],
    )

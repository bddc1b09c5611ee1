"""Every attention head of a trace, with one enlarged; and the pieces that the other attention figures share.

In a notebook: `all_heads(run.trace("emma"), run.tokenizer.labels)`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
from torch import Tensor

from charlm.analysis import attention
from charlm.analysis.attention import Habit, Trace
from charlm.arguments import typed
from viz import parts, theme
from viz.parts import QUIET, Spec

MOST_LAYERS, MOST_HEADS = 6, 8  # in the grid at once
MOST_CELLS = 32  # a side of a small heatmap
LONGEST_GUESS = 9  # characters
SPREADS = {"sharp": "picks out single tokens", "soft": "favours some tokens", "broad": "weighs all tokens alike"}
PATTERNS = {
    "itself": "looks at itself",
    "previous": "looks 1 token back",
    "the first": "looks at the start",
    "mirrors": "reads backwards",
}
GRID_WIDTH, GRID_HEIGHT = 560, 410  # the grid is laid out in the pixels that it gets on a 1280x720 screen


def tokens_of(trace: Trace, labels: Sequence[str]) -> list[str]:
    return [labels[i] for i in trace["ids"][0].tolist()]


def quote(token: str) -> str:
    return parts.strong(parts.token_labels([token])[0], theme.ORANGE)


def text_axis(tokens: Sequence[str], reverse: bool = False, **axis: Any) -> Spec:
    """A token axis. One too long to label in full names each position on hover, and more of them on zooming in."""
    if len(tokens) <= 33:
        return parts.token_axis(tokens, reverse=reverse, **axis)
    names = {str(i): f"{i} {label}" for i, label in enumerate(parts.token_labels(tokens))}
    ticks: Spec = {"tickmode": "auto", "tickangle": None, "labelalias": names, "tickformat": "d"}
    return parts.token_axis(tokens, reverse=reverse, **(ticks | axis))


def outline(panel: int, x: tuple[float, float], y: tuple[float, float], width: float = 2.5) -> Spec:
    """A frame around the cells from the first to the last of `x` and of `y`."""
    box = {"x0": x[0] - 0.5, "x1": x[1] + 0.5, "y0": y[0] - 0.5, "y1": y[1] + 0.5}
    return box | parts.refs(panel) | {"line": {"color": theme.ORANGE, "width": width}}


def place(
    panel: int, across: Sequence[float], up: Sequence[float], x: Spec | None = None, y: Spec | None = None
) -> Spec:
    """The two axes of a panel at any place in the figure. An axis that is not given is hidden."""
    axes, hidden = parts.on_panel(panel), {"visible": False, "fixedrange": True}
    return {
        parts.layout_key(axes["xaxis"]): {"domain": across, "anchor": axes["yaxis"]} | (x or hidden),
        parts.layout_key(axes["yaxis"]): {"domain": up, "anchor": axes["xaxis"]} | (y or hidden),
    }


def title(panel: int, text: str, size: int = 17, **annotation: Any) -> Spec:
    axes = parts.on_panel(panel)
    where = {"xref": f"{axes['xaxis']} domain", "yref": f"{axes['yaxis']} domain", "x": 0.5, "y": 1}
    return {"text": text, "font": {"size": size}, "yanchor": "bottom", "yshift": 3} | where | annotation


def wei_cells(wei: Tensor, mask: Tensor, panel: int = 0, digits: int = 2, **trace: Any) -> list[Spec]:
    """The traces of one `wei`. Cells that would print as zero stay blank, so that the others stand out."""
    hover = "<b>%{y}</b> gives <b>%{x}</b> the weight <b>%{z:.4f}</b><extra></extra>"
    options: Spec = {"name": "wei", "meta": "cell", "hovertemplate": hover} | trace
    cells, *hatching = parts.heatmap(wei.numpy(), masked=~mask.numpy(), digits=digits, panel=panel, **options)
    if "text" in cells:
        cells["text"] = np.where(cells["text"] == f"{0:.{digits}f}", "", cells["text"])
    return [cells, *hatching]


def heads_shown(n_layer: int, n_head: int, layer: int, head: int) -> list[tuple[int, int]]:
    """The heads in the grid, in the order of their traces: all, or of a very large model those near the chosen one."""
    layers = range(layer - layer % MOST_LAYERS, n_layer)[:MOST_LAYERS]
    return [(i, j) for i in layers for j in range(head - head % MOST_HEADS, n_head)[:MOST_HEADS]]


@typed
def all_heads(
    trace: Trace, labels: Sequence[str], layer: int = 0, head: int = 0, query: int | None = None
) -> go.Figure:
    """`wei` of every head, and of one enlarged, beside the model's predictions. `labels` is the vocabulary's."""
    tokens, chosen = tokens_of(trace, labels), attention.stages(trace, layer, head)
    traces, frame, x, y = _grid(attention.all_wei(trace), chosen.mask, tokens, layer, head)
    named = {"layer": layer, "head": head}
    bar = {"tickvals": [0, 0.5, 1], "len": 1, "ypad": 0, "y": 1, "yanchor": "top", "x": 1.005}
    traces += wei_cells(chosen.wei, chosen.mask, panel=1, showscale=True, colorbar=bar, csv=named)
    hover = "the model expects <b>%{text}</b> next, with the probability <b>%{z:.4f}</b><extra></extra>"
    predicted = trace["logits"][0, :, None].softmax(-1).max(-1)
    traces += guesses(
        predicted.values, predicted.indices, labels, 2, name="prediction", meta="query", hovertemplate=hover
    )
    edge = 0.96 if max(map(len, labels)) <= 2 else 0.92  # longer tokens need a wider column of predictions
    keys = text_axis(tokens, title="key: the token that is looked at")
    queries = text_axis(tokens, reverse=True, title={"text": "query: the token that looks", "standoff": 14})
    return theme.figure(
        traces,
        **place(0, [0, 0.5], [0, 1], x, y),
        **place(1, [0.57, edge - 0.015], [0, 1], keys, queries),
        **place(2, [edge, 1], [0, 1], None, queries | {"visible": False, "matches": "y2"}),
        shapes=[frame] + ([] if query is None else [outline(1, (0, len(tokens) - 1), (query, query))]),
        annotations=[
            title(1, f"Weights (<b>wei</b>) of layer {layer}, head {head}: a row adds up to 1"),
            title(2, "next"),
        ],
        margin={"t": 30, "b": 0},
    )


def _grid(wei: Tensor, mask: Tensor, tokens: list[str], layer: int, head: int) -> tuple[list[Spec], Spec, Spec, Spec]:
    """The small heatmaps with their captions, the chosen one's frame, and the one pair of axes that they share."""
    shown = heads_shown(wei.shape[0], wei.shape[1], layer, head)
    layers, heads = (sorted(set(numbers)) for numbers in zip(*shown, strict=True))
    roomy = len(layers) <= 3
    caption = 44 if roomy else 30
    across = GRID_WIDTH / len(heads)
    height = min(1.2 * (across - 12), GRID_HEIGHT / len(layers) - caption)
    width, down = min(across - 12, 1.25 * height if roomy else 1.6 * height), height + caption
    corners = np.array([(heads.index(j) * across, layers.index(i) * down) for i, j in shown])

    hidden = attention.pooled(mask[None].float(), MOST_CELLS)[0].numpy() == 0
    dx, dy = width / len(hidden), height / len(hidden)
    stride = -(-len(tokens) // MOST_CELLS)  # tokens in a cell
    starts = list(range(0, len(tokens), stride))
    texts = [parts.visible("".join(tokens[start : start + stride])) for start in starts]
    places = {"x": starts, "y": [[start] for start in starts], "x_label": texts, "y_label": [[text] for text in texts]}
    traces, habits = [], [attention.habit(wei[i, j], int(mask[-1].sum())) for i, j in shown]
    for (i, j), (left, top), habit in zip(shown, corners.tolist(), habits, strict=True):
        z = np.where(hidden, np.nan, attention.pooled(wei[i, j][None], MOST_CELLS)[0].numpy())
        cells = {"type": "heatmap", "z": z, "x0": left + dx / 2, "dx": dx, "y0": top + dy / 2, "dy": dy}
        look = {
            "showscale": False,
            "hovertemplate": f"layer {i}, head {j}: click to enlarge{_tip(habit)}<extra></extra>",
        }
        data = {"name": "all heads", "csv": places | {"layer": i, "head": j}}
        traces.append(cells | look | parts.colour_scale(z, "probability") | data)

    box = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0), (np.nan, np.nan)]) * (width, height)
    border_x, border_y = (corners[:, None] + box).reshape(-1, 2).T
    traces.append(QUIET | {"x": border_x, "y": border_y, "mode": "lines", "line": {"color": theme.FAINT, "width": 1}})
    words = [_caption(habit, len(heads)) for habit in habits]
    size = 15 if roomy and len(heads) <= 4 else 14
    below = {"x": corners[:, 0] + width / 2, "y": corners[:, 1] + height + caption / 2, "textfont": {"size": size}}
    traces.append(QUIET | below | {"mode": "text", "text": words, "cliponaxis": False})

    def axis(name: str, numbers: list[int], pitch: float, side: float) -> Spec:
        ticks = {"tickvals": np.arange(len(numbers)) * pitch + side / 2, "ticktext": [f"{name} {n}" for n in numbers]}
        return ticks | {"showgrid": False, "zeroline": False, "fixedrange": True}

    margin = (across - width) / 2
    x = axis("head", heads, across, width) | {"side": "top", "range": [-margin, GRID_WIDTH - margin]}
    y = axis("layer", layers, down, height) | {"range": [GRID_HEIGHT, -5]}
    left, top = corners[shown.index((layer, head))]
    return traces, outline(0, (left - 1, left + width + 1), (top - 1, top + height + 1), width=3), x, y


def _tip(habit: Habit | None) -> str:
    if habit is None:
        return ""
    return f"<br>It {SPREADS[habit.sharpness]},<br>and looks {habit.distance:.1f} tokens back on average."


def _caption(habit: Habit | None, across: int) -> str:
    """One line, which is the shorter the more heads stand side by side."""
    if habit is None:
        return ""
    distance = f"{habit.distance:.{int(habit.distance < 10)}f}"
    if across > 4:
        return f"{distance} back"
    return f"<b>{PATTERNS[habit.pattern]}</b>" if habit.pattern else f"{'looks ' * (across <= 3)}{distance} tokens back"


def guesses(sureness: Tensor, best: Tensor, labels: Sequence[str], panel: int, **trace: Any) -> list[Spec]:
    """A heatmap: each cell shows its likeliest token, in the colour of its probability."""
    tokens = [[labels[i] for i in row] for row in best.tolist()]
    words = np.array([[parts.shortened(token, LONGEST_GUESS) for token in row] for row in tokens])
    words[sureness.isnan().numpy()] = ""
    cells: Spec = {"text": words, "texttemplate": "%{text}" if len(words) <= 24 else None, "csv": {"token": tokens}}
    cells["textfont"] = {"family": theme.MONO, "size": 18}
    return parts.heatmap(sureness.numpy(), numbers=False, panel=panel, **cells, **trace)

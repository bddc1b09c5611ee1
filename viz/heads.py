"""All heads of a large model in one picture: what each does, and how much each matters."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go
from torch import Tensor

from charlm.analysis import attention, heads
from charlm.analysis.attention import Trace
from charlm.analysis.heads import Head
from viz import parts, theme
from viz.attention import outline, place, quote, text_axis, title, tokens_of, wei_cells
from viz.parts import BARE, Spec

HABITS = {"previous": "the previous token", "induction": "what followed last time", "first": "the first token"}
TILE = 16  # cells a side, at most
LEADERS = 6  # of a sorted overview, which are drawn larger and named
BARS = 5
HEAD, TOKEN = "head", "token"  # the `meta` of what can be clicked; a click's `custom` says which


def overview(
    trace: Trace, labels: Sequence[str], chosen: Head, habit: str = "", shares: Tensor | None = None
) -> go.Figure:
    """Every head's `wei`, by layer or sorted by its `shares` of a habit, and the chosen one enlarged."""
    wei, tokens, s = attention.all_wei(trace), tokens_of(trace, labels), attention.stages(trace, *chosen)
    layers, count = wei.shape[:2]
    small = attention.pooled(wei.flatten(0, 1), TILE).unflatten(0, (layers, count)).numpy()
    hidden = attention.pooled(s.mask[None].float(), TILE)[0].numpy() == 0
    if shares is None:
        order = [(layer, head) for head in range(count) for layer in range(layers)]
        traces, shapes, x, y = _tiles(small, hidden, order, layers, chosen, None, 0)
        x |= {"showticklabels": True, "title": "layer", "dtick": 1 + (layers > 16), "tickangle": 0}
        layout = place(0, [0, 0.58], [0, 1], x, y | {"showticklabels": True, "title": "head", "dtick": 1})
        notes = [title(0, f"All {int(wei[..., 0, 0].isfinite().sum())} heads on this text: click one")]
    else:
        order = heads.ranked(shares)
        leaders, rest = order[:LEADERS], order[LEADERS:]
        traces, shapes, x, y = _tiles(small, hidden, leaders, len(leaders), chosen, shares, 0)
        names = [f"<b>{layer}.{head}</b>  {shares[layer, head]:.0%}" for layer, head in leaders]
        x |= {"showticklabels": True, "tickvals": np.arange(len(leaders)), "ticktext": names, "tickangle": 0}
        layout = place(0, [0, 0.58], [0.72 if rest else 0.45, 1], x | {"tickfont": {"size": 18, "color": theme.INK}}, y)
        notes = [title(0, f"Sorted by how much they look at <b>{HABITS[habit]}</b>, in a random text that repeats")]
        if rest:
            across = max(2 * LEADERS, round((2.6 * len(rest)) ** 0.5))
            more, frames, x, y = _tiles(small, hidden, rest, across, chosen, shares, 2)
            traces, shapes, layout = traces + more, shapes + frames, layout | place(2, [0, 0.58], [0, 0.61], x, y)
    traces += wei_cells(s.wei, s.mask, panel=1, csv={"layer": chosen[0], "head": chosen[1]})
    layout |= place(1, [0.68, 1], [0, 1], text_axis(tokens), text_axis(tokens, reverse=True))
    notes.append(title(1, f"Weights (<b>wei</b>) of layer {chosen[0]}, head {chosen[1]}"))
    return theme.figure(traces, shapes=shapes, annotations=notes, margin={"t": 30, "b": 0}, **layout)


def _tiles(
    small: np.ndarray,
    hidden: np.ndarray,
    order: list[Head],
    across: int,
    chosen: Head,
    shares: Tensor | None,
    panel: int,
) -> tuple[list[Spec], list[Spec], Spec, Spec]:
    """Heads in rows as one heatmap, each around a point of whole numbers: traces, the chosen one's frame, and axes."""
    side, down = len(hidden), -(-len(order) // across)
    pitch = side + max(1, side // 8)
    levels = np.zeros((down, pitch, across, pitch), np.uint8)  # a byte a cell, of which 0 is the page
    rows, columns = np.divmod(np.arange(len(order)), across)
    layers, numbers = np.array(order).T
    wei = small[layers, numbers]
    levels[rows, :side, columns, :side] = np.where(hidden | np.isnan(wei), 0, 1 + 254 * np.nan_to_num(wei).clip(0, 1))
    scale = [[0, theme.PAPER], *([(1 + 254 * float(at)) / 255, colour] for at, colour in theme.PROBABILITY)]
    first = -(side - 1) / 2 / pitch
    cells: Spec = {
        "type": "heatmap",
        "z": levels.reshape(down * pitch, -1),
        "colorscale": scale,
        "zmin": 0,
        "zmax": 255,
    }
    cells |= {"x0": first, "y0": first, "dx": 1 / pitch, "dy": 1 / pitch, "showscale": False}
    cells |= {"hoverinfo": "skip", "meta": parts.DECORATION}

    words = [f"layer {i}, head {j}" + ("" if shares is None else f": <b>{shares[i, j]:.0%}</b>") for i, j in order]
    targets: Spec = {"type": "scatter", "mode": "markers", "x": columns, "y": rows, "name": "heads", "meta": HEAD}
    targets |= {"marker": {"symbol": "square", "size": 500 / across, "opacity": 0}, "showlegend": False}
    targets |= {"customdata": [f"{i}.{j}" for i, j in order], "hovertext": words, "hoverinfo": "text"}
    targets["csv"] = {"layer": layers, "head": numbers} | (
        {} if shares is None else {"value": shares.numpy()[layers, numbers]}
    )
    row, column = divmod(order.index(chosen), across) if chosen in order else (None, 0)
    frames = [] if row is None else [outline(panel, (column, column), (row, row), width=3)]
    x, y = BARE | {"range": [-0.55, across - 0.45]}, BARE | {"range": [down - 0.45, -0.55]}
    return [cells | parts.on_panel(panel), targets | parts.on_panel(panel)], frames, x, y


def importance(trained: Tensor, silenced: Tensor, labels: Sequence[str], target: int, chosen: Head) -> go.Figure:
    """What silencing each head does to a token's probability. `trained` is (V,), and `silenced` (layers, heads, V)."""
    change = 100 * (silenced[..., target] - trained[target]).T.numpy()  # (heads, layers)
    largest = float(np.nanmax(np.abs(change), initial=0))
    digits = int(largest < 5 and change.shape[1] <= 16) + int(largest < 0.5 and change.shape[1] <= 16)
    worth = np.abs(change) >= max(0.08 * largest, 0.5 * 10**-digits)
    text = np.where(worth, np.char.replace(np.char.mod(f"%+.{digits}f", change), "-", "−"), "")
    hover = "without layer %{x}, head %{y}: <b>%{z:+.3f}</b> points<extra></extra>"
    style: Spec = {"text": text, "texttemplate": "%{text}", "hovertemplate": hover}
    cells = parts.heatmap(change, "signed", numbers=False, name="change in points", xgap=2, ygap=2, **style)

    after = silenced[chosen]
    ids = trained.maximum(after).topk(min(BARS, len(labels))).indices.tolist()
    ids = sorted(ids if target in ids else [*ids[:-1], target], key=lambda id: -float(trained[id]))
    sides = {"as trained": (trained, theme.BLUE), f"without head {chosen[0]}.{chosen[1]}": (after, theme.ORANGE)}
    bars: list[Spec] = [
        parts.bars(p[ids].numpy(), colour, panel=1, name=name, orientation="h", customdata=ids, meta=TOKEN)
        | {"x": p[ids].numpy(), "y": np.arange(len(ids)), "hovertemplate": "<b>%{x:.4f}</b><extra></extra>"}
        for name, (p, colour) in sides.items()
    ]
    counting = BARE | {"showticklabels": True, "dtick": 1, "tickangle": 0}
    x = counting | {"title": "layer", "range": [-0.5, change.shape[1] - 0.5], "dtick": 1 + (change.shape[1] > 16)}
    y = counting | {"title": "head", "range": [len(change) - 0.5, -0.5]}
    before, now = (f"{100 * float(p[target]):.3g}%" for p in (trained, after))
    head = f"layer {chosen[0]}, head {chosen[1]}"
    heading = f"{quote(labels[target])} has a probability of {before}. Without {head}, it has {now}."
    key = f"{parts.strong('lowers', theme.ORANGE)} or {parts.strong('raises', theme.BLUE)}"
    return theme.figure(
        [*cells, *bars],
        **place(0, [0, 0.7], [0, 1], x, y),
        **place(1, [0.8, 1], [0, 1], parts.probability_axis([bar["x"] for bar in bars], room=0.3),
                parts.token_axis([labels[id] for id in ids], reverse=True, fixedrange=True)),
        title={"text": heading, "font": {"size": 21}, "pad": {"t": 4}},
        shapes=[outline(0, chosen[:1] * 2, chosen[1:] * 2) | {"line": {"color": theme.INK, "width": 2.5}}],
        annotations=[
            title(0, f"Switching off one head {key} that probability by this many percentage points"),
            title(1, ", ".join(parts.strong(name, colour) for name, (_, colour) in sides.items())),
        ],
        margin={"t": 62, "b": 0},
    )  # fmt: skip

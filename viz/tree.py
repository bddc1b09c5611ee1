"""The WaveNet tree over one window, with a run's own activations in its nodes."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from charlm.analysis.health import SATURATED
from charlm.analysis.tree import Level
from viz import parts, theme
from viz.sketch import WIDTH, Box, Sketch, quoted, ribbon, token_row, written

HEIGHT = 440
LEFT, SPAN = 105, 730  # the tree's place across the picture
TOP, BOTTOM = 150, 398  # and down it
LIT = theme.GREEN  # blue and orange are taken by the activations
PANEL = 880  # where the chosen node is enlarged


def tree(
    levels: Sequence[Level],
    tokens: Sequence[str],
    chosen: tuple[int, int],
    probabilities: ArrayLike,
    labels: Sequence[str],
    details: bool = True,
) -> go.Figure:
    """`chosen` is (level, node). A click's `custom` is "level.node". The `details` are shapes and the code's names."""
    sketch = Sketch(HEIGHT)
    covered = levels[chosen[0]].covers(chosen[1])
    pitch = (BOTTOM - TOP) / (len(levels) - 0.55)
    boxes = [_boxes(len(level.values), BOTTOM - (i + 0.45) * pitch, 0.45 * pitch) for i, level in enumerate(levels)]

    def lit(level: int, node: int) -> bool:
        return level <= chosen[0] and covered.start <= node * levels[level].span < covered.stop

    for i, level in enumerate(levels):
        _, y, _, h = boxes[i][0]
        shape = (1, *level.values.shape) if len(level.values) > 1 or i == 0 else tuple(level.values.shape)
        if details:
            if pitch >= 40:
                sketch.text(0, y + h / 2 - 10, level.name, 15, theme.MUTED, "left")
            sketch.text(0, y + h / 2 + 9 * (pitch >= 40), written(shape, ""), 15, align="left", mono=True)
        else:
            sketch.text(0, y + h / 2, f"layer {i}" if i else "embedding", 17, theme.MUTED, "left")
        sketch.traces.append(_tiles(level, boxes[i]))
        texts = [["".join(tokens[level.covers(node)])] for node in range(len(level.values))]
        sketch.tables.append(parts.matrix_table(level.name, level.values, y_label=texts))
        group = level.span // levels[i - 1].span if i else 0
        for child, (x, top, w, _) in enumerate(boxes[i - 1] if group else ()):
            px, _, pw, _ = boxes[i][child // group]
            slot = px + child % group * pw / group  # the parent reads its children side by side
            colour = theme.translucent(LIT, 0.4) if lit(i, child // group) else theme.GRID
            sketch.fill(ribbon((x, x + w), (slot, slot + pw / group), top, y + h), colour)

    nodes = [(i, node) for i, level in enumerate(levels) for node in range(len(level.values))]
    outline = {
        "color": [LIT if lit(*node) else theme.FAINT for node in nodes],
        "width": np.array([4 if node == chosen else 1.5 if len(tokens) <= 32 else 0 for node in nodes]),
    }
    tips = [f"{levels[i].name}: {quoted(tokens[levels[i].covers(node)])}" for i, node in nodes]
    sketch.targets([boxes[i][node] for i, node in nodes], [f"{i}.{node}" for i, node in nodes], tips, line=outline)
    colours = [LIT if lit(0, t) else theme.INK for t in range(len(tokens))]
    token_row(sketch, tokens, np.array([x + w / 2 for x, _, w, _ in boxes[0]]), BOTTOM + 22, colours)

    x, y, w, _ = boxes[-1][0]
    sketch.fill(ribbon((x, x + w), (LEFT, LEFT + SPAN), y, 124), theme.GRID)
    _next_token(sketch, np.asarray(probabilities), labels, details)
    _enlarged(sketch, levels[chosen[0]], chosen[1], tokens, details)
    return sketch.figure()


def _boxes(count: int, top: float, height: float) -> list[Box]:
    room = SPAN / count
    width = min(0.82 * room, 200)
    return [(LEFT + (node + 0.5) * room - width / 2, top, width, height) for node in range(count)]


def _folded(values: np.ndarray, columns: int) -> np.ndarray:
    """Vectors (..., channels) broken into lines, as (..., lines, columns)."""
    spare = -values.shape[-1] % columns
    padded = np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, spare)], constant_values=np.nan)
    return padded.reshape(*values.shape[:-1], -1, columns)


def _limit(level: Level) -> float:
    """Where the colours end: fixed, so that steps compare."""
    return 1.0 if level.name.startswith("tanh") else 2.0


def _tiles(level: Level, boxes: Sequence[Box]) -> parts.Spec:
    """All nodes of a level as one heatmap, with an empty column between them."""
    values, (_, y, w, h) = np.asarray(level.values, dtype=np.float32), boxes[0]
    lines = 2 ** max(0, round(np.log2(values.shape[1] * h / w) / 2))
    columns = -(-values.shape[1] // lines)
    cells = np.pad(_folded(values, columns), ((0, 0), (0, 0), (0, 1)), constant_values=np.nan)
    z = np.concatenate(cells, axis=1)[:, :-1]
    x = np.concatenate([np.linspace(left, left + w, columns + 1) for left, *_ in boxes])
    edges = {"x": x.astype(np.float32), "y": np.linspace(y, y + h, len(z) + 1, dtype=np.float32)}
    trace = {
        "type": "heatmap",
        "z": z,
        "name": level.name,
        "showscale": False,
        "hoverinfo": "skip",
        "meta": parts.DECORATION,
    }
    return trace | edges | parts.colour_scale(z, "signed", _limit(level))


def _next_token(sketch: Sketch, p: np.ndarray, labels: Sequence[str], details: bool) -> None:
    ids = np.arange(len(p)) if len(p) <= 30 else np.argsort(-p, kind="stable")[:10]
    x = parts.token_axis([labels[i] for i in ids], size=17 if len(p) <= 30 else 15, tickangle=0)
    x["ticktext"] = [parts.shortened(labels[i], 7) for i in ids]
    panel = sketch.inset((LEFT, 2, SPAN, 90), x, parts.probability_axis(p, room=0.4))
    bars = parts.bars(p[ids], panel=panel, name="probability", csv={"x_label": [labels[i] for i in ids]})
    if len(ids) > 10:
        bars["text"] = [f"{value:.2f}".removeprefix("0") if value >= 0.005 else "" for value in p[ids]]
    sketch.traces.append(bars | {"textfont": {"size": 15}})
    sketch.text(0, 50, "next token", 15 if details else 17, theme.MUTED, "left")
    if details:
        sketch.text(0, 69, written((1, len(p)), ""), 15, align="left", mono=True)
    if not np.isfinite(p).all():
        sketch.text(LEFT + SPAN / 2, 50, "The weights have diverged: the logits are not numbers.", 18, theme.RED)


def _enlarged(sketch: Sketch, level: Level, node: int, tokens: Sequence[str], details: bool) -> None:
    values, covered, width = np.asarray(level.values[node]), level.covers(node), WIDTH - PANEL
    places = f"tokens {covered.start + 1} to {covered.stop}" if level.span > 1 else f"token {covered.stop}"
    title = f"This node covers {places} ({level.name})" if details else "The framed box, enlarged. It knows:"
    sketch.text(PANEL, 14, title, 16, theme.MUTED, "left")
    sketch.text(PANEL, 48, f"<b>{quoted(tokens[covered])}</b>", 30, LIT, "left", True, "covered")
    z = _folded(values, max(min(8, len(values)), int(np.sqrt(len(values) / 3))))
    hidden = {"visible": False}
    box = (PANEL, 76, width, min(332, 42 * len(z)))
    panel = sketch.inset(box, hidden, hidden | {"autorange": "reversed"})
    tip: parts.Spec = {
        "meta": parts.DECORATION,  # the level's table has these numbers
        "customdata": np.arange(z.size).reshape(z.shape),
        "hovertemplate": "%{customdata}: <b>%{z:.4f}</b><extra></extra>",
    }
    sketch.traces += parts.heatmap(
        z, "signed", limit=_limit(level), numbers=z.size <= 72, panel=panel, name="activations", **tip
    )
    summary = f"{len(values):,} activations" if details and level.name != "embedding" else f"{len(values):,} numbers"
    if details and level.name.startswith("tanh"):
        summary += f", {np.mean(np.abs(values) > SATURATED):.0%} saturated"
    sketch.text(PANEL, box[1] + box[3] + 16, summary, 16, theme.MUTED, "left")

"""FlattenConsecutive in colour, and the two models that it makes: the flat MLP and the tree."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from charlm.analysis.shapes import Layer
from viz import parts, theme
from viz.sketch import WIDTH, Sketch, quoted, ribbon, token_row, written

HEIGHT = 440


def regrouping(before: ArrayLike, after: ArrayLike, tokens: Sequence[str]) -> go.Figure:
    """One example (1, T, C) whose entries count from 0, and what FlattenConsecutive made of it."""
    x, y = np.asarray(before), np.asarray(after)
    (_, T, C), joined = x.shape, np.atleast_2d(y[0])
    n, sketch, top = T // len(joined), Sketch(HEIGHT), 84
    w, h = min(64, (900 - 10 * min(n, 10)) / (C * (n + 1))), min(46, (HEIGHT - top - 36) / T)
    left = (WIDTH - C * (n + 1) * w - 170 - 15 * min(n, 10) + 20) / 2
    right = left + C * w + 170
    size = int(np.clip(min(w * 0.5, h * 0.6), theme.SMALLEST, 20))
    digits = len(str(x.max()))

    def row(numbers: np.ndarray, at: float, down: float, series: str) -> None:
        for i, number in enumerate(numbers):
            colour = theme.translucent(_colour(number // C), 0.6)
            sketch.box((at + i * w + 1, down + 1, w - 2, h - 2), colour)
            if w >= 0.6 * size * digits + 1:
                sketch.text(at + (i + 0.5) * w, down + h / 2, str(number), size, mono=True, series=series)

    for t in range(T):
        down, goal = top + t * h, top + (t // n * n + (n - 1) / 2 + t % n / n) * h
        row(x[0, t], left, down, "before")
        sketch.text(
            left - 14, down + h / 2, f"<b>{quoted([tokens[t]])}</b>", min(26, int(0.75 * h)), align="right", mono=True
        )
        band = ribbon((down + 1, down + h - 1), (goal, goal + h / n), left + C * w, right)[:, ::-1]
        sketch.fill(band, theme.translucent(_colour(t), 0.25))
    for i, numbers in enumerate(joined):
        down = top + (i * n + (n - 1) / 2) * h
        row(numbers, right, down, "after")
        label = f"<b>{quoted(tokens[i * n : (i + 1) * n], 10)}</b>"
        sketch.text(right + n * C * w + 12, down + h / 2, label, min(24, int(0.75 * h)), align="left", mono=True)
    if C * w >= 88:
        for k in range(n):
            source = f"x[:, {k}::{n}]" if n < T else f"x[:, {k}]"
            sketch.text(right + (k + 0.5) * C * w, top + (n - 1) / 2 * h - 13, source, 15, theme.MUTED, mono=True)

    for middle, name, shape in (
        (left + C * w / 2, "x", x.shape),
        (right + n * C * w / 2, f"FlattenConsecutive({n})", y.shape),
    ):
        sketch.text(middle, 14, name, 18, theme.MUTED)
        sketch.text(middle, 42, f"<b>(B, {written(shape[1:])[1:]}</b>", 26, mono=True, series="shape")
    for name, matrix, step in (("before", x[0], 1), ("after", joined, n)):
        texts = [["".join(tokens[t : t + step])] for t in range(0, T, step)]
        sketch.tables.append(parts.matrix_table(name, matrix, y_label=texts))
    ending = "With only one row left, this is what an MLP reads." if n == T else "The numbers keep their order."
    sketch.text(WIDTH / 2, HEIGHT - 14, f"Each row holds {n} of the {T} positions. {ending}", 18, theme.MUTED)
    return sketch.figure()


@dataclass(frozen=True)
class Design:
    title: str
    layers: Sequence[Layer]
    lecture_loss: float | None = None


def side_by_side(designs: Sequence[Design], tokens: Sequence[str], details: bool = True) -> go.Figure:
    """Window models' wiring, with each weight matrix beside it as a rectangle whose area is its parameters."""
    sketch = Sketch(HEIGHT)
    linears = [[(layer, layer.product[1]) for layer in design.layers if layer.product] for design in designs]
    matrices = np.array([weight for stack in linears for _, weight in stack])
    unit = min(0.6, 120 / matrices[:, 1].max(), 88 / matrices[:, 0].max())
    for side, (design, stack) in enumerate(zip(designs, linears, strict=True)):
        left, span, bottom, top = side * 620, 330, 394, 78
        total = sum(layer.parameters for layer in design.layers)
        sketch.text(left, 14, f"<b>{design.title}</b>: {total:,} parameters", 21, align="left", series="model")
        loss = f"; the lecture trains it to a validation loss of {design.lecture_loss}" if design.lecture_loss else ""
        if details:
            sketch.text(left, 40, f"untrained{loss}", 16, theme.MUTED, "left")
        xs = left + (np.arange(len(tokens)) + 0.5) * span / len(tokens)
        token_row(sketch, tokens, xs, bottom + 32, [theme.INK] * len(tokens))
        below = [(x - 0.42 * span / len(tokens), x + 0.42 * span / len(tokens)) for x in xs]
        for t, (a, b) in enumerate(below):
            sketch.box((a, bottom, b - a, 14), _colour(t))
        heights = np.linspace(bottom, top, max(map(len, linears)) + 1)[1:]
        places = heights if len(stack) == len(heights) else [heights[len(heights) // 2 - 1], top]
        for depth, ((layer, (fan_in, width)), y) in enumerate(zip(stack, places, strict=True)):
            count = layer.shape[1] if len(layer.shape) == 3 else 1
            group, half = len(below) // count, min(0.45 * span / count, 22 + width * 0.3)
            nodes = [(x - half, x + half) for x in left + (np.arange(count) + 0.5) * span / count]
            for child, start in enumerate(below):
                slot = nodes[child // group][0] + child % group * 2 * half / group
                colour = theme.GRID if depth else theme.translucent(_colour(child), 0.45)
                sketch.fill(ribbon(start, (slot, slot + 2 * half / group), bottom, y + 26), colour)
            for a, b in nodes:
                sketch.box((a, y, b - a, 26), theme.translucent(theme.BLUE, 0.35))
                sketch.text((a + b) / 2, y + 13, f"<b>{width}</b>", 17)
            middle = (y + 26 + bottom) / 2 - 13
            sketch.box(
                (left + span + 78 - width * unit / 2, middle - fan_in * unit / 2, width * unit, fan_in * unit),
                theme.GREEN,
            )
            if details:
                sketch.text(left + span + 148, middle - 10, written((fan_in, width), ""), 16, align="left", mono=True)
            sketch.text(
                left + span + 148, middle + 10 * details, f"{fan_in * width:,} weights", 15, theme.MUTED, "left"
            )
            sizes = {"inputs": fan_in, "outputs": width, "weights": fan_in * width, "model_parameters": total}
            sketch.tables.append({"model": design.title, "layer": layer.name} | sizes)
            below, bottom = nodes, y
    return sketch.figure()


def _colour(position: int) -> str:
    return theme.PALETTE[position % len(theme.PALETTE)]

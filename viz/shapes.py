"""Tensors as blocks to scale: a whole model beside its table, and one matrix product enlarged."""

import math
from collections.abc import Sequence
from itertools import groupby

import numpy as np
import plotly.graph_objects as go

from charlm.analysis.shapes import Layer, Shape
from viz import parts, theme
from viz.sketch import WIDTH, Sketch, written

HEIGHT, TOP, ROW = 480, 58, 21  # the picture, its headings, and the lowest row
BLOCKS = 400  # the width of the blocks' column
LARGEST_CELL = 9
SLANT = 0.5  # how far a step along the batch goes right and up, in cells
COLUMNS = {"layer": 418, "output shape": 596, "axes": 745, "product": 920}

_COLOURS = {"Embedding": theme.VIOLET, "FlattenConsecutive": theme.ORANGE, "Tap": theme.ORANGE, "Linear": theme.BLUE}
_COLOURS |= dict.fromkeys(("BatchNorm", "BatchNorm1d", "LayerNorm"), theme.GREEN) | {"token ids": theme.MUTED}
_COLOURS |= dict.fromkeys(("Tanh", "ReLU", "Sigmoid", "GELU", "SiLU"), theme.PINK)


def needed_height(rows: int) -> int | None:
    """The height of a table that is too long for one screen."""
    return TOP + rows * (ROW + 5) if TOP + rows * ROW > HEIGHT else None


def layer_blocks(
    layers: Sequence[Layer], title: str, repeats: int = 1, parallel: Sequence[Sequence[str]] = ()
) -> go.Figure:
    """One row for each layer. `repeats` says how many blocks the one that is shown stands for.

    `parallel` names the groups of layers of which none reads another.
    """
    sketch = Sketch(needed_height(len(layers)) or HEIGHT)
    solids = np.array([_solid(layer) for layer in layers])  # depth, heads, rows, columns
    if cut := solids[-1, 3] > max(4096, 2 * solids[:-1, 3].max()):  # a large vocabulary would dwarf all else
        solids[-1, 3] = 2 * solids[:-1, 3].max()
    across, down = _extent(*solids.T)
    room = BLOCKS - (130 if _several_blocks(layers) else 90 if repeats > 1 else 20)
    wide, high = _cell(across.max(), down, room, sketch.height - TOP)
    rows = np.maximum(ROW, high * down + 5)
    rows += (sketch.height - TOP - rows.sum()) / len(layers)
    tops = TOP + np.cumsum(rows) - rows

    sketch.text(0, 13, title, 19, align="left")
    stretched = f"{'widths' if wide > high else 'heights'} stretched {max(wide / high, high / wide):.0f}×"
    scale = "to scale" if wide == high else stretched
    scale += ", logits cut" * bool(cut)
    sketch.text(BLOCKS / 2, TOP - 14, f"batch ↗   time ↓   channels →   {scale}", 14 if cut else 15, theme.MUTED)
    for heading, x in COLUMNS.items():
        sketch.text(x, TOP - 14, heading, 15, theme.MUTED, "left")
    sketch.text(WIDTH - 6, TOP - 14, "parameters", 15, theme.MUTED, "right")
    _bands(sketch, layers, tops, rows, repeats)
    for layer, solid, w, h, middle in zip(layers, solids, across, down, tops + rows / 2, strict=True):
        colour = _COLOURS.get(layer.type, theme.SKY)
        depth = solid[0] * SLANT * high
        corner = ((BLOCKS - w * wide) / 2, middle - h * high / 2 + depth)
        _block(sketch, corner, solid, (wide, high), colour)
        _table_row(sketch, layer, middle, colour, 17 if len(layers) <= 16 else 15)
    middles = {layer.name: y for layer, y in zip(layers, tops + rows / 2, strict=True)}
    for group in parallel:
        _bracket(
            sketch, {layer: middles[layer.name] for layer in layers if layer.name in group}, list(middles.values())
        )
    sketch.tables = [_table(layer) for layer in layers]
    tips = [parts.escape(layer.name) + (": click to enlarge the product" if layer.product else "") for layer in layers]
    boxes = [(0, top, WIDTH, row) for top, row in zip(tops, rows, strict=True)]
    sketch.targets(boxes, [layer.name if layer.product else "" for layer in layers], tips)
    return sketch.figure()


def product_blocks(layer: Layer, title: str) -> go.Figure:
    """`left @ right`, with each output where its row and its column meet. Heads go into the depth, with the batch."""
    assert layer.product
    (left, right), sketch = layer.product, Sketch(HEIGHT)
    depth, rows = (int(np.prod(left[:-2])), left[-2]) if len(left) > 2 else (1, left[0])
    inner, columns = right[-2:]
    shared = len(right) == 2
    back = depth * SLANT
    unit = min(30, 800 / (inner + columns + 2 * back), 270 / (inner + rows + back * (1 if shared else 2)))
    x = (WIDTH - (inner + columns + 2 * back) * unit - 60) / 2
    x_out, y_right = x + (inner + back) * unit + 60, 100 + (0 if shared else back * unit)
    y = y_right + (inner + back) * unit + 36
    cell = (unit, unit)
    _block(sketch, (x, y), (depth, 1, rows, inner), cell, theme.VIOLET)
    _block(sketch, (x_out, y_right), (0 if shared else depth, 1, inner, columns), cell, theme.GREEN)
    _block(sketch, (x_out, y), (depth, 1, rows, columns), cell, theme.BLUE)
    mark = max(unit, 2)
    for box in ((x, y, inner * unit, mark), (x_out, y_right, mark, inner * unit), (x_out, y, mark, mark)):
        sketch.box(box, theme.ORANGE)
    sketch.line([[(x + inner * unit, y + mark / 2), (x_out, y + mark / 2)]], theme.ORANGE, 2)
    sketch.line([[(x_out + mark / 2, y_right + inner * unit), (x_out + mark / 2, y)]], theme.ORANGE, 2)

    names = ("x", "weight") if shared else ("q", "kᵀ") if layer.name.endswith("scores") else ("wei", "v")
    formula = [
        parts.tinted(written(s), c) for s, c in ((left, theme.VIOLET), (right, theme.GREEN), (layer.shape, theme.BLUE))
    ]
    sketch.text(0, 13, f"{title} · <b>{parts.escape(layer.name)}</b>", 19, align="left")
    sketch.text(WIDTH - 40, 13, "click to return to all layers", 15, theme.MUTED, "right")
    sketch.text(WIDTH / 2, 50, "<b>{} @ {} = {}</b>".format(*formula), 28, mono=True, series="product")
    sketch.tables = [_table(layer)]
    below = y + rows * unit + 16
    for at, middle, count in ((x, y, rows), (x_out, y_right, inner)):
        sketch.text(at - 8, middle + count * unit / 2, f"{count:,}", 18, align="right")
    sketch.text(x + inner * unit / 2, below, f"{inner:,}", 18)
    sketch.text(x_out + columns * unit / 2, below, f"{columns:,}", 18)
    beside = x_out + (columns + back) * unit + 14
    sketch.text(x - 50, y + rows * unit / 2, f"<b>{names[0]}</b>", 20, theme.VIOLET, "right")
    sketch.text(beside, y_right + inner * unit / 2, f"<b>{names[1]}</b>", 20, theme.GREEN, "left")
    sketch.text(beside, y + rows * unit / 2, "<b>output</b>", 20, theme.BLUE, "left")
    reuse = f"All {depth * rows:,} rows use the same weights" if shared else "This repeats for each example and head"
    total = f"{depth * rows * inner * columns:,} multiplications"
    sentence = f"Each output is a row times a column: a sum of {inner:,} products. {reuse}. In all: {total}."
    sketch.text(WIDTH / 2, HEIGHT - 16, sentence, 18, theme.MUTED)
    sketch.targets([(0, 0, WIDTH, HEIGHT)], [""], ["all layers"])
    return sketch.figure()


def _cell(widest: float, down: np.ndarray, width: float, height: float) -> tuple[float, float]:
    """The width and height of one number: square, or a whole multiple of that along an axis with room to spare."""
    sizes = np.geomspace(LARGEST_CELL, 1e-4, 400)
    high = sizes[np.argmax(np.maximum(ROW, sizes[:, None] * down + 5).sum(axis=1) <= height)]
    wide = min(width / widest, LARGEST_CELL)
    side = min(wide, high)
    return side * int(wide / side), side * min(
        int(high / side), max(2, round(0.7 / side))
    )  # hairlines are stretched further


def _solid(layer: Layer) -> Shape:
    """A tensor as (depth, heads, rows, columns)."""
    batch, *rest = layer.shape
    if layer.axes[:1] == ("T",):  # a stranger's layer may have its batch axis second, or none
        batch, *rest = (rest[0], batch, *rest[1:]) if layer.axes[1:2] == ("B",) else (1, *layer.shape)
    rest = [math.prod(rest[:-2]), *rest[-2:]] if len(rest) > 3 else rest
    if layer.name == "ids":
        return batch, 1, rest[0], 1
    return batch, *[1] * (3 - len(rest)), *rest


def _extent(
    depth: np.ndarray, heads: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The width and the height of blocks, in cells. Heads stand side by side."""
    return heads * (columns + depth * SLANT + 1) - 1, rows + depth * SLANT


def _block(sketch: Sketch, corner: tuple[float, float], solid: Shape, cell: tuple[float, float], colour: str) -> None:
    """A block whose front has its top left at `corner`, ruled into cells along each axis on which they can be seen."""
    depth, heads, rows, columns = solid
    across, down, back = np.array([cell[0], 0]), np.array([0, cell[1]]), np.array([cell[0], -cell[1]]) * SLANT
    w, h, d = across * max(columns, 1 / cell[0]), down * max(rows, 1 / cell[1]), back * depth
    for head in range(heads):
        o = corner + head * (w + across * (depth * SLANT + 1))
        sketch.fill([o, o + d, o + d + w, o + w], theme.translucent(colour, 0.5))
        sketch.fill([o + w, o + w + d, o + w + d + h, o + w + h], theme.translucent(colour, 0.75))
        sketch.fill([o, o + w, o + w + h, o + h], colour)
        for count, step, path in (
            (columns, across, [d, 0 * d, h]),
            (rows, down, [0 * d, w, w + d]),
            (depth, back, [0 * d, w, w + h]),
        ):
            if count > 1 and np.hypot(*step) >= 2.2 and max(cell) >= 3:
                # There and back, so that all rules are one line: plotly draws each separate line as an element.
                rules = o + np.arange(1, count)[:, None, None] * step + np.array(path)[[0, 1, 2, 1, 0]]
                sketch.line(rules.reshape(-1, 2), theme.PAPER, 0.3 if min(cell) < 7 else 1)


def _several_blocks(layers: Sequence[Layer]) -> bool:
    return any(layer.block for layer in layers)


def _bands(sketch: Sketch, layers: Sequence[Layer], tops: np.ndarray, rows: np.ndarray, repeats: int) -> None:
    """Shade every other stage: a hidden layer with its norm and activation, or a block."""

    def stage(i: int) -> str:
        block = layers[i].block
        return "".join(filter(str.isdigit, layers[i].name)) if block is None else f"block {block}"

    for count, (name, members) in enumerate(groupby(range(len(layers)), stage)):
        first, *_, last = [*members] * 2
        if count % 2:
            sketch.box((0, tops[first], WIDTH, tops[last] + rows[last] - tops[first]), theme.PANEL)
        if name.startswith("block") and (repeats > 1 or _several_blocks(layers)):
            label = f"<b>× {repeats}</b>" if repeats > 1 else name
            sketch.text(8, tops[first] + 13, label, 19 if repeats > 1 else 15, theme.MUTED, "left")


def _role(name: str) -> str:
    return {"mix.linear": "mix", "position": "pos"}.get(name, name.rpartition(".")[2].removesuffix("_gate"))


def _bracket(sketch: Sketch, middles: dict[Layer, float], rows: list[float]) -> None:
    """Join the rows of parallel layers, and say so: beside the bracket, or among the products if there is room."""
    if len(middles) < 2:
        return
    ys, end = list(middles.values()), COLUMNS["layer"] - 16
    x = end - (16 if sum(min(ys) <= y <= max(ys) for y in rows) > 2 * len(ys) else 8)  # clear of brackets inside it
    sketch.line([[(x, min(ys)), (x, max(ys))], *([(x, y), (end, y)] for y in ys)], theme.INK, 2)
    if any(layer.product or len(_role(layer.name)) > 12 for layer in middles):
        sketch.text(x - 4, (min(ys) + max(ys)) / 2, "parallel", 14, theme.MUTED, "right", series="parallel")
        return
    for layer, y in middles.items():
        others = parts.escape(", ".join(_role(other.name) for other in middles if other != layer))
        sketch.text(COLUMNS["product"], y, f"parallel to {others}", 15, theme.MUTED, "left", series="parallel")


def _table_row(sketch: Sketch, layer: Layer, y: float, colour: str, size: int) -> None:
    role = _role(layer.name)
    # A name that only repeats the type, such as "norm1" for a LayerNorm, says nothing new.
    telling = (layer.block is not None or role in ("pos", "mix")) and role.rstrip(
        "0123456789"
    ) not in layer.type.lower()
    label = role if layer.type == "Tap" else f"{layer.type} ({role})" if telling else layer.type
    if len(label) > 24:  # it would hide the shape
        label = layer.type if len(layer.type) <= 24 else f"…{layer.type[-22:]}"
    if role.isdigit():  # a stranger's layer in a Sequential, or the tap of a function such as relu.0
        label = layer.name.partition(".")[0] if layer.type == "Tap" else layer.type
    if ".*." in layer.name:
        label = f"each head's {role}"
    shape = written(layer.shape, " " if len(written(layer.shape)) < 14 else "")
    axes = ("," if len(layer.axes) > 3 else ", ").join(layer.axes)
    product = " @ ".join(written(side, "") for side in layer.product or ())
    sketch.box((COLUMNS["layer"] - 13, y - 7, 5, 14), colour)
    sketch.text(COLUMNS["layer"], y, parts.escape(label), size, align="left", series="layer")
    sketch.text(COLUMNS["output shape"], y, f"<b>{shape}</b>", size - 1, align="left", mono=True, series="output shape")
    sketch.text(COLUMNS["axes"], y, axes, size - 2, theme.MUTED, "left")
    if product:
        sketch.text(COLUMNS["product"], y, product, 14, align="left", mono=True, series="product")
    if layer.parameters:
        sketch.text(WIDTH - 6, y, f"{layer.parameters:,}", size - 1, align="right", series="parameters")


def _table(layer: Layer) -> parts.Spec:
    return {
        "layer": layer.name,
        "type": layer.type,
        "output_shape": written(layer.shape),
        "axes": ", ".join(layer.axes),
        "product": " @ ".join(map(written, layer.product or ())),
        "parameters": layer.parameters,
    }

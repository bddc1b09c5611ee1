"""A recurrent network, unrolled: the same cell once for each token, and the state as a band that runs through them."""

import numpy as np
import plotly.graph_objects as go

from charlm.families.diagram import LOGITS, TOKENS, Part
from viz import parts, theme
from viz.flow import prediction
from viz.flow.canvas import CARD, Canvas, brief, colour_limit, outline
from viz.flow.scene import Scene
from viz.sketch import token_row, written

MOST_TOKENS = 16
LEFT, RIGHT = 120, prediction.LEFT - 110
TOP, BOTTOM = 52, 398
FOLDED = 24  # the height of a layer that is not open, if they are few


def unrolled(scene: Scene) -> go.Figure:
    canvas, diagram, tokens = Canvas(scene), scene.diagram, scene.tokens
    shown = range(len(tokens))[-MOST_TOKENS:]
    pitch = (RIGHT - LEFT) / len(shown)
    xs, w = LEFT + pitch * (np.arange(len(shown)) + 0.5), min(0.56 * pitch, 60)
    cell = diagram.blocks[scene.block][0]
    states, inner = cell.columns[-1], [part for column in cell.columns[:-1] for part in column]
    folded = min(FOLDED, 90 / len(diagram.blocks))

    rows: list[tuple[Part, float, int]] = [(diagram.inputs[0], 1, -1)]  # from the bottom: a part, its share, its layer
    for layer, (branch,) in enumerate(diagram.blocks):
        own = [*((part, 1, layer) for part in inner), *((part, 2.4 / len(states) ** 0.5, layer) for part in states)]
        rows += own if layer == scene.block else [(branch.columns[-1][-1], 0, layer)]
    unit = (BOTTOM - TOP - folded * (len(diagram.blocks) - 1)) / sum(share for _, share, _ in rows)
    y, below, inside = float(BOTTOM), BOTTOM + 3.0, []
    reading: list[float] = []
    for part, share, layer in rows:
        height = share * unit or folded
        y -= height
        tall = min(height - min(10, height / 3), 150 if share > 1 else 50)
        top = y + (height - tall) / 2
        for x in xs:
            canvas.line([(x, top + tall), (x, below)], theme.FAINT, 3)
        below = top
        if share and layer == scene.block:
            inside += [y, y + height]
        if share == 1 and layer == scene.block:
            reading.append(top + tall / 2)
        elif reading and part is states[-1]:  # the old state is read by each of these parts, side by side
            for x in xs[1:] - w / 2:
                wires = [[(x - 9, at), (x, at)] for at in reading] + [[(x - 9, top + tall), (x - 9, reading[0])]]
                canvas.line(wires, canvas.tint(theme.SKY, 0.7), 2)
            reading.clear()
        if share != 1:
            _band(canvas, part, shown, xs, w, top + tall / 2, tall)
        _row(canvas, part, shown, xs, w, (top, tall), None if share else layer)

    for x, token in zip(xs, shown, strict=True):
        canvas.fill(outline((x - w / 2 - 6, min(inside), w + 12, max(inside) - min(inside)), 10), CARD)
        canvas.ways[token].append((x - w / 2 - 6, TOP, w + 12, BOTTOM - TOP))
        canvas.place((x - pitch / 2, BOTTOM + 6, pitch, 30), f"token {token}", "")
    colours = [theme.BLUE if token == scene.position else theme.INK for token in shown]
    token_row(canvas, tokens[-MOST_TOKENS:], xs, BOTTOM + 20, colours)
    canvas.text(0, BOTTOM + 20, "<b>text</b>" + " …" * (len(tokens) > MOST_TOKENS), 16, align="left")
    canvas.mark(TOKENS, (LEFT, BOTTOM + 8, RIGHT - LEFT, 26))

    lengths = np.nan_to_num(np.linalg.norm(scene.rows(states[0].key).astype(float), axis=1))[-MOST_TOKENS:]
    if scene.backward:
        canvas.text(0, BOTTOM + 50, f"<b>gradient at {states[0].label[-1]}</b>", 15, theme.RED, "left")
        for x, length in zip(xs, lengths, strict=True):
            canvas.text(x, BOTTOM + 50, brief(length), 15, series="length")
    _logits(canvas, xs[scene.position - shown[0]], xs[-1] + w / 2, top + tall / 2, tall)
    canvas.headline(prediction.summary(scene, "text", lengths[-1], lengths[0]))
    return canvas.figure()


def _row(
    canvas: Canvas, part: Part, shown: range, xs: np.ndarray, w: float, at: tuple[float, float], layer: int | None
) -> None:
    """One part at each position, with its first channels in lines. A folded `layer` opens on a click."""
    scene, (top, tall) = canvas.scene, at
    values = scene.rows(part.key)[shown[0] :]
    across = min(int(w / 6), values.shape[1])
    down = max(1, min(int(tall / 6), values.shape[1] // across))
    values = values[:, : across * down]
    canvas.table(part, values, shown[0])
    limit = colour_limit(values)
    for x, vector in zip(xs, values, strict=True):
        canvas.tile((x - w / 2, top, w, tall), vector.reshape(down, across), canvas.scale(part), limit)
    box, middle = (xs[0] - w / 2, top, xs[-1] - xs[0] + w, tall), top + tall / 2
    if layer is not None:
        canvas.place(box, f"block {layer}", f"<b>layer {layer}</b>: click to open it")
        if tall > 11:
            canvas.text(0, middle, f"layer {layer}", 15, theme.MUTED, "left")
        return
    canvas.clickable(part, box)
    roomy = tall > 30
    canvas.text(0, middle - 11 * roomy, f"<b>{parts.escape(part.label)}</b>", 16, align="left", series="layer")
    if roomy:
        canvas.text(0, middle + 11, written(scene.shape(part.key), ""), 14, theme.MUTED, "left", series="shape")


def _band(canvas: Canvas, part: Part, shown: range, xs: np.ndarray, w: float, y: float, tall: float) -> None:
    """A state on its way from each cell to the next. Backwards it is as broad as its gradient is long."""
    broad = np.full(len(shown), tall)
    if canvas.scene.backward:
        lengths = np.nan_to_num(np.linalg.norm(canvas.scene.rows(part.key)[shown[0] :].astype(float), axis=1), posinf=0)
        broad = np.maximum(tall * lengths / (lengths.max() or 1), 0.5)
    for i in range(len(xs) - 1):
        canvas.band((xs[i] + w / 2, y, broad[i]), (xs[i + 1] - w / 2, y, broad[i + 1]), canvas.tint(theme.SKY, 0.4))
        canvas.arrow((xs[i] + xs[i + 1]) / 2, y, 1, 0, theme.BLUE)


def _logits(canvas: Canvas, chosen: float, last: float, y: float, tall: float) -> None:
    scene, x = canvas.scene, RIGHT + 16
    if chosen > last - 31:
        canvas.band((last, y, tall), (x, 170, 64), canvas.tint(theme.SKY, 0.4))
    else:  # an earlier token's prediction, which passes over the later cells
        path = [(chosen, y - tall / 2), (chosen, TOP - 4), (x + 16, TOP - 4), (x + 16, 112)]
        canvas.line(path, canvas.tint(theme.SKY, 0.6), 6)
    z = scene.rows(LOGITS.key)[scene.position, :16, None]
    canvas.tile((x, 138, 32, 64), z)
    canvas.clickable(LOGITS, (x, 138, 32, 64))
    canvas.text(x + 16, 126, "<b>logits</b>", 15, series="part")
    canvas.text(x + 16, 214, written(scene.shape(LOGITS.key), ""), 14, theme.MUTED, series="shape")
    prediction.prediction(canvas, x + 32, 170, 64)

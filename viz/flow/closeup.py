"""One part of the flow from close by: its numbers, the text in the colours of one channel, and its line of source."""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from charlm.families.diagram import INPUT, Part
from viz import parts, theme
from viz.flow.band import LANES
from viz.flow.canvas import HEIGHT, LIT, colour_limit, outline
from viz.flow.scene import Scene
from viz.sketch import WIDTH, Sketch, path, stroked, written

TOP, TALL = 66, 176
LEFT, WHOLE, NEAR = 90, 420, 560  # the map of all channels and its width, and where the numbers start
NUMBERS = 9  # channels that are written out
MOST_CHANNELS = 512  # on the map
TEXT, SOURCE, LINES = 290, 334, 5


def close_up(scene: Scene, part: Part, channel: int) -> go.Figure:
    """A click's `custom` is "channel N", or "back"."""
    sketch, values, tokens = Sketch(HEIGHT), scene.rows(part.key), scene.tokens
    z, count = values[-LANES:], values.shape[1]
    names = tokens[-LANES:] if len(values) == len(tokens) else [str(i) for i in range(len(values))][-LANES:]
    scale: parts.Scale = "probability" if part.kind in ("gate", "heads") and not scene.backward else "signed"
    limit, hidden = colour_limit(z), {"visible": False}
    name = f"{'gradient at ' * scene.backward}{part.label}"
    title = f"{parts.strong(parts.escape(name), LIT)} {written(scene.shape(part.key))}"
    sketch.text(0, 16, f"{title}  {parts.escape(scene.says(part))}", 18, align="left", series="headline")
    for row, label in enumerate(names):
        y = TOP + (row + 0.5) * TALL / len(z)
        sketch.text(LEFT - 8, y, f"<b>{parts.shortened(label, 8)}</b>", 16, align="right", mono=True)

    mapped, near = _around(channel, MOST_CHANNELS, count), _around(channel, NUMBERS, count)
    cells = {"type": "heatmap", "z": z[:, mapped], "showscale": False, "hoverinfo": "skip", "meta": parts.DECORATION}
    cells |= {"x": np.linspace(LEFT, LEFT + WHOLE, len(mapped) + 1), "y": np.linspace(TOP, TOP + TALL, len(z) + 1)}
    sketch.traces.append(cells | parts.colour_scale(z, scale, limit))
    sketch.tables.append(parts.matrix_table(part.key, z[:, mapped], x=mapped, y_label=[[label] for label in names]))
    which = f"all {count:,} channels" if len(mapped) == count else f"channels {mapped[0]:,} to {mapped[-1]:,}"
    sketch.text(LEFT, TOP - 13, f"{which}: click one", 15, theme.MUTED, "left")
    thin, wide = WHOLE / len(mapped), (WIDTH - 6 - NEAR) / NUMBERS
    window = (LEFT + (near[0] - mapped[0]) * thin, TOP - 2, len(near) * thin, TALL + 4)
    sketch.shapes.append(stroked(path(outline(window)), theme.INK, 2))

    largest = np.abs(np.nan_to_num(z[:, near], posinf=0, neginf=0)).max()
    power = int(np.floor(np.log10(largest))) if largest and not 0.1 <= largest < 1000 else 0
    if power:
        sketch.text(WIDTH - 6, TOP + TALL + 13, f"in units of 1e{power}", 15, theme.MUTED, "right")
    panel = sketch.inset((NEAR, TOP, wide * len(near), TALL), hidden, hidden | {"autorange": "reversed"})
    unit, quiet = 10.0**power, dict[str, Any](meta=parts.DECORATION, hoverinfo="none", hovertemplate=None)
    quiet["customdata"] = np.array([[f"channel {i}" for i in near]] * len(z))
    numbers = z[:, near].astype(float) / unit
    sketch.traces += parts.heatmap(numbers, "signed", limit=limit / unit, numbers=True, panel=panel, **quiet)
    for i, each in enumerate(near):
        chosen = each == channel
        label = f"<b>{each}</b>" if chosen else str(each)
        sketch.text(NEAR + (i + 0.5) * wide, TOP - 13, label, 15, LIT if chosen else theme.MUTED)
    sketch.box((NEAR + (channel - near[0]) * wide, TOP + TALL + 1, wide, 4), LIT)

    if len(values) == len(tokens):
        _coloured(sketch, tokens, values[:, channel], channel)
    _source(sketch, scene, part)
    boxes = [(LEFT + i * thin, TOP, thin, TALL) for i in range(len(mapped))]
    tips = [f"channel {i}" for i in mapped]
    sketch.targets([*boxes, (0, SOURCE, WIDTH, HEIGHT - SOURCE)], [*tips, "back"], [*tips, "back to the whole model"])
    return sketch.figure()


def liveliest(scene: Scene, part: Part) -> int:
    """The channel that differs most from token to token."""
    return int(np.nan_to_num(scene.rows(part.key).astype(float).std(axis=0)).argmax())


def _around(chosen: int, most: int, count: int) -> np.ndarray:
    start = max(0, min(chosen - most // 2, count - most))
    return np.arange(start, min(start + most, count))


def _coloured(sketch: Sketch, tokens: list[str], values: np.ndarray, channel: int) -> None:
    """As many of the latest tokens as fit on a line."""
    labels = [token[:12] for token in tokens]
    size = 26 if sum(len(label) + 1 for label in labels) < 64 else 18
    widths = np.array([0.6 * size * len(label) + 0.5 * size for label in labels])
    first = int(np.argmax(np.cumsum(widths[::-1])[::-1] < WIDTH - LEFT))
    values, x = np.nan_to_num(values, posinf=0, neginf=0), float(LEFT)
    sketch.text(0, TEXT - 11, "channel", 15, theme.MUTED, "left")
    sketch.text(0, TEXT + 12, f"<b>{channel:,}</b>", 17, LIT, "left")
    for label, w, value in zip(labels[first:], widths[first:], values[first:], strict=True):
        strength = round(8 * abs(value) / (np.abs(values).max() or 1)) / 10
        colour = theme.translucent(theme.BLUE if value > 0 else theme.ORANGE, strength) if strength else theme.PANEL
        sketch.fill(outline((x, TEXT - 21, w - 2, 42), 6), colour)
        sketch.text(x + w / 2 - 1, TEXT, f"<b>{parts.shortened(label, 12)}</b>", size, mono=True, series="token")
        x += w
    sketch.tables.append({"series": f"channel {channel}", "x_label": tokens, "value": values})


def _source(sketch: Sketch, scene: Scene, part: Part) -> None:
    line = scene.line(part)
    lines, chosen = line.among(LINES) if line else ([], 0)
    if not (line and lines):
        return
    verb = "reads" if (part.made_by or part.key).endswith(INPUT) else "made"
    where = parts.escape(line.code.co_qualname)
    sketch.fill(outline((0, SOURCE - 10, WIDTH, 34 + 20 * len(lines)), 10), theme.PANEL)
    sketch.text(12, SOURCE + 4, f"The line of <b>{where}</b> that {verb} these values", 15, theme.MUTED, "left")
    sketch.box((6, SOURCE + 17 + 20 * chosen, WIDTH - 12, 21), theme.translucent(LIT, 0.28))
    for i, code in enumerate(lines):
        text = parts.escape(code[:128]).replace(" ", "\xa0")
        colour, series = (theme.INK, "made by") if i == chosen else (theme.MUTED, "source")
        sketch.text(12, SOURCE + 27 + 20 * i, text, 15, colour, "left", True, series)

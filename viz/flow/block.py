"""The branches above the stream: those of the open block part by part, and the others as arches."""

import math
import re
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from charlm.families.diagram import Branch, Part
from viz import parts, theme
from viz.flow.band import LANES, TILE
from viz.flow.band import TOP as BAND
from viz.flow.canvas import Canvas, colour_limit, outline
from viz.sketch import Box, written

TOP = 50  # of the open block
MIDDLE, TALL = 156, 64  # a lone part's place and height
MOST_HEADS, MOST_TOKENS = 16, 16  # of the squares of attention
COLOURS = (theme.GREEN, theme.PINK, theme.VIOLET)

_WIDTHS = {"heads": 116, "neurons": 52, "gate": 52}

Thickness = Callable[[str], float]  # of the band that carries the value with this key


def widths(branch: Branch) -> list[float]:
    """Of its columns. A lone one has to have room for the way up and the way down."""
    found: list[float] = [_WIDTHS.get(column[0].kind, TILE) for column in branch.columns]
    return found if len(found) > 1 else [max(found[0], 3 * TILE)]


def opened(canvas: Canvas, branch: Branch, at: tuple[float, float], colour: str, thick: Thickness, taken: float) -> Box:
    """A branch's parts `at` (left, gap), and the band that is `taken` from the stream. Returns the last one's box."""
    (left, gap), tint = at, canvas.tint(colour)
    shift = 44 * (len(branch.columns[0]) > 1)  # parts side by side are reached from their left
    named = [14 * (len(column) > 2 and gap < 28) for column in branch.columns]  # three have their names on the left
    x, gap, taken = left + shift, gap - (shift + sum(named)) / len(branch.columns), min(taken, TILE)
    boxes: dict[str, Box] = {}
    shapes = set()  # where room is short, each is written once
    for column, w, room in zip(branch.columns, widths(branch), named, strict=True):
        x += room
        shape = canvas.scene.shape(column[-1].key)
        boxes |= _column(
            canvas, column, (x, w, gap), shape not in shapes or 6.4 * len(written(shape, "")) < w + gap - 6
        )
        shapes.add(shape)
        x += w + gap
    for column, following in pairwise(branch.columns):
        for part in column:
            for reader in [part.feeds] if part.feeds else [each.key for each in following]:
                size = thick(reader if len(following) > 1 else part.key) / (1 + (len(column) + len(following) > 2))
                (x0, y0, w, h), (x1, y1, _, h1) = boxes[part.key], boxes[reader]
                bend = max(x0 + w, x1 - gap - max(named))
                end = y1 + h1 / 2 if len(column) == 1 else float(np.clip(y0 + h / 2, y1 + 14, y1 + h1 - 14))
                if bend > x0 + w + 1:  # it passes under a column
                    canvas.box((x0 + w, y0 + (h - size) / 2, bend - x0 - w, size), tint)
                canvas.band((bend, y0 + h / 2, size), (x1, end, size), tint)
    firsts, stem = [boxes[part.key] for part in branch.columns[0]], left + TILE / 2
    top = firsts[0][1] + (firsts[0][3] / 2 - taken / 4 if shift else firsts[0][3])
    canvas.box((stem - taken / 2, top, taken, BAND - top), tint)
    for x, y, _, h in firsts if shift else ():
        canvas.box((stem + taken / 2, y + h / 2 - taken / 4, x - stem - taken / 2, taken / 2), tint)
    canvas.arrow(stem, BAND - 10, 0, -1, colour)
    return boxes[branch.output]


def _column(canvas: Canvas, column: Sequence[Part], at: tuple[float, float, float], shaped: bool) -> dict[str, Box]:
    (x, w, gap), count = at, len(column)
    h, pitch = {1: (TALL, 0), 2: (42, 66)}.get(count, (39, 134 / count))
    boxes: dict[str, Box] = {
        part.key: (x, MIDDLE + 8 * (count == 2) - h / 2 + (i - (count - 1) / 2) * pitch, w, h)
        for i, part in enumerate(column)
    }
    series = "layer" if canvas.scene.diagram.skips or canvas.scene.diagram.chain else "part"  # no branch has a name
    for part in column:
        shape = written(canvas.scene.shape(part.key), "")
        if part.kind == "heads":
            boxes[part.key] = _heads(canvas, part, (x, 102, w, 90))
            canvas.text(x + w / 2, boxes[part.key][1] - 14, f"<b>heads</b> {shape}", 15, series="part")
            continue
        _, y, _, _ = box = boxes[part.key]
        canvas.part(part, box, LANES)
        label = f"<b>{parts.escape(_fitted(part.label, w + gap))}</b>"
        beside = x - 9, y + (h - 2 if part is column[-1] else 4)
        canvas.text(*(beside if count > 2 else (x + w / 2, y - 11)), label, 15, series=series)
        if shaped and part is column[-1]:
            canvas.text(x + w / 2, y + h + 12, shape, 14, theme.MUTED, series="shape")
    return boxes


def _fitted(label: str, room: float) -> str:
    """A class's name loses its last words first."""
    most = max(4, int(room / 7.2))
    while len(label) > most and (shorter := re.sub("(?<=.)[A-Z][a-z]+$", "", label)) != label:
        label = shorter
    return label if len(label) <= most else f"{label[: most - 1]}…"


def _heads(canvas: Canvas, part: Part, box: Box) -> Box:
    """Each head's weights among the latest tokens, as a small square."""
    scene, (x, y, w, h) = canvas.scene, box
    wei = scene.tensor(part.key)[0, :MOST_HEADS, -MOST_TOKENS:, -MOST_TOKENS:]
    count, T, first = len(wei), wei.shape[-1], len(scene.tokens) - wei.shape[-1]
    across = max(range(1, count + 1), key=lambda n: min(w / n, h / math.ceil(count / n)))
    down = math.ceil(count / across)
    pitch = min(w / across, h / down)
    x, y, side = x + (w - across * pitch + 3) / 2, y + (h - down * pitch) / 2, pitch - 3
    limit = colour_limit(wei)
    for head, z in enumerate(wei):
        square = (x + head % across * pitch, y + head // across * pitch, side, side)
        canvas.tile(square, np.where(np.tri(T, dtype=bool), z, np.nan), canvas.scale(part), limit)
        canvas.table(part, z, first, f", head {head}")
        canvas.place(square, f"head {part.key} {head}", f"<b>head {head}</b>: click to open it on Attention")
        for row in range(T)[-LANES:]:
            canvas.ways[first + row].append((square[0], square[1] + row * side / T, (row + 1) * side / T, side / T))
    whole = (x, y, across * pitch - 3, down * pitch - 3)
    canvas.mark(part, whole)
    return whole


def arch(canvas: Canvas, left: float, right: float, height: float, colour: str) -> float:
    """A folded branch, which leaves the stream and comes back to it; a bar if it is narrow. Returns a foot's width."""
    w = right - left
    if w < 12:
        canvas.box((left, BAND - height, w, height), canvas.tint(colour, 0.9))
        return w / 2
    foot = min(0.3 * w, 11, height / 2)
    outer = outline((left, BAND - height, w, height + w), w / 2)[12:24]
    inner = outline((left + foot, BAND - height + foot, w - 2 * foot, height + w), w / 2)[12:24]
    feet = [(right, BAND), (right - foot, BAND)], [(left + foot, BAND), (left, BAND)]
    points = np.concatenate([outer, feet[0], inner[::-1], feet[1]])
    canvas.fill(np.minimum(points, (np.inf, BAND)), canvas.tint(colour, 0.6))
    return foot

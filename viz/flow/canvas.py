"""What the pictures of the flow are drawn with: tiles of real values, bands between them, and places to click."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import plotly.graph_objects as go

from charlm.families.diagram import Part
from viz import parts, theme
from viz.flow.scene import Scene
from viz.sketch import TEXT_POSITIONS, WIDTH, Align, Box, Sketch, filled, path, ribbon, stroked, written

HEIGHT = 460
CELL = 4  # pixels for a channel: a tile shows as many of the first ones as fit
BACK = theme.RED  # all that flows backwards
LIT = theme.ORANGE
CARD = "rgba(125,140,165,0.11)"
DETAILS = ("part", "shape", "stream")  # the series of words that a scene can do without


class Grid(NamedTuple):
    x: np.ndarray  # the edges of its columns
    y: np.ndarray  # and of its rows
    z: np.ndarray


class Canvas(Sketch):
    """A click's `custom` is "part KEY", "block N", "head KEY N", "token N" or "next ID"."""

    def __init__(self, scene: Scene) -> None:
        super().__init__(HEIGHT)
        self.scene = scene
        # What stays lit while a token is pointed at. No two of its boxes overlap.
        self.ways: dict[int, list[Box]] = defaultdict(list)
        self._tiles: dict[tuple[float, float, int, parts.Scale], list[tuple[Box, np.ndarray]]] = defaultdict(list)
        self._places: list[tuple[Box, str, str]] = []
        self._texts: list[tuple[Any, ...]] = []

    def text(
        self, x: float, y: float, content: str, size: float = 16, colour: str = theme.INK, align: Align = "center",
        mono: bool = False, series: str = "",
    ) -> None:  # fmt: skip
        """These pictures have twenty styles of words, and each trace costs the browser two milliseconds."""
        if series in DETAILS and not self.scene.details:
            return
        self._texts.append((x, y, content, max(size, theme.SMALLEST), colour, align, mono, series))

    def tint(self, colour: str, opacity: float = 0.36) -> str:
        return theme.translucent(BACK if self.scene.backward else colour, opacity)

    def place(self, box: Box, value: str, tip: str) -> None:
        self._places.append((box, value, tip))

    def tile(self, box: Box, z: np.ndarray, scale: parts.Scale = "signed", limit: float | None = None) -> None:
        """Signed colours end at `limit`, by default near the largest value."""
        if scale == "signed":
            z = z / (limit or colour_limit(z))
        x, y, w, h = box
        self._tiles[y, h, len(z), scale].append((box, z))
        self.line(outline((x - 0.5, y - 0.5, w + 1, h + 1)), theme.FAINT)

    def part(self, part: Part, box: Box, lanes: int, limit: float | None = None, lit: bool = True) -> None:
        """A part's tile: its last `lanes` positions and its first channels."""
        x, y, w, h = box
        rows, count = self.scene.rows(part.key), len(self.scene.tokens)
        z = rows[-lanes:, : int(w / CELL)]
        self.tile(box, z, self.scale(part), limit)
        for i in range(len(z) if lit and len(rows) == count else 0):
            self.ways[count - len(z) + i].append((x, y + i * h / len(z), w, h / len(z)))
        self.table(part, z, len(rows) - len(z))
        self.clickable(part, box)

    def scale(self, part: Part) -> parts.Scale:
        return "probability" if part.kind in ("gate", "heads") and not self.scene.backward else "signed"

    def table(self, part: Part, z: np.ndarray, first_row: int = 0, suffix: str = "") -> None:
        name = f"{'gradient at ' * self.scene.backward}{part.key}{suffix}"
        rows = first_row + np.arange(len(z))[:, None]
        self.tables.append(parts.matrix_table(name, np.ascontiguousarray(z), y=rows))

    def clickable(self, part: Part, box: Box) -> None:
        tip = f"<b>{parts.escape(part.label)}</b> {written(self.scene.shape(part.key))}: click for its numbers"
        self.place(box, f"part {part.key}", tip)
        self.mark(part, box)

    def mark(self, part: Part, box: Box) -> None:
        """A halo, if the walk stands at this part. A walk changes only shapes, which are redrawn without the rest."""
        if self.scene.part and self.scene.part.key == part.key:
            x, y, w, h = box
            halo = path(outline((x - 2, y - 2, w + 4, h + 4), 3)) + "Z"
            self.shapes += [stroked(halo, theme.translucent(LIT, 0.35), 13), stroked(halo, LIT, 4)]

    def band(self, start: tuple[float, float, float], stop: tuple[float, float, float], colour: str) -> None:
        """From left to right; each end is (x, y, thickness)."""
        (x0, y0, a), (x1, y1, b) = start, stop
        self.fill(ribbon((y0 - a / 2, y0 + a / 2), (y1 - b / 2, y1 + b / 2), x0, x1)[:, ::-1], colour)

    def arrow(self, x: float, y: float, dx: float, dy: float, colour: str) -> None:
        """An arrowhead that points the way that things flow: along (dx, dy) forwards, and against it backwards."""
        along = np.array([dx, dy]) * (-5 if self.scene.backward else 5)
        across = along[::-1] * (1.2, -1.2)
        points = np.array([x, y]) + np.array([along, across - along, -across - along])
        self.fill(points, BACK if self.scene.backward else colour)

    def plus(self, x: float, y: float, colour: str, radius: float = 11) -> None:
        self.fill(outline((x - radius, y - radius, 2 * radius, 2 * radius), radius), colour)
        arm = 0.55 * radius
        self.line([[(x - arm, y), (x + arm, y)], [(x, y - arm), (x, y + arm)]], "#fff", 2.5)

    def headline(self, summary: str) -> None:
        """The walk's sentence with its line of source, or else the summary."""
        scene = self.scene
        if not np.isfinite(scene.probabilities).all():
            self._say("headline", 16, "The weights have diverged: the logits are not numbers.", color=theme.RED)
        elif scene.part is None or not scene.details:
            self._say("headline", 16, summary)
        else:
            name = parts.strong(parts.escape(scene.part.label), LIT)
            self._say("headline", 14, f"{name}  {parts.escape(scene.says(scene.part))}")
            line = scene.line(scene.part)
            for code in line.among(1)[0] if line else ():
                self._say("source", 37, parts.escape(code.strip()[:120]), size=14, color=theme.MUTED, family=theme.MONO)

    def _say(self, name: str, y: float, words: str, **font: Any) -> None:
        label = {"text": words, "font": {"size": 20} | font, "textposition": "middle left", "padding": 0}
        self.shapes.append({"name": name, "x0": 0, "x1": WIDTH, "y0": y, "y1": y, "line": {"width": 0}, "label": label})

    def figure(self, **layout: Any) -> go.Figure:
        rows: dict[tuple[bytes, parts.Scale], list[Grid]] = defaultdict(list)
        for (*_, scale), tiles in self._tiles.items():
            row = _side_by_side(tiles)
            rows[row.x.tobytes(), scale].append(row)
        self.traces += [_stacked(each, scale) for (_, scale), each in rows.items()]
        self.shapes += [_veil(boxes) | {"name": f"token {token}"} for token, boxes in self.ways.items()]
        self.traces.append(_one_trace(self._texts))
        boxes, values, tips = zip(*self._places, strict=True)
        self.targets(boxes, values, tips)
        return super().figure(**layout)


def colour_limit(z: np.ndarray) -> float:
    """The 97% quantile of the sizes that are not 0. `np.quantile` is far slower on so few."""
    sizes = np.sort(np.abs(z[np.isfinite(z) & (z != 0)]))
    return float(np.interp(0.97 * (sizes.size - 1), np.arange(sizes.size), sizes)) if sizes.size else 1.0


def outline(box: Box, radius: float = 0) -> np.ndarray:
    """A closed line round a box."""
    x, y, w, h = box
    if not radius:
        return np.array([(x, y), (x + w, y), (x + w, y + h), (x, y + h), (x, y)])
    r = min(radius, w / 2, h / 2)
    centres = np.array([(x + w - r, y + h - r), (x + r, y + h - r), (x + r, y + r), (x + w - r, y + r)])
    angles = (np.arange(4)[:, None] + np.linspace(0, 1, 6)) * np.pi / 2
    points = (centres[:, None] + r * np.stack([np.cos(angles), np.sin(angles)], axis=-1)).reshape(-1, 2)
    return np.concatenate([points, points[:1]])


def brief(size: float) -> str:
    """Two digits of a length."""
    if 0.001 <= size < 9999.5 or not size:
        return f"{size:.2g}" if size < 99.5 else f"{size:.0f}"
    return f"{size:.0e}".replace("e-0", "e-").replace("e+0", "e")


def _side_by_side(tiles: Sequence[tuple[Box, np.ndarray]]) -> Grid:
    """Tiles at one height, with an empty column between them."""
    tiles = sorted(tiles, key=lambda tile: tile[0])
    (_, y, _, h), first = tiles[0]
    gap = np.full((len(first), 1), np.nan)
    z = np.concatenate([piece for _, cells in tiles for piece in (cells, gap)][:-1], axis=1)
    x = np.concatenate([np.linspace(left, left + w, cells.shape[1] + 1) for (left, _, w, _), cells in tiles])
    return Grid(x, np.linspace(y, y + h, len(z) + 1), z)


def _stacked(rows: Sequence[Grid], scale: parts.Scale) -> parts.Spec:
    """Grids with the same columns as one heatmap, since each trace costs the browser time."""
    rows = sorted(rows, key=lambda row: row.y[0])
    gap = np.full_like(rows[0].z[:1], np.nan)
    z = np.concatenate([piece for row in rows for piece in (row.z, gap)][:-1], dtype=np.float32)
    edges = {"x": rows[0].x.astype(np.float32), "y": np.concatenate([row.y for row in rows], dtype=np.float32)}
    trace = {"type": "heatmap", "z": z, "showscale": False, "hoverinfo": "skip", "meta": parts.DECORATION}
    return trace | edges | parts.colour_scale(z, scale, 1)


def _veil(holes: Sequence[Box]) -> parts.Spec:
    """It hides the picture but for these boxes, which are holes since they wind the other way."""
    rings = [outline((0, 44, WIDTH, HEIGHT - 44)), *(outline(hole)[::-1] for hole in holes)]
    return filled(path(rings), theme.PAPER) | {"opacity": 0}


def _one_trace(texts: Sequence[tuple[Any, ...]]) -> parts.Spec:
    """Words of all styles. Their `customdata` is their series."""
    x, y, content, size, colour, align, mono, series = map(list, zip(*texts, strict=True))
    font = {"size": size, "color": colour, "family": [theme.MONO if each else theme.SANS for each in mono]}
    trace = {"x": np.array(x, np.float32), "y": np.array(y, np.float32), "text": content, "customdata": series}
    where = [TEXT_POSITIONS[each] for each in align]
    return parts.QUIET | trace | {"mode": "text", "textfont": font, "textposition": where, "cliponaxis": False}

"""Diagrams as plotly figures: shapes and words placed in pixels, y downwards, and gathered into few pieces."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from viz import parts, theme
from viz.parts import Spec

Box = tuple[float, float, float, float]  # left, top, width, height
Align = Literal["left", "center", "right"]

WIDTH = 1200  # of a chart in a 1280x720 window; in any other the diagram stretches
CLEAR = "rgba(0,0,0,0)"

_QUIET = {"type": "scatter", "hoverinfo": "skip", "meta": parts.DECORATION, "cliponaxis": False}
TEXT_POSITIONS = {"left": "middle right", "center": "middle center", "right": "middle left"}


class Sketch:
    """Fills lie under lines, lines under `traces`, and words on top.

    Fills and lines become plotly's shapes, which the browser draws several times faster than traces.
    """

    def __init__(self, height: float) -> None:
        self.height = height
        self.traces: list[Spec] = []
        self.tables: list[Spec] = []  # what the diagram stands for: its shapes and words stay out of the CSV
        self.shapes: list[Spec] = []  # over everything else
        self._fills: dict[str, list[ArrayLike]] = defaultdict(list)
        self._lines: dict[tuple[str, float], list[ArrayLike]] = defaultdict(list)
        self._words: dict[tuple[float, str, Align, bool, str], list[tuple[float, float, str]]] = defaultdict(list)
        self._insets: Spec = {}

    def fill(self, points: ArrayLike, colour: str) -> None:
        """One polygon (corners, 2), or many (polygons, corners, 2)."""
        self._fills[colour].append(points)

    def line(self, points: ArrayLike, colour: str = theme.FAINT, width: float = 1) -> None:
        """One line (points, 2), or many (lines, points, 2)."""
        self._lines[colour, width].append(points)

    def box(self, box: Box, colour: str) -> None:
        x, y, w, h = box
        self.fill([(x, y), (x + w, y), (x + w, y + h), (x, y + h)], colour)

    def text(
        self,
        x: float,
        y: float,
        content: str,
        size: float = 16,
        colour: str = theme.INK,
        align: Align = "center",
        mono: bool = False,
        series: str = "",
    ) -> None:
        """Plotly's markup, so escape what a user wrote. `series` names the trace that the words go into."""
        self._words[max(size, theme.SMALLEST), colour, align, mono, series].append((x, y, content))

    def targets(self, boxes: Sequence[Box], values: Sequence[str], tips: Sequence[str], **marker: Any) -> None:
        """Boxes that show a tip, and give their value to a click as `custom`. They are unseen without a `marker`."""
        x, y, w, h = np.array(boxes, dtype=np.float32).T
        self.traces.append(
            {"type": "bar", "x": x + w / 2, "width": w, "base": y, "y": h, "marker": {"color": CLEAR} | marker}
            | {"customdata": list(values), "hovertext": list(tips), "hoverinfo": "text", "meta": parts.DECORATION}
        )

    def inset(self, box: Box, xaxis: Spec, yaxis: Spec) -> int:
        """Axes of their own in a part of the diagram. Returns their number, as the `panel` of `viz.parts`."""
        x, y, w, h = box
        n = len(self._insets) // 2 + 2
        fixed = {"automargin": False, "fixedrange": True}
        down = [max(1 - (y + h) / self.height, 0), 1 - y / self.height]
        self._insets[f"xaxis{n}"] = xaxis | fixed | {"domain": [x / WIDTH, (x + w) / WIDTH], "anchor": f"y{n}"}
        self._insets[f"yaxis{n}"] = yaxis | fixed | {"domain": down, "anchor": f"x{n}"}
        return n - 1

    def figure(self, **layout: Any) -> go.Figure:
        below = [filled(path(*pieces), colour) for colour, pieces in self._fills.items()]
        below += [stroked(path(*pieces), *style) for style, pieces in self._lines.items()]
        words = []
        for (size, colour, align, mono, series), entries in self._words.items():
            x, y, text = zip(*entries, strict=True)
            font = {"size": size, "color": colour, "family": theme.MONO if mono else theme.SANS}
            trace = {"x": np.array(x, np.float32), "y": np.array(y, np.float32), "text": list(text), "textfont": font}
            trace |= {"name": series, "mode": "text", "textposition": TEXT_POSITIONS[align]}
            words.append(_QUIET | trace)
        return theme.figure(
            [*self.traces, *words],
            self.tables,
            shapes=[*(shape | {"layer": "below"} for shape in below), *self.shapes],
            xaxis={"range": [0, WIDTH], "visible": False, "fixedrange": True},
            yaxis={"range": [self.height, 0], "visible": False, "fixedrange": True},
            margin={"l": 0, "r": 0, "t": 0, "b": 0},
            plot_bgcolor=CLEAR,
            showlegend=False,
            barmode="overlay",
            **self._insets,
            **layout,
        )


def path(*pieces: ArrayLike) -> str:
    """Lines as SVG writes them. Each piece is (points, 2), or (lines, points, 2). A NaN leaves a gap."""
    xy = np.concatenate([_with_gaps(piece) for piece in pieces])
    real = np.isfinite(xy).all(-1)
    commands = np.where(np.roll(real, 1)[real], "L%.2f,%.2f", "M%.2f,%.2f").tolist()
    return "".join(commands) % tuple(xy[real].ravel().tolist())


def filled(outlines: str, colour: str) -> Spec:
    return {"type": "path", "path": outlines, "fillcolor": colour, "fillrule": "nonzero", "line": {"width": 0}}


def stroked(lines: str, colour: str, width: float) -> Spec:
    return {"type": "path", "path": lines, "line": {"color": colour, "width": width}}


def ribbon(start: tuple[float, float], stop: tuple[float, float], at: float, to: float) -> np.ndarray:
    """The outline of a smooth band from the x interval `start` at y = `at` to the interval `stop` at y = `to`."""
    t = np.linspace(0, 1, 12)
    eased, y = t * t * (3 - 2 * t), at + (to - at) * t
    left, right = (np.stack([a + (b - a) * eased, y], axis=1) for a, b in zip(start, stop, strict=True))
    return np.concatenate([left, right[::-1]])


def written(shape: Sequence[int], gap: str = " ") -> str:
    return f"({f',{gap}'.join(map(str, shape))})"


def quoted(tokens: Sequence[str], most: int = 16) -> str:
    """Tokens run together for a figure, with the middle of a long stretch left out."""
    text = parts.visible("".join(tokens))
    return parts.escape(text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}")


def token_row(sketch: Sketch, tokens: Sequence[str], xs: np.ndarray, y: float, colours: Sequence[str]) -> None:
    """Tokens at evenly spaced places, as large as their room allows. Those that have no room are left out."""
    room = xs[1] - xs[0] if len(xs) > 1 else WIDTH
    if room < 0.6 * theme.SMALLEST:
        return
    size = int(np.clip(room / (0.66 * max(map(len, tokens))), theme.SMALLEST, 28))
    letters = max(1, int(room / (0.6 * size)))
    for x, token, colour in zip(xs, tokens, colours, strict=True):
        sketch.text(x, y, f"<b>{parts.shortened(token, letters)}</b>", size, colour, mono=True, series="token")


def _with_gaps(points: ArrayLike) -> np.ndarray:
    array = np.array(points, dtype=float, ndmin=3)
    return np.concatenate([array, np.full((len(array), 1, 2), np.nan)], axis=1).reshape(-1, 2)

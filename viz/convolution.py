"""Dilated causal convolutions as a lattice: the tree slid along a text, and the gated WaveNet's receptive field."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from charlm.analysis.convolution import Lags, Slid, cone, reach
from viz import parts, theme
from viz.sketch import WIDTH, Sketch, quoted, token_row
from viz.sound.pieces import MS

HEIGHT, LEFT = 440, 110
MOST_EDGES = 1500  # more lines than this are one smear, and slow to draw


class Lattice:
    """A row of nodes for the inputs and for each layer, bottom to top, and a column for each position."""

    def __init__(
        self, sketch: Sketch, lags: Lags, length: int, top: float, bottom: float, first: str = "input"
    ) -> None:
        self.sketch, self.lags = sketch, lags
        self.room = (WIDTH - LEFT) / length
        self.x = LEFT + (np.arange(length) + 0.5) * self.room
        self.y = np.linspace(bottom, top, len(lags) + 1)
        pitch = (bottom - top) / len(lags)
        self.size = float(np.clip(min(0.62 * self.room, 0.5 * pitch), 3, 30))
        names = [first, *(f"dilation {layer[1]:,}" for layer in lags)]
        for y, name in list(zip(self.y, names, strict=True))[:: int(np.ceil(20 / pitch))]:
            sketch.text(0, y, name, 16 if pitch >= 24 else 14, theme.MUTED, "left")

    def edges(self, into: np.ndarray, colour: str, width: float) -> bool:
        """The lines into these nodes, unless there are too many. Returns whether they were drawn."""
        if into[1:].sum() * len(self.lags[0]) > MOST_EDGES:
            return False
        for layer, lags in enumerate(self.lags):
            for lag in lags:
                t = np.flatnonzero(into[layer + 1, lag:])
                x = np.stack([self.x[t], self.x[t + lag]], axis=1)
                self.sketch.line(
                    np.stack([x, np.broadcast_to(self.y[layer : layer + 2], x.shape)], axis=2), colour, width
                )
        return True

    def nodes(self, which: np.ndarray, name: str, fill: str, rim: str = "") -> None:
        """Marked nodes as circles or, where the circles would merge, each unbroken stretch as a line."""
        if self.room < 4:
            row, start, stop = parts.stretches(which)
            half = max(self.room / 2, 1)
            ends = [(self.x[start] - half, self.y[row]), (self.x[stop - 1] + half, self.y[row])]
            self.sketch.line(np.transpose(ends, (2, 0, 1)), fill, 5)
            return
        row, column = np.nonzero(which)
        marker = {"size": self.size, "color": fill, "line": {"color": rim or fill, "width": self.size / 12}}
        points = {"x": self.x[column].astype(np.float32), "y": self.y[row].astype(np.float32)}
        self.sketch.traces.append(parts.QUIET | {"name": name, "mode": "markers", "marker": marker} | points)


def slid_tree(slid: Slid, tokens: Sequence[str], position: int, labels: Sequence[str]) -> go.Figure:
    """The nodes of all windows, with the tree of window `position` in orange. A click's `custom` is a window."""
    sketch, first = Sketch(HEIGHT), reach(slid.lags) - 1
    lattice = Lattice(sketch, slid.lags, len(tokens), 150, 384)
    tree = cone(slid.lags, len(tokens), first + position)
    starts = np.array([reach(slid.lags[:layer]) - 1 for layer in range(len(slid.uses))])
    computed = np.arange(len(tokens)) >= starts[:, None]
    hidden = np.arange(len(slid.uses))[:, None] > 0
    shared = hidden & (slid.uses > 1)
    lattice.edges(computed, theme.FAINT, 1)
    lattice.edges(tree, theme.ORANGE, 3.5 if lattice.room > 20 else 1.5)
    lattice.nodes(computed & ~shared, "not shared", theme.PANEL, theme.FAINT)
    lattice.nodes(shared, "shared", theme.BLUE)
    lattice.nodes(tree, "this window", theme.ORANGE)
    if lattice.size >= 20:
        for row, column in np.argwhere(shared):
            count = f"<b>{slid.uses[row, column]}</b>"
            sketch.text(lattice.x[column], lattice.y[row], count, int(lattice.size * 0.56), theme.PAPER)
    token_row(sketch, tokens, lattice.x, 422, [theme.ORANGE if lit else theme.MUTED for lit in tree[0]])

    p, best = (np.asarray(part) for part in slid.probabilities.max(dim=-1))
    guesses = [labels[i] if np.isfinite(value) else "?" for i, value in zip(best, p, strict=True)]
    colours = [theme.ORANGE if i == position else theme.INK for i in range(len(p))]
    token_row(sketch, guesses, lattice.x[first:], 88, colours)
    sketch.text(0, 102, "prediction", 16, theme.MUTED, "left")
    for x, value in zip(lattice.x[first:], p, strict=True) if lattice.room >= 32 else ():
        sketch.text(x, 117, f"{value:.2f}", 15, theme.MUTED)
    tips = [f"{quoted(tokens[i : i + first + 1])} → {quoted([guesses[i]])} {p[i]:.4f}" for i in range(len(p))]
    columns = [(x - lattice.room / 2, 80, lattice.room, HEIGHT - 80) for x in lattice.x[first:]]
    sketch.targets(columns, [str(i) for i in range(len(p))], tips)
    places, texts = np.arange(len(tokens)), [*tokens]
    sketch.tables += [
        {"series": "likeliest next", "x": places[first:], "value": p, "x_label": texts[first:], "token": guesses},
        parts.matrix_table("windows that use the node", np.where(computed, slid.uses, 0), x_label=texts),
        parts.matrix_table("in this window", tree.astype(np.int8), x_label=texts),
    ]
    _work(sketch, slid)
    return sketch.figure()


def _work(sketch: Sketch, slid: Slid) -> None:
    most = max(slid.windowed.multiplications, slid.convolved.multiplications)
    ways = (("window by window", slid.windowed, theme.ORANGE), ("as convolutions", slid.convolved, theme.BLUE))
    for y, (name, work, colour) in zip((16, 46), ways, strict=True):
        width = 230 * work.multiplications / most
        sketch.text(0, y, name, 18, align="left")
        sketch.box((175, y - 10, width, 20), colour)
        count = f"<b>{work.nodes:,}</b> nodes, {work.multiplications:,} multiplications"
        sketch.text(185 + width, y, count, 18, align="left", series=name)
        sketch.tables.append({"series": f"{name}: nodes", "value": work.nodes})
        sketch.tables.append({"series": f"{name}: multiplications", "value": work.multiplications})
    same = f"differ by at most {slid.difference:.0e}" if np.isfinite(slid.difference) else "have diverged"
    same = same if slid.difference else "are identical"
    sketch.text(WIDTH - 36, 16, f"The results of the two ways {same}", 16, theme.MUTED, "right")
    key = f"{parts.tinted('●', theme.BLUE)} computed once; its number counts the windows that use it"
    sketch.text(WIDTH - 36, 46, key, 16, theme.MUTED, "right")


def receptive_field(lags: Lags, gradients: ArrayLike, tokens: Sequence[str] | None, source: str) -> go.Figure:
    """What the last output is wired to, above the gradient that was measured on each input."""
    sketch, sizes = Sketch(HEIGHT), np.asarray(gradients)
    length, field = len(sizes), reach(lags)
    lattice = Lattice(sketch, lags, length, 56, 316)
    fed = _wiring(lattice)
    if tokens:
        token_row(sketch, tokens, lattice.x, 350, [theme.ORANGE if lit else theme.MUTED for lit in fed])
    else:
        for back in range(0, length, 2 ** max(0, int(np.ceil(np.log2(44 / lattice.room))))):
            sketch.text(lattice.x[-1 - back], 346, f"t−{back}" if back else "t", 15, theme.MUTED)
    here = f", of which {length:,} are drawn" if field > length else ""
    measured = _gradients(lattice, sizes, "tokens", tokens)
    title = f"<b>Receptive field: {field:,} tokens</b>{here}. Measured on {parts.escape(source)}: {measured}."
    sketch.text(0, 14, title, 19, align="left")
    return sketch.figure()


def field_of_sound(lags: Lags, recent: int, gradients: ArrayLike, samples: np.ndarray, source: str) -> go.Figure:
    """The same over a waveform, of which each node of the lowest row reads the `recent` samples."""
    sketch, field = Sketch(HEIGHT), reach(lags) + recent - 1
    lattice = Lattice(sketch, lags, len(samples), 48, 250, f"last {recent}")
    x, first = lattice.x, len(samples) - field
    _wiring(lattice)
    band = [(x[first + recent - 1], 250), (x[-1], 250), (x[-1], 342), (x[first], 342), (x[first], 278)]
    sketch.fill(band, theme.translucent(theme.ORANGE, 0.15))
    wave = np.column_stack([x, 310 - 30 * samples / max(np.abs(samples).max(), 1e-9)])
    sketch.line(wave[: first + 1], theme.MUTED, 2)
    sketch.line(wave[first:], theme.ORANGE, 2)
    sketch.tables.append({"series": "sound", "x": np.arange(len(samples)), "value": samples})
    sketch.text(0, 310, "sound", 16, theme.MUTED, "left")
    apart = next(ms for ms in (2, 5, 10, 20, 50, 100) if ms / MS * lattice.room >= 110)
    for back in range(0, len(samples), round(apart / MS)):
        sketch.text(
            x[-1 - back], 356, f"−{back * MS:g} ms" if back else "now", 15, theme.MUTED, "center" if back else "right"
        )
    measured = _gradients(lattice, np.asarray(gradients), "samples")
    title = f"<b>Receptive field: {field:,} samples, or {field * MS:.0f} ms</b>."
    sketch.text(0, 14, f"{title} Measured on {parts.escape(source)}: {measured}.", 19, align="left")
    return sketch.figure()


def _wiring(lattice: Lattice) -> np.ndarray:
    """Draws the nodes and lines. Returns which of the lowest row feed the last output."""
    feeds = cone(lattice.lags, len(lattice.x), len(lattice.x) - 1)
    if lattice.room >= 16:
        lattice.edges(np.ones_like(feeds), theme.FAINT, 0.7)
    if not lattice.edges(feeds, theme.ORANGE, float(np.clip(lattice.room / 16, 0.7, 3))):
        farthest = np.column_stack([lattice.x[feeds.argmax(axis=1)], lattice.y])
        lattice.sketch.line(farthest, theme.ORANGE, 2)
    lattice.nodes(~feeds, "outside", theme.PANEL, theme.FAINT)
    lattice.nodes(feeds, "feeds the output", theme.ORANGE)
    first_fed = {"series": "first position that feeds the output", "x": feeds.argmax(1), "y": np.arange(len(feeds))}
    lattice.sketch.tables.append(first_fed)
    return feeds[0]


def _gradients(lattice: Lattice, sizes: np.ndarray, unit: str, tokens: Sequence[str] | None = None) -> str:
    """Draws them under the lattice. Returns what they show, in words."""
    sketch, moved = lattice.sketch, np.isfinite(sizes) & (sizes > 0)
    low, high = np.log10([sizes[moved].min(), sizes[moved].max()]) if moved.any() else (0, 0)
    x = {"range": [-0.5, len(sizes) - 0.5], "visible": False}
    y = {"type": "log", "range": [low - 0.5 - (high - low) / 8, high + 0.1], "visible": False}
    panel = sketch.inset((LEFT, 372, WIDTH - LEFT, 64), x, y)
    trace = {
        "y": sizes,
        "name": "gradient",
        "csv": {"x_label": list(tokens)} if tokens else {},
        "hovertemplate": "gradient <b>%{y:.3g}</b><extra></extra>",
    }
    dense = {"type": "scatter", "mode": "none", "fill": "tozeroy", "fillcolor": theme.BLUE}
    bars = {"type": "bar", "marker": {"color": theme.BLUE}, "width": 0.6}
    sketch.traces.append(trace | (bars if lattice.room >= 8 else dense) | parts.on_panel(panel))
    for at in lattice.x[sizes == 0] if lattice.room >= 12 else ():
        sketch.text(at, 426, "0", 16, theme.MUTED)
    sketch.text(0, 398, "gradient", 16, theme.MUTED, "left")
    sketch.text(0, 418, "(log scale)", 16, theme.MUTED, "left")
    return f"{moved.sum():,} {unit} affect the output" if np.isfinite(sizes).all() else "the weights have diverged"

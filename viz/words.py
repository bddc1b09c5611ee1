"""Embeddings in words: a map of typed words, beside one word's neighbours in the whole vocabulary."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from viz import parts, theme
from viz.embeddings import MAP_PIXELS, spread
from viz.parts import BARE, QUIET, Spec

SIZE = 19


def word_map(
    points: np.ndarray, words: Sequence[str], title: str, chosen: str, nearest: Sequence[str], similarity: np.ndarray
) -> go.Figure:
    """A dot for each word, with its name beside it wherever there is room. A click's `custom` is a word."""
    unit = np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1) / MAP_PIXELS
    boxes = SIZE * np.array([[0.62 * min(len(word), 20) + 0.8, 1.5] for word in words])
    pixels = (points - points.min(0)) / unit
    labels = pixels + np.array([0, SIZE])
    for _ in range(40):  # the names give way to each other and to the dots, which stay
        labels = spread(np.concatenate([labels, pixels]), np.concatenate([boxes, 0 * boxes + 6]), rounds=1)[
            : len(words)
        ]
    shown = points.min(0) + labels * unit
    leads = np.stack([points, shown, np.full_like(points, np.nan)], 1).reshape(-1, 2)
    colours = [theme.ORANGE if word == chosen else theme.BLUE for word in words]
    dots: Spec = {
        "type": "scatter",
        "name": "words",
        "x": points[:, 0],
        "y": points[:, 1],
        "csv": {"token": list(words)},
    }
    names: Spec = {"type": "scatter", "x": shown[:, 0], "y": shown[:, 1], "meta": parts.DECORATION, "hoverinfo": "none"}
    names |= {"mode": "markers+text", "text": [parts.shortened(word, 20) for word in words], "customdata": list(words)}
    inks = [theme.ORANGE if word == chosen else theme.INK for word in words]
    names |= {"textfont": {"family": theme.MONO, "size": SIZE, "color": inks}, "marker": {"size": 24, "opacity": 0}}
    bars: Spec = {"x": similarity, "y": np.arange(len(nearest)), "orientation": "h", "name": "neighbours"}
    bars |= {"customdata": [word.removeprefix("␣") for word in nearest], "text": [f"{x:z.2f}" for x in similarity]}
    traces = [
        QUIET | {"x": leads[:, 0], "y": leads[:, 1], "mode": "lines", "line": {"color": theme.GRID, "width": 1.5}},
        dots | {"mode": "markers", "hoverinfo": "skip", "marker": {"size": 8, "color": colours, "opacity": 0.6}},
        names,
        parts.bars(similarity, panel=1, hovertemplate="<b>%{x:.4f}</b><extra></extra>", **bars),
    ]
    both, margin = np.concatenate([points, shown]), unit * (boxes[:, 0].max() / 2 + 8, SIZE)
    x, y = (BARE | {"range": each} for each in np.array([both.min(0) - margin, both.max(0) + margin]).T.tolist())
    least = float(similarity.min(initial=0))
    cosines = {"range": [least, 1.15], "dtick": 0.5, "title": "how alike (1 = same)"}
    layout = parts.panels(
        [title, f"Most like {parts.strong(parts.shortened(chosen, 20), theme.ORANGE)}"],
        [x, cosines | {"fixedrange": True}],
        [y, parts.token_axis(nearest, reverse=True, fixedrange=True)],
        columns=[4, 1],
        gap=(0.12, 0),
        title_size=19,
    )
    return theme.figure(traces, showlegend=False, **layout)

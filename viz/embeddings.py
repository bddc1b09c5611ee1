"""Figures of embedding tables."""

import unicodedata
from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from viz import parts, theme

GROUPS = {
    "vowels": theme.ORANGE,
    "consonants": theme.BLUE,
    "capitals": theme.GREEN,
    "other letters": theme.BLUE,
    "word starts": theme.ORANGE,
    "word parts": theme.SKY,
    "digits": theme.VIOLET,
    "marks": theme.PINK,
}


def group(token: bytes) -> str:
    """The kind of token, which the model is never told."""
    text = token.decode(errors="replace")
    if text.strip().isdigit():
        return "digits"
    if not any(map(str.isalpha, text)):
        return "marks"
    if len(text) > 1:
        return "word starts" if text[0] == " " else "word parts"
    if text.isupper():
        return "capitals"
    base = unicodedata.normalize("NFD", text)[0]
    return "vowels" if base in "aeiou" else "consonants" if base.isascii() else "other letters"


def token_map(
    points: np.ndarray,
    ids: Sequence[int],
    labels: Sequence[str],
    tokens: Sequence[bytes],
    chosen: int,
    nearest: tuple[np.ndarray, np.ndarray],
    title: str,
) -> go.Figure:
    """The tokens `ids` at `points`, beside the neighbours of one of them."""
    names = np.array(parts.token_labels([labels[id] for id in ids]), dtype=object)
    single = all(len(tokens[id].decode(errors="replace")) == 1 for id in ids)
    groups = np.array([group(tokens[id]) for id in ids])
    if not single:  # among pieces of words, a lone letter is only another piece
        groups[np.isin(groups, ["vowels", "consonants", "capitals", "other letters"])] = "word parts"
    size = 24 if single and len(ids) <= 40 else 20 if single else 15
    place = dict(zip(ids, points, strict=True))
    near, similarity = nearest

    spokes = np.array([[place[chosen], place[id], (np.nan, np.nan)] for id in near[:3] if id in place]).reshape(-1, 2)
    quiet = {"type": "scatter", "hoverinfo": "skip", "showlegend": False, "meta": parts.DECORATION}
    ring = {"size": 1.6 * size, "color": theme.PAPER, "line": {"color": theme.INK, "width": 2}}
    traces: list[parts.Spec] = [
        quiet | {"x": spokes[:, 0], "y": spokes[:, 1], "mode": "lines", "line": {"color": theme.FAINT, "width": 2}},
        quiet | {"x": place[chosen][:1], "y": place[chosen][1:], "mode": "markers", "marker": ring},
    ]
    for name, colour in GROUPS.items():
        if (member := groups == name).any():
            dots = {"type": "scatter", "name": name, "x": points[member, 0], "y": points[member, 1]}
            dots |= {"text": names[member].tolist(), "customdata": np.array(ids)[member].tolist()}
            dots |= {"mode": "markers+text", "textfont": {"family": theme.MONO, "size": size, "color": theme.INK}}
            dots |= {"marker": {"color": theme.translucent(colour, 0.45), "size": 1.3 * size, "line": {"width": 0}}}
            traces.append(dots | {"hovertemplate": "<b>%{text}</b>, id %{customdata}<extra></extra>"})

    bars: parts.Spec = {
        "type": "bar",
        "name": "neighbours",
        "orientation": "h",
        "x": similarity,
        "y": np.arange(len(near)),
    }
    bars |= {"text": [f"{value:z.2f}" for value in similarity], "constraintext": "none", "textposition": "outside"}
    bars |= {"customdata": near.tolist(), "marker": {"color": theme.BLUE}, "showlegend": False}
    traces.append(bars | {"hovertemplate": "%{y}: <b>%{x:.4f}</b><extra></extra>"} | parts.on_panel(1))

    # Weight decay can shrink the table several times over, so each step's axes fit its own points.
    margin = np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1) * [0.05, 0.08]
    ranges = np.array([points.min(0) - margin, points.max(0) + margin]).T.tolist()
    axis: parts.Spec = {"showgrid": False, "nticks": 6, "automargin": False}
    x, y = (axis | {"range": each} for each in ranges)
    cosines: parts.Spec = {
        "range": [-1 if similarity.min(initial=0) < 0 else 0, 1],
        "dtick": 0.5,
        "title": "cosine similarity",
    }
    layout = parts.panels(
        [title, f"Nearest to <b>{parts.escape(labels[chosen])}</b>"],
        [x, cosines | {"fixedrange": True}],
        [y, parts.token_axis([labels[id] for id in near], reverse=True, fixedrange=True)],
        columns=[4, 1],
        gap=(0.07 if single else 0.11, 0),
    )
    legend = {"x": 0, "xanchor": "left", "y": -0.08, "yanchor": "top", "itemsizing": "constant"}
    return theme.figure(traces, legend=legend, margin={"l": 48, "b": 62}, **layout)


def similarity(cosines: np.ndarray, labels: Sequence[str], what: str) -> go.Figure:
    """Each token or position against each other one."""
    hover = f"{what}s %{{y}} and %{{x}}<br><b>%{{z:.3f}}</b><extra></extra>"
    cells = parts.heatmap(cosines, "signed", limit=1, showscale=True, hovertemplate=hover, name="cosine similarity")
    cells[0]["colorbar"] = {"x": 0.74}
    if what == "position":
        x: parts.Spec = {"title": what, "dtick": -(-len(labels) // 16), "zeroline": False}
        y = x | {"autorange": "reversed", "showgrid": False}
    else:
        x, y = parts.token_axis(labels), parts.token_axis(labels, reverse=True)
    layout = parts.panels([f"Cosine similarity between {what}s"], x | {"domain": [0.27, 0.73]}, y, square=True)
    return theme.figure(cells, **layout)

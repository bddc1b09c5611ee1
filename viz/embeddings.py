"""Figures of embedding tables."""

import unicodedata
from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from viz import parts, theme
from viz.parts import QUIET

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
MAP_PIXELS = np.array([760, 260])  # what the points span in a window that is 1280 wide and rather low
MOST_SPREAD = 150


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


def spread(centres: np.ndarray, sizes: np.ndarray, rounds: int = 40) -> np.ndarray:
    """Centres (N, 2) at which labels of these widths and heights overlap little. One that has room stays put."""
    at = centres.astype(np.float32)
    room = ((sizes[:, None] + sizes) / 2).astype(np.float32)  # (N, N, 2)
    tie = 1e-3 * np.sign(np.arange(len(at))[:, None] - np.arange(len(at)))  # parts labels that coincide
    for _ in range(rounds):
        dx, dy = ((at[:, None, i] - at[:, i]) / room[..., i] + tie for i in (0, 1))
        distance = np.hypot(dx, dy) + np.eye(len(at))
        push = 0.5 * (1 / distance.clip(1e-6) - 1).clip(0)
        if push.max() < 0.01:
            break
        at += np.stack([(push * d * room[..., i]).sum(1) for i, d in enumerate((dx, dy))], 1)
    return at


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
    unit = np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1) / MAP_PIXELS
    boxes = size * np.array([[max(1.3, 0.7 * len(labels[id]) + 0.3), 1.3] for id in ids])
    shift = np.zeros_like(points)
    if len(ids) <= MOST_SPREAD:
        pixels = (points - points.min(0)) / unit
        shift = spread(pixels, boxes) - pixels
    moved = np.hypot(*shift.T) > 0.6 * size
    shown = points + shift * unit
    place = dict(zip(ids, shown, strict=True))
    near, similarity = nearest

    spokes = np.array([[place[chosen], place[id], (np.nan, np.nan)] for id in near[:3] if id in place]).reshape(-1, 2)
    ring = {"size": 1.6 * size, "color": theme.PAPER, "line": {"color": theme.INK, "width": 2}}
    traces: list[parts.Spec] = [
        QUIET | {"x": spokes[:, 0], "y": spokes[:, 1], "mode": "lines", "line": {"color": theme.FAINT, "width": 2}},
        QUIET | {"x": place[chosen][:1], "y": place[chosen][1:], "mode": "markers", "marker": ring},
    ]
    leads = np.stack([points, shown, np.full_like(points, np.nan)], 1)[moved].reshape(-1, 2)
    traces.append(QUIET | {"x": leads[:, 0], "y": leads[:, 1], "mode": "lines", "line": {"color": theme.GRID}})
    true = {"type": "scatter", "name": "tokens", "x": points[:, 0], "y": points[:, 1], "text": names.tolist()}
    true["csv"] = {"token": [labels[id] for id in ids], "id": list(ids)}
    true |= {"customdata": list(ids), "mode": "markers", "hoverinfo": "skip", "showlegend": False}
    traces.append(true | {"marker": {"size": 5 * moved, "color": theme.MUTED, "line": {"width": 0}}})
    for name, colour in GROUPS.items():
        if (member := groups == name).any():
            dots = {"type": "scatter", "name": name, "x": shown[member, 0], "y": shown[member, 1]}
            dots |= {"meta": parts.DECORATION}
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
    margin, both = unit * MAP_PIXELS * [0.05, 0.08], np.concatenate([points, shown])
    ranges = np.array([both.min(0) - margin, both.max(0) + margin]).T.tolist()
    axis: parts.Spec = {"showgrid": False, "nticks": 6, "automargin": False}
    x, y = (axis | {"range": each} for each in ranges)
    cosines: parts.Spec = {
        "range": [-1.5 if similarity.min(initial=0) < 0 else 0, 1.3],  # with room for the figures
        "tickvals": [-1, 0, 1],
        "title": "how alike (1 = same)",
    }
    layout = parts.panels(
        [title, f"Most like <b>{parts.escape(labels[chosen])}</b>"],
        [x, cosines | {"fixedrange": True}],
        [y, parts.token_axis([labels[id] for id in near], reverse=True, fixedrange=True)],
        columns=[4, 1],
        gap=(0.07 if single else 0.11, 0),
    )
    legend = {"x": 0, "xanchor": "left", "y": -0.08, "yanchor": "top", "itemsizing": "constant"}
    return theme.figure(traces, legend=legend, margin={"l": 48, "b": 62, "r": 28}, **layout)


def similarity(cosines: np.ndarray, labels: Sequence[str], what: str) -> go.Figure:
    """Each token or position against each other one."""
    hover = f"{what}s %{{y}} and %{{x}}<br><b>%{{z:.3f}}</b><extra></extra>"
    cells = parts.heatmap(cosines, "signed", limit=1, showscale=True, hovertemplate=hover, name="cosine similarity")
    side = 0.27 if what == "position" else 0.22 if max(map(len, labels)) == 1 else 0  # words need the whole width
    cells[0]["colorbar"] = {"x": 1.005 - side}
    if what == "position":
        x: parts.Spec = {"title": what, "dtick": -(-len(labels) // 8), "zeroline": False}
        y = x | {"autorange": "reversed", "showgrid": False}
    else:
        x, y = parts.token_axis(labels), parts.token_axis(labels, reverse=True)
    layout = parts.panels([f"Cosine similarity between {what}s"], x | {"domain": [side, 1 - side]}, y)
    return theme.figure(cells, **layout)

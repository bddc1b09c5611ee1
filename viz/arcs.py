"""One head on one large sentence, with arcs from a token to what it looks at.

In a notebook: `arcs(run.trace("The cat sat on the"), run.tokenizer.labels, layer=4, head=11)`.
"""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from charlm.analysis import attention
from charlm.analysis.attention import Trace
from viz import parts, theme
from viz.attention import quote, tokens_of
from viz.parts import BARE, QUIET, Spec

WIDTH = 1150  # pixels of a line on a 1280 screen
LARGEST, SMALLEST = 42, 19  # type
LETTER = 0.6  # the width of a monospace letter, as a share of its size
LONGEST = 14  # letters of a token
BOX = 0.15  # half of a token's height, where the tallest arc has 1
FAINTEST = 0.01


def arcs(trace: Trace, labels: Sequence[str], layer: int = 0, head: int = 0, query: int = -1) -> go.Figure:
    """Above: every weight of the token `query`. Below: each other token's largest. A click's `custom` is a position."""
    tokens, wei = tokens_of(trace, labels), attention.stages(trace, layer, head).wei.nan_to_num().numpy()
    query = range(len(tokens))[query]
    words = [token.removeprefix("␣") if token.strip("␣") else token for token in tokens]
    letters = np.minimum([len(word) for word in words], LONGEST) + 0.5
    gaps = np.array([0.7 if word != token else 0.15 for word, token in zip(words, tokens, strict=True)])
    shown = _fitting(letters + gaps, query)

    # Place 0 stands for all tokens before those that fit.
    widths = np.array([2.0 * (shown.start > 0), *letters[shown]])
    ends = np.cumsum(widths + np.append(0, gaps[shown]))
    centres, total = ends - widths / 2, max(ends[-1], WIDTH / LARGEST / LETTER)
    size = WIDTH / total / LETTER
    weights = np.column_stack([wei[shown, : shown.start].sum(1), wei[shown, shown]])  # (shown, 1 + shown)
    here = 1 + query - shown.start
    own = weights[here - 1]

    below = [
        _arc(centres[1 + i], centres[j], total) * (1, -0.4) - (0, 0.33)
        for i, j in enumerate(weights.argmax(1))
        if i + 1 not in (here, j) and weights[i, j] > 0
    ]
    x, y = np.concatenate([np.empty((0, 2)), *below]).T
    traces = [QUIET | {"x": x, "y": y, "mode": "lines", "line": {"color": theme.FAINT, "width": 2, "simplify": False}}]
    for j in np.argsort(own)[np.sort(own) >= FAINTEST][-16:]:
        x, y = (_arc(centres[here], centres[j], total) + np.array([0, BOX])).T
        line = {"color": theme.translucent(theme.BLUE, 0.3 + 0.7 * own[j] ** 0.5), "width": 1 + 17 * float(own[j])}
        traces.append(QUIET | {"x": x, "y": y, "mode": "lines", "line": line | {"simplify": False}})

    places = np.arange(not shown.start, len(widths))
    names = ["…", *(parts.shortened(word, LONGEST) for word in words[shown])]
    edges = {"color": [theme.ORANGE if j == here else theme.GRID for j in places], "width": 1 + 2.0 * (places == here)}
    boxes: Spec = {"type": "bar", "x": centres[places], "width": widths[places], "y": np.full(len(places), 2 * BOX)}
    boxes |= {
        "marker": {
            "color": [theme.translucent(theme.BLUE, round(0.6 * float(own[j]), 2)) for j in places],
            "line": edges,
        }
    }
    boxes |= {"base": -BOX, "customdata": (places - 1 + shown.start).tolist(), "meta": parts.DECORATION}
    boxes |= {
        "hovertext": [f"weight <b>{own[j]:.4f}</b>; click to see what this token looks at" for j in places],
        "hoverinfo": "text",
    }
    line_of = QUIET | {"x": centres[places], "mode": "text", "cliponaxis": False}
    figures = [f"<b>{own[j]:.0%}</b>" if own[j] >= 0.025 else "" for j in places]
    traces += [
        boxes,
        line_of
        | {"y": 0 * places, "text": [names[j] for j in places], "textfont": {"family": theme.MONO, "size": size}},
        line_of | {"y": 0 * places - 0.24, "text": figures, "textfont": {"size": 18 if size > 24 else 15}},
    ]

    chance, guess = trace["logits"][0, query].softmax(-1).max(-1)
    key = int(wei[query].argmax())
    looks = (
        f"pays {wei[query, key]:.0%} of its attention to {parts.strong(parts.token_labels(tokens)[key], theme.BLUE)}"
    )
    predicts = (
        f"Next, the model expects <b>{parts.escape(labels[int(guess)])}</b> ({chance:.0%})." if chance > 0 else ""
    )
    note = {"text": "Grey arcs: what each other token looks at most", "font": {"size": 15, "color": theme.MUTED}}
    return theme.figure(
        traces,
        [{"series": "wei", "x": np.arange(len(tokens)), "x_label": tokens, "y": query, "value": wei[query]}],
        title={"text": f"Layer {layer}, head {head}: {quote(tokens[query])} {looks}. {predicts}", "font": {"size": 21}},
        xaxis=BARE | {"range": [(ends[-1] - total) / 2 - 0.3, (ends[-1] + total) / 2 + 0.3]},
        yaxis=BARE | {"range": [-0.76, 1.2]},
        annotations=[note | {"xref": "paper", "yref": "paper", "x": 0, "y": 0, "xanchor": "left", "yanchor": "top"}],
        showlegend=False,
        margin={"l": 4, "r": 4, "b": 26},
    )


def _fitting(widths: np.ndarray, query: int) -> slice:
    """As many tokens as fit on the line: the query and some after it, then those before it, then more after it."""
    room, ends = WIDTH / SMALLEST / LETTER - 2, np.concatenate([[0], np.cumsum(widths)])
    first = int(np.searchsorted(ends, ends[min(query + 3, len(widths))] - room))
    return slice(first, int(np.searchsorted(ends, ends[first] + room + 1e-6)) - 1)


def _arc(start: float, end: float, total: float) -> np.ndarray:
    """The points of half an ellipse, or of a loop for a token that looks at itself, and then a gap."""
    turn = np.append(np.linspace(0, np.pi, 49), np.nan)
    if start == end:
        points = start + 0.012 * total * np.sin(2 * turn), 0.2 * np.sin(turn) ** 2
    else:
        height = (abs(end - start) / total) ** 0.45
        points = start + (end - start) * (1 - np.cos(turn)) / 2, height * np.sin(turn)
    return np.stack(points, axis=1).astype(np.float32)

"""Figures of a corpus: what is in it, the examples that are cut from it, and its bigrams."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from viz import parts, theme

MOST_CHARACTERS = 40
_PLAIN, _CONTEXT, _TARGET = range(3)
_FILLS = (theme.PANEL, theme.translucent(theme.BLUE, 0.3), theme.translucent(theme.ORANGE, 0.45))


def contents(
    alphabet: Sequence[str], counts: Sequence[int], lengths: tuple[np.ndarray, np.ndarray], unit: str
) -> go.Figure:
    """The commonest characters, and a histogram (each bar's first length, and count) of the `unit`s' lengths."""
    order = np.argsort(-np.array(counts), kind="stable")[:MOST_CHARACTERS]
    starts, heights = lengths
    width = int(starts[1] - starts[0]) if len(starts) > 1 else 1
    bar = {"type": "bar", "showlegend": False}
    characters = {"name": "characters", "x": np.arange(len(order)), "y": np.array(counts)[order]}
    characters |= {"marker": {"color": theme.BLUE}, "hovertemplate": "%{x}: <b>%{y:,}</b><extra></extra>"}
    spans = [f"{start:,}" if width == 1 else f"{start:,} to {start + width - 1:,}" for start in starts]
    histogram = {"name": "lengths", "x": starts + (width - 1) / 2, "y": heights, "customdata": spans}
    histogram["csv"] = {"x": starts, "x_label": spans} if width > 1 else {"x": starts}
    histogram |= {"marker": {"color": theme.GREEN}, "hovertemplate": "%{customdata}: <b>%{y:,}</b><extra></extra>"}
    shown = "the" if len(order) == len(counts) else f"the commonest {len(order)} of"
    few = {"dtick": 1, "range": [starts[0] - 2, starts[-1] + 2]} if starts[-1] - starts[0] < 6 else {}
    layout = parts.panels(
        [f"How often each of {shown} {len(counts):,} characters occurs", f"Length of the {unit}"],
        [parts.token_axis([alphabet[i] for i in order], size=18 if len(order) <= 33 else 14), few],
        {"fixedrange": True},
        columns=[2.4, 1],
    )
    return theme.figure([bar | characters, bar | histogram | parts.on_panel(1)], **layout)


def windows(x: np.ndarray, y: np.ndarray, labels: Sequence[str], details: bool = True) -> go.Figure:
    """Windows (B, T) and the target of each (B, 1), as tokens and as ids."""
    (B, T), ids = x.shape, np.hstack([x, np.full_like(y, -1), y])
    fills = np.tile([*[_CONTEXT] * T, np.nan, _TARGET], (B, 1))
    words = [[labels[id] if id >= 0 else "→" for id in row] for row in ids]
    numbers = [[str(id) if id >= 0 else "→" for id in row] for row in ids]
    traces = _grid(fills, words, 0) + _grid(fills, numbers, 1)
    titles = ["Each window, and the token that follows it", "The same as numbers"]
    titles[1] += f": X ({B}, {T}) and Y ({B},)" * details
    return theme.figure(traces, [_table("X", x, labels), _table("Y", y, labels)], **_grid_layout(titles, ids.shape))


def batch(
    x: np.ndarray, y: np.ndarray, labels: Sequence[str], row: int, column: int, boundary: int | None
) -> go.Figure:
    """A sequence model's inputs and targets, both (B, T), with one target and the context that predicts it."""
    column = min(column, int((y[row] >= 0).sum()) - 1)
    start = max((t for t in range(column + 1) if x[row, t] == boundary), default=0)
    traces = []
    for panel, ids in enumerate((x, y)):
        fills = np.where(y >= 0, _PLAIN, np.nan)
        fills[row, column if panel else start : column + 1] = _TARGET if panel else _CONTEXT
        # Never an empty text: in later frames plotly would leave that cell blank.
        words = [[labels[id] if id >= 0 else "\xa0" for id in each] for each in ids]
        traces += _grid(fills, words, panel, ids)
    context = "".join(labels[id] for id in x[row, start : column + 1])[-30:]
    titles = [
        f"Input x, {x.shape}: the model has read {parts.typed(context)}",
        f"Targets y, one place further on: it has to predict {parts.typed(labels[y[row, column]])}",
    ]
    return theme.figure(traces, [_table("x", x, labels), _table("y", y, labels)], **_grid_layout(titles, x.shape))


def bigrams(tables: dict[str, np.ndarray], counts: np.ndarray, labels: Sequence[str]) -> go.Figure:
    """Tables of P(next | previous) under their titles. The first was counted, and shows `counts` on hover."""
    traces = []
    for panel, (title, table) in enumerate(tables.items()):
        hover = "%{y} then %{x}: <b>%{z:.4f}</b>" + ("<br>counted %{customdata:,} times" if panel == 0 else "")
        cells: parts.Spec = {"name": title.partition(":")[0], "hovertemplate": f"{hover}<extra></extra>"}
        cells |= {"showscale": panel == len(tables) - 1, "customdata": None if panel else counts.astype(np.int32)}
        cells["csv"] = {} if panel else {"count": cells["customdata"]}
        traces += parts.heatmap(table, panel=panel, **cells)
    x = parts.token_axis(labels, title="next token")
    y = parts.token_axis(labels, reverse=True, title={"text": "previous token", "standoff": 16})
    return theme.figure(traces, **parts.panels(list(tables), x, y, gap=(0.1, 0)))


def _table(name: str, ids: np.ndarray, labels: Sequence[str]) -> parts.Spec:
    tokens = [[labels[id] if id >= 0 else None for id in row] for row in ids]
    return parts.matrix_table(name, ids, token=tokens)


def _fitted(words: Sequence[str], columns: int, largest: int) -> tuple[list[str], list[int]]:
    """Words, and for each the size of type at which it fits its cell on a projector. Longer ones lose their end."""
    room = 850 // max(columns, 7)
    most = room // theme.SMALLEST
    sizes = [min(largest, room // min(max(len(word), 1), most)) for word in words]
    return [parts.shortened(word, most) for word in words], sizes


def _grid(
    fills: np.ndarray, words: Sequence[Sequence[str]], panel: int, ids: np.ndarray | None = None
) -> list[parts.Spec]:
    """Tinted cells that hold text, and under it their ids, if there is room for both."""
    (B, T), (rows, columns) = fills.shape, (each.ravel() for each in np.indices(fills.shape))
    cells = {"type": "heatmap", "z": fills, "zmin": 0, "zmax": 2, "xgap": 3, "ygap": 3, "showscale": False}
    cells |= {"colorscale": list(zip((0, 0.5, 1), _FILLS, strict=True)), "hoverinfo": "none", "meta": parts.DECORATION}
    text = parts.QUIET | {"mode": "text", "x": columns, "y": rows}
    largest = 24 if B <= 6 or (B <= 8 and ids is None) else 18
    flat, sizes = _fitted([word for row in words for word in row], T, largest)
    font: parts.Spec = {"family": theme.MONO, "size": sizes}
    traces = [cells, text | {"text": flat, "textfont": font}]
    if ids is not None:
        font["color"] = np.where(np.isnan(fills), theme.FAINT, theme.INK).ravel().tolist()  # not learned from
        numbers = ids.ravel().astype(str).tolist()
        if B <= 8 and 7.5 * max(map(len, numbers)) * T < 560:
            traces[1]["y"] = rows - 0.19
            traces.append(text | {"y": rows + 0.28, "text": numbers, "textfont": {"size": 14, "color": theme.MUTED}})
    return [trace | parts.on_panel(panel) for trace in traces]


def _grid_layout(titles: Sequence[str], shape: tuple[int, ...]) -> parts.Spec:
    """Few cells keep to a readable size rather than fill the screen."""
    hidden = {"visible": False, "fixedrange": True}
    spare = max(0, 7 - shape[1]) / 2
    x = hidden | {"range": [-0.5 - spare, shape[1] - 0.5 + spare]}
    y = hidden | {"range": [max(shape[0], 6) - 0.5, -0.5]}
    return parts.panels(titles, x, y, gap=(0.05, 0), title_size=19)

"""A transformer beside itself after a change: attention, next token, loss and the logit lens.

In a notebook: `logit_lens(run.trace("emma"), run.tokenizer.labels, run.model())`.
"""

import textwrap
from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go
import torch
from torch import Tensor, nn

from charlm.analysis import attention, what_if
from charlm.analysis.attention import Trace
from charlm.arguments import typed
from charlm.errors import CharlmError
from viz import parts, theme
from viz.attention import guesses, outline, place, quote, text_axis, title, tokens_of, wei_cells
from viz.parts import Spec

BARS = 6
NO_LENS = "This model has no logit lens, which needs layers that add to a residual stream, and an output layer for it."
UNDER: Spec = {"x": 0, "y": 0, "xanchor": "right", "yanchor": "top", "xshift": -4, "yshift": -6}
SIDES = {"as trained": theme.BLUE, "changed": theme.ORANGE}
Losses = Sequence[tuple[float, int]] | str  # a loss and its number of targets for each side, or why there is none


@typed
def logit_lens(trace: Trace, labels: Sequence[str], model: nn.Module, query: int = -1) -> go.Figure:
    """The likeliest next token after each layer, for the positions around `query`."""
    query = range(trace["ids"].shape[1])[query]
    return lens_alone(trace, labels, what_if.lens_around(model, trace, query, lens_columns(labels, True), 16), query)


def lens_columns(labels: Sequence[str], alone: bool) -> int:
    return 16 if max(map(len, labels)) <= 3 else 10 if alone else 6


def lens_alone(trace: Trace, labels: Sequence[str], lens: what_if.Lens | None, query: int) -> go.Figure:
    if lens is None:
        raise CharlmError(NO_LENS)
    traces, x, y, column = _lens(tokens_of(trace, labels), labels, lens, query, 0)
    heading = "The likeliest next token, if the model stopped after this layer. The stronger the colour, the likelier."
    return theme.figure(traces, title=heading, xaxis=x | {"title": "the text"}, yaxis=y, shapes=[column])


def before_and_after(
    traces: Sequence[Trace],
    labels: Sequence[str],
    lens: what_if.Lens | None,
    changes: what_if.Changes,
    losses: Losses,
    layer: int,
    head: int,
    query: int,
    loss_of: str = "Val loss",
) -> go.Figure:
    """`traces` holds the trace as trained and, if anything was changed, the trace with the changes."""
    tokens, s = tokens_of(traces[-1], labels), attention.stages(traces[-1], layer, head)
    silent = (layer, head) in changes.silenced
    faded: Spec = {"opacity": 0.25, "numbers": False} if silent else {}
    cells, lens_x, lens_y, column = _lens(tokens, labels, lens, query, 3) if lens else ([], None, None, None)
    lens_words = [title(3, "Logit lens: the likeliest next token after each layer"), title(3, "text", 15, **UNDER)]
    bars, bars_x, bars_y = _next_tokens([trace["logits"][0, query].softmax(-1) for trace in traces], labels)
    loss_bars, loss_x, loss_y, loss_words = _losses(losses, loss_of)
    heading = parts.strong("As trained", theme.BLUE)
    if len(traces) > 1:
        heading += f"  ·  {parts.strong('Changed after training', theme.ORANGE)}: {changes.words()}"
    return theme.figure(
        [
            *wei_cells(s.wei, s.mask, **faded),
            *bars,
            *loss_bars,
            *cells,
        ],
        **place(0, [0, 0.3], [0, 1], text_axis(tokens), text_axis(tokens, reverse=True)),
        **place(1, [0.33, 0.8], [0.67, 1], bars_x, bars_y),
        **place(2, [0.82, 1], [0.67, 1], loss_x, loss_y),
        **place(3, [0.41, 1], [0, 0.37], lens_x, lens_y),
        title={"text": heading, "pad": {"t": 4}},
        shapes=[outline(0, (0, len(tokens) - 1), (query, query)), *filter(None, [column])],
        annotations=[
            title(0, f"Weights (wei) of layer {layer}, head {head}" + " (silenced)" * silent),
            title(1, f"The token after {quote(tokens[query])}"),
            *loss_words,
            *(lens_words if lens else []),
        ],
        showlegend=False,
        margin={"t": 58, "b": 0, "l": 30},
    )


def _next_tokens(sides: Sequence[Tensor], labels: Sequence[str]) -> tuple[list[Spec], Spec, Spec]:
    """Bars for the tokens that either side finds likeliest, and their axes."""
    ids = torch.stack(list(sides)).amax(0).topk(min(BARS, len(labels))).indices
    ids = ids[sides[0][ids].argsort(descending=True, stable=True)]
    bars = [
        parts.bars(p[ids].numpy(), colour, panel=1, name=name, textfont={"size": 14 if len(sides) > 1 else 16})
        for p, (name, colour) in zip(sides, SIDES.items(), strict=False)
    ]
    x = parts.token_axis([labels[i] for i in ids], size=16, fixedrange=True, tickangle=0)
    return bars, x, parts.probability_axis([bar["y"] for bar in bars], room=0.35)


def _losses(losses: Losses, loss_of: str) -> tuple[list[Spec], Spec | None, Spec | None, list[Spec]]:
    if isinstance(losses, str):
        reason = title(2, "<br>".join(textwrap.wrap(parts.escape(losses), 26)), 16, y=0.5, yanchor="middle")
        return [{"type": "bar", "showlegend": False} | parts.on_panel(2)], None, None, [title(2, "No loss"), reason]
    values, names = [loss for loss, _ in losses], list(SIDES)[: len(losses)]
    text = {"text": [f"<b>{loss:.3f}</b>" for loss in values], "textfont": {"size": 18}}
    bars = parts.bars(values, list(SIDES.values()), panel=2, name="validation loss", width=0.6, **text)
    x = {"tickvals": np.arange(len(names)), "ticktext": names, "range": [-0.5, len(names) - 0.5], "fixedrange": True}
    y = {"visible": False, "fixedrange": True, "range": [0, 1.45 * np.nan_to_num(values, nan=1, posinf=1).max()]}
    return [bars], x, y, [title(2, f"{loss_of} on {losses[0][1]:,} tokens")]


def _lens(
    tokens: list[str], labels: Sequence[str], lens: what_if.Lens, query: int, panel: int
) -> tuple[list[Spec], Spec, Spec, Spec]:
    """The traces, the axes, and a frame around the column of `query`."""
    first, count = lens.first, lens.best.shape[1]
    hover = "%{y}: after <b>%{x}</b> comes <b>%{text}</b>, with <b>%{z:.4f}</b><extra></extra>"
    traces = guesses(
        lens.sureness, lens.best, labels, panel, name="lens", meta="position", hovertemplate=hover, x0=first
    )
    rows = [f"layer {row - 1}" if row else "embedding" for row in lens.rows]
    shown = tokens[first : first + count]
    x = parts.token_axis(shown, tickvals=first + np.arange(count), range=[first - 0.5, first + count - 0.5])
    x |= {"tickangle": 0, "tickfont": x["tickfont"] | {"size": 16}}
    y = {"tickvals": np.arange(len(rows)), "ticktext": rows, "showgrid": False, "zeroline": False}
    fixed = {"fixedrange": True}
    return traces, x | fixed, y | fixed, outline(panel, (query, query), (0, len(rows) - 1))

"""The text beside the grid of heads."""

import streamlit as st

from charlm.analysis import attention
from pages.attention.reading import Reading
from viz.attention import tokens_of
from viz.ui import page, runs, url
from viz.ui.tokens import tokens


def text_view(reading: Reading, layer: int, head: int, query: int) -> None:
    """The text itself: pointing at a token lights up those that it attends to."""
    trace = reading.trace(runs.current_step(reading.run))
    pieces, wei = tokens_of(trace, reading.labels), attention.stages(trace, layer, head).wei
    weights, keys = wei.topk(min(3, len(pieces)))
    chances, guesses = trace["logits"][0].softmax(-1).max(-1)
    tooltips = [
        "looks at  "
        + ",  ".join(f"{pieces[j]} {w:.2f}" for j, w in zip(js, ws, strict=True) if w >= 0.005)
        + f"\npredicts  {reading.labels[guess]} {chance:.2f}" * (chance > 0)
        for js, ws, guess, chance in zip(*(t.tolist() for t in (keys, weights, guesses, chances)), strict=True)
    ]
    with st.container(gap=None, key="text-view"):
        page.text("Point at a token: what it looks at lights up", muted=True)
        tokens(
            pieces,
            "text",
            weights=wei.numpy(),
            tooltips=tooltips,
            selected=query,
            on_click=lambda i: url.update(query=i, key=None),
            size=1.9 if reading.length <= 12 else 1.25,
        )

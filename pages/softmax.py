"""Softmax: how the size of its inputs decides between an even spread and a single winner."""

import plotly.graph_objects as go
import streamlit as st

from charlm.analysis import softmax
from viz import softmax as figures
from viz.ui import controls, page
from viz.ui.chart import scrub

SCALES = (0, 0.25, 0.5, 0.75, 1, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16)
HEAD_SIZES = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512)


def scale_tab() -> None:
    page.hint("Drag the scale to 8: the same five numbers, and one of them takes 80%.", scale=8, logits=None)
    with controls.row():
        logits = softmax.parse_logits(controls.text("Logits", "logits", "0.1, -0.2, 0.3, -0.2, 0.5", width=480))

    def draw(scale: float) -> go.Figure:
        p = (logits * scale).softmax(-1)
        return figures.scaled_logits(logits, scale, p, softmax.entropy(p).item(), reach=max(SCALES))

    scrub(draw, SCALES, "scale", "scale", default=1)
    page.explain(
        r"""
        $$p_i = \frac{e^{s x_i}}{\sum_j e^{s x_j}} \qquad H = -\sum_i p_i \ln p_i$$

        Only the differences between logits count, and the scale $s$ stretches them.
        Sampling at temperature $T$ is the same thing, with $s = 1/T$.
        """,
        softmax.entropy,
    )


@st.cache_resource(max_entries=16, show_spinner=False)
def random_heads(length: int, seed: int) -> dict[int, tuple[softmax.Sharpness, softmax.Sharpness]]:
    return {size: softmax.random_head(size, length, seed) for size in HEAD_SIZES}


def head_size_tab() -> None:
    page.hint("Widen the head: without the scaling, each row ends up looking at one place.", head_size=512)
    with controls.row():
        length = controls.slider("Tokens, T", "T", 4, 16, 8, width=240)
        seed = controls.number("Seed", "seed", 0, 999_999, 1337, width=160)
    heads = random_heads(length, seed)
    positions = [str(i) for i in range(length)]
    scrub(
        lambda size: figures.with_and_without(heads, size, "head_size", positions),
        heads.keys(),
        "head_size",
        "head_size",
        16,
    )
    page.explain(
        r"""
        $$\mathrm{Var}(q \cdot k) = \sum_{c=1}^{d} \mathrm{Var}(q_c k_c) = d \qquad
        \mathrm{Var}\!\left(\frac{q \cdot k}{\sqrt d}\right) = 1 \qquad
        \frac{\partial p_i}{\partial x_j} = p_i (\delta_{ij} - p_j)$$

        Here $d$ is `head_size`. When one weight nears 1 and the rest near 0, every derivative nears 0, and
        q and k stop learning. The figures are means over 64 random sequences; the first one is drawn.
        """,
        softmax.random_head,
        softmax.gradient_size,
    )


page.header("Softmax", "Large inputs make softmax pick one winner, which is why attention scales its scores down.")
tab = page.tabs({"scale": "Scale", "head-size": "Head size"})
{"scale": scale_tab, "head-size": head_size_tab}[tab]()

"""Softmax: how the size of its inputs decides between an even spread and a single winner."""

import plotly.graph_objects as go
import streamlit as st
import torch
from torch import Tensor

from charlm.analysis import softmax
from charlm.data.batches import Rows
from pages.softmax import any_run
from viz import softmax as figures
from viz.ui import controls, page, runs, texts
from viz.ui.chart import scrub

SCALES = (0, 0.25, 0.5, 0.75, 1, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16)
HEAD_SIZES = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512)
SCALING = r"""
$$\mathrm{Var}(q \cdot k) = \sum_{c=1}^{d} \mathrm{Var}(q_c k_c) = d \qquad
\mathrm{Var}\!\left(\frac{q \cdot k}{\sqrt d}\right) = 1 \qquad
\frac{\partial p_i}{\partial x_j} = p_i (\delta_{ij} - p_j)$$

Here $d$ is `head_size`, and the entries of q and k have a variance of 1. When one weight nears 1 and the rest near 0,
every derivative of the softmax nears 0, and so q and k stop learning. "Gradient passed" is the size of these
derivatives (the root of their sum of squares), averaged over the rows.
"""


def scale_tab() -> None:
    page.hint("Drag the scale to 8: the same five numbers, and one of them takes 80%.", scale=8, logits=None)
    with controls.row():
        logits = softmax.parse_logits(controls.text("Logits", "logits", "0.1, -0.2, 0.3, -0.2, 0.5", width=480))
    along = {scale: softmax.times(logits, scale).softmax(-1) for scale in SCALES}

    def draw(scale: float) -> go.Figure:
        return figures.scaled_logits(logits, scale, along, softmax.entropy(along[scale]).item())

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
def random_heads(length: int, seed: int) -> dict[int, list[tuple[Tensor, softmax.Head]]]:
    return {size: [softmax.random_head(size, length, seed, scaled) for scaled in (False, True)] for size in HEAD_SIZES}


def head_size_tab() -> None:
    page.hint("Raise `head_size`: without the scaling, each token ends up looking at only one token.", head_size=512)
    with controls.row():
        length = controls.slider("Tokens, T", "T", 4, 16, 8, width=240)
        seed = controls.number("Seed", "seed", 0, 999_999, 1337, width=160)
        details = controls.details("The variances of q and k")
    pairs = random_heads(length, seed)
    curves = {size: [head for _, head in pair] for size, pair in pairs.items()}

    def draw(size: int) -> go.Figure:
        positions = [str(i) for i in range(length)]
        return figures.with_and_without([wei for wei, _ in pairs[size]], positions, curves, size, "head_size", details)

    scrub(draw, HEAD_SIZES, "head_size", "head_size", default=16)
    page.explain(SCALING + "The numbers are measured on 64 random sequences. The first is drawn.", softmax.random_head)


@st.cache_resource(show_spinner=False)
def measured(name: str) -> dict[int, list[list[softmax.Head]]]:
    run = runs.example_run(name)
    rows = Rows(run.dataset(), "val", run.settings)
    ids, _ = rows.batch(torch.arange(softmax.SEQUENCES))
    return {step: softmax.real_heads(run.shared_model(step), ids) for step in run.snapshots}


def model_tab() -> None:
    page.hint("Press play: two transformers train from the same start, and only one scales its scores.")
    pair = [runs.example_run("unscaled"), runs.example_run("scaled")]
    s = pair[0].settings
    with controls.row():
        text = texts.box([run.tokenizer for run in pair], texts.example(pair[0]), width=260)
        layer = controls.segmented("Layer", "layer", range(s.n_layer)) if s.n_layer > 1 else 0
        head = controls.segmented("Head", "head", range(s.n_head)) if s.n_head > 1 else 0
        losses = {
            f"final val loss {side}": f"{run.val_loss:.3f}" for side, run in zip(figures.SIDES, pair, strict=True)
        }
        page.stats({"head_size": str(s.n_embd // s.n_head)} | losses)
    window = pair[0].window(text)
    if len(window) < len(pair[0].context(text)):
        page.note(f"The models see only the last {s.block_size} tokens of this text.")
    tokens = [pair[0].tokenizer.labels[i] for i in window]
    without, with_ = measured("unscaled"), measured("scaled")
    curves = {step: [without[step][layer][head], with_[step][layer][head]] for step in without if step in with_}

    def draw(step: int) -> go.Figure:
        weis = [run.trace(text, step)[f"blocks.{layer}.attn.wei"][0, head] for run in pair]
        return figures.with_and_without(weis, tokens, curves, step, "step")

    scrub(draw, {step: f"{step:,}" for step in curves}, "step", "step", default=0)
    page.explain(
        SCALING + "The numbers are measured on 64 rows of the validation split.",
        softmax.measure,
        softmax.gradient_size,
        model=s,
    )


page.header("Softmax", "Large inputs make softmax pick one winner, which is why attention scales its scores down.")
tab = page.tabs({"scale": "Scale", "head-size": "Head size", "model": "In a real model", "run": "In any run"})
{"scale": scale_tab, "head-size": head_size_tab, "model": model_tab, "run": any_run.show}[tab]()

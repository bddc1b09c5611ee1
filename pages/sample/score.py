"""A text coloured by how much each token surprises the model, and one token's loss taken apart."""

import math
from functools import lru_cache

import plotly.graph_objects as go
import streamlit as st

from charlm.analysis import scoring
from charlm.runs.inspectable import Inspectable
from viz import next_token as figures
from viz import theme
from viz.next_token import figure_of
from viz.ui import controls, page, runs, texts, url
from viz.ui.chart import Click
from viz.ui.tokens import tokens

CAPTIONED = 24  # up to so many tokens, each has its loss under it
GIVEN = "The model reads nothing before a text, so it does not predict the first token."


@lru_cache(maxsize=48)
def scored(run: Inspectable, step: int, text: str) -> scoring.Score:
    return scoring.score(run.shared_model(step), run.settings, run.tokenizer, text)


def ask_text(run: Inspectable) -> str:
    items = run.tokenizer.boundary is not None
    lines = 3 if url.get("lines", "") == "true" or run.tokenizer.separator != "\n" else 1
    example = texts.example(run, long=not items)
    return texts.box([run.tokenizer], example, items=items, lines=lines, on_change=lambda: url.update(token=None))


def choose(run: Inspectable, text: str, formulas: bool) -> tuple[scoring.Score, int]:
    """The figures and the control that stand beside the text: its score, and the position of the chosen token."""
    score = scored(run, runs.current_step(run), text)
    # The token chosen at first must not depend on the step, or a drag would jump on release.
    later = scored(run, run.result_step, text).losses[1:]  # the first token has no context to show
    worst = 1 + int(later.argmax()) if len(later) else 0
    at = controls.number("Token", "token", 0, len(score.targets) - 1, worst, width=130)
    with st.container(width="content"):
        bits = {"bits per character": figure_of(score.bits_per_character)} if formulas else {}
        page.stats({"loss": figure_of(score.loss)} | bits)
    return score, at


def show(run: Inspectable, text: str, score: scoring.Score, at: int, formulas: bool) -> None:
    labels, targets, losses = run.tokenizer.labels, score.targets.tolist(), score.losses
    given = len(score.given)  # it stands before the targets, with no loss
    short = len(targets) <= CAPTIONED and "\n" not in text
    tokens(
        [labels[id].replace("␣", " ").replace("↵", "\n") for id in (*score.given, *targets)],
        "scored",
        strengths=[*[0] * given, *losses / (2 * math.log(max(len(labels), 2)))],  # a blind guess gets half the colour
        colour=theme.ORANGE,
        tooltips=[GIVEN] * given + [figures.alternatives(score, i, labels) for i in range(len(targets))],
        captions=["given"] * given + [figure_of(loss, 1) for loss in losses] if short else None,
        selected=given + at,
        on_click=lambda index: url.update(token=max(index - given, 0)),
        size=1.9 if short and len(text) <= 44 else 1.6 if len(targets) <= 60 and "\n" not in text else 1.2,
    )

    def draw(step: int) -> go.Figure:
        return figures.loss_chain(scored(run, step, text), at, labels, formulas)

    def clicked(click: Click) -> None:
        url.update(token=int(click.x))

    runs.step_chart(run, draw, "loss", on_click=clicked)

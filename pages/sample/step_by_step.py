"""Sampling by hand: the distribution of the next token, and the buttons that draw, choose and undo."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import plotly.graph_objects as go
import streamlit as st
import torch

from charlm import sampling
from charlm.analysis.scoring import next_logits
from charlm.runs.inspectable import Inspectable
from pages.sample import options
from viz import next_token as figures
from viz.ui import page, url
from viz.ui.chart import Click, scrub
from viz.ui.tokens import tokens

MOST_DRAWN = 500  # they live in the URL
CHARACTERS_SHOWN = 40
CHOICES = 200


def show(run: Inspectable, step: int, prompt: str, how: sampling.Sampling) -> None:
    """The tokens drawn so far are the URL's `drawn`: their labels, which hold no spaces, with spaces between."""
    tokenizer, labels = run.tokenizer, run.tokenizer.labels
    drawn: list[int] = url.get("drawn", [], lambda given: _parse(given, run))
    lead, first = _opening(run, step, prompt, drawn)
    ids = tokenizer.context(lead) + drawn
    ended = bool(drawn) and drawn[-1] in tokenizer.stops
    closed = ended or len(drawn) == MOST_DRAWN
    logits = _logits(run, step, tuple(ids[:-1] if ended else ids))
    if first:
        page.note("The prompt may end inside a token, so only tokens that start with its last letters are offered.")
        logits = logits.masked_fill(~torch.isin(torch.arange(len(logits)), torch.tensor(first)), -torch.inf)
    own = sampling.probabilities(logits, sampling.Sampling())

    def keep(kept: list[int]) -> None:
        url.update(drawn=" ".join(labels[id] for id in kept) or None)

    def add(token: int | None) -> None:
        if token is not None and not closed and (not first or token in first):
            keep([*drawn, token])

    def draw() -> None:
        p = sampling.probabilities(logits, how)
        add(int(sampling.draw(p[None], torch.tensor([0]), how.seed, len(drawn))))

    def choose() -> None:
        add(st.session_state["choice"])
        st.session_state["choice"] = None

    def clicked(click: Click) -> None:
        add(click.custom)

    with st.container(horizontal=True, vertical_alignment="center"):
        if ended:
            st.button("Again", type="primary", on_click=options.next_seed, key="draw", width=90)
        else:
            st.button("Draw", type="primary", on_click=draw, disabled=closed, key="draw", width=90)
        st.button("Undo", on_click=keep, args=(drawn[:-1],), disabled=not drawn, key="undo")
        likeliest = own.argsort(descending=True, stable=True)[: min(CHOICES, len(first) or CHOICES)].tolist()
        box: dict[str, Any] = {
            "placeholder": "Choose",
            "label_visibility": "collapsed",
            "disabled": closed,
            "width": 130,
        }
        st.selectbox("Choose the next token", likeliest, None, labels.__getitem__, "choice", on_change=choose, **box)
        _so_far([labels[id] for id in ids], run.settings.family.reach(run.tokenizer.boundary is not None))
        if ended:
            page.text("Complete." if tokenizer.boundary is None else _verdict(run, run.decode(ids[1:-1])), muted=True)

    # A slide that can change nothing about the draw has only the model's own probabilities to show.
    plain = not url.offer("temperature", "temperature") and how == sampling.Sampling(seed=how.seed)

    def picture(temperature: float) -> go.Figure:
        changed = replace(how, temperature=temperature)
        after = sampling.probabilities(logits, changed)
        name = "" if plain else f"with {options.in_words(changed)}"
        return figures.before_and_after(own, after, labels, name, "Last token" if ended else "Next token")

    scrub(picture, options.temperatures(), "temperature", "temperature", 1.0, on_click=clicked)


@lru_cache(maxsize=32)
def _logits(run: Inspectable, step: int, ids: tuple[int, ...]) -> torch.Tensor:
    return next_logits(run.shared_model(step), run.settings, ids)


@lru_cache(maxsize=8)
def _openings(run: Inspectable, step: int, prompt: str) -> list[sampling.Opening]:
    return sampling.openings(run.shared_model(step), run.settings.family, run.tokenizer, prompt)


def _opening(run: Inspectable, step: int, prompt: str, drawn: list[int]) -> tuple[list[int], list[int]]:
    """The likeliest spelling of the prompt: its tokens, and those that can finish it, if one still has to."""
    ways = [way for way in _openings(run, step, prompt) if not drawn or drawn[0] in way.tokens]
    if not ways:
        return run.encode(prompt), []
    way = max(ways, key=lambda way: float(way.log_p.logsumexp(0)))
    return way.lead, [] if drawn else way.tokens


def _so_far(pieces: list[str], seen: int) -> None:
    """The end of the text on one line, tinted as far back as the model sees."""
    count = max([1, *(n for n in range(1, CHARACTERS_SHOWN) if sum(map(len, pieces[-n:])) <= CHARACTERS_SHOWN)])
    shown = pieces[-count:]
    strengths = [0.35 * (back <= seen) for back in range(len(shown), 0, -1)]
    more = len(shown) < len(pieces)
    tokens(["…"] * more + shown, "so-far", strengths=[0] * more + strengths, size=1.6)


def _verdict(run: Inspectable, item: str) -> str:
    if not item:
        return "Complete, and empty."
    [split] = run.seen_in([item])
    return (
        "Complete." if split == "unknown" else f"Complete, and in the {split} data." if split else "Complete, and new."
    )


def _parse(given: str, run: Inspectable) -> list[int]:
    ids = {label: id for id, label in enumerate(run.tokenizer.labels)}
    drawn = [ids[label] for label in given.split()]
    if len(drawn) > MOST_DRAWN or set(run.tokenizer.stops) & set(drawn[:-1]):
        raise ValueError(given)
    return drawn

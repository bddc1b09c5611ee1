"""The controls that say how tokens are drawn. They mean the same on every tab of the Sample page."""

import streamlit as st

from charlm.data.typed import fit
from charlm.errors import CharlmError
from charlm.runs.inspectable import Inspectable
from charlm.sampling import Sampling
from viz.terms import TERMS
from viz.ui import controls, texts, url

TEMPERATURES = (*(tenths / 10 for tenths in range(16)), 1.75, 2.0, 2.5, 3.0, 5.0)
SEEDS = 2**32


def _typed(*runs: Inspectable) -> str:
    """A new prompt drops the tokens that were drawn by hand after the old one."""
    tokenizers = [run.tokenizer for run in runs]
    default = max(tokenizer.prompt for tokenizer in tokenizers)
    for tokenizer in tokenizers:
        default = fit(tokenizer, default).text
    return texts.box(tokenizers, default, "Prompt", "prompt", optional=True, on_change=_forget_drawn)


def prompts(*runs: Inspectable) -> list[str]:
    """What each run goes on from: the prompt, for a model that chats in its template."""
    typed, chat = _typed(*runs), texts.chatting(*runs, default=True, on_change=_forget_drawn)
    return [run.tokenizer.chat(typed) if chat and run.tokenizer.chats else typed for run in runs]


def _forget_drawn() -> None:
    url.update(drawn=None)


def temperatures() -> dict[float, str]:
    """The slider's stops. Any other temperature from a link is one too, so that a link can repeat any CLI call."""
    value = url.get("temperature", 1.0, lambda given: _valid("temperature", float(given)))
    if "temperature" in url.view().params:
        url.pin(temperature=value)
    return {stop: url.encode(stop) if stop else "0, greedy" for stop in sorted({*TEMPERATURES, value})}


def temperature() -> float:
    return controls.select_slider("Temperature", "temperature", temperatures(), 1.0, help=TERMS["temperature"])


def cut_offs(vocab_size: int) -> tuple[int | None, float | None]:
    """Top-k and top-p, each None while it is off."""
    k = url.get("top_k", 0, lambda given: int(given) and int(_valid("top_k", int(given))))
    ks = {*range(1, 11), 15, 20, 30, 40, 50, 100, 200, 500, 1000}
    stops = {stop: str(stop) for stop in sorted({stop for stop in ks if stop < vocab_size} | {k} - {0})}
    top_k = controls.select_slider("Top-k", "top_k", stops | {0: "off"}, 0, help=TERMS["top-k"])
    p = url.get("top_p", 1.0, lambda given: _valid("top_p", float(given)))
    if "top_p" in url.view().params:
        url.pin(top_p=p)
    ps = sorted({*(twentieths / 20 for twentieths in range(1, 21)), 0.99, p})
    shares = {stop: url.encode(stop) if stop < 1 else "off" for stop in ps}
    top_p = controls.select_slider("Top-p", "top_p", shares, 1.0, help=TERMS["top-p"])
    return top_k or None, top_p if top_p < 1 else None


def seed() -> int:
    return controls.number("Seed", "seed", 0, SEEDS - 1, 0, help=TERMS["seed"])


def next_seed() -> None:
    url.update(seed=(url.get("seed", 0, int) + 1) % SEEDS, drawn=None)


def again() -> None:
    st.button("Again", icon=":material/casino:", type="primary", on_click=next_seed, key="again")


def in_words(how: Sampling) -> str:
    cuts = {"top-k": how.top_k, "top-p": how.top_p}
    given = {"temperature": how.temperature} | {name: value for name, value in cuts.items() if value}
    return ", ".join(f"{name} {url.encode(value)}" for name, value in given.items())


def _valid(name: str, value: float) -> float:
    try:
        Sampling(**{name: value})  # type: ignore[arg-type]
    except CharlmError:
        raise ValueError(value) from None
    return value

"""The controls that choose a ladder."""

from collections.abc import Callable

import streamlit as st

from charlm.data.sources import SOURCES, load_corpus
from charlm.experiments import ladders
from charlm.runs.worker import worker
from pages.compare.progress import play, start_button
from viz.ui import controls, url
from viz.ui.corpus import pick_corpus

MOST_SEEDS = 10
OFFLINE_TEXT = "python-docs"


def ladder_form() -> str:
    """Returns the chosen ladder's name."""
    with controls.row():
        titles = {name: ladder.title for name, ladder in ladders.LADDERS.items()}
        name = controls.select(
            "Ladder", "ladder", titles, width=320, label_visibility="collapsed", on_change=_forget("result", "repeats")
        )
        ladder, button = ladders.LADDERS[name], st.container(width="content")
        data = ladder.data if SOURCES[ladder.data].available or not ladder.steps else OFFLINE_TEXT
        with controls.more():
            seeds = controls.slider("Seeds", "repeats", 1, MOST_SEEDS, ladder.seeds)
            device = pick_device()
            corpus = pick_corpus() if controls.toggle(f"Other data than {data}", "other") else None
    with button:
        if corpus or SOURCES[data].available:
            start_button(ladders.ladder(name, corpus or load_corpus(data), seeds, device), "result")
        else:
            play(
                f"Download {data}, and train", lambda: ladders.ladder(name, load_corpus(data), seeds, device), "result"
            )
    return name


def pick_device() -> str:
    devices = worker().devices  # None until the worker is warm
    device = controls.segmented("Device", "device", ["auto", *(devices or ["cpu", "cuda", "mps"])])
    return "cpu" if devices == ["cpu"] else device  # asking torch here would delay the picture


def _forget(*keys: str) -> Callable[[], None]:
    return lambda: url.update(**dict.fromkeys(keys))

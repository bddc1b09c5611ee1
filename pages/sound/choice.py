"""The controls that the tabs share: the run, the voice, the word, and how samples are drawn."""

from collections.abc import Collection

import streamlit as st

from charlm import speech
from charlm.data.audio.mu_law import Labels
from charlm.data.sources import SOURCES, load_corpus
from charlm.errors import CharlmError
from charlm.runs.run import Run
from viz.terms import TERMS
from viz.ui import controls, page, runs, speaking, url

EXAMPLE = "digits"
USUAL_WORDS = ("7", "A4")


def pick_run() -> Run:
    return runs.pick_run(runs.hears, "a model of sound", EXAMPLE, sound=True, opens_on_example=True)


def pick_word(clips: Collection[Labels]) -> Labels:
    if not (words := speaking.pick_voice(clips)):
        return ()
    usual = next((word for word in USUAL_WORDS if word in words), None)
    return words[controls.select("Word", "word", list(words), usual, width=130)]


def pick_draw() -> tuple[int, float]:
    """The seed and the temperature."""
    with controls.more():
        seed = controls.number("Seed", "seed", 0, 999_999, 0, help=TERMS["seed"])
        heat = controls.slider(
            "Temperature", "temperature", 0.5, 1.3, speech.TEMPERATURE, 0.01, help=TERMS["temperature"]
        )
    return seed, heat


def offer_download(source: str | None) -> None:
    """A button, if that corpus is built in and not here yet."""
    if source in SOURCES and not SOURCES[source].available and not url.presenting():
        label = f"Download real recordings ({SOURCES[source].megabytes} MB)"
        if st.button(label, icon=":material/download:", key="recordings"):
            try:
                load_corpus(source)
            except CharlmError as error:
                page.note(str(error))
            else:
                st.rerun()

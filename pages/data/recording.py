"""Recording a corpus of one's own voice, word by word."""

from collections import Counter

import streamlit as st

from charlm.data.audio import voice
from charlm.data.corpus import Corpus
from charlm.errors import CharlmError
from viz.ui import controls, page, url
from viz.ui.corpus import DEFAULT, hold, release, select_data


def is_open() -> bool:
    return not url.presenting() and url.flag("record")


def button() -> None:
    icon, toggled = f":material/{'close' if is_open() else 'mic'}:", {"record": None if is_open() else True}
    st.button("Record", icon=icon, key="record", on_click=url.update, kwargs=toggled)


def show(corpus: Corpus) -> None:
    """The recorder. Each word goes into the chosen corpus, if that was recorded here, and else into a new one."""
    turn = st.session_state.setdefault("recordings", 0)  # a new key empties a widget
    takes = Counter(clip.labels[0] for clip in voice.clips_of(corpus))

    def add() -> None:
        word, recording = (st.session_state.get(f"{name}-{turn}") for name in ("said", "recording"))
        if recording is None or turn != st.session_state["recordings"]:  # the second half of a double click
            return
        try:
            grown = voice.with_word(corpus, word or "", recording.getvalue())
        except CharlmError as error:
            url.view().passing["unheard"] = str(error)
            return
        st.session_state["recordings"] += 1
        _replace(corpus, grown)
        url.update(word=grown.clips[-1].labels[0])

    with controls.row("small"):
        label = "1. Say one word about ten times, with a pause after each"
        recording = st.audio_input(label, sample_rate=16_000, key=f"recording-{turn}")
        st.text_input("2. Name it", key=f"said-{turn}", max_chars=voice.LONGEST_WORD, width=170)
        st.button("3. Add the word", on_click=add, key="add-word", disabled=recording is None)
        if takes:
            word = controls.choice("word", list(takes))[0]
            drop = {"on_click": lambda: _replace(corpus, voice.without_word(corpus, word)), "key": f"drop-{word}"}
            st.button(f"Remove “{page.literal(word)}”", **drop)  # type: ignore[arg-type]
            st.download_button(
                "Save",
                lambda: voice.as_zip(corpus),
                f"{voice.NAME}.zip",
                icon=":material/download:",
                on_click="ignore",
                help="Recordings that you have not trained on go when the app ends. This saves them as WAV files.",
            )
    if sentence := url.view().passing.pop("unheard", None):
        page.message(sentence)


def _replace(corpus: Corpus, changed: Corpus | None) -> None:
    if voice.clips_of(corpus):
        release(corpus)
    url.update(word=None)
    if changed:
        hold(changed)
    else:
        select_data(DEFAULT)

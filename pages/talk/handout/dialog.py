"""The Handout button. Its dialog records the talk, says what the file holds, and only then offers it."""

import re
from collections.abc import Callable, Sequence

import streamlit as st

from charlm.errors import CharlmError
from charlm.talks import offline, store
from charlm.talks.slides import Talk
from pages.talk.handout.document import document
from pages.talk.handout.recording import Recorded, Recording
from viz.ui import downloads, page

POLL_SECONDS = 0.3


def button(talk_id: str, talk: Talk) -> None:
    if st.button("Handout", icon=":material/description:", key="handout", disabled=not talk.slides):
        _forget()
        _dialog(talk_id)


def _forget() -> None:
    if recording := st.session_state.pop("recording", None):
        recording.cancel()


@st.dialog("Handout", width="medium", on_dismiss=_forget)
def _dialog(talk_id: str) -> None:
    st.write("The whole talk as one HTML file. It opens in any browser, with no charlm and no network.")
    place = st.empty()
    with page.contained():
        talk = store.load(talk_id)  # anew, since a download gives its models their ids
        if lacks := offline.lacking(*talk.slides):
            with place.container():
                page.message(f"To draw its slides, charlm first has to download {downloads.listing(lacks)}.")
                if not st.button("Get this and go on", type="primary"):
                    return
                if problem := next(filter(None, downloads.fetch(lacks).values()), None):
                    raise CharlmError(problem)
        if "recording" not in st.session_state:
            st.session_state["recording"] = Recording(talk_id)
        recording: Recording = st.session_state["recording"]
        while not recording.wait(POLL_SECONDS):
            done, count = min(len(recording.slides), len(talk.slides) - 1), len(talk.slides)
            place.progress(done / count, f"Drawing slide {done + 1} of {count}")
        with place.container():
            _offer(talk.title, recording.slides)


def _offer(title: str, slides: Sequence[Recorded]) -> None:
    page.text("\n".join(contents(slides)))
    if problems := _by_slide(slides, lambda slide: slide.problems):
        page.message("\n".join(["Some slides show a message in place of their picture:", *problems]))
    notes = any(slide.speaker_notes for slide in slides) and st.checkbox("Include the speaker notes")
    private = [number for number, slide in enumerate(slides, start=1) if slide.own_sound]
    sound = bool(private) and st.checkbox(f"Include my own recordings, and what was made from them ({_on(private)})")
    file = document(title, slides, speaker_notes=notes, own_sound=sound)
    name = re.sub(r"\W+", "-", title.lower()).strip("-")[:60] or "handout"
    with st.container(horizontal=True, vertical_alignment="center", key="handout-file"):
        st.download_button("Download", file, f"{name}.html", "text/html", on_click="ignore", type="primary")
        page.text(f"{name}.html, {len(file) / 1e6:.1f} MB{', with the speaker notes' * notes}", muted=True)


def contents(slides: Sequence[Recorded]) -> list[str]:
    own = _by_slide(slides, lambda slide: slide.own)
    every = f"It holds every slide ({len(slides)}) with its steps, its text and any text typed into its view"
    return [f"{every}, and of your own data:", *own] if own else [f"{every}, but none of your own runs or corpora."]


def _by_slide(slides: Sequence[Recorded], lines: Callable[[Recorded], list[str]]) -> list[str]:
    numbers: dict[str, list[int]] = {}
    for number, slide in enumerate(slides, start=1):
        for line in lines(slide):
            numbers.setdefault(line, []).append(number)
    return [f"• {line} ({_on(found)})" for line, found in sorted(numbers.items())]


def _on(numbers: list[int]) -> str:
    return f"slide{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"

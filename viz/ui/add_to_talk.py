"""The buttons on every page that store the current view as a slide, or as a step of one."""

from contextlib import suppress
from typing import Any, NoReturn
from urllib.parse import parse_qsl

import streamlit as st

from charlm.errors import CharlmError
from charlm.runs import pulled
from charlm.runs.store import open_run
from charlm.talks import slides, steps, store
from viz.ui import corpus, page, runs, url
from viz.ui.component import mount


def button(controls: dict[str, str]) -> None:
    """`controls` are those of the view on screen, with their labels."""
    if added := st.session_state.pop("added", None):
        st.toast(page.literal(added))
    with suppress(KeyError, CharlmError):  # no slide takes steps, or it has been deleted
        _step_button(*st.session_state["stepping"])
    if page.slots().actions.button("Add to talk", icon=":material/add:", type="tertiary", key="add-to-talk"):
        # A run that was chosen on another tab is not on this slide, and must not travel with the talk.
        params = {key: value for key, value in url.view().params.items() if key != "run" or key in controls}
        _dialog(url.view().page, params, controls)


def record_steps(talk_id: str, slide: slides.Slide) -> NoReturn:
    """Open the view that a slide ends on, as an ordinary page with the button that adds a step."""
    st.session_state["stepping"] = talk_id, slide.id
    url.go(slide.page, slide.moments[-1].params)


def _step_button(talk_id: str, slide_id: str) -> None:
    number, slide = store.find_slide(talk_id, slide_id)

    def add(pressed: dict[str, Any]) -> None:
        """After a press, the step's view is the one in which it was pressed."""
        view = dict(parse_qsl(pressed["query"][1:], True)) if pressed["press"] else url.view().params
        stored = slide.moments[-1].params
        view = {key: value for key, value in view.items() if key in stored or (key, value) not in url.trail().implied}
        try:
            step = steps.recorded(slide, view, pressed["press"], pressed.get("sound", 0))
            store.edit_steps(talk_id, slide_id, lambda earlier: [*earlier, step])
            if played := [key for key, label in url.view().controls.items() if label == pressed.get("slider")]:
                store.edit_slide(talk_id, slide_id, controls=list(dict.fromkeys([*slide.controls, played[-1]])))
            st.session_state["added"] = f"Added to slide {number}. {steps.in_words(step, slide)}"
        except CharlmError as error:
            st.session_state["added"] = str(error)

    if slide.page == url.view().page:
        with page.slots().actions:
            state = {"label": f"Add step to slide {number}", "turn": f"{slide_id} {len(slide.steps)}"}
            mount("add_step", "button", state, added=add)


@st.dialog("Add to talk")
def _dialog(name: str, params: dict[str, str], controls: dict[str, str]) -> None:
    talks = store.readable_talks() or {store.FIRST: store.load(store.FIRST)}
    moved = [key for key in controls if key in params and url.chosen(key) is not None and key not in ("tab", "run")]
    likely = list(dict.fromkeys(moved + list(controls)[-1:]))  # the last is usually the slider under the chart
    with st.form("slide", border=False):
        title = st.text_input("Title", placeholder=name.title(), max_chars=slides.LONGEST_TITLE)
        note = st.text_input("Note, shown under the title", max_chars=slides.LONGEST_NOTE)
        spoken = st.text_area("Speaker notes, which only you see", max_chars=slides.LONGEST_TEXT, height=68)
        kept = st.multiselect("Controls to keep while presenting", list(controls), likely, controls.__getitem__)
        if "run" in params and all(params["run"] != model.id for model in pulled.listed()) and _follows_latest(name):
            params = params | _kind(params) | {"run": runs.LATEST}
            params.pop("step", None)
        talk_id = st.selectbox("Talk", list(talks), format_func=titles(talks).__getitem__, disabled=len(talks) == 1)
        if st.form_submit_button("Add", type="primary"):
            fields = {"page": name, "params": params, "controls": kept, "labels": controls, "speaker_notes": spoken}
            slide = slides.Slide.model_validate({"title": title.strip() or name.title(), "note": note} | fields)
            number = store.add_slide(talk_id, slide, corpus=corpus.held(slide.data or ""))
            st.session_state["stepping"] = talk_id, slide.id
            st.session_state["added"] = f"Added as slide {number}."
            st.rerun()


def _follows_latest(name: str) -> bool:
    if name == "train":
        return st.checkbox("Open untrained, to train it live", runs.selected_run() == runs.LATEST)
    return st.checkbox("Show the latest run of this model and data instead", url.chosen("run") == runs.LATEST)


def _kind(params: dict[str, str]) -> dict[str, str]:
    with suppress(CharlmError):  # it has been deleted
        return {} if params["run"] == runs.LATEST else runs.kind_of(open_run(params["run"]))
    return {}


def titles(talks: dict[str, slides.Talk]) -> dict[str, str]:
    """A label for each talk. A list can only tell its options apart by their labels, so equal titles get the id too."""
    every = [talk.title for talk in talks.values()]
    return {key: talk.title if every.count(talk.title) == 1 else f"{talk.title} ({key})" for key, talk in talks.items()}

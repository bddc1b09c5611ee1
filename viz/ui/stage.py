"""Presenting. A view with `talk` and `slide` in its URL is that slide: large type, few controls, and a clicker."""

import html
from typing import NoReturn

import streamlit as st

from charlm.errors import CharlmError
from charlm.presets import PRESETS
from charlm.talks import store
from charlm.talks.slides import Slide, Talk
from viz.ui import corpus, page, runs, settings, url
from viz.ui.component import asset, mount


def present(talk_id: str, talk: Talk, number: int = 1) -> NoReturn:
    """Open a slide, counted from 1."""
    slide = talk.slides[number - 1]
    url.go(slide.page, slide.params, talk=talk_id, slide=number)


def rehearse(talk_id: str, talk: Talk) -> NoReturn:
    """Let the browser open every slide in turn, and come back to the Talk page with what each one said."""
    st.session_state["rehearsal"] = {}
    present(talk_id, talk)


def rehearsed() -> dict[int, list[page.Remark]] | None:
    """End the rehearsal, if there was one: the remarks of each slide that was reached, by its number."""
    return st.session_state.pop("rehearsal", None)


def follow_link() -> url.View:
    """`/talk?talk=ID&slide=N` stands for that slide's view, and gives way to it. Returns the view to draw."""
    trail = url.trail()
    if trail.view.page == "talk" and (found := _place()):
        talk_id, talk, number = found
        slide = talk.slides[number - 1]
        trail.view = url.linked(slide.page, slide.params | {"talk": talk_id, "slide": str(number)})
    return trail.view


def enter() -> bool:
    """Turn the current view into its slide, if it is one."""
    view = url.view()
    view.shown = None
    if "slide" not in view.params:
        return False
    if (found := _place()) is None:
        page.note("The link names a slide that is no longer here, so this is the ordinary page.")
        url.pin(talk=None, slide=None)
        return False

    talk_id, talk, number = found
    slide = talk.slides[number - 1]
    view.shown = frozenset(slide.controls)
    if view.params.get("run") == runs.LATEST and "run_model" not in view.params:
        url.pin(**_last_trained(talk.slides[:number]))
    rehearsal = st.session_state.get("rehearsal")
    if rehearsal is not None:
        rehearsal[number] = page.slots().remarks
    st.html(f"<style>{asset('stage.css')}</style>")
    with page.slots().actions:
        position = {"talk": talk_id, "number": number, "count": len(talk.slides), "rehearsing": rehearsal is not None}
        mount("clicker", "talk", position)
    page.heading(slide.title, html.escape(slide.note))
    return True


def _last_trained(slides: list[Slide]) -> dict[str, str]:
    """The kind of run that the last of these slides to train makes. It is what the next slides mean by "latest"."""
    for slide in reversed(slides):
        preset = PRESETS.get(slide.params.get("preset", settings.DEFAULT_PRESET))
        if slide.page == "train" and preset:
            return {"run_model": preset.settings.model, "run_data": slide.params.get("data", corpus.DEFAULT)}
    return {}


def _place() -> tuple[str, Talk, int] | None:
    """The talk's id, the talk and the slide's number, if the view names a slide that exists."""
    params = url.view().params
    if "slide" not in params:
        return None
    talk_id = params.get("talk", store.BUILT_IN[0])
    try:
        talk = store.load(talk_id)
        return talk_id, talk, {str(n): n for n in range(1, len(talk.slides) + 1)}[params["slide"]]
    except (CharlmError, KeyError):
        return None

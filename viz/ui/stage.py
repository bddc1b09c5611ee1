"""Presenting. A view with `talk` and `slide` in its URL is that slide: large type, few controls, and a clicker."""

import html
from typing import NoReturn

import streamlit as st

from charlm.errors import CharlmError
from charlm.talks import store
from charlm.talks.slides import Talk
from viz.ui import page, url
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


def enter() -> bool:
    """Turn the current view into its slide, if it is one."""
    view = url.view()
    view.shown = None
    if "slide" not in view.params:
        return False
    talk_id = view.params.get("talk", store.BUILT_IN)
    try:
        talk = store.load(talk_id)
        number = {str(n): n for n in range(1, len(talk.slides) + 1)}[view.params["slide"]]
    except (CharlmError, KeyError):
        page.note("The link names a slide that is no longer here, so this is the ordinary page.")
        url.update(talk=None, slide=None)
        return False

    turn = st.session_state.pop("turn", number if view.page == "talk" else None)
    if turn in range(1, len(talk.slides) + 1):
        present(talk_id, talk, turn)
    if turn is not None:
        url.go("talk", talk=talk_id, slide=None)

    slide = talk.slides[number - 1]
    view.shown = frozenset(slide.controls)
    rehearsal = st.session_state.get("rehearsal")
    if rehearsal is not None:
        rehearsal[number] = page.slots().remarks
    st.html(f"<style>{asset('stage.css')}</style>")
    page.heading(slide.title, html.escape(slide.note))
    with page.slots().actions:
        position = {"number": number, "count": len(talk.slides), "rehearsing": rehearsal is not None}
        mount("clicker", "talk", position, turned=lambda to: st.session_state.update(turn=to))
    return True

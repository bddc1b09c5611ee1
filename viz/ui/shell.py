"""What surrounds every page: the style, the navigation, the top of the page, talk mode, and errors as sentences."""

import runpy
from collections.abc import Sequence
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from charlm.errors import CharlmError
from viz.ui import add_to_talk, navigation, page, stage, url
from viz.ui.component import asset


def run(pages: Sequence[str], logo: Path) -> None:
    st.html(f"<style>{asset('style.css')}{asset('navigation.css')}{asset('player.css')}</style>")
    view = navigation.begin()
    if unknown := view.page not in pages:
        view.page = navigation.HOME
    view = stage.follow_link()
    st.set_page_config(page_title=f"{view.page.title()} · charlm", page_icon=str(logo), layout="wide")
    st.logo(str(logo))
    bar = navigation.bar(pages)
    try:
        with _sheet(view):
            _draw(view, unknown)
    except Exception:  # but not when Streamlit cuts a run short
        navigation.finish(bar)
        raise
    navigation.finish(bar)


def _draw(view: url.View, unknown: bool) -> None:
    on_screen, view.controls = view.controls, {}
    page.lay_out()
    if unknown:
        page.note("The link names no page of charlm, so this is the first one.")
    if not stage.enter():
        return
    if not url.presenting() and view.page != "talk":
        add_to_talk.button(on_screen)
    with page.contained(), page.with_progress():
        runpy.run_module(f"pages.{view.page}.page")


def _sheet(view: url.View) -> DeltaGenerator:
    """Pages and slides take turns in two places, so the last one goes at once, and is not overdrawn bit by bit."""
    now = view.page, view.params.get("slide")
    before, second = st.session_state.get("sheet", (now, False))
    second ^= now != before
    st.session_state["sheet"] = now, second
    if second:
        st.empty()
    sheet = st.container(key="page")
    if not second:
        st.empty()
    return sheet


def show_error(error: Exception) -> bool:
    """Stand in for Streamlit's traceback, which goes to the terminal only. Fragments and callbacks end up here too."""
    if isinstance(error, CharlmError):
        page.message(str(error))
    else:
        page.message(
            f"charlm met an error of its own ({type(error).__name__}). The terminal has the details.", "failure"
        )
    return True

"""What surrounds every page: the style, the top of the page, talk mode, and errors as sentences."""

import streamlit as st
from streamlit.navigation.page import Page

from charlm.errors import CharlmError
from viz.ui import add_to_talk, page, stage, url
from viz.ui.component import asset


def run(current: Page) -> None:
    st.html(f"<style>{asset('style.css')}</style>")
    view = url.begin(current.url_path or "train")
    on_screen, view.controls = view.controls, {}
    page.lay_out()
    if not stage.enter() and view.page != "talk":
        add_to_talk.button(on_screen)
    with page.contained():
        current.run()


def show_error(error: Exception) -> bool:
    """Stand in for Streamlit's traceback, which goes to the terminal only. Fragments and callbacks end up here too."""
    if isinstance(error, CharlmError):
        page.message(str(error))
    else:
        page.message(
            f"charlm met an error of its own ({type(error).__name__}). The terminal has the details.", "failure"
        )
    return True

"""What a talk has yet to download, said before anything is, the button that gets it, and loading ahead."""

import threading
from contextlib import suppress
from functools import partial

import streamlit as st

from charlm.errors import CharlmError
from charlm.runs import pulled
from charlm.talks import offline
from charlm.talks.slides import Slide
from viz.ui import page
from viz.ui.pretrained import Download


def listing(lacks: list[offline.Lack]) -> str:
    *others, last = (lack.name for lack in lacks)
    return f"{', '.join(others)} and {last}" if others else last


def fetch(lacks: list[offline.Lack]) -> dict[str, str | None]:
    """With a bar. A rerun does not end the work, and the next call waits for the same."""
    if "fetching" not in st.session_state:
        st.session_state["fetching"] = Download(partial(offline.fetch_lacking, lacks), "Starting the download")
    try:
        return st.session_state["fetching"].wait()
    finally:
        if st.session_state["fetching"].outcome.done():
            del st.session_state["fetching"]


def still_lacking(slide: Slide) -> list[offline.Lack]:
    """A corpus or a tokenizer is fetched on first use, and tried only once. A model waits for a click."""
    tried = st.session_state.setdefault("tried", set())
    if small := [lack for lack in offline.lacking(slide) if not lack.model and lack.name not in tried]:
        offline.fetch_lacking(small, lambda *_: None)
        tried.update(lack.name for lack in small)
    return offline.lacking(slide)


def offer(subject: str, lacks: list[offline.Lack]) -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False, key="lacking"):
        page.message(f"{subject} has to download {listing(lacks)}.")
        pressed = st.button("Download", type="primary", icon=":material/download:", key="fetch")
    if pressed or "fetching" in st.session_state:
        if problem := next(filter(None, fetch(lacks).values()), None):
            page.message(problem)
        else:
            st.rerun()


def load_ahead(now: Slide, following: Slide) -> None:
    """Load the next slide's pretrained models in the meantime. A slide that shows one itself would have to wait."""
    shown, coming = ([model for model in pulled.listed() if model.id in slide.values] for slide in (now, following))

    def load() -> None:
        for model in coming:
            with suppress(CharlmError):  # its slide will say so
                _ = model.tokenizer.labels, model.shared_model()

    if coming and not shown and st.session_state.get("loaded-ahead") != following.id:
        st.session_state["loaded-ahead"] = following.id
        threading.Thread(target=load, daemon=True).start()

"""The list of pretrained models. A download starts only at a click, and goes on while the user does other things."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import streamlit as st

from charlm.errors import CharlmError
from charlm.pretrained.offered import OFFERED
from charlm.pretrained.record import in_bytes
from charlm.runs import pulled
from viz.ui import page, url

POLL_SECONDS = 0.4
Progress = Callable[[str, int, int], object]


class Download:
    """Work on a thread of its own, which tells how far it is."""

    def __init__(self, work: Callable[[Progress], Any], words: str) -> None:
        self.share, self.words = 0.0, words
        self.outcome: Future[Any] = Future()
        threading.Thread(target=self._run, args=(work,), daemon=True).start()

    def _run(self, work: Callable[[Progress], Any]) -> None:
        try:
            self.outcome.set_result(work(self._advance))
        except Exception as error:
            self.outcome.set_exception(error)

    def _advance(self, name: str, done: int, total: int) -> None:
        self.share = done / total
        self.words = f"Downloading {name}: {in_bytes(done)} of {in_bytes(total)}" if done < total else f"Loading {name}"

    def wait(self) -> Any:
        """With a bar, until it ends."""
        bar = st.empty()
        while not self.outcome.done():
            bar.progress(self.share, page.literal(self.words))
            time.sleep(0.1)
        bar.empty()
        return self.outcome.result()


def offer() -> None:
    """The button at the top of a page, and any download that it has started."""
    if url.presenting():
        return
    download: Download | None = st.session_state.get("download")
    if download and download.outcome.done():
        del st.session_state["download"]
        try:
            url.update(run=download.outcome.result().id, step=None)
        except CharlmError as error:
            with page.slots().notes:
                page.message(str(error))
    elif download:
        with page.slots().notes:
            _progress(download)
    with page.slots().actions:
        panel = st.popover(
            "Pretrained", icon=":material/download:", type="tertiary", key="pretrained", on_change="rerun"
        )
    if panel.open:
        with panel, st.container(width=620):
            _listing(busy="download" in st.session_state)


@st.fragment(run_every=POLL_SECONDS)
def _progress(download: Download) -> None:
    if download.outcome.done():
        st.rerun()
    st.progress(download.share, page.literal(download.words))


def _listing(busy: bool) -> None:
    here, damaged = pulled.scan()
    for origin, offered in OFFERED.items():
        if not any(model.source.origin == origin for model in here):
            with _row(f"{offered.title}: {offered.about}", f"{offered.parameters / 1e6:.0f} million parameters"):
                words = f"Download {offered.megabytes} MB"
                st.button(words, key=f"pull-{origin}", on_click=_start, args=(origin,), disabled=busy)
    for model in here:
        with _row(f"{model.name}: {model.source.origin}", f"{model.record.design.parameters:,} parameters"):
            if model.source.present:
                st.button("Show", key=f"show-{model.id}", on_click=_show, args=(model.id,))
            else:
                words = "Read again" if model.source.local else f"Download {in_bytes(model.source.bytes)}"
                st.button(
                    words,
                    key=f"pull-{model.id}",
                    on_click=_start,
                    args=(model.source.origin, model.name),
                    disabled=busy,
                )
            _remove(model.name)
    for broken in damaged:
        with _row(broken.name, broken.problem):
            _remove(broken.name)
    with st.form("any-model", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        st.text_input("Or any causal language model: its Hugging Face id, or a folder", key="origin", max_chars=4096)
        st.form_submit_button("Get it", on_click=lambda: _start(st.session_state["origin"]), disabled=busy)


def _row(name: str, about: str) -> Any:
    row = st.container(horizontal=True, vertical_alignment="center")
    with row, st.container(gap=None):
        page.text(name)
        page.text(about, muted=True)
    return row


def _remove(name: str) -> None:
    why = "Take it off the list. Its weights stay on the disk."
    st.button("Remove", key=f"remove-{name}", type="tertiary", help=why, on_click=pulled.delete, args=(name,))


def _show(id: str) -> None:
    url.update(run=id, step=None)
    st.session_state["pretrained"] = False


def _start(origin: str, name: str | None = None) -> None:
    def pull(progress: Progress) -> pulled.Pulled:
        return pulled.pull(origin, name, lambda done, total: progress(origin, done, total))

    if origin.strip() and "download" not in st.session_state:
        st.session_state["download"] = Download(pull, f"Looking at {origin}")
        st.session_state["pretrained"] = False

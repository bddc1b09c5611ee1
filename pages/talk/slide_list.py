"""The slides of a talk, one to a line. Each edit is stored at once."""

import html
from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from charlm.data.corpus import Corpus
from charlm.talks import slides, store
from charlm.talks.slides import Slide, Talk
from pages.talk import editing
from viz.ui import page, stage


def slide_list(talk_id: str, talk: Talk) -> None:
    with st.container(key="slides", gap=None):
        for number, slide in enumerate(talk.slides, start=1):
            with st.container(horizontal=True, vertical_alignment="center", wrap=False, key=f"slide-{slide.id}"):
                st.html(f'<p class="place"><b>{number}</b> {slide.page.title()}</p>', width=150)
                if talk_id in store.BUILT_IN:
                    st.html(f'<p class="words"><b>{html.escape(slide.title)}</b> {html.escape(slide.note)}</p>')
                    _panel("Notes", editing.speaker_notes, talk_id, slide)
                else:
                    _editor(talk_id, slide, first=number == 1, last=number == len(talk.slides))
                if _button(slide, "Present from here", "play_arrow"):
                    stage.present(talk_id, number)


def undo_button(talk_id: str) -> None:
    """Offer to put back the slides deleted from this talk, the last first."""

    def undo() -> None:
        store.add_slide(talk_id, *_removed(talk_id).pop())

    if _removed(talk_id):
        st.button("Undo delete", icon=":material/undo:", on_click=undo)


def _editor(talk_id: str, slide: Slide, first: bool, last: bool) -> None:
    field = partial(editing.field, talk_id, slide, label_visibility="collapsed")
    field(st.text_input, "Title", "title", max_chars=slides.LONGEST_TITLE, width=300)
    field(st.text_input, "Note", "note", max_chars=slides.LONGEST_NOTE)
    if slide.page == "text":
        _panel("Text and image", editing.text, talk_id, slide, width=176)
    else:
        _panel("Controls", editing.kept_controls, talk_id, slide, width=86)
        _panel(f"{len(slide.steps)} step{'s' * (len(slide.steps) != 1)}", editing.step_list, talk_id, slide, width=74)
    _panel("Notes", editing.speaker_notes, talk_id, slide)
    _button(slide, "Move up", "arrow_upward", lambda: store.move_slide(talk_id, slide.id, -1), disabled=first)
    _button(slide, "Move down", "arrow_downward", lambda: store.move_slide(talk_id, slide.id, 1), disabled=last)
    _button(slide, "Delete", "delete", lambda: _removed(talk_id).append(store.remove_slide(talk_id, slide.id)))


def _panel(label: str, draw: Callable[[str, Slide], None], talk_id: str, slide: Slide, width: int = 70) -> None:
    """Drawn only while it is open: the audience may see this page, and must not see the speaker's notes."""
    panel = st.popover(label, type="tertiary", key=f"{draw.__name__}-of-{slide.id}", on_change="rerun", width=width)
    if panel.open:
        with panel, st.container(width=620), page.contained():
            draw(talk_id, slide)


def _button(
    slide: Slide, label: str, icon: str, action: Callable[[], Any] | None = None, disabled: bool = False
) -> bool:
    """Only the icon shows; the label is there for screen readers."""
    key = f"icon-{icon}-{slide.id}"
    return st.button(label, key, on_click=action, icon=f":material/{icon}:", type="tertiary", disabled=disabled)


def _removed(talk_id: str) -> list[tuple[Slide, int, Corpus | None]]:
    return st.session_state.setdefault(f"removed-{talk_id}", [])

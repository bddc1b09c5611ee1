"""The slides of a talk, one to a line. Each edit is stored at once."""

import html
from collections.abc import Callable
from typing import Any

import streamlit as st

from charlm.data.corpus import Corpus
from charlm.talks import slides, store
from charlm.talks.slides import Slide, Talk
from viz.ui import stage


def slide_list(talk_id: str, talk: Talk) -> None:
    with st.container(key="slides", gap=None):
        for number, slide in enumerate(talk.slides, start=1):
            with st.container(horizontal=True, vertical_alignment="center", wrap=False, key=f"slide-{slide.id}"):
                st.html(f'<p class="place"><b>{number}</b> {slide.page.title()}</p>', width=150)
                if talk_id in store.BUILT_IN:
                    st.html(f'<p class="words"><b>{html.escape(slide.title)}</b> {html.escape(slide.note)}</p>')
                else:
                    _editor(talk_id, slide, first=number == 1, last=number == len(talk.slides))
                if _button(slide, "Present from here", "play_arrow"):
                    stage.present(talk_id, talk, number)


def undo_button(talk_id: str) -> None:
    """Offer to put back the slides deleted from this talk, the last first."""

    def undo() -> None:
        store.add_slide(talk_id, *_removed(talk_id).pop())

    if _removed(talk_id):
        st.button("Undo delete", icon=":material/undo:", on_click=undo)


def stored(
    draw: Callable[..., Any], label: str, key: str, value: Any, save: Callable[[Any], object], **widget: Any
) -> None:
    """A widget that shows what is on the disk, another tab's edits included, and saves each change."""
    if st.session_state.get(key) != value:
        st.session_state[key] = value
    draw(label, key=key, on_change=lambda: save(st.session_state[key]), **widget)


def _editor(talk_id: str, slide: Slide, first: bool, last: bool) -> None:
    def field(draw: Callable[..., Any], label: str, name: str, **widget: Any) -> None:
        def save(value: object) -> None:
            store.edit_slide(talk_id, slide.id, **{name: value})

        stored(draw, label, f"{name}-{slide.id}", getattr(slide, name), save, placeholder=label, **widget)

    field(st.text_input, "Title", "title", max_chars=slides.LONGEST_TITLE, label_visibility="collapsed", width=300)
    field(st.text_input, "Note", "note", max_chars=slides.LONGEST_NOTE, label_visibility="collapsed")
    names = store.control_labels(slide)
    with st.popover("Controls", type="tertiary"):
        field(st.multiselect, "Controls to keep", "controls", options=list(names), format_func=names.get)
    _button(slide, "Move up", "arrow_upward", lambda: store.move_slide(talk_id, slide.id, -1), disabled=first)
    _button(slide, "Move down", "arrow_downward", lambda: store.move_slide(talk_id, slide.id, 1), disabled=last)
    _button(slide, "Delete", "delete", lambda: _removed(talk_id).append(store.remove_slide(talk_id, slide.id)))


def _button(
    slide: Slide, label: str, icon: str, action: Callable[[], Any] | None = None, disabled: bool = False
) -> bool:
    """Only the icon shows; the label is there for screen readers."""
    key = f"icon-{icon}-{slide.id}"
    return st.button(label, key, on_click=action, icon=f":material/{icon}:", type="tertiary", disabled=disabled)


def _removed(talk_id: str) -> list[tuple[Slide, int, Corpus | None]]:
    return st.session_state.setdefault(f"removed-{talk_id}", [])

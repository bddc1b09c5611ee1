"""The panels that edit one slide: its controls, its steps, its text and image, and the speaker's notes."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from charlm.talks import images, slides, steps, store
from charlm.talks.slides import Slide, Step
from viz.ui import add_to_talk, page

MARKDOWN = "Markdown, with formulas between dollar signs. After a line of three hyphens, the rest waits for a click."


def stored(
    draw: Callable[..., Any], label: str, key: str, value: Any, save: Callable[[Any], object], **widget: Any
) -> None:
    """A widget that shows what is on the disk, another tab's edits included, and saves each change."""
    if st.session_state.get(key) != value:
        st.session_state[key] = value
    draw(label, key=key, on_change=lambda: save(st.session_state[key]), **widget)


def field(talk_id: str, slide: Slide, draw: Callable[..., Any], label: str, name: str, **widget: Any) -> None:
    def save(value: object) -> None:
        store.edit_slide(talk_id, slide.id, **{name: value})

    stored(draw, label, f"{name}-{slide.id}", getattr(slide, name), save, **{"placeholder": label} | widget)


def kept_controls(talk_id: str, slide: Slide) -> None:
    names = store.control_labels(slide)
    field(talk_id, slide, st.multiselect, "Controls to keep", "controls", options=list(names), format_func=names.get)


def speaker_notes(talk_id: str, slide: Slide) -> None:
    if talk_id in store.BUILT_IN:
        page.text(slide.speaker_notes)
    else:
        box = {"max_chars": slides.LONGEST_TEXT, "height": 220, "placeholder": "Only you see them"}
        field(talk_id, slide, st.text_area, "Speaker notes", "speaker_notes", **box)


def text(talk_id: str, slide: Slide) -> None:
    field(talk_id, slide, st.text_area, "Text", "body", max_chars=slides.LONGEST_TEXT, height=220, placeholder="")
    page.text(MARKDOWN, muted=True)
    if slide.image:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.image(slide.image, width=120)
            st.button("Remove the image", on_click=store.edit_slide, args=(talk_id, slide.id), kwargs={"image": ""})
    elif file := st.file_uploader("Image", ["png", "jpg", "jpeg"], key=f"image-{slide.id}", max_upload_size=30):
        store.edit_slide(talk_id, slide.id, image=images.stored(file, file.name))
        st.rerun()


def step_list(talk_id: str, slide: Slide) -> None:
    for index, step in enumerate(slide.steps):
        _step(talk_id, slide, index, step)
    if not slide.steps:
        page.text("A step is what one click does inside the slide: another view, Train, play or a sound.", muted=True)
    if st.button("Add steps", icon=":material/add:", key=f"add-steps-{slide.id}"):
        add_to_talk.record_steps(talk_id, slide)


def _step(talk_id: str, slide: Slide, index: int, step: Step) -> None:
    def put(*new: Step) -> None:
        def edit(now: list[Step]) -> list[Step]:  # unless another tab has changed this one
            return [*now[:index], *new, *now[index + 1 :]] if now[index : index + 1] == [step] else now

        store.edit_steps(talk_id, slide.id, edit)

    with st.container(horizontal=True, vertical_alignment="bottom", wrap=False):
        stored(
            st.text_input,
            page.literal(f"{index + 1}. {steps.in_words(step, slide)}"),
            f"step-{index}-{slide.id}",
            step.note,
            lambda note: put(step.model_copy(update={"note": note})),
            max_chars=slides.LONGEST_NOTE,
            placeholder="A new note under the title",
        )
        key = f"icon-delete-step-{index}-{slide.id}"
        st.button("Delete the step", key, on_click=put, icon=":material/delete:", type="tertiary")

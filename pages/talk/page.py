"""Talk: the slides, and everything that a speaker does before going on stage."""

import streamlit as st

from charlm.errors import CharlmError
from charlm.talks import bundle, offline, slides, store
from charlm.talks.shown import shown
from charlm.talks.slides import Slide, Talk
from pages.talk.editing import stored
from pages.talk.handout import dialog as handout
from pages.talk.slide_list import slide_list, undo_button
from viz.ui import controls, downloads, page, stage, url
from viz.ui.add_to_talk import titles
from viz.ui.component import mount


def save_panel(talk: Talk) -> None:
    corpora = bool(shown(*talk.slides).corpora) and st.checkbox("Include my own corpora")
    page.text("\n".join(bundle.contents(talk, corpora)))
    st.download_button(
        "Download", lambda: bundle.pack(talk, corpora), "charlm-talk.zip", on_click="ignore", type="primary"
    )


def open_panel() -> None:
    opened = st.session_state.get("opened", 0)  # a new key empties the uploader
    if file := st.file_uploader("A talk saved by charlm. It is added beside your others.", "zip", key=f"file-{opened}"):
        url.update(talk=bundle.unpack(file, file.name))
        st.session_state["opened"] = opened + 1
        st.rerun()


def more_panel(talk_id: str, talk: Talk) -> None:
    def delete() -> None:
        store.delete(talk_id)
        url.update(talk=None)

    if talk_id not in store.BUILT_IN:
        name = f"title-{talk_id}"
        stored(
            st.text_input,
            "Title",
            name,
            talk.title,
            lambda new: store.retitle(talk_id, new),
            max_chars=slides.LONGEST_TITLE,
        )
        sure = st.checkbox("Delete this talk, but not its runs", key=f"sure-{talk_id}")
        st.button("Delete the talk", disabled=not sure, on_click=delete)
    st.button("Start an empty talk", on_click=lambda: url.update(talk=store.create(Talk(title="New talk"))))


def add_text(talk_id: str) -> None:
    store.add_slide(talk_id, Slide(title="Text", page="text"))


def report(talk: Talk, rehearsal: dict[int, list[page.Remark]]) -> None:
    outcomes: dict[str, str | None] = st.session_state.get("downloads", {})
    opened = sum(not any(remark.serious for remark in remarks) for remarks in rehearsal.values())
    fetched = [name for name, problem in outcomes.items() if problem is None]
    lines = [
        f"{opened} of {len(talk.slides)} slides open. On this computer now: {', '.join(fetched) or 'no downloads'}."
    ]
    lines += [f"Slide {number}: {remark.sentence}" for number, remarks in rehearsal.items() for remark in remarks]
    page.message("\n".join(lines + list(filter(None, dict.fromkeys(outcomes.values())))), "report")


page.header("Talk", "A talk is a list of live views. Each slide keeps the few controls that it is about.")
page.hint("Present a built-in talk with PageDown, or press Add to talk on any page to begin your own.")
for damaged in store.own_talks().values():
    if isinstance(damaged, CharlmError):
        page.note(str(damaged))
talks = store.readable_talks() | {talk_id: store.load(talk_id) for talk_id in store.BUILT_IN}
rehearsal = stage.rehearsed()

with st.container(horizontal=True, vertical_alignment="bottom"):
    talk_id = controls.select("Talk", "talk", titles(talks), width=340)
    url.pin(talk=talk_id)  # the list is in the order of editing, which another tab can change
    talk = talks[talk_id]
    if st.button("Present", type="primary", icon=":material/play_arrow:", disabled=not talk.slides):
        stage.present(talk_id)
    prepare = st.button("Prepare for offline", icon=":material/wifi_off:", disabled=not talk.slides)
    if talk_id in store.BUILT_IN:
        copy = talk.model_copy(update={"title": f"{talk.title}, my copy"})
        st.button("Copy to edit", icon=":material/edit:", on_click=lambda: url.update(talk=store.create(copy)))
    if (saving := st.popover("Save", icon=":material/download:", key="saving", on_change="rerun")).open:
        with saving, page.contained():
            save_panel(talk)
    handout.button(talk_id, talk)
    with st.popover("Open", icon=":material/upload:"), page.contained():
        open_panel()
    with controls.more():
        more_panel(talk_id, talk)
    undo_button(talk_id)

with page.slots().actions:
    st.button("Speaker notes", icon=":material/speaker_notes:", type="tertiary", key="speaker-notes")
    mount("clicker", "idle", {"talk": talk_id, "rehearsing": False})  # it opens their window
if lacks := offline.lacking(*talk.slides):
    page.note(f"This talk has to download {downloads.listing(lacks)}. Prepare for offline does that.")
with st.container():
    if prepare:
        with st.spinner("Fetching the built-in corpora and GPT-2's tokenizer. Then each slide opens in turn."):
            st.session_state["downloads"] = downloads.fetch(lacks) | offline.fetch_all()
        stage.rehearse(talk_id)
    if rehearsal is not None:
        report(talk, rehearsal)
    if not talk.slides:
        page.message("No slides yet. Set up a view on any page, and press Add to talk at its top right.", "report")
slide_list(talk_id, talk)
if talk_id not in store.BUILT_IN:
    st.button("Add a text slide", icon=":material/add:", on_click=add_text, args=(talk_id,))

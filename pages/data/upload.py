"""Uploading or pasting a corpus, and saying how it is to be read."""

import re
from dataclasses import dataclass, replace

import streamlit as st

from charlm.data.corpus import ChoiceNeeded, Corpus
from charlm.data.reading import ENCODINGS, MAX_BYTES, list_columns, read_corpus
from charlm.errors import CharlmError
from viz.ui import controls, page, url
from viz.ui.corpus import OwnFile, file_of, hold

KIND_NAMES = {"items": "List", "text": "Running text"}


@dataclass(frozen=True)
class Unread:
    """A file that cannot be read until the user chooses something, or at all."""

    file: OwnFile
    sentence: str
    needs: str | None


def bring_data(corpus: Corpus) -> None:
    """Upload, Paste and, while the user's own file is chosen, Read as."""
    key = f"upload-{st.session_state.get('uploads', 0)}"  # a new key empties the box, so a file can come twice
    with st.container(key="upload", width="content"):
        st.file_uploader(
            "Upload",
            key=key,
            on_change=_uploaded,
            args=(key,),
            max_upload_size=MAX_BYTES // 2**20,
            label_visibility="collapsed",
        )
    with st.popover("Paste", icon=":material/content_paste:", key=f"paste-{key}"), st.form("paste", border=False):
        st.text_area("One item a line, or running text", key="pasted", height=220)
        st.form_submit_button("Use this text", on_click=_pasted, key="use-pasted")
    if (file := file_of(corpus)) and "unread" not in url.view().passing:
        with st.popover("Read as", icon=":material/tune:"):
            _options(file, corpus)


def waiting_for_user() -> bool:
    """Show what stops the last file from being read, if anything does, with the choices that would settle it."""
    unread: Unread | None = url.view().passing.get("unread")
    if unread is None:
        return False
    page.message(in_page_words(unread.sentence))
    with controls.row():
        if unread.needs or unread.file != OwnFile(unread.file.content, unread.file.name):
            _options(unread.file, needs=unread.needs)
        st.button("Cancel", on_click=url.view().passing.pop, args=("unread", None), key="cancel-reading")
    return True


def in_page_words(sentence: str, menu: str = "") -> str:
    """The reader's sentences name the command line's options."""
    return re.sub(r"--(kind|column|encoding)\b", lambda option: menu + option[1].title(), sentence)


def _options(file: OwnFile, corpus: Corpus | None = None, needs: str | None = None) -> None:
    columns = st.session_state.get("columns")
    if columns is None or columns[0] != (hash(file.content), file.name, file.encoding):
        found = list_columns(file.content, file.name, file.encoding)
        columns = st.session_state["columns"] = (hash(file.content), file.name, file.encoding), found
    for option, values in {"column": columns[1], "kind": list(KIND_NAMES), "encoding": ENCODINGS}.items():
        if values:
            key, given = f"read-{option}", getattr(file, option)
            st.session_state[key] = given if given in values else None
            automatic = f"Automatic: {used}" if (used := getattr(corpus, option, None)) else "Automatic"
            st.selectbox(
                option.title(),
                values,
                index=None,
                placeholder="Choose one" if option == needs else automatic,
                key=key,
                on_change=lambda option=option, key=key: _read(replace(file, **{option: st.session_state[key]})),
                width="stretch" if corpus else 240,
            )


def _uploaded(key: str) -> None:
    if upload := st.session_state[key]:
        _receive(OwnFile(upload.getvalue(), upload.name))


def _pasted() -> None:
    _receive(OwnFile(st.session_state["pasted"].encode(errors="replace"), "pasted text"))


def _receive(file: OwnFile) -> None:
    st.session_state["uploads"] = st.session_state.get("uploads", 0) + 1
    _read(file)


def _read(file: OwnFile) -> None:
    try:
        hold(read_corpus(file.content, file.name, file.kind, file.column, file.encoding), file)
    except CharlmError as error:
        needs = error.option if isinstance(error, ChoiceNeeded) else None
        url.view().passing["unread"] = Unread(file, str(error), needs)

"""Uploading or pasting a corpus, and saying how it is to be read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import streamlit as st

from charlm.data.corpus import ChoiceNeeded, Corpus
from charlm.data.decoding import ENCODINGS
from charlm.data.folders import is_clutter, is_sound, read_sound_files
from charlm.data.reading import File, ReadAs, list_columns, read_files
from charlm.errors import CharlmError
from viz.ui import controls, page, url
from viz.ui.corpus import OwnFile, file_of, hold

KIND_NAMES = {"items": "List", "paragraphs": "Paragraphs", "text": "Running text"}


@dataclass(frozen=True)
class Unread:
    """A file that cannot be read until the user chooses something, or at all."""

    file: OwnFile
    sentence: str
    needs: str | None


def bring_data(corpus: Corpus) -> None:
    """Upload, Folder, Paste and, while the user's own file is chosen, Read as."""
    key = f"upload-{st.session_state.get('uploads', 0)}"  # a new key empties the box, so a file can come twice
    with st.container(key="upload", width="content"):
        st.file_uploader(
            "Upload",
            key=key,
            accept_multiple_files=True,
            on_change=_uploaded,
            args=(key,),
            label_visibility="collapsed",
        )
    with st.popover("Folder", icon=":material/folder:", key=f"menu-{key}"):
        label = (
            "A folder of texts or of recordings. For sound, its subfolders are labels: a word, or a speaker and a word."
        )
        folder = f"folder-{key}"
        st.file_uploader(label, key=folder, accept_multiple_files="directory", on_change=_uploaded, args=(folder,))
    with st.popover("Paste", icon=":material/content_paste:", key=f"paste-{key}"), st.form("paste", border=False):
        st.text_area("A list, a table or running text", key="pasted", height=220)
        st.form_submit_button("Use this text", on_click=_pasted, key="use-pasted")
    if (file := file_of(corpus)) and "unread" not in url.view().passing:
        with st.popover("Read as", icon=":material/tune:"):
            _options(file, corpus)


def read_sound() -> None:
    """Sound that was just uploaded. It is read as part of the page, where it can have a progress bar."""
    passing = url.view().passing
    if file := passing.get("sound"):
        try:
            hold(read_sound_files(file.files, file.folder))
        except CharlmError as error:
            passing["unread"] = Unread(OwnFile(()), str(error), None)
        passing.pop("sound", None)


def waiting_for_user() -> bool:
    """Show what stops the last file from being read, if anything does, with the choices that would settle it."""
    unread: Unread | None = url.view().passing.get("unread")
    if unread is None:
        return False
    page.message(in_page_words(unread.sentence))
    with controls.row():
        if unread.needs or unread.file.how != ReadAs():
            _options(unread.file, needs=unread.needs)
        st.button("Cancel", on_click=url.view().passing.pop, args=("unread", None), key="cancel-reading")
    return True


def in_page_words(sentence: str, menu: str = "") -> str:
    """The reader's sentences name the command line's options."""
    sentence = sentence.replace("--header or --no-header", "--header").replace("--no-header", "--header to no")
    return re.sub(r"--(kind|column|encoding|header)\b", lambda option: menu + option[1].title(), sentence)


def _options(file: OwnFile, corpus: Corpus | None = None, needs: str | None = None) -> None:
    columns, known = st.session_state.get("columns"), (hash(file.files), file.how.encoding, file.how.header)
    if columns is None or columns[0] != known:
        columns = st.session_state["columns"] = known, list_columns(file.files, file.how)
    table = bool(columns[1]) or needs == "header" or file.how.header is not None
    offered: dict[str, Sequence[Any]] = {
        "column": columns[1],
        "header": (True, False) if table else (),
        "kind": list(KIND_NAMES),
        "encoding": ENCODINGS,
    }
    for option, values in offered.items():
        if values:
            key, given = f"read-{option}", getattr(file.how, option)
            st.session_state[key] = given if given in values else None
            used = getattr(corpus, "read_as" if option == "kind" else option, None)
            st.selectbox(
                option.title(),
                values,
                index=None,
                format_func=lambda value: {True: "yes", False: "no"}.get(value, value),
                placeholder="Choose one" if option == needs else f"Automatic: {used}" if used else "Automatic",
                key=key,
                on_change=_chosen,
                args=(file, option, key),
                width="stretch" if corpus else 220,
            )


def _chosen(file: OwnFile, option: str, key: str) -> None:
    _read(replace(file, how=replace(file.how, **{option: st.session_state[key]})))


def _uploaded(key: str) -> None:
    if uploads := st.session_state[key]:
        folder, inside, _ = uploads[0].name.partition("/")
        wanted = (upload for upload in uploads if not any(map(is_clutter, upload.name.split("/")[1:])))
        files = tuple(sorted(File(upload.name, upload.getvalue()) for upload in wanted))
        _receive(OwnFile(files, folder=folder if inside else None))


def _pasted() -> None:
    _receive(OwnFile((File("pasted text", st.session_state["pasted"].encode(errors="replace")),)))


def _receive(file: OwnFile) -> None:
    st.session_state["uploads"] = st.session_state.get("uploads", 0) + 1
    if is_sound([each.name for each in file.files], file.how):
        url.view().passing["sound"] = file
    else:
        _read(file)


def _read(file: OwnFile) -> None:
    try:
        hold(read_files(file.files, file.how, file.folder), file)
    except CharlmError as error:
        needs = error.option if isinstance(error, ChoiceNeeded) else None
        url.view().passing["unread"] = Unread(file, str(error), needs)

"""Compare's list of all runs, and what can be done with the ticked ones."""

import io
import zlib
from collections.abc import Callable, Sequence
from functools import partial

import streamlit as st

from charlm.errors import CharlmError
from charlm.experiments.store import deletion_notes
from charlm.runs import archive, store
from charlm.runs.record import ACTIVE
from charlm.runs.run import Run
from charlm.talks.store import slides_using
from pages.compare.table import disk_bytes, run_table
from viz.ui import controls, page, settings, url
from viz.ui.runs import select_run

MOST_NAMED = 12


def show() -> None:
    if news := st.session_state.pop("news", None):
        page.note(news)
    everything, damaged = store.scan()
    bar = st.container(horizontal=True, vertical_alignment="center")
    # No stretching: the right end of the row lies under the table's toolbar.
    actions = bar.container(horizontal=True, vertical_alignment="center", width="content")
    with bar:
        if st.button("Import", icon=":material/upload:", key="import"):
            _import()
        with controls.more():
            cells = controls.toggle("List the runs of sweeps too", "cells")
            examples = controls.toggle("List the examples too", "examples", not everything)
    if damaged:
        _damaged(damaged)
    runs = [run for run in everything if cells or store.CELL not in run.tags] + (store.examples() if examples else [])
    ticked: list[Run] = []
    if runs:
        # Ticks are row numbers. With other rows the table gets another key, and so no tick lands on another run.
        key = f"runs-{zlib.crc32(' '.join(run.id for run in runs).encode())}"
        height = 450 - 65 * min(len(damaged), 2) if len(runs) > 12 else "content"
        table = run_table(runs, manage=True, key=key, on_select="rerun", selection_mode="multi-row", height=height)
        ticked = [runs[row] for row in table.selection.rows]
    with actions:
        _actions(ticked)
    total, hidden = sum(map(disk_bytes, everything)), sum(store.CELL in run.tags for run in everything) * (not cells)
    unlisted = f" {hidden:,} of them, from sweeps, ladders and Find lr, are listed under More." if hidden else ""
    page.text(f"Your runs: {len(everything):,}, with {total / 1e6:,.1f} MB on disk.{unlisted}", muted=True)


def _actions(runs: Sequence[Run]) -> None:
    one, own = len(runs) == 1, not any(run.example for run in runs)
    ids = [run.id for run in runs]
    compare = {"on_click": url.update, "kwargs": {"tab": None, "runs": ids}, "icon": ":material/show_chart:"}
    st.button("Compare", type="primary", disabled=not runs, key="compare", **compare)  # type: ignore[arg-type]
    if st.button("Train again with changes", icon=":material/replay:", disabled=not one, key="again"):
        url.go("train", settings.form_of(runs[0]))
    if st.button("Rename", icon=":material/edit:", disabled=not (one and own), key="rename"):
        _rename(runs[0])
    if st.button("Export", icon=":material/download:", disabled=not one, key="export"):
        _export(runs[0])
    label = f"Delete {len(runs)}" if len(runs) > 1 else "Delete"
    if st.button(label, icon=":material/delete:", disabled=not (runs and own), key="delete"):
        confirm_delete(runs, lambda: store.delete(*runs))


def _damaged(folders: Sequence[store.Damaged]) -> None:
    with st.container(height=130 if len(folders) > 2 else "content", border=False):
        for folder in folders:
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                page.message(folder.problem)
                if st.button("Delete it", key=f"damaged-{folder.name!a}"):
                    confirm_delete([folder], partial(store.delete, folder))


@st.dialog("Delete for good?")
def confirm_delete(runs: Sequence[Run | store.Damaged], delete: Callable[[], None], also: str | None = None) -> None:
    """Name what would go, and the slides that show it or the id `also`."""
    names = [run.name for run in runs[:MOST_NAMED]]
    page.text("\n".join(names) + (f"\nand {len(runs) - len(names)} more" if len(runs) > len(names) else ""), mono=True)
    ids = [run.id for run in runs if isinstance(run, Run)] + ([also] if also else [])
    if slides := dict.fromkeys(slide for id in ids for slide in slides_using(id)):
        page.message("\n".join(["These slides would lose what they show:", *slides]))
    for sentence in () if also else deletion_notes(run for run in runs if isinstance(run, Run)):
        page.message(sentence)
    busy = [run.name for run in runs if isinstance(run, Run) and run.status in ACTIVE]
    if busy:
        page.message(f"{busy[0]} is training or queued: stop it first.")
    page.text(f"This frees {sum(map(store.disk_bytes, runs)) / 1e6:,.1f} MB, and cannot be undone.", muted=True)
    with st.container(horizontal=True):
        if st.button("Delete", type="primary", disabled=bool(busy), key="really-delete"):
            delete()
            st.rerun()
        if st.button("Keep", key="keep"):
            st.rerun()


@st.dialog("Rename")
def _rename(run: Run) -> None:
    with st.form("renaming", border=False):
        name = st.text_input("Name", run.name, max_chars=60, key=f"name-{run.id}")
        renamed = st.form_submit_button("Rename", type="primary")
    if renamed:
        _then_close(lambda: f"{run.name} is now {store.rename(run, name.strip()).name}. Links and slides follow it.")


@st.dialog("Export")
def _export(run: Run) -> None:
    if run.status in ACTIVE:
        page.message(f"{run.name} is still {run.status}: pause it, or let it end, before exporting.")
        return
    corpus = False
    if run.corpus() is not None:
        what = "the recordings" if run.data.kind == "sound" else "the text"
        corpus = st.checkbox(f"Include {what} that it was trained on, {page.literal(run.data.name)}", key="corpus")
    page.text("\n• ".join([f"{run.name}.zip will hold:", *archive.contents(run, corpus)]))
    if not corpus and run.data.source is None:
        page.text("Your corpus stays here, but weights and samples can repeat parts of it.", muted=True)

    def packed() -> bytes:
        archive.export_run(run, file := io.BytesIO(), corpus)
        return file.getvalue()

    st.download_button("Download", packed, f"{run.name}.zip", "application/zip", type="primary", on_click="ignore")


@st.dialog("Import a run")
def _import() -> None:
    file = st.file_uploader("A run that charlm exported", type="zip", key="archive")

    def add() -> str:
        assert file
        run = archive.import_run(file)
        select_run(run.id)
        return f"Imported as {run.name}."

    if file:
        _then_close(add)


def _then_close(action: Callable[[], str]) -> None:
    """Close the dialog with the action's news, or keep it open with what went wrong."""
    try:
        st.session_state["news"] = action()
    except CharlmError as error:
        page.message(str(error))
    else:
        st.rerun()

"""How the code of the user's own models differs between two of the chosen runs."""

from collections.abc import Sequence

import streamlit as st

from charlm.experiments.comparison import code_difference
from charlm.runs.run import Run
from viz.ui import controls


def show(runs: Sequence[Run]) -> None:
    """A button, if there is a difference. It starts with the newest version, and the one of its file before."""
    by_age = sorted(runs, key=lambda run: run.record.created)
    versions = {code.hash: run for run in by_age if (code := run.settings.family.code)}
    if len(versions) < 2:
        return
    known = {run.id: run for run in by_age if run in versions.values()}
    popover = st.popover("Code changes", icon=":material/difference:", key="difference", on_change="rerun")
    if popover.open:
        with popover, st.container(width=680):
            labels, (*earlier, newer) = {id: run.name for id, run in known.items()}, known
            older = max(reversed(earlier), key=lambda id: known[id].record.preset == known[newer].record.preset)
            with controls.row():
                before, after = (
                    controls.select("From", "old", labels, older),
                    controls.select("To", "new", labels, newer),
                )
            difference = code_difference(known[before], known[after])
            st.code(difference or "The code is the same.", language="diff", wrap_lines=True)

"""A part of a page that follows runs while they train."""

from collections.abc import Callable
from typing import TypeVar

import streamlit as st

from charlm.errors import CharlmError
from viz.ui import url

T = TypeVar("T")

SECONDS = 1


def refreshed(read: Callable[[], T], busy: Callable[[T], bool], draw: Callable[[T], None]) -> None:
    """Draw what `read` gives, and again every second while that is `busy`.

    The whole page runs again when the work starts or ends, when a run has gone, and when the part changes the view.
    """
    unused, params = [read()], dict(url.view().params)
    was_busy = busy(unused[0])

    @st.fragment(run_every=SECONDS if was_busy else None)
    def part() -> None:
        try:
            state = unused.pop() if unused else read()
        except CharlmError:
            st.rerun()
        if busy(state) != was_busy or url.view().params != params:
            st.rerun()
        draw(state)

    part()

"""Long work says how far it is, and whoever waits for it draws the bar."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Bar = Callable[[str, float], object]  # gets a few words, and the share that is done

PATIENCE_SECONDS = 0.4  # shorter work gets no bar
REDRAW_SECONDS = 0.1

_bar: ContextVar[Bar | None] = ContextVar("bar", default=None)


def report(words: str, share: float) -> None:
    """A share of 1 ends the wait."""
    if bar := _bar.get():
        bar(words, min(share, 1.0))


@contextmanager
def watched(bar: Bar) -> Iterator[None]:
    """`bar` hears of the work in this block, and on this thread, that takes long enough to notice."""
    due: float | None = None
    shown = False

    def heard(words: str, share: float) -> None:
        nonlocal due, shown
        now = time.monotonic()
        if share == 1:
            if shown:
                bar(words, share)
            due, shown = None, False
        elif due is None:
            due = now + PATIENCE_SECONDS
        elif now >= due:
            due, shown = now + REDRAW_SECONDS, True
            bar(words, share)

    token = _bar.set(heard)
    try:
        yield
    finally:
        _bar.reset(token)

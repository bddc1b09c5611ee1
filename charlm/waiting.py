"""Long work says how far it is, and whoever waits for it draws the bar."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import partial
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
Bar = Callable[[str, float], object]  # gets a few words, and the share that is done

PATIENCE_SECONDS = 0.4  # shorter work gets no bar
REDRAW_SECONDS = 0.1

_bar: ContextVar[Bar | None] = ContextVar("bar", default=None)


def report(words: str, share: float) -> None:
    """A share of 1 ends the wait."""
    if bar := _bar.get():
        bar(words, min(share, 1.0))


def along(words: str, pieces: Sequence[T]) -> Iterator[T]:
    """The pieces of some work, for a loop. A single piece is no wait, and leaves the bar of other work alone."""
    if len(pieces) < 2:
        yield from pieces
        return
    for done, piece in enumerate(pieces):
        report(words, done / len(pieces))
        yield piece
    report("", 1)


def each(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """The work for every item, under one bar."""
    outer, results = _bar.get(), []

    def part(done: int, words: str, share: float) -> None:
        if outer and share < 1:
            outer(words, (done + share) / len(items))

    for done, item in enumerate(items):
        with _reporting_to(partial(part, done)):
            results.append(work(item))
    report("", 1)
    return results


def watched(bar: Bar, too: bool = False) -> AbstractContextManager[None]:
    """`bar` hears of the work in this block, and on this thread, that takes long enough to notice.

    With `too`, so does the bar that was watching before.
    """
    due: float | None = None
    shown, outer = False, _bar.get()

    def heard(words: str, share: float) -> None:
        nonlocal due, shown
        if too and outer:
            outer(words, share)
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

    return _reporting_to(heard)


@contextmanager
def _reporting_to(bar: Bar) -> Iterator[None]:
    token = _bar.set(bar)
    try:
        yield
    except Exception:
        bar("", 1)
        raise
    finally:
        _bar.reset(token)

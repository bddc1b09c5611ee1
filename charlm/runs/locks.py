"""File locks, which the system frees when a process dies. They live outside the run folders, so that those can move."""

from collections.abc import Iterator
from contextlib import contextmanager

from charlm import paths
from charlm.errors import CharlmError
from charlm.files import writing


class Busy(CharlmError):
    """Another process, or thread, holds the lock."""


@contextmanager
def locked(key: str, busy: str, timeout: float = 2) -> Iterator[None]:
    from filelock import FileLock, Timeout

    lock = FileLock(paths.home() / "locks" / f"{key}.lock")
    with writing(paths.home()):
        try:
            lock.acquire(timeout=timeout, poll_interval=0.01)
        except Timeout:
            raise Busy(busy) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def workspace() -> Iterator[None]:
    """Held while a run is added, renamed or deleted."""
    with locked("workspace", "Another charlm is keeping the workspace busy: try again.", timeout=30):
        yield

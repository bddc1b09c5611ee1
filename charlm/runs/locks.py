"""File locks, which the system frees when a process dies. They live outside the run folders, so that those can move."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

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
def probing(key: str) -> Iterator[None]:
    """As `locked`, without waiting. Those who only ask take turns, or one would take the other for a training."""
    with locked("probing", "", timeout=1), locked(key, "", timeout=0):
        yield


def alive(pid: int, claim: Path) -> bool:
    """Whether the process that wrote the file is still there. A younger one has only inherited its number."""
    import psutil

    try:
        process = psutil.Process(pid)
        return process.status() != psutil.STATUS_ZOMBIE and process.create_time() < claim.stat().st_mtime + 5
    except (psutil.Error, OSError):
        return False


@contextmanager
def workspace() -> Iterator[None]:
    """Held while a run is added, renamed or deleted."""
    with locked("workspace", "Another charlm is keeping the workspace busy: try again.", timeout=30):
        yield

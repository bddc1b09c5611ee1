"""Reading and writing files so that a crash, or another process, never meets half of one."""

import os
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from charlm.errors import CharlmError

T = TypeVar("T")


def patiently(action: Callable[[], T]) -> T:
    """Retry for a second: Windows refuses to replace a file while a reader has it open, and the other way round."""
    for _ in range(20):
        try:
            return action()
        except PermissionError:
            time.sleep(0.05)
    return action()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a full disk or a read-only folder into a sentence."""
    try:
        yield
    except OSError as error:
        raise CharlmError(f"Cannot write to {path}: {error.strerror or error}.") from error


def write_atomic(path: Path, content: bytes, *, parents: bool = True, durable: bool = False) -> None:
    """Write, then rename. A `durable` file is on the disk before it replaces the old one."""
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}.tmp")
    with writing(path):
        if parents:
            path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with scratch.open("wb") as file:
                file.write(content)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            patiently(lambda: scratch.replace(path))
        finally:
            scratch.unlink(missing_ok=True)


def drop_scratch(*folders: Path) -> None:
    """Delete what a killed process left of its atomic writes. The caller makes sure that none is under way."""
    for folder in folders:
        for scratch in folder.glob(".*.*.tmp"):  # not those of files without a suffix: commands, which come at any time
            with suppress(OSError):
                scratch.unlink()

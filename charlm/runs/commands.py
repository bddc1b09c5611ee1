"""Wishes for a training run, and how far its final loss is: files in its folder, which any process can reach."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Literal

from charlm.errors import CharlmError
from charlm.files import patiently, write_atomic, writing

Ending = Literal["paused", "stopped"]
_ENDINGS: tuple[Ending, ...] = ("stopped", "paused")


def ask_to_end(folder: Path, ending: Ending) -> None:
    with writing(folder):
        (folder / f".{ending}").touch()


def ending_asked(folder: Path) -> Ending | None:
    return next((ending for ending in _ENDINGS if (folder / f".{ending}").exists()), None)


def forget_ending(folder: Path) -> None:
    with writing(folder):
        for name in (*_ENDINGS, "measured"):
            patiently(partial((folder / f".{name}").unlink, missing_ok=True))


def ask_for_rate(folder: Path, lr: float) -> None:
    write_atomic(folder / ".lr", repr(lr).encode(), parents=False)


def rate_asked(folder: Path) -> float | None:
    with suppress(OSError, ValueError):
        return float((folder / ".lr").read_bytes())
    return None


def tell_measured(folder: Path, share: float) -> None:
    """How far the final loss is. It only informs, so it may fail."""
    with suppress(CharlmError):
        write_atomic(folder / ".measured", repr(share).encode(), parents=False)


def share_measured(folder: Path) -> float | None:
    with suppress(OSError, ValueError):
        return float((folder / ".measured").read_bytes())
    return None

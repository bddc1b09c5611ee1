"""`run.json`: what a run is, and how far it has come."""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from charlm.config import Settings
from charlm.errors import CharlmError
from charlm.files import patiently, write_atomic

FORMAT = 1
Status = Literal["queued", "running", "paused", "finished", "stopped", "interrupted", "diverged", "failed"]
ACTIVE = ("queued", "running")
RESUMABLE = ("paused", "stopped", "interrupted", "failed")


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class Data(_Stored):
    """The corpus, as far as a run knows it without its text."""

    name: str
    source: str | None  # the built-in's name; None for the user's own
    kind: Literal["items", "text"]
    hash: str = Field(pattern="^[0-9a-f]{64}$")
    encoding: str | None
    column: str | None
    vocab_size: int
    splits: dict[str, int]  # targets
    characters: dict[str, int]  # what those targets spell
    bigram_loss: float  # of the counted bigram, on the validation split


class Parent(_Stored):
    """The run that this one continues, and how much training the weights had behind them, through all ancestors."""

    id: str
    step: int
    steps: int
    seconds: float
    tokens: float


class Record(_Stored):
    format: int = FORMAT
    id: str = Field(pattern="^[0-9a-z-]{1,64}$")  # lasts through renaming
    created: float  # Unix time
    preset: str
    settings: Settings
    seed: int = Field(ge=0)
    device: Literal["cpu", "cuda", "mps"]
    data: Data
    parameters: int
    tokens_per_step: float  # targets in a batch; the mean, where rows of items differ
    max_snapshots: int = Field(ge=1)  # 1 keeps only the result
    parent: Parent | None = None
    tags: dict[str, str] = {}  # such as the sweep or ladder that it belongs to
    notes: tuple[str, ...] = ()  # what was decided for the user
    status: Status = "queued"
    owner: int | None = None  # the process whose queue holds it
    message: str | None = None  # why it diverged or failed
    step: int = 0
    rate_changes: tuple[tuple[int, float], ...] = ()  # (step, lr)
    result_step: int | None = None
    train_loss: float | None = None
    val_loss: float | None = None
    train_seconds: float = 0.0
    tokenizer: dict[str, Any] = Field(repr=False)


def read_record(folder: Path) -> Record:
    file = folder / "run.json"
    try:
        stat = patiently(file.stat)
        return _parse(file, stat.st_mtime_ns, stat.st_size, stat.st_ino)
    except OSError as error:
        problem = f"is damaged: run.json cannot be read ({error.strerror})" if folder.exists() else "no longer exists"
        raise CharlmError(f"The run {folder.name!r} {problem}.") from None


@lru_cache(maxsize=2048)
def _parse(file: Path, *_version: int) -> Record:
    return parse_record(patiently(file.read_bytes), file.parent.name)


def parse_record(content: bytes, name: str) -> Record:
    try:
        fields = json.loads(content)
        if fields["format"] > FORMAT:
            raise CharlmError(
                f"The run {name!r} comes from a newer charlm (format {fields['format']}): upgrade to open it."
            )
        return Record.model_validate(fields)
    except (ValueError, ValidationError, KeyError, TypeError, RecursionError):
        raise CharlmError(f"The run {name!r} is damaged: its run.json is not a valid record.") from None


def write_record(folder: Path, record: Record) -> None:
    write_atomic(folder / "run.json", record.model_dump_json().encode(), parents=False, durable=True)


def update_record(folder: Path, **changes: object) -> Record:
    """The caller holds the run's lock."""
    record = read_record(folder).model_copy(update=changes)
    write_record(folder, record)
    return record

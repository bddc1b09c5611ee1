"""`run.json`: what a run is, and how far it has come."""

import math
import uuid
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from charlm.config import Settings
from charlm.errors import CharlmError
from charlm.families.recipes import SMALL_BOUNDS
from charlm.files import patiently, write_atomic
from charlm.runs import outcome
from charlm.runs.bounds import Amount, Count, Label, Loss

FORMAT = 3  # a new setting raises it, so that an older release asks for an upgrade and reports no damage
Status = Literal["queued", "running", "paused", "finished", "stopped", "interrupted", "diverged", "failed"]
LOGITS = 64
ACTIVE = ("queued", "running")
RESUMABLE = ("paused", "stopped", "interrupted", "failed")


def new_id() -> str:
    return uuid.uuid4().hex[:12]


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class Data(_Stored):
    """The corpus, as far as a run knows it without its text."""

    name: Label
    source: Label | None  # the built-in's name; None for the user's own
    kind: Literal["items", "text", "sound"]
    hash: str = Field(pattern="^[0-9a-f]{64}$")
    encoding: str | None
    column: str | None
    header: bool | None = None  # as the user set it
    paragraphs: bool = False  # its items have several lines
    files: tuple[Label, ...] = ()  # their names, if the user gave several
    vocab_size: Count
    splits: dict[str, Count]  # targets
    characters: dict[str, Count]  # what those targets spell
    bigram_loss: Loss  # of the counted bigram, on the validation split

    @property
    def listed(self) -> bool:
        return self.kind == "items"

    @property
    def unit(self) -> str:
        """What `characters` counts."""
        return "sample" if self.kind == "sound" else "character"

    @property
    def may_be_small(self) -> bool:
        """Whether a preset could size itself to it. Even a long list can have few different items."""
        return not self.source and (self.listed or self.splits["train"] < SMALL_BOUNDS[1])

    @model_validator(mode="after")
    def _has_its_splits(self) -> Self:
        wanted = {"train", "val", "test"} if self.kind == "items" else {"train", "val"}
        for counts in (self.splits, self.characters):
            filled = {name for name, count in counts.items() if count}
            if set(counts) != {"train", "val", "test"} or filled != wanted:
                raise ValueError("the splits do not fit the kind of corpus")
        return self


class Parent(_Stored):
    """The run that this one continues, and how much training the weights had behind them, through all ancestors."""

    id: str
    step: Count
    steps: Count
    seconds: Amount
    tokens: Amount
    gained: tuple[Count, ...] = ()  # the ids of the tokens that it did not have
    earlier_loss: Loss | None = None  # its loss on the corpus that is this run's `earlier[0]`


class Outputs(_Stored):
    """Some logits of one snapshot, as the charlm that trained it computed them."""

    step: Count
    logits: Annotated[tuple[float, ...], Field(min_length=LOGITS, max_length=LOGITS)]


class _Version(_Stored):
    format: int = Field(ge=1)


class Record(_Stored):
    format: int = FORMAT
    id: str = Field(pattern="^[0-9a-z-]{1,64}$")  # lasts through renaming
    created: float = Field(ge=0, le=9e9)  # Unix time
    preset: Label
    settings: Settings
    seed: int = Field(ge=0, lt=2**63)
    device: Literal["cpu", "cuda", "mps"]
    data: Data
    parameters: Count = Field(gt=0)
    tokens_per_step: float = Field(gt=0, le=1e10)  # targets in a batch; the mean, where rows of items differ
    max_snapshots: int = Field(ge=1, le=1000)  # 1 keeps only the result
    parent: Parent | None = None
    earlier: tuple[Data, ...] = ()  # the other corpora that its ancestors were trained on, the latest first
    tags: dict[str, str] = {}  # such as the sweep or ladder that it belongs to
    notes: tuple[str, ...] = ()  # what was decided for the user
    status: Status = "queued"
    owner: int | None = Field(default=None, gt=0, lt=2**31)  # the process whose queue holds it
    message: str | None = None  # why it diverged or failed, or that it finished and learned nothing
    judged: bool = False  # whether status and message allow for a blow-up, as they do from format 3 on
    step: Count = 0
    rate_changes: tuple[tuple[Count, Annotated[float, Field(gt=0, le=1e12)]], ...] = ()  # (step, lr)
    result_step: Count | None = None
    train_loss: Loss | None = None
    val_loss: Loss | None = None
    val_margin: Loss | None = None  # half its 95% interval, where the validation split is small
    earlier_loss: Loss | None = None  # on the validation split of `earlier[0]`
    outputs: Outputs | None = Field(default=None, repr=False)  # runs before format 3 have none
    train_seconds: Amount = 0.0
    tokenizer: dict[str, Any] = Field(repr=False)

    @property
    def highest_lr(self) -> float:
        return max([self.settings.lr, *(lr for _, lr in self.rate_changes)])

    @property
    def imported(self) -> bool:
        """Whether its weights came from a checkpoint, so that it never took a step here."""
        return self.status == "finished" and not self.step

    @property
    def learned_nothing(self) -> bool:
        return self.status == "finished" and self.message is not None

    @field_validator("format")
    @classmethod
    def _is_current(cls, _stored: int) -> int:
        return FORMAT  # an older record lacks only settings, and their defaults are what it did

    @model_validator(mode="after")
    def _agrees_with_itself(self) -> Self:
        spec, data = self.tokenizer, self.data
        if self.settings.family.hears != (data.kind == "sound"):
            raise ValueError("the model does not fit the kind of corpus")
        expected = (
            "mu-law" if data.kind == "sound" else self.settings.tokenizer,
            0 if data.kind == "items" else None,
            data.vocab_size,
        )
        tokens = spec.get("tokens")
        if (
            not tokens
            or not isinstance(tokens, list)
            or (spec.get("kind"), spec.get("boundary"), len(tokens)) != expected
        ):
            raise ValueError("the vocabulary does not fit the corpus")
        if self.parent and max(self.parent.gained, default=0) >= data.vocab_size:
            raise ValueError("a new token lies outside the vocabulary")
        if max(self.step, self.result_step or 0, *(step for step, _ in self.rate_changes)) > self.settings.steps:
            raise ValueError("a step lies past the end")
        return self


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
    return _judged(parse_record(patiently(file.read_bytes), file.parent.name), file.parent)


def _judged(record: Record, folder: Path) -> Record:
    """Before format 3, a run whose losses stayed finite was called finished, whatever they were."""
    vocab_size, loss = record.data.vocab_size, record.val_loss
    ends_well = (
        loss is not None and loss < outcome.GUESSING * math.log(vocab_size) and record.result_step == record.step
    )
    if record.status != "finished" or record.judged or ends_well:
        return record
    from charlm.runs.metrics import read_history

    try:
        history = read_history(folder)
    except CharlmError:
        return record
    measured = record.train_loss if record.result_step == record.step else None  # on the last weights
    peak = None if loss is None else outcome.blow_up(history, vocab_size, lambda: measured or history.loss[-1])
    if loss is None or peak is not None:
        why = outcome.why_diverged(history, peak, record.highest_lr, record.settings.optimizer)
        return record.model_copy(update={"status": "diverged", "message": why})
    return record.model_copy(update={"message": outcome.why_nothing_learned(history, loss, vocab_size)})


def parse_record(content: bytes, name: str) -> Record:
    try:
        if (version := _Version.model_validate_json(content).format) > FORMAT:
            raise CharlmError(f"The run {name!r} comes from a newer charlm (format {version}): upgrade to open it.")
        return Record.model_validate_json(content)
    except ValidationError:
        raise CharlmError(f"The run {name!r} is damaged: its run.json is not a valid record.") from None


def write_record(folder: Path, record: Record) -> None:
    write_atomic(folder / "run.json", record.model_dump_json().encode(), parents=False, durable=True)


def update_record(folder: Path, **changes: object) -> Record:
    """The caller holds the run's lock."""
    record = read_record(folder).model_copy(update=changes)
    write_record(folder, record)
    return record

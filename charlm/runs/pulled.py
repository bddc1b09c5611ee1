"""Pretrained models in the workspace. Each is one small file, `pretrained/NAME.json`, without the weights."""

import os
import time
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from charlm.arguments import typed
from charlm.errors import CharlmError
from charlm.files import patiently, write_atomic, writing
from charlm.pretrained import memory
from charlm.pretrained.family import PretrainedSettings
from charlm.pretrained.offered import OFFERED, full_id
from charlm.pretrained.record import Record, Source
from charlm.runs import store
from charlm.runs.inspectable import Inspectable
from charlm.runs.locks import workspace
from charlm.runs.record import new_id

if TYPE_CHECKING:
    from torch import nn

    from charlm.data.codec import Codec


class Pulled(Inspectable):
    """A pretrained model. It has one step, 0, and no corpus."""

    def __init__(self, name: str, record: Record) -> None:
        self.name, self.id, self.record, self.source = name, record.id, record, record.source
        self.settings = PretrainedSettings.of(record.design)

    def __repr__(self) -> str:
        return f"<charlm pretrained model {self.name!r}: {self.source.origin}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pulled) and (self.id, self.name, self.source) == (other.id, other.name, other.source)

    def __hash__(self) -> int:
        return hash((self.id, self.source.revision))

    @property
    def label(self) -> str:
        return f"{self.name} (pretrained)"

    @property
    def snapshots(self) -> list[int]:
        return [0]

    @property
    def result_step(self) -> int:
        return 0

    @property
    def tokenizer(self) -> "Codec":
        return _codec(self.source, self.name, self.record.design.vocab_size)

    @typed
    def model(self, step: int | None = None) -> "nn.Module":
        from charlm.pretrained.model import load

        self._check_step(step)
        self.source.check_present(self.name)
        return load(self.source, self.name)

    def shared_model(self, step: int | None = None) -> "nn.Module":
        self._check_step(step)
        return memory.held(self.source, self.model, 4 * self.record.design.parameters)

    def summary(self) -> dict[str, Any]:
        status = "pretrained" if self.source.present else "missing"
        about = {"run": self.name, "status": status, "parameters": self.record.design.parameters, "id": self.id}
        return about | {"source": self.source.origin, "revision": self.source.revision}

    def _check_step(self, step: int | None) -> None:
        if step:
            raise CharlmError(f"{self.name!r} is a pretrained model: it has only step 0, not {step}.")


def _codec(source: Source, name: str, vocab_size: int) -> "Codec":
    def load() -> "Codec":
        source.check_present(name)
        from charlm.pretrained.architecture import reading
        from charlm.pretrained.codec import PretrainedCodec

        with reading(name):
            return PretrainedCodec(source.folder, vocab_size)

    return memory.held((source, "codec"), load)


def scan() -> tuple[list[Pulled], list[store.Damaged]]:
    """The pretrained models, newest first, and the files that do not open."""
    found, damaged = [], []
    for file in store.pretrained_files():
        try:
            stat = patiently(file.stat)
            found.append(_read(file, stat.st_mtime_ns, stat.st_ino))
        except (OSError, ValidationError):
            if file.exists():
                why = "is damaged, or comes from a newer charlm: delete it, and pull it again"
                damaged.append(store.Damaged(file.with_suffix(""), f"The pretrained model {file.stem!r} {why}."))
    return sorted(found, key=lambda each: -each.record.created), damaged


@lru_cache(maxsize=256)
def _read(file: Path, *_version: int) -> Pulled:
    return Pulled(file.stem, Record.model_validate_json(patiently(file.read_bytes)))


def listed() -> list[Pulled]:
    return scan()[0]


def open_model(name: str) -> Inspectable:
    """A run or a pretrained model, by its name, its id or the id that was pulled. `latest` is the user's newest run."""
    found, damaged = scan()
    if broken := next((each for each in damaged if each.name == name), None):
        raise CharlmError(broken.problem)
    try:
        return next((each for each in found if name in (each.name, each.id)), None) or store.open_run(name)
    except CharlmError:
        origin = full_id(name)
        if same := next((each for each in found if each.source.origin == origin), None):
            return same
        if origin in OFFERED:
            raise CharlmError(f"{name!r} is not here yet: `charlm pull {origin}` downloads it.") from None
        raise


@typed
def open_run(name: str) -> Any:
    """`open_model` for a user's program, which knows whether the name is a `Run`'s or a `Pulled`'s."""
    return open_model(name)


@typed
def pull(
    model: str | os.PathLike[str], name: str | None = None, progress: Callable[[int, int], object] = lambda *_: None
) -> Pulled:
    """Add a causal language model, by its Hugging Face id or its folder. `progress` gets the bytes so far, and in all.

    A model that is here already keeps its revision, and gets only the files that are missing.
    """
    from charlm.pretrained import hub
    from charlm.pretrained.model import load, measure

    folder = os.path.expanduser(model)  # noqa: PTH111 - these two take any string, and `Path` does not
    local = os.path.isdir(folder)  # noqa: PTH112
    origin = str(Path(folder).resolve()) if local else full_id(os.fspath(model))
    if not local:
        hub.check_id(origin)
    known = next((each for each in listed() if each.source.origin == origin and name in (None, each.name)), None)
    if known:
        name = known.name
    elif name is None:
        name = _near(Path(origin).name.lower())
    else:
        name = store.free_name(name)

    if local:
        source = hub.from_folder(Path(origin))
    elif known and known.source.present:
        source = known.source
    else:
        source = hub.from_hub(origin, known.source.revision if known else None, progress)
    weights = 2 * source.bytes  # at most: those in 16 bits are widened
    design = measure(memory.held(source, lambda: load(source, origin), weights), origin)
    _codec(source, name, design.vocab_size)
    id, created = (known.id, known.record.created) if known else (new_id(), time.time())
    with workspace():
        name = known.name if known else store.free_name(name)
        return _save(name, Record(id=id, created=created, source=source, design=design))


def adopt(name: str, record: Record) -> Pulled:
    """Add the record that a talk brought, unless that revision is here. Nothing is downloaded."""
    with workspace():
        if same := next((each for each in listed() if each.source == record.source), None):
            return same
        return _save(_near(name), record.model_copy(update={"id": new_id(), "created": time.time()}))


def delete(name: str) -> None:
    """The weights stay: the cache is shared with other programs, and a folder is the user's."""
    with workspace(), writing(store.pretrained_folder()):
        _file(name).unlink(missing_ok=True)


def _near(name: str) -> str:
    """That name if it is free, and else one like it."""
    try:
        return store.free_name(name)
    except CharlmError:
        return store.free_name(None, name)


def _save(name: str, record: Record) -> Pulled:
    write_atomic(_file(name), record.model_dump_json().encode(), durable=True)
    return Pulled(name, record)


def _file(name: str) -> Path:
    return store.pretrained_folder() / f"{name}.json"

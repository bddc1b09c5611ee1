"""A run as one zip file. An archive comes from someone else: only known files are read, and each is checked."""

import json
import re
import uuid
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import IO

from charlm.data import store as corpora
from charlm.data.corpus import Corpus
from charlm.errors import CharlmError
from charlm.files import patiently, writing
from charlm.runs import store
from charlm.runs.metrics import METRICS, read_history
from charlm.runs.record import ACTIVE, Record, parse_record, write_record
from charlm.runs.run import Run
from charlm.runs.snapshots import RESUME, snapshot_file
from charlm.sizes import size

MAX_BYTES, MAX_FILES = 1_000_000_000, 1000  # unpacked
ABOUT, CORPUS = "about.json", "corpus.json"
_RUN_FILE = re.compile(rf"{re.escape(METRICS)}|{re.escape(RESUME)}|snapshots/[0-9]{{8}}\.safetensors")


def contents(run: Run, corpus: bool = False) -> list[str]:
    """What an export holds, in words."""
    own = f"the corpus {run.data.name}, whole" if _holds_corpus(run, corpus) else None
    held = [
        f"the settings, the name of the corpus ({run.data.name}) and the vocabulary with its counts",
        f"{len(run.snapshots)} snapshots of the weights",
        "the loss curves, and the samples written while training",
        "the state to resume from" if (run.folder / RESUME).exists() else None,
    ]
    return [what for what in (*held, own) if what]


def _holds_corpus(run: Run, asked: bool) -> bool:
    return asked and run.corpus() is not None


def export_run(run: Run, file: Path | str | IO[bytes], corpus: bool = False) -> list[str]:
    """Write the archive, and return `contents`. The corpus is left out unless asked for, and no file is replaced."""
    if isinstance(file, Path | str):
        path = Path(file)
        with writing(path), path.open("xb") as opened:
            try:
                return export_run(run, opened, corpus)
            except BaseException:
                opened.close()
                path.unlink()
                raise
    if run.status in ACTIVE:
        raise CharlmError(f"The run {run.name!r} is still {run.status}: pause it, or let it end, before exporting.")
    if corpus:
        run.dataset()  # says so if the corpus is not here
    held = contents(run, corpus)
    record = run.record.model_copy(update={"status": run.status, "owner": None})
    if record.status == "failed":  # its message can name a folder
        record = record.model_copy(update={"message": "Training failed."})
    files = [run.folder / METRICS, run.folder / RESUME, *(snapshot_file(run.folder, step) for step in run.snapshots)]
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(ABOUT, json.dumps({"name": run.name, "holds": held}, indent=2))
        archive.writestr("run.json", record.model_dump_json())
        for path in filter(Path.exists, files):
            method = zipfile.ZIP_STORED if path.suffix == ".safetensors" else None  # weights hardly shrink
            archive.writestr(path.relative_to(run.folder).as_posix(), patiently(path.read_bytes), method)
        if corpus:
            archive.writestr(CORPUS, json.dumps(asdict(run.dataset().corpus), ensure_ascii=False))
    return held


def import_run(file: Path | str | IO[bytes], name: str | None = None) -> Run:
    """Add an archive's run. It keeps its name and its id unless they are taken; a `name` that is taken is refused."""
    label = Path(file).name if isinstance(file, Path | str) else "The file"
    with _opened(file, label) as archive:
        members = _checked_members(archive, label)
        given = str(json.loads(archive.read(ABOUT))["name"]) if ABOUT in members else "imported"
        record = _as_imported(parse_record(archive.read("run.json"), given))
        with suppress(CharlmError):
            name = store.free_name(given) if name is None else name
        with store.adding(name, given) as (draft, folder):
            if any(run.id == record.id for run in (*store.list_runs(cells=True), *store.examples())):
                record = record.model_copy(update={"id": uuid.uuid4().hex[:12]})
            write_record(draft, record)
            for member in filter(_RUN_FILE.fullmatch, members):
                (draft / member).write_bytes(archive.read(member))
            _check_run(Run(draft), label)
            if CORPUS in members:
                corpora.keep(_corpus(json.loads(archive.read(CORPUS)), record, label))
    return Run(folder)


@contextmanager
def _opened(file: Path | str | IO[bytes], label: str) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(file) as archive:
            yield archive
    except OSError as error:
        raise CharlmError(f"Cannot read {label}: {error.strerror or error}.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError, AttributeError, RuntimeError):
        raise CharlmError(f"{label} is not a whole charlm run archive.") from None


def _checked_members(archive: zipfile.ZipFile, label: str) -> set[str]:
    entries = [entry for entry in archive.infolist() if not entry.is_dir()]
    if len(entries) > MAX_FILES or sum(entry.file_size for entry in entries) > MAX_BYTES:
        raise CharlmError(f"{label} unpacks to more than the limit of {MAX_BYTES / 1e9:.0f} GB in {MAX_FILES:,} files.")
    for entry in entries:
        known = entry.filename in ("run.json", ABOUT, CORPUS) or _RUN_FILE.fullmatch(entry.filename)
        if not known or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise CharlmError(f"{label} is not a charlm run archive: it holds {entry.filename[:80]!r}.")
    return {entry.filename for entry in entries}


def _as_imported(record: Record) -> Record:
    status = "interrupted" if record.status in ACTIVE else record.status
    return record.model_copy(update={"owner": None, "status": status, "tags": {}})  # a cell would stay out of lists


def _check_run(draft: Run, label: str) -> None:
    """The settings must fit the stored weights before a model is built, or they could ask for any memory."""
    try:
        parameters = size(draft.settings, draft.tokenizer.vocab_size).parameters
        sizes = [snapshot_file(draft.folder, step).stat().st_size for step in draft.snapshots]
        if parameters != draft.record.parameters or 4 * parameters > min(sizes, default=MAX_BYTES):
            raise CharlmError("its weights do not fit its settings.")
        read_history(draft.folder)
        for step in {*draft.snapshots, draft.record.result_step} - {None}:
            draft.model(step)
    except CharlmError as error:
        raise CharlmError(
            f"{label} is damaged: {str(error).rpartition(': ')[2].replace(draft.name, 'in it')}"
        ) from None


def _corpus(fields: dict, record: Record, label: str) -> Corpus:
    corpus = Corpus(**{**fields, "notes": tuple(fields["notes"])})
    if corpus.hash != record.data.hash:
        raise CharlmError(f"{label} is damaged: its corpus is not the one that its run was trained on.")
    return corpus

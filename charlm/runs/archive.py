"""A run as one zip file. An archive comes from someone else: only known files are read, and each is checked."""

import json
import re
import time
import zipfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO

from pydantic import BaseModel

from charlm.data import store as corpora
from charlm.data.audio import stored
from charlm.data.corpus import Corpus
from charlm.data.reading import check_size
from charlm.data.sources import credit
from charlm.errors import CharlmError
from charlm.files import patiently, writing
from charlm.own import trust
from charlm.runs import store, zips
from charlm.runs.metrics import METRICS, without_samples
from charlm.runs.record import ACTIVE, RESUMABLE, Data, Record, new_id, parse_record, write_record
from charlm.runs.run import Run
from charlm.runs.snapshots import RESUME, load_weights, snapshot_file

MAX_BYTES, MAX_FILES = 1_000_000_000, 1000  # unpacked
ABOUT, RECORD, CORPUS = "about.json", "run.json", "corpus.json"
# Parsed JSON takes many times its size in memory.
MAX_JSON = {ABOUT: 1_000_000, RECORD: 10_000_000, METRICS: 100_000_000, CORPUS: 200_000_000}
_RUN_FILE = re.compile(rf"{re.escape(METRICS)}|{re.escape(RESUME)}|snapshots/[0-9]{{8}}\.safetensors")


class _About(BaseModel, defer_build=True):
    name: str
    holds: list[str] = []


class _Text(BaseModel, defer_build=True):
    """All else about the corpus is in the record."""

    text: str


def contents(run: Run, corpus: bool = False, samples: bool = False) -> list[str]:
    """What an export holds, in words."""
    sound, makers = run.data.kind == "sound", credit(*(data.source for data in (run.data, *run.record.earlier)))
    written = not (sound or _private(run, corpus or samples))
    held = [
        f"the settings, the name of the corpus ({run.data.name}) and the vocabulary with its counts",
        "the labels of the recordings" if sound and run.tokenizer.spec()["words"] else None,
        f"the model's code, {code.name}" if (code := run.settings.family.code) else None,
        *(f"the name of a corpus that it was trained on before ({data.name})" for data in run.record.earlier),
        f"{len(run.snapshots)} snapshots of the weights" + ", which can imitate the recordings" * sound,
        "the loss curves" + ", and the samples written while training" * written,
        "the state to resume from" if _resumes(run) else None,
        f"the corpus {run.data.name}, whole" if corpus and run.corpus() is not None else None,
        makers and f"a credit, to keep with it: {makers}",
    ]
    return [what for what in held if what]


def _private(run: Run, shared: bool) -> bool:
    """Whether the samples stay here with the user's own corpus, parts of which they can repeat word for word."""
    return any(data.source is None for data in (run.data, *run.record.earlier)) and not shared


def _resumes(run: Run) -> bool:
    return run.status in RESUMABLE and (run.folder / RESUME).exists()


def export_run(run: Run, file: Path | str | IO[bytes], corpus: bool = False, samples: bool = False) -> list[str]:
    """Write the archive, and return `contents`. No file is replaced.

    The corpus is left out unless asked for. The samples of a user's own go in with it, or with `samples`.
    """
    if isinstance(file, Path | str):
        path = Path(file)
        with writing(path), path.open("xb") as opened:
            try:
                return export_run(run, opened, corpus, samples)
            except BaseException:
                with suppress(OSError):  # on a full disk, closing fails too
                    opened.close()
                path.unlink()
                raise
    if run.status in ACTIVE:
        raise CharlmError(f"The run {run.name!r} is still {run.status}: pause it, or let it end, before exporting.")
    if store.disk_bytes(run) > MAX_BYTES:
        raise CharlmError(f"The run {run.name!r} is larger than an archive's limit of {MAX_BYTES / 1e9:.0f} GB.")
    whole = run.dataset().corpus if corpus else None  # says so if the corpus is not here
    _check_run(run)  # now, and not only on the other computer
    held = contents(run, corpus, samples)
    record = run.record.model_copy(update={"status": run.status, "owner": None})
    if record.status == "failed":  # its message can name a folder
        record = record.model_copy(update={"message": "Training failed."})
    weights = [snapshot_file(run.folder, step) for step in run.snapshots] + [run.folder / RESUME] * _resumes(run)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(ABOUT, _About(name=run.name, holds=held).model_dump_json(indent=2))
        archive.writestr(RECORD, record.model_dump_json())
        if (run.folder / METRICS).exists():
            lines = patiently((run.folder / METRICS).read_bytes)
            archive.writestr(METRICS, without_samples(lines) if _private(run, corpus or samples) else lines)
        for path in weights:  # which hardly shrink
            archive.writestr(path.relative_to(run.folder).as_posix(), patiently(path.read_bytes), zipfile.ZIP_STORED)
        if whole is not None:
            sound = whole.kind == "sound"
            archive.writestr(CORPUS, stored.to_json(whole) if sound else _Text(text=whole.text).model_dump_json())
    return held


def import_run(file: Path | str | IO[bytes], name: str | None = None, cell: bool = False, trusted: bool = False) -> Run:
    """Add an archive's run. It keeps its name and its id unless they are taken; a `name` that is taken is refused.

    A `cell` comes with its sweep or ladder, and goes on belonging to it. Code runs only once it is `trusted`.
    """
    label = Path(file).name if isinstance(file, Path | str) else "The file"
    with zips.opened(file, label, "run archive") as archive:
        members = _members(archive, label)

        def read(member: str) -> bytes:
            return zips.read(archive, member, MAX_JSON.get(member, MAX_BYTES))

        given = _About.model_validate_json(read(ABOUT)).name[:100] if ABOUT in members else "imported"
        record = _as_imported(parse_record(read(RECORD), given), cell)
        if unknown := sorted(member for member in members - set(MAX_JSON) if not _RUN_FILE.fullmatch(member)):
            raise CharlmError(f"{label} needs a newer charlm, so upgrade to open it: it holds {unknown[0][:80]!r}.")
        with suppress(CharlmError):
            name = store.free_name(given) if name is None else name
        with store.adding(name, given) as (draft, folder):
            if any(run.id == record.id for run in (*store.list_runs(cells=True), *store.examples())):
                record = record.model_copy(update={"id": new_id()})
            write_record(draft, record)
            for member in filter(_RUN_FILE.fullmatch, members):
                (draft / member).write_bytes(read(member))
            if trusted and (code := record.settings.family.code):
                trust.trust(code)
            try:
                _check_run(Run(draft))
            except CharlmError as error:
                _, damaged, cause = str(error).replace(draft.name, folder.name).rpartition("is damaged: ")
                raise CharlmError(f"{label} {damaged or 'is refused: '}{cause}") from None
            if CORPUS in members:
                corpora.keep(_corpus(read(CORPUS), record.data, label))
    return Run(folder)


def corpus_in(file: IO[bytes]) -> Corpus | None:
    """The corpus of an archive, without its run."""
    with zips.opened(file, "The file", "run archive") as archive:
        if CORPUS not in archive.namelist():
            return None
        record, content = (zips.read(archive, member, MAX_JSON[member]) for member in (RECORD, CORPUS))
        return _corpus(content, parse_record(record, "in the file").data, "The file")


def _members(archive: zipfile.ZipFile, label: str) -> set[str]:
    if len(archive.filelist) > MAX_FILES or zips.unpacked_size(archive) > MAX_BYTES:
        raise CharlmError(f"{label} unpacks to more than the limit of {MAX_BYTES / 1e9:.0f} GB in {MAX_FILES:,} files.")
    return {entry.filename for entry in archive.filelist if not entry.filename.endswith("/")}


def _as_imported(record: Record, cell: bool) -> Record:
    status = "interrupted" if record.status in ACTIVE else record.status
    created = min(record.created, time.time())  # from a clock that is ahead, it would stay `latest`
    tags = record.tags if cell else {}  # they keep a run out of the lists
    return record.model_copy(update={"owner": None, "status": status, "created": created, "tags": tags})


def _check_run(run: Run) -> None:
    """The settings must fit the stored weights before a model is built, or they could ask for any memory."""
    record, damaged = run.record, f"The run {run.name!r} is damaged"
    parameters = run.settings.family.size(run.tokenizer.vocab_size).parameters
    sizes = [snapshot_file(run.folder, step).stat().st_size for step in run.snapshots]
    if parameters != record.parameters or 4 * parameters > max(sizes, default=MAX_BYTES):
        raise CharlmError(f"{damaged}: its weights do not fit its settings.")
    if run.history().step > run.settings.steps or max(run.snapshots, default=0) > run.settings.steps:
        raise CharlmError(f"{damaged}: it holds more steps than its settings ask for.")
    if record.result_step not in (None, *run.snapshots):
        raise CharlmError(f"{damaged}: it has no snapshot at step {record.result_step}.")
    code = run.settings.family.code
    runnable = not code or trust.is_trusted(code)  # else `check_code` makes up for it, before any model is used
    for step in run.snapshots:
        weights = run.load(step).state_dict() if runnable else load_weights(run.folder, step)
        if not all(tensor.isfinite().all() for tensor in weights.values()):
            raise CharlmError(f"{damaged}: the weights of step {step} are not finite.")
    if runnable:
        run.check_outputs()


def _corpus(content: bytes, data: Data, label: str) -> Corpus:
    corpus: Corpus
    if data.kind == "sound":
        corpus = replace(stored.from_fields(json.loads(content)), name=data.name, source=data.source)
    else:
        text = _Text.model_validate_json(content).text
        plain = Corpus(data.name, data.kind, text, data.source, data.encoding, data.column)
        corpus = plain if plain.hash == data.hash else replace(plain, repeats=True)  # the hash holds the split's rule
    if corpus.hash != data.hash:
        raise CharlmError(f"{label} is damaged: its corpus is not the one that its run was trained on.")
    if data.kind != "sound":
        check_size(corpus)
    return corpus

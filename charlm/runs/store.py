"""The workspace's runs: finding, adding, renaming and deleting them."""

import itertools
import re
import shutil
import unicodedata
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from charlm import paths
from charlm.arguments import typed
from charlm.errors import CharlmError
from charlm.files import patiently, writing
from charlm.runs.locks import locked, probing, workspace
from charlm.runs.record import ACTIVE, new_id, update_record
from charlm.runs.run import Run

CELL = "cell"  # the tag of a run that is only one of the many results of a sweep or ladder
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?|latest", re.IGNORECASE)  # by Windows, and by the URL


@dataclass(frozen=True)
class Damaged:
    """A folder in the workspace that does not open as a run."""

    folder: Path
    problem: str

    @property
    def name(self) -> str:
        return self.folder.name


def runs_folder() -> Path:
    return paths.home() / "runs"


def pretrained_folder() -> Path:
    return paths.home() / "pretrained"


def pretrained_files() -> list[Path]:
    """Those of `charlm.runs.pulled`, whose names no run can have."""
    return list(pretrained_folder().glob("[!.]*.json"))


def _folders(parent: Path) -> list[Path]:
    """Without links to each other, which would be the same run twice."""
    folders = [folder for folder in parent.glob("[!.]*") if folder.is_dir()]
    return [each for each in folders if not each.is_symlink() or each.resolve().parent != parent.resolve()]


def scan() -> tuple[list[Run], list[Damaged]]:
    """The user's runs, newest first, and the folders that do not open."""
    found, damaged = [], []
    for folder in _folders(runs_folder()):
        try:
            run = Run(folder)
            found.append((run.record.created, run))
        except CharlmError as error:
            if folder.exists():
                damaged.append(Damaged(folder, str(error)))
    runs = [run for _, run in sorted(found, key=lambda pair: -pair[0])]
    for copy in _copies(runs):
        try:
            runs[runs.index(copy)] = _with_own_id(copy)
        except CharlmError:
            runs.remove(copy)
            why = "is a copy of another run, and opens once neither is training and the workspace is writable"
            damaged.append(Damaged(copy.folder, f"The run {copy.name!r} {why}."))
    return runs, damaged


def _copies(runs: list[Run]) -> list[Run]:
    """Folders copied by hand: they have the id of an example, or of a run whose files have been here for longer."""

    def arrived(run: Run) -> int:
        with suppress(OSError, ValueError):
            return min(file.stat().st_ctime_ns for file in _files(run))
        return 0

    by_id: dict[str, list[Run]] = {}
    for run in runs:
        by_id.setdefault(run.id, []).append(run)
    shipped = {folder.name for folder in _folders(paths.bundled() / "examples")}
    copies = [run for id in shipped & set(by_id) for run in by_id.pop(id)]
    return copies + [run for same in by_id.values() if len(same) > 1 for run in sorted(same, key=arrived)[1:]]


def _with_own_id(copy: Run) -> Run:
    with probing(copy.id):
        if Run(copy.folder) == copy:  # else another process has seen to it
            update_record(copy.folder, id=new_id())
    return Run(copy.folder)


@typed
def list_runs(cells: bool = False) -> list[Run]:
    """The user's runs, newest first. The cells of sweeps would bury the others, and come only when asked for."""
    return [run for run in scan()[0] if cells or CELL not in run.tags]


def examples() -> list[Run]:
    return [Run(folder) for folder in sorted(_folders(paths.bundled() / "examples"))]


def open_run(name: str) -> Run:
    """A run by its name or id, the user's own before the examples. `latest` is the user's newest."""
    wanted = unicodedata.normalize("NFC", name)
    for folder in _folders(runs_folder()):
        if unicodedata.normalize("NFC", folder.name) == wanted:
            return Run(folder)
    runs = list_runs(cells=name != "latest")
    for run in runs[:1] if name == "latest" else runs + examples():
        if name in (run.id, run.name, "latest"):
            return run
    if any(file.stem == wanted for file in pretrained_files()):
        raise CharlmError(f"{name!r} is a pretrained model, and this needs a run that charlm has trained.")
    if name.endswith(".py"):
        raise CharlmError(f"{name!r} is a model's file, and this needs a run of it: `charlm runs` lists them.")
    raise CharlmError(f"There is no run {name!r}: `charlm runs` lists them.")


def free_name(name: str | None, stem: str = "run") -> str:
    """`name`, if it can be a new folder's on every system; without one, the stem and the first free number."""
    names = [entry.name for entry in runs_folder().glob("*")] + [file.stem for file in pretrained_files()]
    taken = {unicodedata.normalize("NFC", each).casefold() for each in names}
    if name is None:
        stem = re.sub(r"[^\w.-]+", "-", stem.replace("+", "")).strip(".-")[:40] or "run"  # 1e+06 is not 1e-06
        return next(free for n in itertools.count(1) if (free := f"{stem}-{n}").casefold() not in taken)
    name = unicodedata.normalize("NFC", name)
    if not (0 < len(name) <= 60 and name.isprintable()) or re.search(r'[<>:"/\\|?*]|^[. ]|[. ]$', name):
        rule = 'use 1 to 60 characters, none of < > : " / \\ | ? *, and no full stop or space at either end'
        raise CharlmError(f"{name!r} cannot be a run's name: {rule}.")
    if _RESERVED.fullmatch(name):
        raise CharlmError(f"{name!r} cannot be a run's name: it is reserved.")
    if name.casefold() in taken:
        raise CharlmError(f"The name {name!r} is taken by another run.")
    return name


@contextmanager
def adding(name: str | None, stem: str) -> Iterator[tuple[Path, Path]]:
    """A hidden draft folder to fill, and the folder that it becomes if all goes well."""
    with workspace(), writing(runs_folder()):
        for leftover in runs_folder().glob(".draft-*"):  # of a process that was killed
            shutil.rmtree(leftover, ignore_errors=True)
        folder, draft = runs_folder() / free_name(name, stem), _draft()
        (draft / "snapshots").mkdir(parents=True)
        try:
            yield draft, folder
            patiently(lambda: draft.rename(folder))
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _draft() -> Path:
    return runs_folder() / f".draft-{uuid.uuid4().hex}"


@contextmanager
def _at_rest(run: Run | Damaged, verb: str) -> Iterator[None]:
    if isinstance(run, Damaged):
        yield
        return
    busy = f"The run {run.name!r} cannot be {verb} while it trains or is queued: stop it first."
    if run.example:
        raise CharlmError(f"The example {run.name!r} ships with charlm, and cannot be {verb}.")
    if run.status in ACTIVE:
        raise CharlmError(busy)
    with locked(run.id, busy):
        yield


def rename(run: Run, name: str) -> Run:
    with workspace(), _at_rest(run, "renamed"), writing(runs_folder()):
        folder = runs_folder() / (name if name.casefold() == run.name.casefold() else free_name(name))
        patiently(lambda: run.folder.rename(folder))
    return Run(folder)


def delete(*runs: Run | Damaged) -> None:
    """Delete runs, and the corpora that no other run uses."""
    with workspace(), writing(runs_folder()):
        try:
            for run in runs:
                with _at_rest(run, "deleted"):
                    gone = patiently(lambda: run.folder.rename(_draft()))  # noqa: B023 - at once, for other processes
                shutil.rmtree(gone, ignore_errors=True)
        finally:
            drop_unused_corpora()


def drop_unused_corpora() -> None:
    """The caller holds the workspace. A run that does not open keeps its corpus; if it names none, all of them."""
    from charlm.data import store

    runs, damaged = scan()
    used = {run.data.hash for run in runs}
    for broken in damaged:
        named = []
        with suppress(OSError):
            named = re.findall(r'"hash":\s*"([0-9a-f]{64})"', (broken.folder / "run.json").read_text("latin-1"))
        used.update(named or store.hashes())
    store.keep_only(used)


def _files(run: Run | Damaged) -> list[Path]:
    return [*run.folder.glob("*.*"), *run.folder.glob("snapshots/*")]


def disk_bytes(run: Run | Damaged) -> int:
    total = 0
    for file in _files(run):
        with suppress(OSError):  # a training run replaces its files
            total += file.stat().st_size
    return total

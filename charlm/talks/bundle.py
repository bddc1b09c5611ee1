"""A talk as one zip file: `talk.json`, and an archive of each of the user's runs that it names."""

import io
import re
import zipfile
from typing import IO

from charlm.errors import CharlmError
from charlm.runs import archive, zips
from charlm.runs import store as runs
from charlm.runs.record import ACTIVE
from charlm.runs.run import Run
from charlm.talks import slides, store
from charlm.talks.slides import Talk

MAX_BYTES = 200_000_000  # what the app takes as an upload
MAX_TALK_BYTES = 10_000_000  # the slides alone
TALK = "talk.json"
_RUN = re.compile(r"runs/([0-9a-z-]{1,64})\.zip")


def needed_runs(talk: Talk) -> list[Run]:
    return [run for run in runs.list_runs(cells=True) if any(slide.mentions(run.id) for slide in talk.slides)]


def has_own_corpus(run: Run) -> bool:
    return run.data.source is None and run.corpus() is not None


def contents(talk: Talk, corpora: bool = False) -> list[str]:
    """What the file will hold, in words. Raises if it cannot be made now."""
    needed = needed_runs(talk)
    for run in needed:
        if run.status in ACTIVE:
            raise CharlmError(f"The talk shows the run {run.name!r}, which is still {run.status}: let it end first.")
    _check_size(sum(map(runs.disk_bytes, needed)))
    held = [
        f"The run {run.name}: {'; '.join(archive.contents(run, corpora and has_own_corpus(run)))}" for run in needed
    ]
    return [f"Every slide ({len(talk.slides)}), with its title, its note and any text typed into its view", *held]


def pack(talk: Talk, corpora: bool = False) -> bytes:
    """The file. The user's own corpora go in only if asked for."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as bundle:
        bundle.writestr("contents.txt", "\n".join(contents(talk, corpora)))
        bundle.writestr(TALK, talk.model_dump_json(indent=1))
        for run in needed_runs(talk):
            inner = io.BytesIO()
            archive.export_run(run, inner, corpora and has_own_corpus(run))
            bundle.writestr(f"runs/{run.id}.zip", inner.getvalue())
    _check_size(file.tell())
    return file.getvalue()


def unpack(file: IO[bytes], name: str) -> str:
    """Add the talk, and those of its runs that are not here yet: all of it or nothing. Returns the talk's id."""
    talk, archives = _read(file, name)
    here = {run.id for run in runs.list_runs(cells=True)}
    added: dict[str, Run] = {}
    try:
        for run_id, content in archives.items():
            if run_id not in here:
                added[run_id] = archive.import_run(io.BytesIO(content))
        ids = {run_id: run.id for run_id, run in added.items()}
        talk.slides = [slide.with_runs(ids) for slide in talk.slides]
        return store.create(talk)
    except CharlmError:
        runs.delete(*added.values())
        raise


def _read(file: IO[bytes], name: str) -> tuple[Talk, dict[str, bytes]]:
    """The talk and its runs' archives by id. No name in the file is ever used as a path."""
    with zips.opened(file, name, "talk") as bundle:
        _check_size(zips.unpacked_size(bundle))
        talk = slides.parse(zips.read(bundle, TALK, MAX_TALK_BYTES), name)
        named = filter(None, map(_RUN.fullmatch, bundle.namelist()))
        archives = {run[1]: zips.read(bundle, run[0], MAX_BYTES) for run in named}
        if sum(zips.unpacked_size(zipfile.ZipFile(io.BytesIO(each))) for each in archives.values()) > archive.MAX_BYTES:
            raise CharlmError(f"The runs in {name} unpack to more than the limit of {archive.MAX_BYTES / 1e9:.0f} GB.")
    return talk, archives


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise CharlmError(f"The talk and its runs take {size / 1e6:,.0f} MB; the limit is {MAX_BYTES / 1e6:.0f} MB.")

"""`charlm sample` for a model of sound."""

import re
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from charlm.cli.common import print_json, say, tell
from charlm.errors import CharlmError
from charlm.files import writing

if TYPE_CHECKING:
    from charlm.runs.inspectable import Inspectable


def say_aloud(run: "Inspectable", labels: list[str], folder: Path | None, json: bool, **options: Any) -> None:
    from charlm.data.sources import credit
    from charlm.runs.run import Run

    if not (isinstance(run, Run) and run.settings.family.hears):
        raise CharlmError(f"--label, --seconds and --wav are for sound, and {run.name!r} writes text.")
    if folder is None:
        raise CharlmError(f"{run.name!r} makes sound: name a folder for it with --wav FOLDER.")
    folder, written = folder.expanduser(), []
    if folder.suffix.lower() == ".wav" and not folder.is_dir():
        raise CharlmError(f"--wav takes a folder, such as out/, and not a file's name such as {folder.name}.")
    for speech in run.speak(labels, **options):
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            speech.save(path := _free(folder, speech.labels))
        written.append({"path": str(path), "labels": list(speech.labels)})
    tell(*filter(None, [credit(run.data.source)]))
    if json:
        print_json({"samples": written})
    else:
        say(*(str(each["path"]) for each in written))


def _free(folder: Path, labels: tuple[str, ...]) -> Path:
    """A file that is there already is never replaced."""
    stem = re.sub(r"[^\w#]+", "-", " ".join(labels))[:60].strip("-") or "sound"
    return next(path for take in count(1) if not (path := folder / f"{stem}-{take}.wav").exists())

"""Models' files: finding, reading and starting one."""

import os
import re
from collections.abc import Sequence
from importlib.util import decode_source
from pathlib import Path

from charlm import paths
from charlm.errors import CharlmError
from charlm.files import writing
from charlm.own import trust
from charlm.own.code import MOST_CHARACTERS
from charlm.own.parsing import Parsed, parse

NAMED = "CHARLM_MODELS"  # the variable in which `charlm app --model` passes its files on
TEMPLATES = ("gpt", "wavenet")
VERSION = re.compile(r"(.+\.py)@([0-9a-f]{12})")


def folder() -> Path:
    return paths.home() / "models"


def listed() -> dict[str, Path]:
    """The files for the Preset list, by name. One that `charlm app` was given hides another of its name."""
    named = [Path(each) for each in os.environ.get(NAMED, "").split(os.pathsep) if each]
    return {file.name: file for file in (*sorted(folder().glob("[!._]*.py")), *named)}


def offer(files: Sequence[Path]) -> None:
    """List these files too, for as long as this process runs."""
    for file in files:
        if file.suffix != ".py" or not file.is_file():
            raise CharlmError(f"There is no model's file {file}: `charlm new FILE.py` writes one.")
        if any(other.name == file.name and other != file for other in files):
            raise CharlmError(
                f"Two of the files are called {file.name}: rename one, so that the list can tell them apart."
            )
    os.environ[NAMED] = os.pathsep.join(str(file.absolute()) for file in files)


def is_model(name: str) -> bool:
    return name.endswith(".py") or bool(VERSION.fullmatch(name))


def read(name: str | Path) -> Parsed:
    """A file by its path or its name in the list, or a trusted source by its version."""
    if version := VERSION.fullmatch(str(name)):
        if (stored := next(trust.folder().glob(f"{version[2]}*.py"), None)) is None:
            way = "`charlm code RUN` shows a run's code, and with --trust lets it run"
            raise CharlmError(f"This version of {version[1]} has not been trusted on this computer: {way}.")
        return parse(version[1], stored.read_bytes().decode(errors="replace"))
    file = Path(name).expanduser()
    file = file if file.exists() else listed().get(str(name), file)
    try:
        if file.stat().st_size > MOST_CHARACTERS:
            raise CharlmError(f"{file.name} is larger than the limit for a model's file, {MOST_CHARACTERS:,} bytes.")
        return parse(file.name, decode_source(file.read_bytes()))
    except OSError as error:
        raise CharlmError(f"Cannot read {file}: {error.strerror or error}.") from None
    except (SyntaxError, UnicodeError):
        raise CharlmError(f"{file.name} cannot be read as Python: save it as UTF-8.") from None


def template(like: str) -> Path:
    return paths.bundled() / "models" / f"{like}.py"


def new(file: Path, like: str = "gpt") -> None:
    """Write a short model to edit. No file is replaced."""
    if like not in TEMPLATES:
        raise CharlmError(f"--like takes {' or '.join(TEMPLATES)}, not {like!r}.")
    if file.suffix != ".py":
        raise CharlmError(f"A model's file ends in .py, and {file.name!r} does not.")
    if file.exists():
        raise CharlmError(f"{file} is there already: choose another name.")
    with writing(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("xb") as opened:
            opened.write(template(like).read_bytes())

"""From paths of files and folders to a corpus."""

import mimetypes
from collections.abc import Iterator, Sequence
from pathlib import Path

from charlm.data import records, workbooks
from charlm.data.corpus import Corpus
from charlm.data.decoding import NotText, refuse_other_formats
from charlm.data.reading import MAX_BYTES, File, ReadAs, base_name, check_bytes, read_files
from charlm.errors import CharlmError

_SUFFIXES = (".txt", ".md", ".csv", ".tsv", *records.SUFFIXES, *workbooks.SUFFIXES)
_CLUTTER = (".", "~$", "__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini")  # how the names of such entries start


def are_paths(given: Sequence[str | Path]) -> bool:
    """Strings are items, unless they name files, as those from `glob` do."""
    if any(isinstance(each, Path) for each in given):
        return True
    named = all(str(each).lower().endswith(_SUFFIXES) for each in given)
    return bool(given) and (any if named else all)(map(_is_file, given))


def _is_file(entry: str | Path) -> bool:
    try:
        return Path(entry).expanduser().is_file()
    except (OSError, RuntimeError):  # too long for a name, or ~ before an unknown user
        return False


def read_paths(given: Sequence[str | Path], how: ReadAs) -> Corpus:
    if "" in given:
        raise CharlmError("An empty path names no file or folder.")
    paths = [Path(each).expanduser() for each in given]
    name = base_name(paths[0].resolve().name) + (f" and {len(paths) - 1} more" if len(paths) > 1 else "")
    files, left_out, size = [], [], 0
    for path in paths:
        for each in _inside(path) if path.is_dir() else [path]:
            if each != path and not _may_be_text(each):
                left_out.append(base_name(each.name))
                continue
            with each.open("rb") as file:
                files.append(File(each.name, file.read(MAX_BYTES + 1 - size)))
            check_bytes(size := size + len(files[-1].content), name)
    return read_files(files, how, name if any(path.is_dir() for path in paths) else None, left_out)


def _inside(folder: Path) -> Iterator[Path]:
    """Its files and those of its subfolders, in the order of their names."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith(_CLUTTER):
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not path.is_symlink():
            yield from _inside(path)


def _may_be_text(path: Path) -> bool:
    """By its name alone, so that pictures and documents do not count towards the limit."""
    try:
        refuse_other_formats(path.name)
    except NotText:
        return False
    return not (mimetypes.guess_type(path.name)[0] or "").startswith(("image/", "audio/", "video/mp4"))

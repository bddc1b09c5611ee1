"""From paths of files and folders to a corpus."""

import mimetypes
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from charlm.data import records, workbooks
from charlm.data.audio import formats
from charlm.data.corpus import Corpus
from charlm.data.decoding import NotText, refuse_other_formats
from charlm.data.reading import MAX_BYTES, File, ReadAs, base_name, check_bytes, read_files
from charlm.errors import CharlmError

_SUFFIXES = (".txt", ".md", ".csv", ".tsv", *records.SUFFIXES, *workbooks.SUFFIXES, *formats.SUFFIXES)
_CLUTTER = (".", "~$", "__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini")  # how the names of such entries start


def are_paths(given: Sequence[str | Path]) -> bool:
    """Strings are items, unless they name files or folders, as those from `glob` do.

    Where all look like paths, by their endings or by a folder that they share, a mistyped one does not change that.
    """
    if any(isinstance(each, Path) for each in given):
        return True
    named = all(str(each).lower().endswith(_SUFFIXES) for each in given)
    shared = bool(given) and (folder := Path(given[0]).parent).name and all(Path(e).parent == folder for e in given)
    return bool(given) and (any if named or shared else all)(map(_exists, given))


def _exists(entry: str | Path) -> bool:
    try:
        return entry != "" and Path(entry).expanduser().exists()
    except (OSError, RuntimeError):  # too long for a name, or ~ before an unknown user
        return False


def read_paths(given: Sequence[str | Path], how: ReadAs) -> Corpus:
    if "" in given:
        raise CharlmError("An empty path names no file or folder.")
    paths = [Path(each).expanduser() for each in given]
    for path in paths:
        path.stat()  # or a mistyped one among recordings would pass for a file that is not sound
    name = base_name(paths[0].resolve().name) + (f" and {len(paths) - 1} more" if len(paths) > 1 else "")
    found = [(path, each) for path in paths for each in (_inside(path) if path.is_dir() else [path])]
    if is_sound([each.as_posix() for _, each in found], how):
        return _read_sound(found, name, several=len(paths) > 1)
    files, left_out, size = [], [], 0
    for path, each in found:
        if each != path and not _may_be_text(each.name):
            left_out.append(base_name(each.name))
            continue
        with each.open("rb") as file:
            files.append(File(each.name, file.read(MAX_BYTES + 1 - size)))
        check_bytes(size := size + len(files[-1].content), name)
    return read_files(files, how, name if any(path.is_dir() for path in paths) else None, left_out)


def is_sound(names: Sequence[str], how: ReadAs) -> bool:
    """Whether files are read as sound: a README, or anything named after a recording, may lie beside it.

    Any option means text.
    """
    texts = [
        name for name in names if _may_be_text(name) and not base_name(name).upper().startswith(("README", "LICEN"))
    ]
    if not texts and any(map(formats.is_sound, names)):
        if how != ReadAs():
            raise CharlmError("--kind, --column, --header and --encoding are for text, and not for sound.")
        return True
    sounds = list(filter(formats.is_readable, names))
    stems = set(map(_stem, sounds))
    unrelated = [name for name in texts if _stem(name) not in stems and not formats.is_sound(_stem(name))]
    return len(sounds) >= max(len(unrelated), 1) and how == ReadAs()


def _stem(path: str) -> str:
    return posixpath.splitext(path)[0]


def _read_sound(found: Sequence[tuple[Path, Path]], name: str, several: bool) -> Corpus:
    """Of `several` folders, each one's own name is a label too."""
    from charlm.data.audio.reading import SoundFile, read_sounds

    def folders(path: Path, file: Path) -> tuple[str, ...]:
        own = [path.resolve().name] if several and path != file else []
        return tuple(part.encode(errors="replace").decode() for part in (*own, *file.relative_to(path).parts[:-1]))

    sounds = read_sounds([SoundFile(folders(path, file), base_name(file.name), file) for path, file in found], name)
    return replace(sounds, files=tuple(base_name(path.name) for path in dict(found))) if several else sounds


def read_sound_files(files: Sequence[File], folder: str | None) -> Corpus:
    """Files that were uploaded. The name of one in a `folder` is its path, which starts with that folder."""
    from charlm.data.audio.reading import SoundFile, read_sounds

    found = [SoundFile(tuple(name.split("/")[1:-1]), base_name(name), content) for name, content in files]
    sounds = read_sounds(found, folder or found[0].name + (f" and {len(found) - 1} more" if len(found) > 1 else ""))
    return replace(sounds, files=tuple(file.name for file in found)) if len(found) > 1 and not folder else sounds


def is_clutter(name: str) -> bool:
    return name.startswith(_CLUTTER)


def _inside(folder: Path) -> Iterator[Path]:
    """Its files and those of its subfolders, in the order of their names."""
    for path in sorted(folder.iterdir()):
        if is_clutter(path.name):
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not path.is_symlink():
            yield from _inside(path)


def _may_be_text(name: str) -> bool:
    """By its name alone, so that pictures and documents do not count towards the limit."""
    try:
        refuse_other_formats(name)
    except NotText:
        return False
    media = (mimetypes.guess_type(base_name(name))[0] or "").startswith(("image/", "audio/"))
    return not media and not formats.is_sound(name)

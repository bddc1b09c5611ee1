"""Reading zip files that come from someone else."""

import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from charlm.errors import CharlmError

_BROKEN = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, OverflowError, KeyError, ValueError, RuntimeError)


@contextmanager
def opened(file: Path | str | IO[bytes], label: str, kind: str) -> Iterator[zipfile.ZipFile]:
    """Whatever is wrong with the file, or missing from it, becomes a sentence about a `kind` of file."""
    try:
        with zipfile.ZipFile(file) as archive:
            if any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in archive.filelist):
                raise zipfile.BadZipFile  # Python unpacks the other methods without regard to the stated size
            yield archive
    except OSError as error:
        raise CharlmError(f"Cannot read {label}: {error.strerror or error}.") from None
    except _BROKEN:
        raise CharlmError(f"{label} is not a whole charlm {kind}.") from None


def unpacked_size(archive: zipfile.ZipFile) -> int:
    return sum(entry.file_size for entry in archive.filelist)


def read(archive: zipfile.ZipFile, member: str, most: int) -> bytes:
    """`ZipFile.read` would unpack a gigabyte before it noticed that the stated size is wrong."""
    size = archive.getinfo(member).file_size
    if size > most:
        raise CharlmError(
            f"The file's {member} takes {size / 1e6:,.0f} MB, more than the limit of {most / 1e6:,.0f} MB."
        )
    with archive.open(member) as file:
        return file.read(size)

"""Files that are fetched on first use, or put in the download folder by hand."""

import hashlib
import zipfile
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from charlm import paths, waiting
from charlm.errors import CharlmError

TIMEOUT_SECONDS = 4


@dataclass(frozen=True)
class Download:
    filename: str
    url: str
    sha256: str
    members: str | None = None  # of a zip that is packed anew for each download: the files whose bytes are hashed
    megabytes: int = 1  # about

    @property
    def path(self) -> Path:
        return paths.downloads() / self.filename

    @property
    def present(self) -> bool:
        try:
            return self.path.is_file()
        except OSError:
            return False

    def matches(self, file: Path) -> bool:
        digest = hashlib.sha256(b"" if self.members else file.read_bytes())
        if self.members:
            with suppress(zipfile.BadZipFile, zlib.error, EOFError), zipfile.ZipFile(file) as archive:
                for member in sorted(name for name in archive.namelist() if Path(name).match(self.members)):
                    digest.update(archive.read(member))
        return digest.hexdigest() == self.sha256


def fetch(*downloads: Download) -> list[Path]:
    """The checked files. One that is already there is never replaced, since the user may have put it there."""
    for download in downloads:
        try:
            if not download.present:
                _retrieve(download)
            expected = download.matches(download.path)
        except (OSError, ValueError) as error:  # the errors of requests are OSErrors; a wrong hash is a ValueError
            missing = [each for each in downloads if each is download or not each.present]
            wanted = " and ".join(f"{each.url} as {each.filename}" for each in missing)
            raise CharlmError(
                f"Could not download {download.filename} ({_cause(error)}); save {wanted} in {paths.downloads()}."
            ) from error
        if not expected:
            raise CharlmError(
                f"{download.path} is not the expected file (its SHA-256 hash differs); "
                f"delete it, or replace it with {download.url}."
            )
    return [download.path for download in downloads]


def _retrieve(download: Download) -> None:
    import pooch

    pooch.get_logger().setLevel("WARNING")

    def checked(url: str, scratch: str, _: object) -> None:
        pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS, progressbar=_Bar(download))(url, scratch, None)
        if not download.matches(Path(scratch)):
            raise ValueError(url)

    pooch.retrieve(download.url, None, download.filename, paths.downloads(), downloader=checked)


@dataclass
class _Bar:
    """What pooch expects of a progress bar. It sets `total`, to 0 where the server does not tell."""

    download: Download
    total: int = 0
    done: int = 0

    def update(self, size: int) -> None:
        self.done += size
        share = self.done / (self.total or 1e6 * self.download.megabytes)
        waiting.report(f"Downloading {self.download.filename}", min(share, 0.99))

    def reset(self) -> None:
        pass

    def close(self) -> None:
        waiting.report("", 1)


def _cause(error: Exception) -> str:
    if (response := getattr(error, "response", None)) is not None:
        return f"the server answered {response.status_code}"
    if isinstance(error, ValueError):
        return "what arrived has the wrong hash"
    if hasattr(error, "request"):
        return "no connection"
    return "the download folder cannot be used"

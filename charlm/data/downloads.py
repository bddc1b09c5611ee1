"""Files that are fetched on first use, or put in the download folder by hand."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from charlm import paths
from charlm.errors import CharlmError

TIMEOUT_SECONDS = 4


@dataclass(frozen=True)
class Download:
    filename: str
    url: str
    sha256: str

    @property
    def path(self) -> Path:
        return paths.downloads() / self.filename

    @property
    def present(self) -> bool:
        try:
            return self.path.is_file()
        except OSError:
            return False


def fetch(*downloads: Download) -> list[Path]:
    """The checked files. One that is already there is never replaced, since the user may have put it there."""
    for download in downloads:
        try:
            if not download.present:
                _retrieve(download)
            digest = hashlib.sha256(download.path.read_bytes()).hexdigest()
        except (OSError, ValueError) as error:  # the errors of requests are OSErrors; a wrong hash is a ValueError
            missing = [each for each in downloads if each is download or not each.present]
            wanted = " and ".join(f"{each.url} as {each.filename}" for each in missing)
            raise CharlmError(
                f"Could not download {download.filename} ({_cause(error)}); save {wanted} in {paths.downloads()}."
            ) from error
        if digest != download.sha256:
            raise CharlmError(
                f"{download.path} is not the expected file (its SHA-256 hash differs); "
                f"delete it, or replace it with {download.url}."
            )
    return [download.path for download in downloads]


def _retrieve(download: Download) -> None:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    downloader = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)
    pooch.retrieve(download.url, download.sha256, download.filename, paths.downloads(), downloader=downloader)


def _cause(error: Exception) -> str:
    if (response := getattr(error, "response", None)) is not None:
        return f"the server answered {response.status_code}"
    if isinstance(error, ValueError):
        return "what arrived has the wrong hash"
    if hasattr(error, "request"):
        return "no connection"
    return "the download folder cannot be used"

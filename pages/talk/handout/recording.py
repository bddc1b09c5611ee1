"""What the pages drew for a talk, and the process that records it."""

import os
import subprocess
import sys
import threading
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import BaseModel

from charlm import paths
from charlm.errors import CharlmError
from charlm.talks.slides import Press


class Film(BaseModel):
    """A chart's slider. Each of its stops has a scene, so that all else on the page follows it too."""

    chart: str
    slider: dict[str, Any]  # as the chart component takes it


class Shot(BaseModel):
    """A slide after so many clicks."""

    heading: str  # HTML
    scenes: list[str]  # HTML, which names its `parts`
    film: Film | None = None
    press: Press | None = None
    sound: int = 0


class Recorded(BaseModel):
    """One slide."""

    title: str
    speaker_notes: str
    shots: list[Shot] = []
    parts: dict[str, str] = {}  # the components' data, images and sounds: compressed, by their hashes
    styles: list[str] = []
    scripts: dict[str, str] = {}  # of the components, by name
    own: list[str] = []  # what it holds of the user's data, in words
    own_sound: bool = False  # it plays and draws the user's recordings, or what a model made from them
    problems: list[str] = []


class Recording:
    """The pages run in a process of their own, since Streamlit cannot run a page headless beside a live server."""

    def __init__(self, talk_id: str) -> None:
        self.slides: list[Recorded] = []  # so far
        self._scratch = TemporaryDirectory(prefix="charlm-handout-")
        self._process = subprocess.Popen(
            [sys.executable, "-m", "pages.talk.handout.recorder", talk_id, self._scratch.name],
            stdout=subprocess.PIPE,
            cwd=paths.app_root(),
            env={**os.environ, "CHARLM_HOME": str(paths.home()), "CHARLM_DOWNLOADS": str(paths.downloads())},
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self) -> None:
        with self._scratch, self._process as process:
            for line in process.stdout or ():
                if line.endswith(b"\n"):  # else it was cancelled in the middle of one
                    self.slides.append(Recorded.model_validate_json(line))

    def wait(self, seconds: float | None = None) -> bool:
        """Whether it has ended by then."""
        self._reader.join(seconds)
        if self._process.returncode:
            raise CharlmError(f"The handout broke off at slide {len(self.slides) + 1}. The terminal has the details.")
        return not self._reader.is_alive()

    def cancel(self) -> None:
        self._process.kill()

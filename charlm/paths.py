"""Where things live."""

import os
from functools import cache
from pathlib import Path

import platformdirs


def home() -> Path:
    """The workspace: runs, the corpora that they use, experiments and talks."""
    folder = os.environ.get("CHARLM_HOME") or platformdirs.user_data_dir("charlm", appauthor=False)
    return Path(folder).expanduser().absolute()


def downloads() -> Path:
    """The download cache, where a user without a network can also put the files."""
    folder = os.environ.get("CHARLM_DOWNLOADS") or platformdirs.user_cache_dir("charlm", appauthor=False)
    return Path(folder).expanduser().absolute()


@cache
def app_root() -> Path:
    """The folder with `app.py`, `pages/` and `data/`: inside the package when installed, else the checkout."""
    package = Path(__file__).resolve().parent
    return package / "_app" if (package / "_app").is_dir() else package.parent


def bundled() -> Path:
    """The read-only data that ships with charlm."""
    return app_root() / "data"

"""Train small language models, look inside them and sample text. Importing this loads neither torch nor pandas."""

import importlib
from typing import TYPE_CHECKING, Any

from charlm.errors import CharlmError

if TYPE_CHECKING:
    from charlm.runs.foreground import finetune, resume, train
    from charlm.runs.pulled import open_run, pull
    from charlm.runs.run import Run
    from charlm.runs.store import list_runs

__all__ = ["CharlmError", "Run", "finetune", "list_runs", "open_run", "pull", "resume", "train"]
_HOMES = {
    "Run": "run",
    "finetune": "foreground",
    "list_runs": "store",
    "open_run": "pulled",
    "pull": "pulled",
    "resume": "foreground",
    "train": "foreground",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'charlm' has no attribute {name!r}")
    return getattr(importlib.import_module(f"charlm.runs.{_HOMES[name]}"), name)

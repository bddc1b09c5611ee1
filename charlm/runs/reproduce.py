"""The command and the Python lines that train a run again, from its stored settings."""

import re
import shlex
import sys
from typing import Any

from charlm import presets
from charlm.config import TRAINING
from charlm.runs.run import Run


def _arguments(run: Run) -> tuple[str, str, str, dict[str, Any], dict[str, Any]]:
    """The verb, what it starts from, the data, the options and the settings."""
    record, data = run.record, run.data
    verb, (start, changes) = "train", presets.as_changes(record.preset, record.settings, record.data.may_be_small)
    if record.parent:
        verb, start = "finetune", record.parent.id
        changes = {name: value for name, value in run.settings.relevant().items() if name in TRAINING}
    reading = {} if data.source else {"kind": data.kind, "column": data.column, "encoding": data.encoding}
    options = {**{key: value for key, value in reading.items() if value}, "seed": record.seed, "device": record.device}
    return verb, start, data.source or f"./{data.name}", options, changes


def command(run: Run) -> str:
    verb, start, data, options, changes = _arguments(run)
    words = ["charlm", verb, start, "--data", data, *(f"--{key}={value}" for key, value in options.items())]
    for key, value in changes.items():
        words += ["--set", f"{key}={value if isinstance(value, str) else str(value).lower()}"]
    return " ".join(map(_quoted_for_windows if sys.platform == "win32" else shlex.quote, words))


def _quoted_for_windows(word: str) -> str:
    """Double quotes suit both cmd and PowerShell. What PowerShell would expand inside them gets its single ones."""
    if re.fullmatch(r"[\w./=+-]+", word):
        return word
    if re.search('[$`"“”„]', word):
        return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"
    return f'"{word}"'


def python(run: Run) -> str:
    verb, start, data, options, changes = _arguments(run)
    keywords = ", ".join(f"{key}={value!r}" for key, value in {"data": data, **options, **changes}.items())
    return f"import charlm\n\nrun = charlm.{verb}({start!r}, {keywords})"


def caveats(run: Run) -> list[str]:
    """What those lines do not repeat."""
    record = run.record
    found = {
        "They need the run that this one was fine-tuned from.": record.parent,
        "Its weights came from a checkpoint; these lines start afresh.": record.imported,
        "Its rate was changed by hand while it trained; these lines keep the first rate.": record.rate_changes,
        f"They use this run's own version of {record.preset}, which only this workspace has.": run.settings.family.code,
        f"Run them in the folder that holds {run.data.name}.": not run.data.source,
    }
    return [sentence for sentence, holds in found.items() if holds]

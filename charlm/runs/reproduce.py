"""The command and the Python lines that train a run again, from its stored settings."""

import re
import shlex
import sys
from typing import Any

from charlm import presets
from charlm.config import TRAINING
from charlm.data.reading import LIST_NAME
from charlm.runs.run import Run


def _arguments(run: Run) -> tuple[str, str, list[str], dict[str, Any], dict[str, Any]]:
    """The verb, what it starts from, the data, the options and the settings."""
    record, data = run.record, run.data
    verb, (start, changes) = "train", presets.as_changes(record.preset, record.settings, record.data.may_be_small)
    if record.parent:
        verb, start = "finetune", record.parent.id
        changes = {name: value for name, value in run.settings.relevant().items() if name in TRAINING}
    kind = "paragraphs" if data.paragraphs else data.kind
    reading = {"kind": kind, "column": data.column, "encoding": data.encoding, "header": data.header}
    own_text = not data.source and kind != "sound"
    options = {key: value for key, value in reading.items() if value is not None and own_text}
    names = [data.source] if data.source else [f"./{name}" for name in data.files or [data.name]]
    return verb, start, names, options | {"seed": record.seed, "device": record.device}, changes


def command(run: Run) -> str:
    verb, start, data, options, changes = _arguments(run)
    words = ["charlm", verb, start, *(word for name in data for word in ("--data", name))]
    for key, value in options.items():
        words.append(f"--{key}" if value is True else f"--no-{key}" if value is False else f"--{key}={value}")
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
    arguments = {"data": data if len(data) > 1 else data[0], **options, **changes}
    keywords = ", ".join(f"{key}={value!r}" for key, value in arguments.items())
    return f"import charlm\n\nrun = charlm.{verb}({start!r}, {keywords})"


def caveats(run: Run) -> list[str]:
    """What those lines do not repeat."""
    record = run.record
    found = {
        "They need the run that this one was fine-tuned from.": record.parent,
        "Its weights came from a checkpoint; these lines start afresh.": record.imported,
        "Its learning rate was changed by hand while it trained; these lines keep the first rate.": record.rate_changes,
        f"They use this run's own version of {record.preset}, which only this workspace has.": run.settings.family.code,
        f"Run them in the folder that holds {run.data.name}.": not run.data.source and run.data.name != LIST_NAME,
        "It was trained on a list of strings: give that list as the data.": run.data.name == LIST_NAME,
    }
    return [sentence for sentence, holds in found.items() if holds]

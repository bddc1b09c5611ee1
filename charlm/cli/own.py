"""`charlm new` and `charlm code`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from charlm.cli.common import RunName, say, tell
from charlm.errors import CharlmError


def new(
    file: Annotated[Path, Argument(metavar="FILE.py")],
    like: Annotated[str, Option(help="The lecture's model to start from: gpt or wavenet.")] = "gpt",
) -> None:
    """Write a Python file with a short model, for you to edit."""
    from charlm.own import files

    files.new(file, like)
    named = shlex.quote(file.as_posix())
    say(f"Wrote {file}. Train it with `charlm train {named}`, or in `charlm app --model {named}`.")


def code(
    run: RunName,
    trust: Annotated[bool, Option("--trust", help="Let it run on this computer, once you have read it.")] = False,
) -> None:
    """Print the source of the model file that a run was trained with."""
    from charlm.own import trust as trusting
    from charlm.runs.store import open_run

    opened = open_run(run)
    if (stored := opened.settings.family.code) is None:
        raise CharlmError(f"The run {opened.name!r} is one of charlm's own models, and holds no code.")
    say(stored.source.removesuffix("\n"))
    if trust:
        trusting.trust(stored)
        opened.check_code()
        tell(f"This version of {stored.name} is now trusted.")

"""`charlm new` and `charlm code`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from charlm.cli.common import RunName, say, tell
from charlm.errors import CharlmError


def new(
    file: Annotated[Path, Argument(metavar="FILE.py")],
    like: Annotated[str, Option(help="gpt or wavenet.")] = "gpt",
) -> None:
    """Write a short model to edit."""
    from charlm.own import files

    files.new(file, like)
    named = shlex.quote(file.as_posix())
    say(f"Wrote {file}. Train it with `charlm train {named}`, or in `charlm app --model {named}`.")


def code(
    run: RunName,
    trust: Annotated[bool, Option("--trust", help="Let it run on this computer, once you have read it.")] = False,
) -> None:
    """Print the model's file that a run stores."""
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

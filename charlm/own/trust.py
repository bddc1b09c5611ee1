"""Which code may run here. A source is trusted while the workspace holds a copy of it under its hash."""

import shlex
from pathlib import Path

from charlm import paths
from charlm.errors import CharlmError
from charlm.files import write_atomic
from charlm.own.code import Code


class Untrusted(CharlmError):
    """Something needs code that the user has not yet seen and trusted."""

    def __init__(self, code: Code, run: str | None = None) -> None:
        holder, name = (f"The run {run!r}", shlex.quote(run)) if run else ("This run", "RUN")
        how = f"`charlm code {name}` shows it, and `charlm code {name} --trust` lets it run"
        super().__init__(f"{holder} holds code, {code.name}, that you have not trusted: {how}.")
        self.code = code


def folder() -> Path:
    return paths.home() / "trusted"


def is_trusted(code: Code) -> bool:
    return (folder() / f"{code.hash}.py").is_file()


def trust(code: Code) -> None:
    """Only for what the user asks for by name: training their file, `--trust`, or the button under the code."""
    if not is_trusted(code):
        write_atomic(folder() / f"{code.hash}.py", code.source.encode(), durable=True)


def require(code: Code | None, run: str | None = None) -> None:
    if code and not is_trusted(code):
        raise Untrusted(code, run)

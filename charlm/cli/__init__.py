"""The `charlm` command. Each command imports what it needs when it runs, so that `--help` and the lists are instant."""

import sys
from collections.abc import Callable

import typer

from charlm.cli import app as app_command
from charlm.cli import listing, looking, sweep, training, transfer
from charlm.errors import CharlmError

app = typer.Typer(
    help="Train small language models, look inside them and sample text.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
COMMANDS: dict[str, Callable[..., None]] = {
    "app": app_command.app,
    "train": training.train,
    "resume": training.resume,
    "sweep": sweep.sweep,
    "eval": looking.evaluate,
    "sample": looking.sample,
    "shapes": looking.shapes,
    "data": looking.data,
    "runs": listing.runs,
    "presets": listing.presets,
    "settings": listing.settings,
    "export": transfer.export,
    "import": transfer.import_,
    "delete": transfer.delete,
}
for name, function in COMMANDS.items():
    app.command(name)(function)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # a console may lack a sample's letters
    try:  # given the arguments, typer does not expand a prompt's * and ? on Windows
        sys.exit(app(sys.argv[1:] or ["--help"], standalone_mode=False) or 0)
    except CharlmError as error:
        print(error, file=sys.stderr)
    except typer.TyperException as error:
        print(error.format_message(), file=sys.stderr)
    sys.exit(2)

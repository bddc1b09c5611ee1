"""The `charlm` command. Each command imports what it needs when it runs, so that `--help` and the lists are instant."""

import os
import sys
from collections.abc import Callable

import typer

from charlm.cli import app as app_command
from charlm.cli import listing, looking, own, pretrained, sample, sweep, training, transfer
from charlm.cli.common import progress_bar, tell
from charlm.errors import CharlmError

app = typer.Typer(
    help="Train small language models, look inside them and let them write text.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
COMMANDS: dict[str, Callable[..., None]] = {
    "app": app_command.app,
    "train": training.train,
    "new": own.new,
    "code": own.code,
    "resume": training.resume,
    "finetune": training.finetune,
    "sweep": sweep.sweep,
    "pull": pretrained.pull,
    "eval": looking.evaluate,
    "sample": sample.sample,
    "score": looking.score,
    "shapes": looking.shapes,
    "data": looking.data,
    "runs": listing.runs,
    "presets": listing.presets,
    "settings": listing.settings,
    "export": transfer.export,
    "import": transfer.import_,
    "delete": transfer.delete,
}
TAKE_SETTINGS = ("train", "finetune", "sweep", "shapes")
for name, function in COMMANDS.items():
    app.command(name)(function)


def main() -> None:
    for stream in filter(None, (sys.stdout, sys.stderr)):
        encoding = stream.encoding if stream.isatty() else "utf-8"  # a terminal may lack a sample's letters
        stream.reconfigure(encoding=encoding, errors="backslashreplace")  # type: ignore[union-attr]
    try:  # given the arguments, typer does not expand a prompt's * and ? on Windows
        with progress_bar():
            code = app(sys.argv[1:] or ["--help"], standalone_mode=False) or 0
        print(end="", flush=True)
        sys.exit(code)
    except CharlmError as error:
        tell(str(error))
    except typer.TyperException as error:
        unknown = hasattr(error, "possibilities") and sys.argv[1] in TAKE_SETTINGS  # an option, as in `--steps 500`
        tell(error.format_message() + ". A setting is given as in `--set steps=500`." * unknown)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would try again as it exits
        if not isinstance(error, BrokenPipeError):  # `charlm runs | head` has had enough
            tell(f"Cannot write to {error.filename or 'the output'}: {error.strerror or error}.")
    sys.exit(2)

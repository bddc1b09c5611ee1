"""The commands that move runs into and out of the workspace."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from charlm.cli.common import (
    Changes,
    Column,
    Encoding,
    Header,
    Json,
    Kind,
    Name,
    RunName,
    pairs,
    print_json,
    say,
    tell,
)
from charlm.errors import CharlmError

CHECKPOINTS = (".pt", ".pth", ".ckpt", ".bin")
Zip = Annotated[Path, Argument(metavar="FILE.zip")]


def export(
    run: RunName,
    file: Zip,
    corpus: Annotated[bool, Option("--corpus", help="Include the text or sound that it was trained on.")] = False,
) -> None:
    """Save a run as one file."""
    from charlm.runs.archive import export_run
    from charlm.runs.store import open_run

    say(f"{file} holds:", *(f"- {what}" for what in export_run(open_run(run), file, corpus)))


def import_(
    file: Annotated[Path, Argument(metavar="FILE", help="An exported run (.zip), or a checkpoint (.pt).")],
    name: Name = None,
    trust: Annotated[bool, Option("--trust", help="Let the code that the run holds run on this computer.")] = False,
    data: Annotated[str | None, Option(help="The corpus that a checkpoint was trained on.")] = None,
    model: Annotated[str | None, Option(metavar="FILE.py", help="A checkpoint's model. Default: nanoGPT's.")] = None,
    changes: Changes = None,
    kind: Kind = None,
    column: Column = None,
    encoding: Encoding = None,
    header: Header = None,
    json: Json = False,
) -> None:
    """Add an exported run, or a PyTorch checkpoint, to your runs."""
    if file.suffix.lower() in CHECKPOINTS:
        if data is None:
            raise CharlmError("A checkpoint holds no vocabulary: name the text that it was trained on with --data.")
        from charlm.data.sources import SOURCES, load_corpus
        from charlm.runs.checkpoints import import_checkpoint

        running_text = not (model or kind or data in SOURCES)  # as nanoGPT reads any file
        corpus = load_corpus(data, "text" if running_text else kind, column, encoding, header)
        run = import_checkpoint(file, corpus, model, pairs(changes), name)
        tell(*run.record.notes)
    elif data or model or changes or kind or column or encoding or header is not None:
        raise CharlmError(f"--data, --model and --set are for a checkpoint, which ends in {' or '.join(CHECKPOINTS)}.")
    else:
        from charlm.own.trust import Untrusted
        from charlm.runs.archive import import_run

        run = import_run(file, name, trusted=trust)
        try:
            run.check_code()
        except Untrusted as waiting:
            tell(str(waiting))
    if json:
        print_json(run.summary())
    else:
        say(f"Imported as {run.name}")


def delete(run: Annotated[str, Argument(metavar="RUN", help="A run's name or id.")]) -> None:
    """Delete a run for good. Its corpus goes too, if no other run or slide uses it."""
    from charlm.experiments.store import deletion_notes
    from charlm.runs import pulled, store
    from charlm.talks.store import slides_using

    name = next((each.name for each in pulled.listed() if each.id == run), run)
    if any(file.stem == name for file in store.pretrained_files()):
        used = [
            f"It was used by {slide}"
            for each in pulled.listed()
            if each.name == name
            for slide in slides_using(each.id)
        ]
        pulled.delete(name)
        say(f"Deleted {name}. Its weights stay in their folder, or in the cache that `hf cache ls` lists.", *used)
        return
    found = next((broken for broken in store.scan()[1] if broken.name == run), None) or store.open_run(run)
    notes = []
    if not isinstance(found, store.Damaged):
        notes = [*(f"It was used by {slide}" for slide in slides_using(found.id)), *deletion_notes([found])]
    store.delete(found)
    say(f"Deleted {found.name}", *notes)

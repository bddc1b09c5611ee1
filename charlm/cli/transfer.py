"""The commands that move runs into and out of the workspace."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from charlm.cli.common import Json, Name, RunName, print_json, say

Zip = Annotated[Path, Argument(metavar="FILE.zip")]


def export(
    run: RunName,
    file: Zip,
    corpus: Annotated[bool, Option("--corpus", help="Include the text that it was trained on.")] = False,
) -> None:
    """Save a run as one file."""
    from charlm.runs.archive import export_run
    from charlm.runs.store import open_run

    say(f"{file} holds:", *(f"- {what}" for what in export_run(open_run(run), file, corpus)))


def import_(file: Zip, name: Name = None, json: Json = False) -> None:
    """Add an exported run to your runs."""
    from charlm.runs.archive import import_run

    run = import_run(file, name)
    if json:
        print_json(run.summary())
    else:
        say(f"Imported as {run.name}")


def delete(run: Annotated[str, Argument(metavar="RUN", help="A run's name or id.")]) -> None:
    """Delete a run for good, and its corpus if no other run or slide uses it."""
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

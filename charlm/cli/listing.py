"""The commands that list things."""

from typing import Annotated

from typer import Option

from charlm.cli.common import Json, print_json, print_table


def runs(
    examples: Annotated[bool, Option("--examples", help="List the shipped examples instead.")] = False,
    json: Json = False,
) -> None:
    """List your runs, newest first, and then your pretrained models."""
    from charlm.errors import CharlmError
    from charlm.runs import pulled, store

    found, damaged = (store.examples(), []) if examples else store.scan()
    models, unreadable = ([], []) if examples else pulled.scan()
    rows = []
    for run in found:
        try:
            rows.append(run.summary())
        except CharlmError as error:
            damaged.append(store.Damaged(run.folder, str(error)))
    rows, damaged = rows + [model.summary() for model in models], damaged + unreadable
    rows += [{"run": broken.name, "status": "damaged", "message": broken.problem} for broken in damaged]
    if json:
        print_json(rows)
    elif rows:
        columns = ("run", "status", "preset", "data", "steps", "parameters", "val_loss", "train_seconds", "message")
        shown = [column for column in columns if any(row.get(column) is not None for row in rows)]
        print_table(shown, ([row.get(column) for column in shown] for row in rows))
    else:
        print("There are no runs yet: try `charlm train wavenet`.")


def presets(json: Json = False) -> None:
    """List the presets: the ready-made models that `train` takes."""
    from charlm.presets import PRESETS

    if json:
        print_json(
            [
                {"name": p.name, "help": p.help, "data": p.data, "settings": p.settings.relevant()}
                for p in PRESETS.values()
            ]
        )
    else:
        print_table(("preset", "data", ""), ((p.name, p.data, p.help) for p in PRESETS.values()))


def settings(json: Json = False) -> None:
    """List what `--set` can change."""
    from charlm.config import reference

    if json:
        print_json(reference())
    else:
        print_table(("setting", "values", ""), ((row["name"], row["values"], row["help"]) for row in reference()))

"""`charlm sweep`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from charlm.cli.common import (
    Changes,
    Column,
    Data,
    Device,
    Encoding,
    Header,
    Json,
    Kind,
    PresetName,
    named,
    pairs,
    print_json,
    print_table,
    say,
    tell,
)
from charlm.cli.training import progress_bar
from charlm.errors import CharlmError

if TYPE_CHECKING:
    from charlm.experiments.record import Experiment
    from charlm.runs.run import Run

Grid = Annotated[list[str], typer.Option(metavar="KEY=V1,V2", help="A setting and the values to try. At most two.")]


def sweep(
    preset: PresetName,
    grid: Grid,
    more: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")] = None,  # --grid a=1,2 b=3,4
    seeds: Annotated[int, typer.Option(help="How often to train each choice, with seeds 0, 1, ...")] = 1,
    data: Data = None,
    changes: Changes = None,
    device: Device = "auto",
    kind: Kind = None,
    column: Column = None,
    encoding: Encoding = None,
    header: Header = None,
    json: Json = False,
) -> None:
    """Train a preset with each value of one or two settings. The Compare page shows the results too."""
    from charlm.experiments import store, sweeps
    from charlm.runs.planning import corpus_for

    given = [*grid, *(more or ())]
    axes = {name: sweeps.parse_values(values) for name, values in pairs(given, "--grid").items()}
    if len(axes) < len(given):
        raise CharlmError("--grid names a setting twice: join its values with commas.")
    corpus = corpus_for(preset, named(data), kind, column, encoding, header)
    tell(*corpus.notes)
    design = sweeps.sweep(preset, corpus, axes, seeds, pairs(changes), device, run_code=True)
    tell(*design.notes, *(f"{p.label} is invalid: {p.problem}" for p, plan in design.points if not plan))
    tell(f"{len(design.plans) * seeds} runs, about {max(1, design.seconds()):,.0f} s.")
    experiment, runs = design.create()
    code = 0
    try:
        for run in runs:
            _train(run)
    except KeyboardInterrupt:
        tell("The sweep is stopped: Continue, on the Compare page, trains the rest.")
        code = 130
    finally:
        store.abandon(runs)
    experiment = store.measured(experiment)
    if json:
        print_json(_objects(experiment, seeds))
    else:
        _print(experiment)
    raise typer.Exit(code or int(not any(point.losses for point in experiment.points)))


def _train(run: "Run") -> None:
    """A cell that fails or diverges says so, and the rest go on."""
    from charlm.runs.foreground import resume

    try:
        with progress_bar(run) as show:
            resume(run, show)
        tell(*filter(None, [run.record.message]))
    except CharlmError as error:
        tell(str(error))


def _objects(experiment: "Experiment", seeds: int) -> list[dict[str, Any]]:
    """Train's object for each cell, in the grid's order. An invalid cell has failed, and has no run."""
    from charlm.experiments.store import runs_of

    runs, objects = runs_of(experiment), []
    nothing = dict.fromkeys(("run", "parameters", "train_loss", "val_loss"))
    for point in experiment.points:
        cells = [runs[cell.run].summary() for cell in point.cells if cell.run in runs]
        if point.problem:
            failed = nothing | {"status": "failed", "steps": 0, "train_seconds": 0.0, "message": point.problem}
            cells = [failed | {"seed": seed} for seed in range(seeds)]
        objects += [cell | {"point": point.label} for cell in cells]
    return objects


def _print(experiment: "Experiment") -> None:
    from charlm.experiments.noise import verdict

    found, rows = verdict(experiment.points), []
    for point, remark in zip(experiment.points, found.remarks(experiment.points), strict=True):
        mean, spread = point.mean if point.sound else None, point.spread if point.sound and point.losses[1:] else None
        rows.append((point.label, point.parameters or None, mean, spread, remark))
    print_table(("", "parameters", "bits per character" if experiment.in_bits else "val_loss", "spread", ""), rows)
    say(f"{found.headline}. {found.detail}".strip())

"""`charlm train`, `charlm finetune` and `charlm resume`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from charlm import waiting
from charlm.cli.common import (
    Changes,
    Column,
    Data,
    Device,
    Encoding,
    Header,
    Json,
    Kind,
    Name,
    PresetName,
    RunName,
    named,
    pairs,
    print_json,
    say,
    tell,
)

if TYPE_CHECKING:
    from charlm.runs.run import Run


def train(
    preset: PresetName,
    data: Data = None,
    changes: Changes = None,
    seed: Annotated[int, typer.Option(help="The same seed and settings give the same run on the same CPU.")] = 0,
    device: Device = "auto",
    name: Name = None,
    kind: Kind = None,
    column: Column = None,
    encoding: Encoding = None,
    header: Header = None,
    json: Json = False,
) -> None:
    """Train a model. Ctrl-C saves and stops."""
    from charlm.runs.planning import corpus_for, create, plan

    corpus = corpus_for(preset, named(data), kind, column, encoding, header)
    tell(*corpus.notes)
    run = create(plan(preset, corpus, pairs(changes), device, run_code=True), seed, name)
    tell(*run.record.notes)
    _train(run, json)


def finetune(
    run: RunName,
    data: Data = None,
    changes: Changes = None,
    seed: Annotated[int | None, typer.Option(help="Default: the seed of RUN, plus 1.")] = None,
    device: Device = "auto",
    name: Name = None,
    kind: Kind = None,
    column: Column = None,
    encoding: Encoding = None,
    header: Header = None,
    json: Json = False,
) -> None:
    """Train a finished model further, on the same or other data. The result is a new run."""
    from charlm.runs.foreground import child_of, other_corpus

    corpus = other_corpus(named(data), kind, column, encoding, header)
    tell(*(corpus.notes if corpus else ()))
    child = child_of(run, corpus, pairs(changes), seed, device, name)
    tell(*child.record.notes)
    _train(child, json)


def resume(run: RunName, json: Json = False) -> None:
    """Continue a paused, stopped or interrupted run."""
    from charlm.runs.store import open_run

    opened = open_run(run)
    opened.check_resumable()
    _train(opened, json)


@contextmanager
def progress_bar(run: "Run") -> Iterator[Callable[[int, float | None], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    from charlm.runs.outcome import loss_text

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn())
    notes = TextColumn("{task.fields[loss]}"), TextColumn("{task.fields[doing]}", markup=False)
    with Progress(*columns, *notes, TimeRemainingColumn(), console=Console(stderr=True), refresh_per_second=4) as bar:
        task = bar.add_task(f"{run.name} on {run.record.device}", total=run.settings.steps, loss="", doing="")

        def show(step: int, loss: float | None) -> None:
            bar.update(task, completed=step, loss="" if loss is None else f"loss {loss_text(loss)}")

        with waiting.watched(lambda words, share: bar.update(task, doing=f"{words} {share:.0%}" * (share < 1))):
            yield show


def _train(run: "Run", json: bool) -> None:
    from charlm.data.sources import credit
    from charlm.runs.foreground import resume
    from charlm.runs.outcome import loss_text

    tell(*filter(None, [credit(run.data.source)]))
    code, known = 0, run.record.notes
    try:
        with progress_bar(run) as show:
            resume(run, show)
    except KeyboardInterrupt:
        code = 130
    record, summary = run.record, run.summary()
    tell(*(note for note in record.notes if note not in known))
    if summary["status"] in ("paused", "stopped", "interrupted"):
        tell(f"It is {summary['status']}: `charlm resume {run.id}` continues it.")
    tell(*filter(None, [record.message]))
    if json:
        print_json(summary)
    else:
        took = f"{summary['steps']:,} steps and {record.train_seconds:.1f} s"
        say(f"{run.name}: {summary['status']} after {took}, {record.parameters:,} parameters")
        if record.val_loss is not None and record.train_loss is not None:
            losses = f"train loss {loss_text(record.train_loss, 4)}, val loss {loss_text(record.val_loss, 4)}"
            if record.val_margin is not None:
                losses += f" ± {loss_text(record.val_margin, 2)} on only {record.data.splits['val']:,} tokens"
            bits = f"{loss_text(run.bits_per_character(record.val_loss))} bits per {run.data.unit}"
            say(f"At step {record.result_step:,}: {losses} ({bits})")
        if record.parent and record.earlier_loss is not None:
            before = record.parent.earlier_loss
            was = "" if before is None else f", and {loss_text(before, 4)} before fine-tuning"
            say(f"On {record.earlier[0].name}: val loss {loss_text(record.earlier_loss, 4)}{was}")
    raise typer.Exit(1 if record.status == "diverged" else code)

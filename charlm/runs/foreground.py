"""Training in the caller's own process, for the command line and Python."""

import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from charlm.arguments import typed
from charlm.data.corpus import Corpus
from charlm.data.sources import Given, load_corpus
from charlm.errors import CharlmError
from charlm.presets import find_preset
from charlm.runs import commands, store
from charlm.runs.finetuning import plan_finetune
from charlm.runs.planning import corpus_for, create, plan
from charlm.runs.record import ACTIVE
from charlm.runs.run import Run


@typed
def train(
    preset: str | Path = "wavenet",
    data: Given | None = None,
    *,
    seed: int = 0,
    device: str = "auto",
    name: str | None = None,
    kind: str | None = None,
    column: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    **settings: Any,
) -> Run:
    """Train a preset or a model's .py file on a built-in corpus or a file. Ctrl-C saves and stops."""
    options = {"name": name, "kind": kind, "column": column, "encoding": encoding}
    for key in options.keys() & find_preset(preset).settings.declared:  # a keyword of the file's `build` comes first
        settings |= {} if options[key] is None else {key: options[key]}
        options[key] = None
    corpus = corpus_for(str(preset), data, options["kind"], options["column"], options["encoding"], header)
    return resume(create(plan(str(preset), corpus, settings, device, run_code=True), seed, options["name"]))


@typed
def finetune(
    run: Run | str,
    data: Given | None = None,
    *,
    seed: int | None = None,
    device: str = "auto",
    name: str | None = None,
    kind: str | None = None,
    column: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    **settings: Any,
) -> Run:
    """Train a new run from this one's result, on its own data or on other data, with any training settings changed."""
    return resume(child_of(run, other_corpus(data, kind, column, encoding, header), settings, seed, device, name))


def other_corpus(
    data: Given | None, kind: str | None, column: str | None, encoding: str | None, header: bool | None = None
) -> Corpus | None:
    if data is None and (kind or column or encoding or header is not None):
        raise CharlmError("kind, column, header and encoding say how to read the data, so name the data too.")
    return None if data is None else load_corpus(data, kind, column, encoding, header)


def child_of(
    run: Run | str,
    corpus: Corpus | None,
    changes: Mapping[str, Any],
    seed: int | None,
    device: str,
    name: str | None,
) -> Run:
    """Queued. The seed after its parent's gives it other batches."""
    parent = store.open_run(run) if isinstance(run, str) else run
    planned = plan_finetune(parent, corpus, changes, device)
    return create(planned, (parent.record.seed + 1) % 2**63 if seed is None else seed, name)


@typed
def resume(run: Run | str, show: Callable[[int, float | None], None] | None = None) -> Run:
    """Train a run to its end. `show` gets the step and the batch loss, about ten times a second."""
    run = store.open_run(run) if isinstance(run, str) else run
    run.check_resumable()
    with _ctrl_c() as pressed:
        from charlm.runs.loop import execute

        def watch(step: int, loss: float | None) -> commands.Ending | None:
            if show:
                show(step, loss)
            return "stopped" if pressed.is_set() else None

        if run.status not in ACTIVE:  # a wish from before, which came too late
            commands.forget_ending(run.folder)
        execute(run, watch)
    if pressed.is_set():
        raise KeyboardInterrupt
    return run


@contextmanager
def _ctrl_c() -> Iterator[threading.Event]:
    """Hold back the first Ctrl-C, which could land in the middle of an update. A second one gets through."""
    pressed = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield pressed
        return

    def press(*_: object) -> None:
        pressed.set()
        signal.signal(signal.SIGINT, before)

    before = signal.signal(signal.SIGINT, press) or signal.SIG_DFL  # None where Python is embedded
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, before)

"""Training in the caller's own process, for the command line and Python."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from charlm.presets import find_preset
from charlm.runs import commands, store
from charlm.runs.planning import corpus_for, create, plan
from charlm.runs.record import ACTIVE
from charlm.runs.run import Run


def train(
    preset: str | Path = "wavenet",
    data: str | Path | None = None,
    *,
    seed: int = 0,
    device: str = "auto",
    name: str | None = None,
    kind: str | None = None,
    column: str | None = None,
    encoding: str | None = None,
    **settings: Any,
) -> Run:
    """Train a preset or a model's .py file on a built-in corpus or a file. Ctrl-C saves and stops."""
    options = {"name": name, "kind": kind, "column": column, "encoding": encoding}
    for key in options.keys() & find_preset(preset).settings.declared:  # a keyword of the file's `build` comes first
        settings |= {} if options[key] is None else {key: options[key]}
        options[key] = None
    corpus = corpus_for(str(preset), data, options["kind"], options["column"], options["encoding"])
    return resume(create(plan(str(preset), corpus, settings, device, run_code=True), seed, options["name"]))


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

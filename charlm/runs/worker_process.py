"""The warm worker: it reads a job a line, trains it and answers. When its input closes, it saves and exits."""

import gc
import json
import os
import queue
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

import psutil

from charlm.errors import CharlmError


def warm_up() -> None:
    """A first step costs far more than the next ones: take it now, on the model of the first click."""
    from charlm.data.sources import load_corpus
    from charlm.runs.planning import plan
    from charlm.training.trainer import Trainer

    for preset in ("wavenet", "gpt"):
        p = plan(preset, load_corpus("names"))
        model = p.settings.family.build(p.dataset.tokenizer.vocab_size, 0)
        Trainer(model, p.settings, p.dataset, 0, p.device).advance(0.01)


def share_the_cores() -> None:
    """The browser comes first."""
    if sys.platform == "win32":
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(5)


def take_input() -> TextIO:
    """The input, moved off stdin: on Windows, a blocked read of stdin stalls the loading of libraries."""
    taken = os.fdopen(os.dup(0), encoding="utf-8")
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return taken


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the app, which then closes the input
    jobs: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
    requests, closed = take_input(), threading.Event()
    answers = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)  # what a user's model writes must not pass for an answer

    def read() -> None:
        for line in requests:
            jobs.put(json.loads(line))
        closed.set()
        jobs.put(None)

    def answer(message: object) -> None:
        try:
            print(json.dumps(message), file=answers, flush=True)
        except OSError:  # the app is gone
            os._exit(0)

    share_the_cores()
    import torch

    from charlm.runs.loop import execute
    from charlm.runs.run import Run
    from charlm.training import devices

    devices.ask_for_large_pages()
    threading.Thread(target=read, daemon=True).start()
    with suppress(CharlmError, RuntimeError):  # what is wrong with the device shows in the first real run
        warm_up()
    gc.freeze()
    answer(devices.available())
    while (job := jobs.get()) is not None:
        with suppress(CharlmError):  # the run's record tells what went wrong
            execute(Run(Path(job["folder"])), lambda *_: "paused" if closed.is_set() else None, job["steps"])
        gc.collect()
        if torch.cuda.is_initialized():
            torch.cuda.empty_cache()
        answer("done")
    os._exit(0)  # torch takes a second to unload


if __name__ == "__main__":
    main()

"""The app's side of the worker: the queue, and the buttons' commands. No rerun, reload or second tab touches a run."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import charlm
from charlm import paths
from charlm.errors import CharlmError
from charlm.runs import commands
from charlm.runs.locks import locked
from charlm.runs.record import Status, update_record
from charlm.runs.run import Run

FALSE_STARTS = 3  # of the process in a row, after which its queue fails


@dataclass(eq=False)
class Job:
    run: Run
    steps: int | None = None
    background: bool = False  # a cell of a sweep, which gives way to a click on Train
    giving_way: bool = False


class Worker:
    """One process that trains one run at a time. If it dies, its run is interrupted and another takes its place."""

    def __init__(self) -> None:
        self.home = paths.home()
        self.devices: list[str] | None = None  # known once the process is warm
        self._waiting: list[Job] = []
        self._current: Job | None = None
        self._changed = threading.Condition()
        self._closed = False
        self._process = self._spawn()
        self._thread = threading.Thread(target=self._dispatch, name="charlm-queue", daemon=True)
        self._thread.start()

    def submit(self, run: Run, *, steps: int | None = None, background: bool = False) -> None:
        """Queue a new run, or continue a paused, stopped or interrupted one: to its end, or for so many `steps`."""
        with self._changed:
            status = run.status
            in_a_queue = run in self.queue() or run.record.owner != os.getpid()
            if status == "running" or (status == "queued" and in_a_queue):  # a second click, or another charlm's
                return
            self._enqueue(Job(run, steps, background))

    def pause(self, run: Run) -> None:
        self._end(run, "paused")

    def stop(self, run: Run) -> None:
        """End a run where it stands, with a result. One that has not started is only taken out of the queue."""
        self._end(run, "stopped")

    def set_rate(self, run: Run, lr: float) -> None:
        """From the next step on, the schedule applies to this rate."""
        commands.ask_for_rate(run.folder, run.settings.changed({"lr": lr}).lr)

    def queue(self) -> list[Run]:
        """The run that trains, then those that wait, in their order."""
        with self._changed:
            return [job.run for job in (self._current, *self._waiting) if job]

    def close(self) -> None:
        """The run that trains is saved as paused, and so are those that wait."""
        with self._changed:
            self._closed = True
            for job in self._waiting:
                with suppress(CharlmError):
                    if job.run.status == "queued":
                        _mark(job.run, "paused")
            self._waiting.clear()
            self._changed.notify()
            if self._current is None:
                self._process.kill()  # it has nothing to save, and may still be loading
            with suppress(OSError):
                self._process.stdin.close()  # type: ignore[union-attr]
        try:
            self._process.wait(20)
        except subprocess.TimeoutExpired:
            self._process.kill()
        self._thread.join()

    def _enqueue(self, job: Job, stop: bool = False) -> None:
        _mark(job.run, "queued")
        commands.forget_ending(job.run.folder)
        if stop:
            commands.ask_to_end(job.run.folder, "stopped")
        self._waiting.append(job)
        self._waiting.sort(key=lambda waiting: waiting.background)
        if self._current and self._current.background and not job.background and self._current.run != job.run:
            self._current.giving_way = True
            with suppress(CharlmError):  # it may have been deleted
                commands.ask_to_end(self._current.run.folder, "paused")
        self._changed.notify()

    def _end(self, run: Run, ending: commands.Ending) -> None:
        with self._changed:
            if self._current and self._current.run == run:
                self._current.giving_way = False
            if waiting := [job for job in self._waiting if job.run == run]:
                self._waiting.remove(waiting[0])
                if run.status == "queued":  # `charlm resume` may have taken it over
                    _mark(run, "paused" if run.snapshots else ending)
            if run.status in ("queued", "running"):  # here, or in another charlm
                commands.ask_to_end(run.folder, ending)
            elif ending == "stopped" and run.status in ("paused", "interrupted"):
                if run.snapshots:
                    self._enqueue(Job(run), stop=True)  # the worker evaluates it
                else:
                    _mark(run, ending)

    def _spawn(self) -> "subprocess.Popen[str]":
        self.devices = None
        return subprocess.Popen(
            [sys.executable, "-m", "charlm.runs.worker_process"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            cwd=Path(charlm.__file__).parent.parent,  # so that it finds this very package, installed or not
            env={
                **os.environ,
                "CHARLM_HOME": str(self.home),
                "CHARLM_DOWNLOADS": str(paths.downloads()),
            },
        )

    def _dispatch(self) -> None:
        false_starts = 0
        while not self._closed:
            with suppress(OSError, ValueError), self._process as process:
                assert process.stdin and process.stdout
                self.devices = json.loads(process.stdout.readline())
                while job := self._next():
                    print(
                        json.dumps({"folder": str(job.run.folder), "steps": job.steps}),
                        file=process.stdin,
                        flush=True,
                    )
                    if not process.stdout.readline():
                        break
                    self._finish()
            self._finish()
            false_starts = 0 if self.devices else false_starts + 1
            with self._changed:
                while false_starts >= FALSE_STARTS and self._waiting:
                    with suppress(CharlmError):
                        _mark(
                            self._waiting.pop(0).run, "failed", "The training process does not start: see the terminal."
                        )
                self._changed.wait_for(lambda: self._closed, timeout=0.5)
                if false_starts >= FALSE_STARTS:  # try again only for another run
                    self._changed.wait_for(lambda: self._closed or self._waiting)
                if not self._closed:
                    self._process = self._spawn()

    def _next(self) -> Job | None:
        with self._changed:
            while not self._closed and self._process.poll() is None:
                if self._waiting:
                    self._current = self._waiting.pop(0)
                    return self._current
                self._changed.wait(1)
        return None

    def _finish(self) -> None:
        with self._changed, suppress(CharlmError):  # the run may have been deleted
            job, self._current = self._current, None
            if job is None or any(waiting.run == job.run for waiting in self._waiting):
                return
            if job.run.status == "queued":  # the process died before it began
                _mark(job.run, "interrupted")
            elif job.giving_way and job.run.status == "paused" and not self._closed:
                _mark(job.run, "queued")
                self._waiting.insert(
                    sum(not waiting.background for waiting in self._waiting), Job(job.run, job.steps, True)
                )


class _Idle(Worker):
    """It has no process, and trains nothing."""

    def __init__(self) -> None:
        self.home, self.devices, self._closed = paths.home(), ["cpu"], False

    def submit(self, run: Run, *, steps: int | None = None, background: bool = False) -> None:
        raise CharlmError("This process only looks at runs.")

    def queue(self) -> list[Run]:
        return []

    def close(self) -> None:
        self._closed = True


def _mark(run: Run, status: Status, message: str | None = None) -> None:
    with locked(run.id, f"The run {run.name!r} is already training."):
        run.check_resumable()
        update_record(run.folder, status=status, message=message, owner=os.getpid() if status == "queued" else None)


_worker: Worker | None = None
_starting = threading.Lock()


def worker() -> Worker:
    """This process's worker, started at the first call."""
    global _worker
    with _starting:
        if _worker is None or _worker._closed or _worker.home != paths.home():
            if _worker:
                _worker.close()
            _worker = Worker()
        return _worker


def abstain() -> None:
    """For a process that draws pages and never trains."""
    global _worker
    if _worker:
        _worker.close()
    _worker = _Idle()


@contextmanager
def serving() -> Iterator[Worker]:
    try:
        yield worker()
    finally:
        if _worker:
            _worker.close()

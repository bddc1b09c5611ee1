import subprocess
import sys
import time

import psutil
import pytest

import charlm
from charlm.data.sources import load_corpus
from charlm.errors import CharlmError
from charlm.runs import store
from charlm.runs.planning import create, plan
from charlm.runs.record import update_record
from charlm.runs.worker import Worker, serving
from tests.waiting import until

ENDLESS = 1_000_000


def new(steps):
    return create(plan("lecture-mlp", load_corpus("names"), {"steps": steps}, "cpu"))


def test_the_queue_and_the_buttons():
    with serving() as worker:
        cell, cancelled, click = new(ENDLESS), new(5), new(5)
        worker.submit(cell, background=True)
        worker.submit(cancelled, background=True)
        until(lambda: cell.history().step > 0)
        assert worker.queue() == [cell, cancelled]
        with pytest.raises(CharlmError, match="stop it first"):
            store.delete(cell)

        worker.submit(click)  # goes ahead, and the cell then goes on
        until(lambda: click.status == "finished" and cell.status == "running")
        worker.stop(cancelled)
        assert (cancelled.status, cancelled.snapshots) == ("stopped", [])

        worker.set_rate(cell, 0.02)
        until(lambda: cell.record.rate_changes)
        worker.pause(cell)
        until(lambda: cell.status == "paused")
        step = cell.record.step
        worker.submit(cell, steps=1)
        until(lambda: cell.status == "paused")
        assert cell.record.step == step + 1
        worker.stop(cell)
        until(lambda: cell.status == "stopped")
        assert cell.record.step == step + 1 and cell.val_loss


def test_a_dead_worker_is_replaced_and_none_outlives_the_app():
    with serving() as worker:
        run, waiting, last = new(ENDLESS), new(5), new(5)
        worker.submit(run)
        worker.submit(waiting)
        until(lambda: run.history().step > 0)
        psutil.Process(worker._process.pid).kill()
        until(lambda: waiting.status == "finished")
        assert run.status == "interrupted"
        worker.submit(run)
        worker.submit(last)
        until(lambda: run.status == "running")
        time.sleep(0.3)
    assert not psutil.pid_exists(worker._process.pid)
    assert (run.status, last.status) == ("paused", "paused")


@pytest.fixture
def stand_in(monkeypatch):
    """A few lines of Python in place of the training process."""

    def use(code):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        monkeypatch.setattr(Worker, "_spawn", lambda _: subprocess.Popen([sys.executable, "-c", code], **pipes))

    return use


def test_a_queued_run_that_was_finished_elsewhere_stays_finished(stand_in):
    stand_in("input()")  # never warm
    with serving() as worker:
        stopped, left = new(3), new(3)
        for run in (stopped, left):
            worker.submit(run)
            charlm.resume(run)
        worker.stop(stopped)
    assert (stopped.status, left.status) == ("finished", "finished")


def test_a_run_is_queued_once(stand_in):
    stand_in("import sys; print('[1]', flush=True); sys.stdin.read()")  # takes a job and never starts it
    with serving() as worker:
        run, another_apps = new(3), new(3)
        update_record(another_apps.folder, owner=worker._process.pid)
        worker.submit(run)
        until(lambda: worker._current)
        worker.submit(run)
        worker.submit(another_apps)
        assert worker.queue() == [run]


def test_a_process_that_cannot_start_fails_its_queue(stand_in):
    stand_in("raise SystemExit(1)")
    with serving() as worker:
        worker.submit(run := new(3))
        until(lambda: run.status == "failed")
        assert "does not start" in run.record.message

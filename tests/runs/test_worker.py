import time

import psutil
import pytest

from charlm.data.sources import load_corpus
from charlm.errors import CharlmError
from charlm.runs import store
from charlm.runs.planning import create, plan
from charlm.runs.worker import serving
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

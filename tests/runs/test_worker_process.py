"""What the worker does for the sake of Windows, as far as another system can show it."""

import subprocess
import sys

import psutil

from charlm.runs import worker_process


def test_jobs_are_not_read_from_stdin_itself():
    code = "import sys, charlm.runs.worker_process as w; jobs = w.take_input(); print([sys.stdin.read(), jobs.read()])"
    assert subprocess.check_output([sys.executable, "-c", code], input="a job", text=True) == "['', 'a job']\n"


def test_its_priority_is_lowered_on_windows(monkeypatch):
    asked = []
    monkeypatch.setattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", "below normal", raising=False)
    monkeypatch.setattr(psutil.Process, "nice", lambda _, priority: asked.append(priority))
    monkeypatch.setattr(sys, "platform", "win32")
    worker_process.share_the_cores()
    assert asked == ["below normal"]

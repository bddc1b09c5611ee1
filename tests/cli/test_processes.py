"""What only real processes show: signals, limits, and two at once."""

import json
import signal
import socket
import subprocess
import sys

import psutil
import pytest
import torch

import charlm
from charlm.runs.snapshots import RESUME
from tests.waiting import until

posix = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals and limits")
TRAIN = ["train", "lecture-mlp", "--data=names", "--device=cpu", "--set=dropout=0.1", "--json"]


def start(*words, prelude=""):
    command = [sys.executable, "-c", f"{prelude}\nfrom charlm.cli import main; main()", *words]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(*words, **options):
    process = start(*words, **options)
    out, err = process.communicate(timeout=120)
    return process.returncode, out, err


def test_the_lists_load_neither_torch_nor_pandas(tiny):
    tiny("bigram")
    report = "import atexit, sys; atexit.register(lambda: print({'torch', 'pandas', 'numpy'} & set(sys.modules)))"
    for command in ("--help", "runs", "presets"):
        assert finish(command, prelude=report)[1].endswith("set()\n")


@posix
def test_a_killed_run_resumes_to_the_same_result(workspace):
    slowly = "import time, charlm.runs.loop as l; l.SAVE_SECONDS = 0; l.REPORT_SECONDS = 0.001"
    process = start(*TRAIN, "--set=steps=3000", "--name=killed", prelude=slowly)
    until((workspace / "runs" / "killed" / RESUME).exists)
    run = charlm.open_run("killed")
    until(lambda: run.history().step > 100)
    assert run.status == "running"
    process.kill()
    process.communicate()
    assert run.status == "interrupted"

    resuming = start("resume", "killed", "--json")  # beside another training in the same workspace
    whole = charlm.train("lecture-mlp", "names", device="cpu", dropout=0.1, steps=3000)
    assert json.loads(resuming.communicate(timeout=120)[0])["val_loss"] == whole.val_loss
    assert run.snapshots == whole.snapshots and (run.history().loss == whole.history().loss).all()
    torch.testing.assert_close(run.model().state_dict(), whole.model().state_dict(), atol=0, rtol=0)


@posix
def test_ctrl_c_saves_and_stops(workspace):
    process = start(*TRAIN, "--name=long", prelude="import signal; signal.signal(2, signal.default_int_handler)")
    until((workspace / "runs" / "long").exists)
    run = charlm.open_run("long")
    until(lambda: run.history().step > 20)
    with pytest.raises(charlm.CharlmError, match="already training"):
        charlm.resume(run)
    process.send_signal(signal.SIGINT)
    out, err = process.communicate(timeout=60)
    assert (process.returncode, json.loads(out)["status"]) == (130, "stopped") and "charlm resume" in err
    assert run.result_step == run.record.step > 20 and (run.folder / RESUME).exists()


@posix
def test_a_full_disk_is_a_sentence_and_the_run_goes_on_once_there_is_room(tiny):
    earlier = tiny("bigram")
    full = "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (30_000, 30_000))"
    code, _, err = finish(*TRAIN, "--set=steps=20", "--name=cramped", prelude=full)
    assert code == 2 and "Cannot write to" in err and "Traceback" not in err
    assert earlier.evaluate()[0] == pytest.approx(earlier.val_loss)
    assert charlm.resume("cramped").status == "finished"


def test_a_workspace_that_cannot_be_written_is_a_sentence(workspace):
    workspace.write_text("a file, since permissions do not stop root")
    code, _, err = finish(*TRAIN)
    assert code == 2 and err.startswith("Cannot write to") and err.count("\n") == 1


def test_a_port_in_use_is_a_sentence():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        code, _, err = finish("app", "--no-browser", f"--port={taken.getsockname()[1]}")
    assert code == 2 and "is in use" in err


@posix
def test_ctrl_c_closes_the_app_and_its_worker_without_complaint():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    app = start("app", "--no-browser", f"--port={port}")
    try:
        next(line for line in app.stdout if str(port) in line)
        until(psutil.Process(app.pid).children)
        (worker,) = psutil.Process(app.pid).children()
        app.send_signal(signal.SIGINT)
        err = app.communicate(timeout=60)[1]
    finally:
        app.kill()
    assert (app.returncode, worker.is_running()) == (0, False) and "Traceback" not in err and "Aborted" not in err

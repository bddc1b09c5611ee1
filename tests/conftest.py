import gc
import json
import os
import shlex
import sys

import pytest

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests' models are tiny, and several processes share the cores


def pytest_runtest_setup():
    """With transformers loaded a full collection takes up to a second, so it passes over what earlier tests left."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """No test touches the user's own workspace or downloads."""
    monkeypatch.setenv("CHARLM_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("CHARLM_DOWNLOADS", str(tmp_path / "downloads"))
    return tmp_path / "home"


@pytest.fixture
def tiny():
    """Train a preset for a few small steps on the CPU: `tiny("gpt", n_layer=1)`."""
    import charlm

    def train(preset="wavenet", data="names", **changes):
        return charlm.train(preset, data, **{"device": "cpu", "steps": 6, "batch_size": 8, **changes})

    return train


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run `charlm LINE` in this process, and return its output: the JSON value, the text, or the error."""
    from charlm.cli import main

    def call(line, code=0):
        monkeypatch.setattr(sys, "argv", ["charlm", *shlex.split(line)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        assert ended.value.code == code, err
        return err if code == 2 else json.loads(out) if "--json" in line else out

    return call

import os

import pytest

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests' models are tiny, and several processes share the cores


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

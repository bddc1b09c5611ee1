"""Whole runs on a CUDA device. Each is then opened on the CPU, as the pages open it."""

import numpy as np
import pytest
import torch

import charlm
from charlm.data.sources import load_corpus
from charlm.paths import bundled
from charlm.presets import PRESETS
from charlm.runs import commands
from charlm.runs.loop import execute
from charlm.runs.planning import create, plan

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

LECTURES_STYLE = """
import torch
import torch.nn as nn

device = "cuda" if torch.cuda.is_available() else "cpu"

class Model(nn.Module):
    def __init__(self, vocab_size, block_size):
        super().__init__()
        self.tokens, self.places = nn.Embedding(vocab_size, 16), nn.Embedding(block_size, 16)
        self.gru, self.head = nn.GRU(16, 16, batch_first=True), nn.Linear(16, vocab_size)
        self.here, self.there = torch.ones(16), torch.ones(16, device=device)

    def forward(self, idx):
        x = self.tokens(idx) + self.places(torch.arange(idx.shape[1], device=device))
        return self.head(self.gru(x + torch.zeros(16) + self.here - self.there)[0])

def build(vocab_size, block_size=8):
    return Model(vocab_size, block_size).to(device)
"""


def assert_sound(run):
    assert (run.status, run.record.device) == ("finished", "cuda")
    assert not [note for note in run.record.notes if "cannot be replayed" in note]
    assert run.val_loss < run.history().val_loss[0]
    assert run.evaluate()[0] == pytest.approx(run.val_loss, abs=1e-3)


@pytest.mark.parametrize("data", ["names", "python-docs"])
@pytest.mark.parametrize("preset", [name for name, preset in PRESETS.items() if not preset.settings.family.hears])
def test_every_preset_replays_its_steps_and_learns(preset, data):
    assert_sound(charlm.train(preset, data, steps=40))


@pytest.mark.parametrize("context_stack", [False, True])
def test_sound(context_stack):
    run = charlm.train("wavenet-audio", "notes", steps=40, context_stack=context_stack)
    assert_sound(run)
    assert np.isfinite(run.speak(seconds=0.05)[0].samples).all()


def test_fine_tuning_with_new_tokens():
    run = charlm.finetune(charlm.train("gpt", "names", steps=40), "python-docs", steps=40)
    assert_sound(run)
    assert run.record.parent.gained


def test_a_file_that_names_the_device_itself(tmp_path):
    (tmp_path / "mine.py").write_text(LECTURES_STYLE)
    run = charlm.train(tmp_path / "mine.py", "names", steps=40)
    assert_sound(run)
    assert len(run.sample(n=3)) == 3


@pytest.mark.parametrize("preset", ["gpt.py", "nanogpt.py", "wavenet.py"])
def test_the_shipped_files(preset):
    assert_sound(charlm.train(bundled() / "models" / preset, "names", steps=40))


def test_a_run_pauses_and_takes_a_new_rate():
    run = create(plan("gpt-quick", load_corpus("names"), {"steps": 60, "dropout": 0.1}, "cuda"))
    execute(run, steps=20)
    assert (run.status, run.snapshots[-1]) == ("paused", 20)
    commands.ask_for_rate(run.folder, 1e-12)
    charlm.resume(run)
    torch.testing.assert_close(run.model(60).output.weight, run.model(run.snapshots[-2]).output.weight)
    assert_sound(run)

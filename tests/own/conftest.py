import textwrap
from pathlib import Path

import pytest

HEADER = "import torch\nimport torch.nn as nn\nimport torch.nn.functional as F\n"
BIGRAM = """
class Model(nn.Module):
    def __init__(self, V, C):
        super().__init__()
        self.table, self.out = nn.Embedding(V, C), nn.Linear(C, V)
        {init}

    def forward(self, idx):
        x = self.table(idx)
        {forward}
        return self.out(x)

def build(vocab_size, block_size=8, width=16):
    return Model(vocab_size, width)
"""


@pytest.fixture
def write(tmp_path):
    """A model's file with this source after the imports. It returns the path."""

    def write(source, name="mine.py"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(HEADER + textwrap.dedent(source), encoding="utf-8")
        return str(tmp_path / name)

    return write


@pytest.fixture
def bigram(write):
    """A small model with one more line in `__init__` (line 9) and one in `forward` (line 13)."""
    return lambda init="", forward="", **options: write(BIGRAM.format(init=init, forward=forward), **options)


@pytest.fixture
def strangers():
    return str(Path(__file__).parent.parent / "foreign" / "strangers.py")

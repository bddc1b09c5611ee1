"""The MLP and the WaveNet tree: one stack of layers, which joins a window of tokens all at once or bit by bit."""

import math
from dataclasses import dataclass

import torch.nn.functional as F
from torch import Tensor, nn

from charlm.models.layers import BatchNorm, LayerNorm


@dataclass(frozen=True)
class Config:
    vocab_size: int
    groups: list[int]  # positions joined before each hidden layer: [8] is the MLP, and [2, 2, 2] the WaveNet
    n_embd: int
    n_hidden: int
    norm: str = "batch"  # or "layer", or "none"
    batchnorm_bug: bool = False
    activation: str = "tanh"  # or "relu"
    dropout: float = 0.0
    pad: int = 0  # the token that stands before a short text


class FlattenConsecutive(nn.Module):
    """Join every n neighbouring positions into one."""

    def __init__(self, n: int) -> None:
        super().__init__()
        self.n = n

    def forward(self, x: Tensor) -> Tensor:
        B, T, C = x.shape
        if self.n == T:
            return x.reshape(B, C * T)  # one position is left, so the time axis goes
        return x.reshape(B, T // self.n, C * self.n)


class WindowModel(nn.Module):
    """Predict the token that follows a window. The layers run in the order in which they are added."""

    def __init__(self, c: Config) -> None:
        super().__init__()
        self.block_size, self.pad = math.prod(c.groups), c.pad
        self.embedding = nn.Embedding(c.vocab_size, c.n_embd)  # (B, T, n_embd)
        T, C = self.block_size, c.n_embd
        for i, n in enumerate(c.groups, start=1):
            if i == 1 or n > 1:
                self.add_module(f"flatten{i}", FlattenConsecutive(n))  # (B, T/n, C*n)
            self.add_module(f"linear{i}", nn.Linear(C * n, c.n_hidden, bias=c.norm == "none"))  # (B, T/n, n_hidden)
            T, C = T // n, c.n_hidden
            if c.norm == "batch":
                self.add_module(f"norm{i}", BatchNorm((1, C) if T == 1 else (1, T if c.batchnorm_bug else 1, C)))
            elif c.norm == "layer":
                self.add_module(f"norm{i}", LayerNorm(C))
            self.add_module(f"{c.activation}{i}", nn.Tanh() if c.activation == "tanh" else nn.ReLU())
            if c.dropout:
                self.add_module(f"dropout{i}", nn.Dropout(c.dropout))
        self.output = nn.Linear(C, c.vocab_size)  # (B, V)

    def forward(self, ids: Tensor) -> Tensor:
        x = ids
        if missing := self.block_size - ids.shape[1]:
            x = F.pad(ids, (missing, 0), value=self.pad)  # a short text is padded on the left, a long one cut there
        for layer in self.children():
            x = layer(x)
        return x.unsqueeze(1)  # (B, 1, V)

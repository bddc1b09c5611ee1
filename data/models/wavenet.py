"""A tree that joins a window of tokens pair by pair, as in the WaveNet lecture."""

import torch
import torch.nn as nn


class FlattenConsecutive(nn.Module):
    """Put each `n` neighbouring positions side by side."""

    def __init__(self, n):
        super().__init__()
        self.n = n

    def forward(self, x):
        B, T, C = x.shape
        return x.reshape(B, T // self.n, C * self.n)


class BatchNorm(nn.BatchNorm1d):
    """PyTorch's own wants the channels second, and here they come last."""

    def forward(self, x):
        B, T, C = x.shape
        return super().forward(x.reshape(B * T, C)).view(B, T, C)


class Level(nn.Module):
    """One level of the tree: half as many positions, each made from a pair."""

    def __init__(self, fan_in, n_hidden):
        super().__init__()
        self.flatten = FlattenConsecutive(2)
        self.linear = nn.Linear(2 * fan_in, n_hidden, bias=False)
        self.norm = BatchNorm(n_hidden)
        self.tanh = nn.Tanh()

    def forward(self, x):
        return self.tanh(self.norm(self.linear(self.flatten(x))))  # (B, T / 2, n_hidden)


class WaveNet(nn.Module):
    def __init__(self, vocab_size, block_size, n_embd, n_hidden):
        super().__init__()
        depth = block_size.bit_length() - 1
        assert block_size == 2**depth and depth > 0, "block_size must be 2, 4, 8, 16, ..."
        self.embedding = nn.Embedding(vocab_size, n_embd)
        self.levels = nn.Sequential(*[Level(n_hidden if i else n_embd, n_hidden) for i in range(depth)])
        self.output = nn.Linear(n_hidden, vocab_size)
        with torch.no_grad():
            self.output.weight *= 0.1  # so that it starts by guessing evenly

    def forward(self, idx):
        x = self.levels(self.embedding(idx))  # (B, 1, n_hidden)
        return self.output(x[:, 0])  # logits for the token after the window, (B, vocab_size)


def build(vocab_size, block_size=8, n_embd=24, n_hidden=128):
    """charlm calls this. Each keyword becomes a setting: a key for --set, a control and an axis for sweeps."""
    return WaveNet(vocab_size, block_size, n_embd, n_hidden)

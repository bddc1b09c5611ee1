"""The WaveNet of the paper (van den Oord et al., 2016): the tree slid along the text, with gates and shortcuts."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from charlm.models.layers import LooksBack, Tap, dropout_layer, layer_norm, token_positions


@dataclass(frozen=True)
class Config:
    vocab_size: int
    dilations: list[int]  # one a layer, such as [1, 2, 4, 1, 2, 4]
    n_embd: int
    n_hidden: int
    kernel_size: int = 2
    norm: str = "layer"  # or "none"
    gated: bool = True
    residual: bool = True
    skip: bool = True
    dropout: float = 0.0
    boundary: int | None = None  # the token that starts each item of a list
    n_condition: int = 0  # numbers that every layer is told besides


class GatedLayer(LooksBack):
    """A dilated causal convolution: each position, and those `dilation` apart before it, side by side into a Linear."""

    def __init__(self, c: Config, dilation: int) -> None:
        super().__init__()
        self.lags = [dilation * k for k in reversed(range(c.kernel_size))]
        self.norm = layer_norm(c.norm, c.n_embd)
        self.filter = nn.Linear(c.kernel_size * c.n_embd + c.n_condition, c.n_hidden)
        self.tanh = nn.Tanh()
        self.gate = nn.Linear(c.kernel_size * c.n_embd + c.n_condition, c.n_hidden) if c.gated else None
        self.sigmoid = nn.Sigmoid()
        self.unit = Tap()
        self.proj = nn.Linear(c.n_hidden, c.n_embd)
        self.dropout = dropout_layer(c.dropout)

    def forward(self, x: Tensor, positions: Tensor, condition: Tensor | None = None) -> Tensor:
        x = self.side_by_side(self.norm(x), positions)  # (B, T, kernel_size * n_embd)
        if condition is not None:
            x = torch.cat([x, condition], dim=-1)  # so filter and gate each compute the paper's W * x + V * h
        z = self.tanh(self.filter(x))  # (B, T, n_hidden)
        if self.gate is not None:
            z = z * self.sigmoid(self.gate(x))
        return self.dropout(self.proj(self.unit(z)))  # (B, T, n_embd)


class GatedWaveNet(nn.Module):
    def __init__(self, c: Config) -> None:
        super().__init__()
        self.config = c
        self.embedding: nn.Module = nn.Embedding(c.vocab_size, c.n_embd)
        self.layers = nn.ModuleList(GatedLayer(c, dilation) for dilation in c.dilations)
        self.norm = layer_norm(c.norm, c.n_embd)
        self.hidden = nn.Linear(c.n_embd, c.n_hidden)
        self.relu = nn.ReLU()
        self.output = nn.Linear(c.n_hidden, c.vocab_size)

    def forward(self, ids: Tensor) -> Tensor:
        return self.predict(self.embedding(ids), token_positions(ids, self.config.boundary))

    def predict(self, x: Tensor, positions: Tensor, condition: Tensor | None = None) -> Tensor:
        skipped = x  # (B, T, n_embd)
        for layer in self.layers:
            out = layer(x, positions, condition)
            x = x + out if self.config.residual else out
            skipped = skipped + out if self.config.skip else x
        return self.output(self.relu(self.hidden(self.norm(skipped))))  # (B, T, V)

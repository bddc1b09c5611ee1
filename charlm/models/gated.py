"""The WaveNet of the paper (van den Oord et al., 2016): the tree slid along the text, with gates and shortcuts."""

import torch
from torch import Tensor, nn

from charlm.config import ModelSettings
from charlm.models.layers import Embedding, Linear, Projection, Tanh, Tap, dropout, layer_norm, places, shift


class GatedLayer(nn.Module):
    """A dilated causal convolution: each position, and those `dilation` apart before it, side by side into a Linear."""

    def __init__(self, s: ModelSettings, dilation: int) -> None:
        super().__init__()
        self.lags = [dilation * k for k in range(s.kernel_size - 1, 0, -1)]
        self.norm = layer_norm(s.norm, s.n_embd)
        self.filter = Linear(s.kernel_size * s.n_embd, s.n_hidden)
        self.tanh = Tanh()
        self.gate = Linear(s.kernel_size * s.n_embd, s.n_hidden) if s.gated else None
        self.unit = Tap()
        self.proj = (Projection if s.residual else Linear)(s.n_hidden, s.n_embd)
        self.dropout = dropout(s.dropout)

    def forward(self, x: Tensor, place: Tensor) -> Tensor:
        x = self.norm(x)
        x = torch.cat([*(shift(x, lag, place) for lag in self.lags), x], dim=-1)  # (B, T, kernel_size * n_embd)
        z = self.tanh(self.filter(x))  # (B, T, n_hidden)
        if self.gate is not None:
            z = z * torch.sigmoid(self.gate(x))
        return self.dropout(self.proj(self.unit(z)))  # (B, T, n_embd)


class GatedWaveNet(nn.Module):
    def __init__(self, s: ModelSettings, vocab_size: int, boundary: int | None) -> None:
        super().__init__()
        self.boundary, self.residual, self.skip = boundary, s.residual, s.skip
        self.embedding = Embedding(vocab_size, s.n_embd)
        self.layers = nn.ModuleList(GatedLayer(s, dilation) for dilation in s.dilations)
        self.norm = layer_norm(s.norm, s.n_embd)
        self.hidden = Linear(s.n_embd, s.n_hidden)
        self.relu = nn.ReLU()
        self.output = Linear(s.n_hidden, vocab_size)

    def forward(self, ids: Tensor) -> Tensor:
        place = places(ids, self.boundary)
        x = skipped = self.embedding(ids)  # (B, T, n_embd)
        for layer in self.layers:
            out = layer(x, place)
            x = x + out if self.residual else out
            skipped = skipped + out if self.skip else x
        return self.output(self.relu(self.hidden(self.norm(skipped))))  # (B, T, V)

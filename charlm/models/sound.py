"""The gated WaveNet on raw sound, with the paper's global and local conditioning and its context stack."""

from dataclasses import dataclass, replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from charlm.models import conditions, gated, mu_law
from charlm.models.gated import GatedLayer, GatedWaveNet
from charlm.models.layers import LooksBack, token_positions


@dataclass(frozen=True, kw_only=True)
class Config(gated.Config):
    recent: int  # samples that the first layer reads
    n_labels: int  # 0 without global conditioning
    points: int  # through a word, each with a vector of its own; 1 without local conditioning
    frame: int  # samples in one step of the context stack; 0 without one
    context_dilations: list[int]
    block_size: int
    lead_in: int  # samples before a row that its first predictions depend on


class Waveform(LooksBack):
    """Levels are numbers, so no table is needed: a Linear reads the last few, both companded and as they sound."""

    values: Tensor

    def __init__(self, c: Config) -> None:
        super().__init__()
        self.lags = list(reversed(range(c.recent)))
        y = np.linspace(-1, 1, c.vocab_size)
        values = np.stack([y, 3 * mu_law.expand(y)], axis=1)  # speech is mostly quiet: this gives both a like spread
        self.register_buffer("values", torch.tensor(values).float(), persistent=False)
        self.linear = nn.Linear(2 * c.recent, c.n_embd)

    def forward(self, ids: Tensor) -> Tensor:
        x = self.values[conditions.level(ids)]  # (B, T, 2)
        return self.linear(self.side_by_side(x, token_positions(ids, None)))  # (B, T, n_embd)


class Conditioning(nn.Module):
    """Global: a vector for each label. Local: a vector at each of a few points of the word, and a blend between."""

    def __init__(self, c: Config) -> None:
        super().__init__()
        self.labelled, self.points = c.n_labels > 0, c.points
        self.table = nn.Embedding((1 + c.n_labels) * self.points, c.n_condition)

    def forward(self, ids: Tensor) -> Tensor:
        label = torch.stack(conditions.labels(ids)) * self.labelled  # (2, B, T), such as the speaker and the word
        point = conditions.progress(ids) * (self.points - 1)  # (B, T)
        before = self.table(label * self.points + point.floor().long()).sum(0)
        after = self.table(label * self.points + point.ceil().long()).sum(0)
        return torch.lerp(before, after, point.frac()[..., None])  # (B, T, n_condition)


class ContextStack(nn.Module):
    """A second, smaller WaveNet. It takes one step a frame, and so reads a much longer stretch than the main one."""

    def __init__(self, c: Config) -> None:
        super().__init__()
        self.frame, self.levels = c.frame, c.vocab_size
        small = replace(c, n_embd=c.n_condition, n_hidden=c.n_condition, n_condition=0, kernel_size=2)
        self.input = nn.Linear(2, c.n_condition)
        self.layers = nn.ModuleList(GatedLayer(small, dilation) for dilation in c.context_dilations)

    def forward(self, ids: Tensor) -> Tensor:
        y = 2 * conditions.level(ids) / (self.levels - 1) - 1
        y = F.pad(y, (self.frame - 1, 0)).unfold(1, self.frame, self.frame)  # a frame ends where it is first used
        loudness, roughness = y.abs().mean(-1), y.diff().abs().mean(-1)
        h = self.input(3 * torch.stack([loudness, roughness], dim=-1))  # (B, frames, n_condition)
        for layer in self.layers:
            h = h + layer(h, token_positions(h, None))
        return h


class SoundWaveNet(GatedWaveNet):
    config: Config
    embedding: Waveform

    def __init__(self, c: Config) -> None:
        super().__init__(c)
        self.embedding = Waveform(c)
        self.conditioning = Conditioning(c) if c.n_labels or c.points > 1 else None
        self.context = ContextStack(c) if c.frame else None

    def forward(self, ids: Tensor) -> Tensor:
        c, told = self.config, []
        if self.context:  # it alone reads all of a long row
            slow = self.context(ids)
            times = torch.arange(ids.shape[1], device=ids.device)[
                -(c.block_size + (0 if self.training else c.lead_in)) :
            ]
            ids = ids[:, times]
            told.append(slow[:, times // c.frame])
        if self.conditioning:
            told.append(self.conditioning(ids))
        condition = sum(told[1:], told[0]) if told else None  # (B, T, n_condition)
        return self.predict(self.embedding(ids), token_positions(ids, None), condition)

"""The baseline for sound: a WaveNet as wavenet_vocoder builds it, written here from its description.

It has 8 layers of kernel 2, with 32 residual, 64 gate and 64 skip channels, a one-hot input and weight normalisation.
"""

from collections import deque
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils import parametrize
from torch.nn.utils.parametrizations import weight_norm

DILATIONS = [2**layer for layer in range(8)]


def _convolution(inputs: int, outputs: int, kernel_size: int = 1, dilation: int = 1) -> Any:
    return weight_norm(nn.Conv1d(inputs, outputs, kernel_size, dilation=dilation))


def _at_one_position(convolution: Any, x: Tensor) -> Tensor:
    return F.linear(x, convolution.weight.flatten(1), convolution.bias)


class Vocoder(nn.Module):
    STEPS, BATCH, LENGTH = 2000, 4, 2048

    def __init__(self, ids: Tensor) -> None:
        super().__init__()
        self.ids = ids.long()
        self.first, self.hidden, self.output = _convolution(256, 32), _convolution(64, 64), _convolution(64, 256)
        self.layers: Any = nn.ModuleList(
            nn.ModuleList([_convolution(32, 64, 2, d), _convolution(32, 32), _convolution(32, 64)]) for d in DILATIONS
        )
        self.optimizer = torch.optim.Adam(self.parameters(), 1e-3)

    def forward(self, ids: Tensor) -> Tensor:
        x, skipped = self.first(F.one_hot(ids, 256).float().mT), 0
        for d, (dilated, residual, skip) in zip(DILATIONS, self.layers, strict=True):
            filtered, gate = dilated(F.pad(x, (d, 0))).chunk(2, 1)
            z = filtered.tanh() * gate.sigmoid()
            x, skipped = (x + residual(z)) * 0.5**0.5, (skipped + skip(z)) * 0.5**0.5
        return self.output(self.hidden(F.relu(torch.as_tensor(skipped))).relu())

    def step(self) -> None:
        starts = torch.randint(len(self.ids) - self.LENGTH, (self.BATCH, 1))
        rows = self.ids[starts + torch.arange(self.LENGTH + 1)]
        self.optimizer.zero_grad()
        F.cross_entropy(self(rows[:, :-1]), rows[:, 1:]).backward()
        self.optimizer.step()

    @torch.no_grad()
    def generate(self, samples: int) -> None:
        """A plain loop with one queue a layer."""
        queues, level = [deque([torch.zeros(1, 32)] * d) for d in DILATIONS], torch.tensor([128])
        with parametrize.cached():
            for _ in range(samples):
                x, skipped = _at_one_position(self.first, F.one_hot(level, 256).float()), torch.zeros(1, 64)
                for queue, (dilated, residual, skip) in zip(queues, self.layers, strict=True):
                    queue.append(x)
                    both = torch.stack([queue.popleft(), x], 2).flatten(1)
                    filtered, gate = _at_one_position(dilated, both).chunk(2, 1)
                    z = filtered.tanh() * gate.sigmoid()
                    x = (x + _at_one_position(residual, z)) * 0.5**0.5
                    skipped = (skipped + _at_one_position(skip, z)) * 0.5**0.5
                logits = _at_one_position(self.output, _at_one_position(self.hidden, skipped.relu()).relu())
                level = torch.multinomial(logits.softmax(-1), 1)[0]

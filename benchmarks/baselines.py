"""What charlm is measured against: the makemore lecture's loop, and nanoGPT's recipe for a CPU.

Both are written here from their descriptions, with the same operations in each step, so that they run beside charlm.
"""

import math
import time
from collections.abc import Callable
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from charlm.config import Settings
from charlm.data.batches import Rows
from charlm.data.dataset import Dataset
from charlm.families.window import Window


def scaled_seconds(step: Callable[[], object], timed: int, total: int) -> float:
    """The time of `total` steps, from that of a few, after a warm-up."""
    for _ in range(timed // 20):
        step()
    start = time.perf_counter()
    for _ in range(timed):
        step()
    return (time.perf_counter() - start) * total / timed


class LectureLoop:
    """Raw tensors, BatchNorm written out, and a Python loop over the parameters for SGD."""

    def __init__(self, s: Settings, dataset: Dataset) -> None:
        rows = Rows(dataset, "train", s)
        self.s, (self.x, y) = s, rows.batch(rows.subset())
        self.y, vocab_size = y[:, 0].contiguous(), dataset.tokenizer.vocab_size
        self.table, self.out, self.bias = (
            torch.randn(vocab_size, s.n_embd),
            torch.randn(s.n_hidden, vocab_size),
            torch.zeros(vocab_size),
        )
        self.out *= 0.1 / s.n_hidden**0.5
        self.groups = cast(Window, s.family).groups
        fan_ins = [n * (s.n_hidden if i else s.n_embd) for i, n in enumerate(self.groups)]
        self.hidden = [
            (torch.randn(n, s.n_hidden) / n**0.5, torch.ones(s.n_hidden), torch.zeros(s.n_hidden)) for n in fan_ins
        ]
        self.running = [(torch.zeros(s.n_hidden), torch.ones(s.n_hidden)) for _ in fan_ins]
        self.parameters = [t.requires_grad_() for t in (self.table, *sum(self.hidden, ()), self.out, self.bias)]
        self.losses: list[float] = []

    def logits(self, ids: Tensor, training: bool) -> Tensor:
        x = self.table[ids]
        for i, (n, (weight, gamma, beta)) in enumerate(zip(self.groups, self.hidden, strict=True)):
            x = x.view(len(x), x.shape[1] // n, -1)
            x = (x.squeeze(1) if x.shape[1] == 1 else x) @ weight
            mean, var = self.running[i]
            if training:
                axes = tuple(range(x.ndim - 1))
                old_mean, old_var, mean, var = mean, var, x.mean(axes, keepdim=True), x.var(axes, keepdim=True)
                with torch.no_grad():
                    self.running[i] = 0.9 * old_mean + 0.1 * mean, 0.9 * old_var + 0.1 * var
            x = torch.tanh(gamma * ((x - mean) / torch.sqrt(var + 1e-5)) + beta)
        return x @ self.out + self.bias

    def step(self) -> None:
        chosen = torch.randint(len(self.x), (self.s.batch_size,))
        loss = F.cross_entropy(self.logits(self.x[chosen], training=True), self.y[chosen])
        for parameter in self.parameters:
            parameter.grad = None
        loss.backward()
        for parameter in self.parameters:
            parameter.data += -self.s.lr * parameter.grad
        self.losses.append(loss.log10().item())

    def name(self) -> list[int]:
        ids = [0] * self.s.block_size
        while True:
            p = self.logits(torch.tensor([ids[-self.s.block_size :]]), training=False).softmax(1)
            ids.append(int(torch.multinomial(p, 1)))
            if ids[-1] == 0:
                return ids[self.s.block_size : -1]


class _Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.read = nn.Sequential(nn.LayerNorm(width, bias=False), nn.Linear(width, 3 * width, bias=False))
        self.write = nn.Linear(width, width, bias=False)
        wide = (nn.Linear(width, 4 * width, bias=False), nn.GELU(), nn.Linear(4 * width, width, bias=False))
        self.think = nn.Sequential(nn.LayerNorm(width, bias=False), *wide)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = (part.unflatten(2, (self.heads, -1)).transpose(1, 2) for part in self.read(x).chunk(3, dim=2))
        x = x + self.write(F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2))
        return x + self.think(x)


class NanoRecipe(nn.Module):
    """4 layers, 4 heads, width 128, context 64, batch 12, and 2,000 steps of AdamW with clipped gradients."""

    STEPS, CONTEXT, BATCH, WIDTH = 2000, 64, 12, 128

    def __init__(self, dataset: Dataset) -> None:
        super().__init__()
        self.text = torch.from_numpy(dataset.splits["train"].ids).long()
        self.tokens = nn.Embedding(dataset.tokenizer.vocab_size, self.WIDTH)
        self.places = nn.Embedding(self.CONTEXT, self.WIDTH)
        self.body = nn.Sequential(*(_Block(self.WIDTH, 4) for _ in range(4)), nn.LayerNorm(self.WIDTH, bias=False))
        for matrix in (p for p in self.parameters() if p.ndim > 1):
            nn.init.normal_(matrix, std=0.02)
        self.optimizer = torch.optim.AdamW(self.parameters(), 1e-3, betas=(0.9, 0.99), weight_decay=0.1)

    def forward(self, ids: Tensor, last: bool = False) -> Tensor:
        x = self.body(self.tokens(ids) + self.places(torch.arange(ids.shape[1])))
        return F.linear(x[:, -1] if last else x, self.tokens.weight)

    def step(self) -> None:
        starts = torch.randint(len(self.text) - self.CONTEXT, (self.BATCH,)).tolist()
        rows = torch.stack([self.text[start : start + self.CONTEXT + 1] for start in starts])
        F.cross_entropy(self(rows[:, :-1]).flatten(0, 1), rows[:, 1:].flatten()).backward()
        nn.utils.clip_grad_norm_(self.parameters(), 1.0)
        self.optimizer.step()
        self.optimizer.zero_grad()

    @torch.no_grad()
    def write(self, length: int) -> Tensor:
        """Each token from the whole window again, cut off at the 200 likeliest."""
        ids = torch.zeros(1, 1, dtype=torch.long)
        for _ in range(length):
            logits = self(ids[:, -self.CONTEXT :], last=True) / 0.8
            logits[logits < logits.topk(min(200, logits.shape[1])).values[:, -1:]] = -math.inf
            ids = torch.cat((ids, torch.multinomial(logits.softmax(1), 1)), dim=1)
        return ids

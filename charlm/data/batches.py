"""From a split's flat ids to batches `(ids, targets)`. Targets are (B, P), and IGNORE where a row has none."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from charlm.config import ModelSettings
from charlm.data.dataset import Dataset
from charlm.data.rows import count_rows, edges
from charlm.models.conditions import level
from charlm.sizes import evaluated_at_once

IGNORE = -1
STRETCH = 128


class Rows:
    """A split on a device, in the rows that `charlm.data.rows` describes."""

    def __init__(self, dataset: Dataset, split: str, s: ModelSettings, device: str = "cpu") -> None:
        self.block_size, self.windowed, self.boundary = s.block_size, s.family.windowed, dataset.tokenizer.boundary
        self.targets, self.count = dataset.splits[split].targets, count_rows(dataset, s, split)
        self.at_once = evaluated_at_once(s, dataset.tokenizer.vocab_size, device)
        self.ids = torch.from_numpy(dataset.splits[split].inputs).to(device)
        self.hears, self.lead_in, self.overheard = s.family.hears, s.family.lead_in, s.family.overheard
        self.index = torch.arange(s.block_size + 1, device=device)
        if not self.windowed:
            self.edges = torch.from_numpy(edges(dataset, split, s)).to(device)
            if self.boundary is not None and not s.family.packs:  # no longer than the longest item needs
                self.index = self.index[: int(self.edges.diff().max()) + 1]

    def batch(self, rows: Tensor, offset: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The given rows. Training slides running text along by an `offset`, so that each epoch cuts it anew.

        An evaluation has no offset, and gets the family's lead-in before each row.
        """
        if self.windowed:
            tokens = self.ids[(rows[:, None] + self.index + (1 - self.block_size)).clamp_(min=0)].long()
            window = tokens[:, :-1]  # ids[0] is the pad, so the clamp pads the very first windows
            if self.boundary is not None:  # what stands before an item's boundary becomes padding
                inside = (window != self.boundary).flip(1).cumprod(1).flip(1)
                window = window.masked_fill(inside == 0, self.boundary)
            return window, tokens[:, -1:]
        moved, lead_in = (0, self.lead_in) if offset is None else (offset, 0)
        start = (self.edges[rows] + moved)[:, None]
        end = (self.edges[rows + 1] + moved).clamp_(max=self.targets)[:, None]
        at = start + torch.arange(-self.overheard - lead_in, len(self.index), device=self.ids.device)
        tokens = self.ids[at.clamp(0, self.targets)].long()
        outside = (at[:, 1:] <= start) | (at[:, 1:] > end)
        targets = (level(tokens) if self.hears else tokens)[:, 1:].masked_fill(outside, IGNORE)
        return tokens[:, :-1], targets[:, self.overheard :]

    def subset(self, targets: int | None = None) -> Tensor:
        """All rows, or a fixed choice of them with at most so many targets (but one row at least).

        The choice is of stretches of the split, in one random order, so that every model is measured on the same text.
        """
        if targets is None or targets >= self.targets:
            return torch.arange(self.count, device=self.ids.device)
        if self.hears:
            count = max(1, targets // self.block_size)
            return self._calm_to_rough[(2 * torch.arange(count) + 1) * self.count // (2 * count)].unique()
        length = STRETCH if self.windowed else max(STRETCH, self.block_size)
        starts = length * np.random.default_rng(0).permutation(-(-self.targets // length))[: targets // length + 2]
        spans = np.minimum(np.stack((starts, starts + length), axis=1), self.targets)
        cuts = None if self.windowed else self.edges.cpu().numpy()
        rows = np.concatenate([np.arange(*span) for span in (spans if cuts is None else cuts.searchsorted(spans))])
        fitting = targets if cuts is None else (cuts[rows + 1] - cuts[rows]).cumsum().searchsorted(targets, "right")
        return torch.from_numpy(np.sort(rows[: max(1, fitting)])).to(self.ids.device)

    @cached_property
    def _calm_to_rough(self) -> Tensor:
        """The rows of sound. A hiss is far harder to predict than a pause, so a subset takes some of each kind."""
        changes = level(self.ids).diff().abs().cumsum(0)
        return changes[self.edges[1:] - 1].diff(prepend=changes.new_zeros(1)).argsort(stable=True)


class Order:
    """Which rows each training step gets. It follows from the seed and the step alone, so a run can resume anywhere."""

    def __init__(self, rows: Rows, batch_size: int, replacement: bool, seed: int) -> None:
        self.rows, self.batch_size, self.replacement, self.seed = rows, batch_size, replacement, seed
        self.slides = rows.boundary is None and not rows.windowed and rows.count > 1
        self.count = rows.count - 1 if self.slides else rows.count  # the last row, slid along, could run off the end
        self.epochs = -(-max(batch_size, 4096) // self.count)  # drawn together, so that tiny corpora draw rarely
        self.length = self.epochs * self.count
        self.drawn: tuple[int, Tensor] | None = None

    def __call__(self, step: int) -> Tensor:
        """(2, B) for the update that starts from `step`: the rows, and their offsets."""
        n, at = divmod(step * self.batch_size, self.length)
        picks = self._draw(n)[:, at : at + self.batch_size]
        if missing := self.batch_size - picks.shape[1]:
            picks = torch.cat((picks, self._draw(n + 1)[:, :missing]), dim=1)
        return picks

    def _draw(self, n: int) -> Tensor:
        if self.drawn is None or self.drawn[0] != n:
            rng = np.random.default_rng([self.seed, n])
            picks = np.zeros((2, self.length), dtype=np.int32)
            if self.replacement:
                picks[0] = rng.integers(self.count, size=self.length)
            else:
                picks[0] = np.concatenate([rng.permutation(self.count) for _ in range(self.epochs)])
            if self.slides:
                offsets = rng.integers(self.rows.block_size, size=self.length if self.replacement else self.epochs)
                picks[1] = offsets if self.replacement else offsets.repeat(self.count)
            self.drawn = n, torch.from_numpy(picks).to(self.rows.ids.device)
        return self.drawn[1]


class Batches:
    """Each training step's `(ids, targets)`. Small batches are gathered many at a time, for the cost of one."""

    def __init__(self, rows: Rows, batch_size: int, replacement: bool, seed: int) -> None:
        self.rows, self.batch_size = rows, batch_size
        self.together = max(1, min(64, 65_536 // (batch_size * rows.block_size)))
        self.order = Order(rows, batch_size * self.together, replacement, seed)
        self.gathered: dict[int, list[tuple[Tensor, Tensor]]] = {}

    def __call__(self, step: int) -> tuple[Tensor, Tensor]:
        n, at = divmod(step, self.together)
        if n not in self.gathered:
            ids, targets = (part.contiguous().split(self.batch_size) for part in self.rows.batch(*self.order(n)))
            self.gathered = {n: list(zip(ids, targets, strict=True))}
        return self.gathered[n][at]

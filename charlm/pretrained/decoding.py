"""Sampling from a pretrained model, with its KV cache."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor


class KVDecoder:
    """Only the new token goes through the model. Once the context is full, it starts again from the later half."""

    def __init__(self, model: Any, start: Sequence[int], n: int, block_size: int) -> None:
        self.model, self.block_size = model, block_size
        self.window = torch.tensor(start[-block_size:]).repeat(n, 1)
        self.cache: Any = None
        self.cached = 0  # positions of the window

    def logits(self, repeats: bool) -> Tensor:
        from transformers import DynamicCache

        if not self.cached:
            self.cache = DynamicCache(config=self.model.model.config)
        new, self.cached = self.window[:, self.cached :], self.window.shape[1]
        return self.model(new, cache=self.cache, use_cache=True, logits_to_keep=1)[:, -1]

    def add(self, tokens: Tensor) -> None:
        self.window = torch.cat((self.window, tokens[:, None]), dim=1)
        if self.window.shape[1] > self.block_size:
            self.window, self.cached = self.window[:, -max(1, self.block_size // 2) :], 0

    def keep(self, rows: Tensor) -> None:
        if not torch.equal(rows, torch.arange(len(self.window))):
            self.window = self.window[rows]
            self.cache.reorder_cache(rows)

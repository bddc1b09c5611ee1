"""The decoder transformer. The lecture's ladder, from one head to residual blocks, is settings of this one model."""

from collections import OrderedDict

import torch
from torch import Tensor, nn

from charlm.config import ModelSettings
from charlm.models.attention import Past, SelfAttention
from charlm.models.layers import Embedding, Linear, Projection, dropout, layer_norm, places, shift


class FeedForward(nn.Sequential):
    """Each position thinks on its own. In a residual block it is four times as wide, and projects back."""

    def __init__(self, s: ModelSettings) -> None:
        width = 4 * s.n_embd if s.residual else s.n_embd
        proj = Projection(width, s.n_embd) if s.residual else nn.Identity()
        super().__init__(
            OrderedDict(linear=Linear(s.n_embd, width), relu=nn.ReLU(), proj=proj, dropout=dropout(s.dropout))
        )


class Block(nn.Module):
    """Communication, then computation."""

    def __init__(self, s: ModelSettings) -> None:
        super().__init__()
        self.residual = s.residual
        self.norm1 = layer_norm(s.norm, s.n_embd)
        self.attn = SelfAttention(s)
        self.norm2 = layer_norm(s.norm if s.feed_forward else "none", s.n_embd)
        self.ffwd = FeedForward(s) if s.feed_forward else None

    def forward(self, x: Tensor, mask: Tensor, turns: Tensor | None, past: Past | None = None) -> Tensor:
        out = self.attn(self.norm1(x), mask, turns, past)
        x = x + out if self.residual else out
        if self.ffwd is not None:
            out = self.ffwd(self.norm2(x))
            x = x + out if self.residual else out
        return x  # (B, T, n_embd)


class TokenMix(nn.Module):
    """Add to each embedding those of the few tokens before it, with a learned weight for each channel."""

    def __init__(self, n: int, channels: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(n, channels))

    def forward(self, x: Tensor, place: Tensor) -> Tensor:
        return sum((weight * shift(x, lag, place) for lag, weight in enumerate(self.weight, start=1)), x)


class Transformer(nn.Module):
    angles: Tensor | None

    def __init__(self, s: ModelSettings, vocab_size: int, boundary: int | None) -> None:
        super().__init__()
        self.boundary = boundary
        self.embedding = Embedding(vocab_size, s.n_embd)
        self.mix = TokenMix(s.token_mix, s.n_embd) if s.token_mix else None
        self.position = Embedding(s.block_size, s.n_embd) if s.positions == "learned" else None
        self.dropout = dropout(s.dropout)
        self.blocks = nn.ModuleList(Block(s) for _ in range(s.n_layer))
        self.norm = layer_norm(s.norm, s.n_embd)
        self.output = Linear(s.n_embd, vocab_size)
        head_size = s.n_embd // s.n_head
        angles = 10_000 ** -(torch.arange(0, head_size, 2) / head_size)  # per position, for each pair of channels
        self.register_buffer("angles", angles if s.positions == "rotary" else None, persistent=False)

    def forward(self, ids: Tensor, cache: list[Past] | None = None) -> Tensor:
        """Logits for every position of `ids`, or for those that `cache` (one Past a block) has not read yet."""
        place = places(ids, self.boundary)  # (B or 1, T)
        x = self.embedding(ids)  # (B, T, n_embd)
        if self.mix is not None:
            x = self.mix(x, place)
        index = torch.arange(ids.shape[1], device=ids.device)
        back = index[:, None] - index  # (T, T): how far each key lies behind each query
        if cache and cache[0].k is not None:
            read = cache[0].k.shape[2]
            x, place, back = x[:, read:], place[:, read:], back[read:]
        mask = (back >= 0) & (back <= place[:, None, :, None])  # not the future, and not another item
        if self.position is not None:
            x = x + self.position(place)
        turns = None if self.angles is None else torch.exp(1j * place[:, None, :, None] * self.angles)
        x = self.dropout(x)
        for i, block in enumerate(self.blocks):
            x = block(x, mask, turns, cache[i] if cache else None)
        return self.output(self.norm(x))  # (B, T, V)

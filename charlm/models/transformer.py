"""The decoder transformer. The lecture's ladder, from one head to residual blocks, is settings of this one model."""

from collections import OrderedDict

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from charlm.config import ModelSettings
from charlm.models.attention import Past, SelfAttention, rotary_table
from charlm.models.layers import Embedding, Linear, Projection, Tap, dropout, layer_norm, places, shift


class FeedForward(nn.Sequential):
    """Each position thinks on its own. In a residual block it is four times as wide, and projects back."""

    def __init__(self, s: ModelSettings) -> None:
        width = 4 * s.n_embd if s.residual else s.n_embd
        proj = Projection(width, s.n_embd) if s.residual else nn.Identity()
        super().__init__(
            OrderedDict(linear=Linear(s.n_embd, width), relu=nn.ReLU(), proj=proj, dropout=dropout(s.dropout))
        )


class SwiGLU(nn.Module):
    """A feed-forward layer in which one half of the neurons gates the other half."""

    def __init__(self, s: ModelSettings) -> None:
        super().__init__()
        self.linear = Linear(s.n_embd, 4 * s.n_embd, bias=False)
        self.gated = Tap()
        self.proj = Projection(2 * s.n_embd, s.n_embd, bias=False)
        self.dropout = dropout(s.dropout)

    def forward(self, x: Tensor) -> Tensor:
        gate, value = self.linear(x).chunk(2, dim=-1)  # (B, T, 2 * n_embd) each
        return self.dropout(self.proj(self.gated(F.silu(gate) * value)))


class Block(nn.Module):
    """Communication, then computation."""

    def __init__(self, s: ModelSettings, packed: bool) -> None:
        super().__init__()
        self.residual = s.residual
        self.norm1 = layer_norm(s.norm, s.n_embd)
        self.attn = SelfAttention(s, packed)
        self.norm2 = layer_norm(s.norm if s.feed_forward else "none", s.n_embd)
        self.ffwd = (SwiGLU if s.swiglu and s.residual else FeedForward)(s) if s.feed_forward else None

    def forward(self, x: Tensor, mask: Tensor, turns: Tensor | None, past: Past | None = None) -> Tensor:
        out = self.attn(self.norm1(x), mask, turns, past)
        if out.shape[1] < x.shape[1]:  # only the last position was asked for
            x = x[:, -1:]
        x = x + out if self.residual else out
        if self.ffwd is not None:
            out = self.ffwd(self.norm2(x))
            x = x + out if self.residual else out
        return x  # (B, T, n_embd)


class TokenMix(nn.Module):
    """Each embedding and those of the `n` tokens before it, side by side into a Linear."""

    def __init__(self, n: int, channels: int) -> None:
        super().__init__()
        self.n = n
        self.linear = Linear((n + 1) * channels, channels, bias=False)

    def forward(self, x: Tensor, place: Tensor) -> Tensor:
        earlier = (shift(x, lag, place) for lag in range(1, self.n + 1))
        return self.linear(torch.cat((x, *earlier), dim=-1)).type_as(x)


class Transformer(nn.Module):
    turns: Tensor | None

    def __init__(self, s: ModelSettings, vocab_size: int, boundary: int | None) -> None:
        super().__init__()
        items = boundary is not None
        self.boundary, self.span = boundary, s.span(items)
        self.slides = not items and 1 < (s.receptive_field(items) or 0) <= s.block_size
        self.embedding = Embedding(vocab_size, s.n_embd)
        self.mix = TokenMix(s.token_mix, s.n_embd) if s.token_mix else None
        self.position = Embedding(s.block_size, s.n_embd) if s.positions == "learned" else None
        self.dropout = dropout(s.dropout)
        self.blocks = nn.ModuleList(Block(s, packed=items) for _ in range(s.n_layer))
        self.norm = layer_norm(s.norm, s.n_embd)
        self.output = Linear(s.n_embd, vocab_size)
        self.register_buffer("turns", rotary_table(s) if s.positions == "rotary" else None, persistent=False)

    def forward(self, ids: Tensor) -> Tensor:
        x, mask, turns = self.embed(ids)
        for block in self.blocks:
            x = block(x, mask, turns)
        return self.output(self.norm(x))  # (B, T, V)

    def empty_cache(self) -> list[Past]:
        """If the model `slides`, a cache outlasts its window: no prediction depends on where that window starts."""
        return [Past(max(1, self.span - 1)) for _ in self.blocks]

    def next_logits(self, ids: Tensor, cache: list[Past]) -> Tensor:
        """`forward(ids)[:, -1]` for less work. Each block's Past is empty, or has read all but the last token."""
        x, mask, turns = self.embed(ids, skip=0 if cache[0].qkv is None else ids.shape[1] - 1)
        for block, past in zip(self.blocks, cache, strict=True):
            x = block(x, mask[:, :, -1:] if past is cache[-1] else mask, turns, past)
        return self.output(self.norm(x[:, 0]))  # (B, V)

    def embed(self, ids: Tensor, skip: int = 0) -> tuple[Tensor, Tensor, Tensor | None]:
        """What the blocks take: x and the mask, for all but the first `skip` positions, and the rotary turns."""
        place = places(ids, self.boundary)  # (B or 1, T)
        first = max(0, skip - (self.mix.n if self.mix else 0))
        x = self.embedding(ids[:, first:])  # (B, T, n_embd)
        if self.mix is not None:
            x = self.mix(x, place[:, first:])[:, skip - first :]
        if self.position is not None:
            x = x + self.position(place[:, skip:])
        index = torch.arange(ids.shape[1], device=ids.device)
        back = index[skip:, None] - index  # (T, T): how far each key lies behind each query
        farthest = place[:, None, skip:, None].clamp(max=self.span - 1)
        mask = (back >= 0) & (back <= farthest)  # not the future, not another item, and not beyond the span
        turns = None if self.turns is None else F.embedding(place, self.turns.flatten(1)).unflatten(-1, (-1, 2))
        return self.dropout(x), mask, turns

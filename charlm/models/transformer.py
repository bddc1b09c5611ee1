"""The decoder transformer of the GPT lecture. Its defaults are the lecture's finished model."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from charlm.models.layers import LooksBack, Tap, dropout_layer, layer_norm, token_positions


@dataclass(frozen=True)
class Config:
    vocab_size: int
    block_size: int
    n_embd: int
    n_head: int
    n_layer: int
    dropout: float = 0.0
    boundary: int | None = None  # the token that starts each item of a list
    # What the lecture adds on its way:
    scale_scores: bool = True
    feed_forward: bool = True
    residual: bool = True
    norm: str = "layer"  # or "none"
    # What it does not have:
    positions: str = "learned"  # or "rotary", or "none"
    swiglu: bool = False
    token_mix: int = 0
    span: int | None = None  # local attention: a head sees only so many tokens


def causal_mask(positions: Tensor, span: int | None) -> Tensor:
    """(B, 1, T, T), true where a token may look: at itself and the past, and in a list only at its own item."""
    T = positions.shape[1]
    tril = torch.ones(T, T, dtype=torch.bool, device=positions.device).tril()
    if span is not None:
        tril = tril.triu(1 - span)
    item = (positions == 0).cumsum(dim=1)  # (B, T)
    return tril & (item[:, None, :, None] == item[:, None, None, :])


class SelfAttention(nn.Module):
    """All heads of one layer. `self.q` to `self.out` are taps, which only give a value its name in a trace."""

    def __init__(self, c: Config) -> None:
        super().__init__()
        self.config, self.head_size = c, c.n_embd // c.n_head
        self.scale = self.head_size**-0.5 if c.scale_scores else 1.0
        self.qkv = nn.Linear(c.n_embd, 3 * c.n_embd, bias=False)
        self.q, self.k, self.v, self.scores, self.mask, self.wei, self.out = (Tap() for _ in range(7))
        self.proj = nn.Linear(c.n_embd, c.n_embd) if c.residual else nn.Identity()
        self.dropout = dropout_layer(c.dropout)

    def forward(self, x: Tensor, positions: Tensor) -> Tensor:
        B, T, C = x.shape
        q, k, v = (part.view(B, T, -1, self.head_size).transpose(1, 2) for part in self.qkv(x).split(C, dim=-1))
        if self.config.positions == "rotary":
            q, k = rope(q, positions), rope(k, positions)
        q, k, v = self.q(q), self.k(k), self.v(v)  # (B, n_head, T, head_size)

        scores = self.scores(q @ k.transpose(-2, -1) * self.scale)  # (B, n_head, T, T)
        mask = self.mask(causal_mask(positions, self.config.span))
        wei = self.wei(F.softmax(scores.masked_fill(~mask, float("-inf")), dim=-1))  # each row sums to 1
        out = self.out(F.dropout(wei, self.config.dropout, self.training) @ v)  # (B, n_head, T, head_size)
        return self.dropout(self.proj(out.transpose(1, 2).reshape(B, T, C)))  # the heads side by side


class FeedForward(nn.Module):
    """Each position thinks on its own. In a residual block it is four times as wide, and projects back."""

    def __init__(self, c: Config) -> None:
        super().__init__()
        width = 4 * c.n_embd if c.residual else c.n_embd
        self.linear = nn.Linear(c.n_embd, width)
        self.relu = nn.ReLU()
        self.proj = nn.Linear(width, c.n_embd) if c.residual else nn.Identity()
        self.dropout = dropout_layer(c.dropout)

    def forward(self, x: Tensor) -> Tensor:
        return self.dropout(self.proj(self.relu(self.linear(x))))


class Block(nn.Module):
    """Communication, then computation. Each reads the residual stream, and adds to it."""

    def __init__(self, c: Config) -> None:
        super().__init__()
        self.norm1 = layer_norm(c.norm, c.n_embd)
        self.attn = SelfAttention(c)
        if c.feed_forward:
            self.norm2 = layer_norm(c.norm, c.n_embd)
            self.ffwd = SwiGLU(c) if c.swiglu and c.residual else FeedForward(c)

    def forward(self, x: Tensor, positions: Tensor) -> Tensor:
        x = x + self.attn(self.norm1(x), positions)
        x = x + self.ffwd(self.norm2(x))
        return x  # (B, T, n_embd)


class Transformer(nn.Module):
    def __init__(self, c: Config) -> None:
        super().__init__()
        self.config = c
        block = Block if c.residual and c.feed_forward else PartialBlock
        self.embedding = nn.Embedding(c.vocab_size, c.n_embd)
        self.mix = TokenMix(c) if c.token_mix else None
        self.position = nn.Embedding(c.block_size, c.n_embd) if c.positions == "learned" else None
        self.dropout = dropout_layer(c.dropout)
        self.blocks = nn.ModuleList(block(c) for _ in range(c.n_layer))
        self.norm = layer_norm(c.norm, c.n_embd)
        self.output = nn.Linear(c.n_embd, c.vocab_size)

    def embed(self, ids: Tensor, positions: Tensor) -> Tensor:
        x = self.embedding(ids)  # (B, T, n_embd)
        if self.mix is not None:
            x = self.mix(x, positions)
        if self.position is not None:
            x = x + self.position(positions)
        return self.dropout(x)

    def forward(self, ids: Tensor) -> Tensor:
        positions = token_positions(ids, self.config.boundary)  # (B, T)
        x = self.embed(ids, positions)
        for block in self.blocks:
            x = block(x, positions)
        return self.output(self.norm(x))  # (B, T, V)


# The rest are variations: a block from earlier in the lecture, and three ideas from after it.


class PartialBlock(Block):
    """A block without the feed-forward layer, or without residual connections."""

    def __init__(self, c: Config) -> None:
        super().__init__(c)
        self.config = c

    def forward(self, x: Tensor, positions: Tensor) -> Tensor:
        out = self.attn(self.norm1(x), positions)
        x = x + out if self.config.residual else out
        return self.ffwd(self.norm2(x)) if self.config.feed_forward else x


def rope_angles(positions: Tensor, head_size: int) -> Tensor:
    """(..., head_size / 2): each pair of channels turns at a speed of its own."""
    pairs = head_size // 2
    return positions[..., None] * 100 ** -(torch.arange(pairs, device=positions.device) / pairs)


def rope(x: Tensor, positions: Tensor) -> Tensor:
    """Rotary positions (RoPE): turn each pair of channels with its position, so that q @ k depends on the distance."""
    angles = rope_angles(positions[:, None], x.shape[-1])  # (B, 1, T, head_size / 2)
    cos, sin = angles.cos(), angles.sin()
    a, b = x[..., 0::2], x[..., 1::2]
    return torch.stack((a * cos - b * sin, a * sin + b * cos), dim=-1).flatten(-2)


class SwiGLU(nn.Module):
    """A feed-forward layer in which one half of the neurons gates the other half."""

    def __init__(self, c: Config) -> None:
        super().__init__()
        self.linear = nn.Linear(c.n_embd, 4 * c.n_embd, bias=False)
        self.gated = Tap()
        self.proj = nn.Linear(2 * c.n_embd, c.n_embd, bias=False)
        self.dropout = dropout_layer(c.dropout)

    def forward(self, x: Tensor) -> Tensor:
        gate, value = self.linear(x).chunk(2, dim=-1)  # (B, T, 2 * n_embd) each
        return self.dropout(self.proj(self.gated(F.silu(gate) * value)))


class TokenMix(LooksBack):
    """Each embedding and those of the tokens just before it, side by side into a Linear."""

    def __init__(self, c: Config) -> None:
        super().__init__()
        self.lags = list(range(c.token_mix + 1))
        self.linear = nn.Linear(len(self.lags) * c.n_embd, c.n_embd, bias=False)

    def forward(self, x: Tensor, positions: Tensor) -> Tensor:
        return self.linear(self.side_by_side(x, positions)).type_as(x)

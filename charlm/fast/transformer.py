"""The transformer with attention in one kernel, the mask and RoPE's angles made once, and a KV cache for sampling."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from charlm.fast import layers
from charlm.fast.decoding import WindowDecoder
from charlm.models.layers import token_positions
from charlm.models.transformer import SelfAttention, TokenMix, Transformer, causal_mask, rope_angles


@dataclass
class KVCache:
    """One layer's `qkv` of the last `length` tokens. It is kept before RoPE, since positions move with the window."""

    length: int
    qkv: Tensor | None = None

    def extend(self, new: Tensor) -> Tensor:
        known = new if self.qkv is None else torch.cat((self.qkv, new), dim=1)
        if self.qkv is not None and self.qkv.shape[1] == self.length:
            self.qkv.copy_(known[:, 1:])  # in place, so that a tape can replay it
        else:
            self.qkv = known[:, -self.length :]
        return known


class Layout(NamedTuple):
    """What a block hands on to its attention, in place of the positions."""

    mask: Tensor | None  # None for the plain triangle
    rotations: Tensor | None
    cache: KVCache | None = None


class FusedAttention(SelfAttention):
    def forward(self, x: Tensor, layout: Layout) -> Tensor:  # type: ignore[override]
        B, T, C = x.shape
        qkv = self.qkv(x) if layout.cache is None else layout.cache.extend(self.qkv(x))
        if layout.rotations is not None:  # as a product of complex numbers
            pairs = torch.view_as_complex(qkv.to(layout.rotations.dtype).unflatten(-1, (-1, 2)))
            qkv = torch.view_as_real(pairs * torch.view_as_complex(layout.rotations[:, -qkv.shape[1] :]))
        q, k, v = (part.transpose(1, 2) for part in qkv.view(B, qkv.shape[1], 3, -1, self.head_size).unbind(2))
        if q.shape[2] > T:
            q = q[:, :, -T:]
        out = _attend(q, k, v, layout.mask, self.config.dropout if self.training else 0.0, self.scale)
        return self.dropout(self.proj(out.transpose(1, 2).reshape(B, T, C)))


def _attend(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, dropout_p: float, scale: float) -> Tensor:
    """A single query is the last one, and sees every key."""
    if q.is_cpu and torch.is_autocast_enabled("cpu"):  # the CPU's bf16 kernel is several times slower than its fp32 one
        with torch.autocast("cpu", enabled=False):
            return _attend(q.float(), k.float(), v.float(), mask, dropout_p, scale)
    triangle = mask is None and q.shape[2] > 1
    return F.scaled_dot_product_attention(q, k, v, mask, dropout_p, is_causal=triangle, scale=scale)


class FastTokenMix(layers.FastLooksBack, TokenMix):
    pass


class FastTransformer(Transformer):
    rotations: Tensor | None  # (block_size, 3 * n_embd / 2, 2): for each pair of channels of qkv, a cosine and a sine

    def layout(self, positions: Tensor, packed: bool) -> Layout:
        """`packed` rows hold several items."""
        T, span = positions.shape[1], self.config.span
        mask = causal_mask(positions, span) if packed or (span is not None and span < T) else None
        if self.rotations is None:
            return Layout(mask, None)
        return Layout(mask, self.rotations[positions] if packed else self.rotations[None, :T])

    def forward(self, ids: Tensor) -> Tensor:
        positions = token_positions(ids, self.config.boundary)
        x, layout = self.embed(ids, positions), self.layout(positions, self.config.boundary is not None)
        for block in self.blocks:
            x = block(x, layout)
        return self.output(self.norm(x))


def faster(model: Transformer) -> Transformer:
    c, rotations = model.config, None
    if c.positions == "rotary":
        positions = torch.arange(c.block_size, device=model.output.weight.device)
        angles = rope_angles(positions, c.n_embd // c.n_head).repeat(1, c.n_head)
        angles = torch.cat((angles, angles, torch.zeros_like(angles)), dim=1)  # q and k turn, and v stays
        rotations = torch.stack((angles.cos(), angles.sin()), dim=-1)
    copy = layers.faster(model, {Transformer: FastTransformer, SelfAttention: FusedAttention, TokenMix: FastTokenMix})
    copy.register_buffer("rotations", rotations, persistent=False)
    return copy


class CachedDecoder(WindowDecoder):
    """It reads each token once, until the window is full and each position's past changes with every token.

    A `lasting` cache outlives that: no prediction of its model depends on where the window starts.
    """

    model: FastTransformer

    def __init__(self, model: FastTransformer, start: Sequence[int], n: int, reach: int, lasting: bool) -> None:
        super().__init__(model, start, n, reach, replayable=True)
        self.lasting, self.positions = lasting, torch.arange(reach, device=self.window.device)[None]
        self.forget()

    def forget(self) -> None:
        c = self.model.config
        self.caches = [KVCache(max(1, (c.span or c.block_size) - 1)) for _ in range(c.n_layer)]

    def forward(self) -> Tensor:
        if self.steady and not self.lasting:
            self.forget()
        model, T = self.model, self.window.shape[1]
        new = T if self.caches[0].qkv is None else 1
        first = max(0, T - new - model.config.token_mix)
        x = model.embed(self.window[:, first:], self.positions[:, first:T])[:, -new:]
        mask, rotations = None, None if model.rotations is None else model.rotations[None, :T]
        if new > 1:
            mask = model.layout(self.positions[:, :T], packed=False).mask
        for block, cache in zip(model.blocks, self.caches, strict=True):
            if new > 1 and cache is self.caches[-1]:  # here the earlier positions give only their keys and values
                cache.extend(block.get_submodule("attn.qkv")(block.get_submodule("norm1")(x))[:, :-1])
                x, mask = x[:, -1:], None
            x = block(x, Layout(mask, rotations, cache))
        return model.output(model.norm(x[:, 0]))

    def keep(self, rows: Tensor) -> None:
        super().keep(rows)
        for cache in self.caches:
            cache.qkv = None if cache.qkv is None else cache.qkv[rows]

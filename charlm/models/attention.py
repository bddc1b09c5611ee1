"""Causal self-attention."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from charlm.config import ModelSettings
from charlm.models.layers import Linear, Projection, Tap, dropout


@dataclass
class Past:
    """q, k and v of the last `length` tokens that one layer has read, so that sampling computes them once."""

    length: int
    qkv: Tensor | None = None

    def extend(self, new: Tensor) -> Tensor:
        known = new if self.qkv is None else torch.cat((self.qkv, new), dim=1)
        if self.qkv is not None and self.qkv.shape[1] == self.length:
            self.qkv.copy_(known[:, 1:])  # in place, so that a tape can replay it
        else:
            self.qkv = known[:, -self.length :]
        return known

    def rows(self, kept: Tensor) -> "Past":
        return self if self.qkv is None else Past(self.length, self.qkv[kept])


def rotary_table(s: ModelSettings) -> Tensor:
    """For each position and each pair of channels of q, k and v, the cosine and sine of its turn."""
    pairs = s.n_embd // s.n_head // 2
    speed = (100 ** -(torch.arange(pairs) / pairs)).repeat(s.n_head)
    angles = torch.arange(s.block_size)[:, None] * torch.cat((speed, speed, 0 * speed))  # v stays as it is
    return torch.stack((angles.cos(), angles.sin()), dim=-1)


def rotate(qkv: Tensor, turns: Tensor) -> Tensor:
    """Rotary positions: turn each pair of channels, as a complex number, by an angle that grows with the position."""
    pairs = torch.view_as_complex(qkv.to(turns.dtype).unflatten(-1, (-1, 2)))
    return torch.view_as_real(pairs * torch.view_as_complex(turns)).flatten(-2)


def fused_attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, dropout_p: float, scale: float) -> Tensor:
    """No `mask` means the plain triangle, or for a single query, which is the last, that it sees every key."""
    if q.is_cpu and torch.is_autocast_enabled("cpu"):  # the CPU's bf16 kernel is several times slower than its fp32 one
        with torch.autocast("cpu", enabled=False):
            return fused_attention(q.float(), k.float(), v.float(), mask, dropout_p, scale)
    triangle = mask is None and q.shape[2] > 1
    return F.scaled_dot_product_attention(q, k, v, mask, dropout_p, is_causal=triangle, scale=scale)


class SelfAttention(nn.Module):
    """All heads of one layer. `fused` hands the lines from the scores to `wei @ v` to one PyTorch kernel."""

    def __init__(self, s: ModelSettings, packed: bool) -> None:
        super().__init__()
        self.triangle = 0 if packed else s.span(items=False)  # the mask of up to so many tokens is the plain triangle
        self.n_head, self.head_size = s.n_head, s.n_embd // s.n_head
        self.scale = self.head_size**-0.5 if s.scale_scores else 1.0
        self.fused = True
        self.qkv = Linear(s.n_embd, 3 * s.n_embd, bias=False)
        self.q, self.k, self.v, self.scores, self.mask, self.wei, self.out = (Tap() for _ in range(7))
        self.proj = Projection(s.n_embd, s.n_embd) if s.residual else nn.Identity()
        self.dropout = dropout(s.dropout)
        self.wei_dropout = s.dropout

    def forward(self, x: Tensor, mask: Tensor, turns: Tensor | None, past: Past | None = None) -> Tensor:
        """`mask` is (B, 1, queries, keys). Sampling asks for the last query alone."""
        qkv = self.qkv(x) if past is None else past.extend(self.qkv(x))
        B, T, C = len(x), qkv.shape[1], x.shape[2]
        if turns is not None:
            qkv = rotate(qkv, turns[:, -T:])
        q, k, v = (part.transpose(1, 2) for part in qkv.view(B, T, 3, self.n_head, self.head_size).unbind(2))
        if past is not None:
            q, mask = q[:, :, -mask.shape[2] :], mask[..., -T:]
        p = self.wei_dropout if self.training else 0.0
        if self.fused:
            out = fused_attention(q, k, v, mask if self.triangle < T else None, p, self.scale)
        else:
            q, k, v = self.q(q), self.k(k), self.v(v)  # (B, heads, T, head_size)
            scores = self.scores(q @ k.transpose(-2, -1) * self.scale)  # (B, heads, T, T)
            wei = self.wei(scores.masked_fill(~self.mask(mask), float("-inf")).softmax(dim=-1))  # rows sum to 1
            out = self.out(F.dropout(wei, p) @ v)  # (B, heads, T, head_size)
        return self.dropout(self.proj(out.transpose(1, 2).reshape(B, -1, C)))

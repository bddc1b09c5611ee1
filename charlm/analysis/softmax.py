"""Softmax, and why attention divides its scores by sqrt(head_size)."""

import math
import re
from dataclasses import dataclass

import torch
from torch import Tensor

from charlm.errors import CharlmError

MOST_LOGITS = 16
LARGEST_LOGIT = 1e6


def parse_logits(text: str) -> Tensor:
    """Numbers with commas or spaces between them, with or without brackets."""
    words = re.findall(r"[^\s,;\[\]()]+", text.replace("−", "-"))
    if not 2 <= len(words) <= MOST_LOGITS:
        raise CharlmError(f"Give 2 to {MOST_LOGITS} logits, not {len(words)}.")
    return torch.tensor([_logit(word) for word in words], dtype=torch.float64)


def _logit(word: str) -> float:
    try:
        value = float(word)
    except ValueError:
        raise CharlmError(f'The logit "{word}" is not a number.') from None
    if not abs(value) <= LARGEST_LOGIT:
        raise CharlmError(f'The logit "{word}" is not between -{LARGEST_LOGIT:,.0f} and {LARGEST_LOGIT:,.0f}.')
    return value


def entropy(p: Tensor) -> Tensor:
    """In nats, over the last axis: ln(n) when all n are equal, 0 when one has it all."""
    return torch.special.entr(p).sum(-1)


def gradient_size(p: Tensor) -> Tensor:
    """How much gradient a softmax lets through: the Frobenius norm of its Jacobian, diag(p) - p p^T."""
    squares = p.square()
    diagonal = (p * (1 - p)).square().sum(-1)
    others = (squares * (squares.sum(-1, keepdim=True) - squares)).sum(-1)
    return (diagonal + others).sqrt()


@dataclass(frozen=True)
class Sharpness:
    """Measurements of many rows of causal attention."""

    wei: Tensor  # (T, T), the example to show
    variance: float  # of the scores that enter the softmax
    largest: float  # mean over rows of the largest weight
    gradient: float  # mean over rows of `gradient_size`


def sharpness(scores: Tensor, real: Tensor | None = None) -> Sharpness:
    """Measure `scores` (B, T, T). `real` (B, T) marks the rows that are not padding.

    Row 0 can only attend to itself, whatever its score, so the means leave it out.
    """
    past = torch.ones_like(scores, dtype=torch.bool).tril()
    wei = scores.masked_fill(~past, -math.inf).softmax(-1)
    real = torch.ones_like(past[..., 0]) if real is None else real
    rows = wei[:, 1:][real[:, 1:]]
    variance = scores[past & real[..., None]].var()
    return Sharpness(wei[0], variance.item(), rows.amax(-1).mean().item(), gradient_size(rows).mean().item())


def random_head(head_size: int, length: int, seed: int, batch: int = 64) -> tuple[Sharpness, Sharpness]:
    """Attention from unit-variance q and k: without the scaling, and with it."""
    generator = torch.Generator().manual_seed(seed)
    # Drawn channel by channel, so that a wider head adds channels to the narrower one and the picture moves smoothly.
    channels = torch.randn(head_size, 2, batch, length, generator=generator)
    q, k = channels.permute(1, 2, 3, 0)  # (B, T, head_size) each
    scores = q @ k.transpose(-2, -1)  # (B, T, T), with a variance of about head_size
    return sharpness(scores), sharpness(scores / math.sqrt(head_size))

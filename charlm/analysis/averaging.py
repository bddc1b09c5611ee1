"""From averaging the past to self-attention, in the four versions of the GPT lecture, and with its random numbers."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from charlm.analysis.attention import Trace, tap

BATCH, HEAD_SIZE = 4, 16


@dataclass(frozen=True)
class Version:
    """`out` is `wei @ values`, for the first row of the batch."""

    wei: Tensor  # (T, T)
    values: Tensor  # (T, C): x, or for self-attention v
    out: Tensor


def by_loop(x: Tensor) -> Tensor:
    """Version 1: each row becomes the mean of the rows up to it."""
    return torch.stack([x[: t + 1].mean(dim=0) for t in range(len(x))])


def triangle(T: int) -> Tensor:
    """Version 2: ones on and below the diagonal, with each row divided by its sum."""
    wei = torch.ones(T, T).tril()
    return wei / wei.sum(dim=1, keepdim=True)


def softmax_of_past(scores: Tensor) -> Tensor:
    """Version 3, given zeros: the future gets -inf, which softmax turns into a weight of 0."""
    return scores.masked_fill(torch.ones_like(scores).tril() == 0, -math.inf).softmax(dim=-1)


def self_attention(x: Tensor, generator: torch.Generator, mask: bool = True) -> dict[str, Tensor]:
    """Version 4: the scores come from the data. It is untrained and, as at this point of the lecture, not scaled."""
    T, C = x.shape
    # The weights that three `nn.Linear(C, 16, bias=False)` would draw, without touching the global generator.
    key, query, value = (
        nn.init.kaiming_uniform_(torch.empty(HEAD_SIZE, C), math.sqrt(5), generator=generator) for _ in range(3)
    )
    q, k, v = x @ query.T, x @ key.T, x @ value.T  # (T, head_size)
    scores = q @ k.T  # (T, T)
    wei = softmax_of_past(scores) if mask else scores.softmax(dim=-1)
    allowed = torch.ones(T, T, dtype=torch.bool)
    allowed = allowed.tril() if mask else allowed
    return {"q": q, "k": k, "v": v, "scores": scores, "mask": allowed, "wei": wei, "out": wei @ v}


def four_versions(T: int = 8, C: int = 2, seed: int = 1337, digits: bool = False) -> list[Version]:
    """x is the first row of `randn(4, T, C)`, or with `digits` it is `randint(0, 10, (T, C))`."""
    generator = torch.Generator().manual_seed(seed)
    if digits:
        x = torch.randint(0, 10, (T, C), generator=generator).float()
    else:
        x = torch.randn(BATCH, T, C, generator=generator)[0]
    head = self_attention(x, generator)
    return [
        Version(by_loop(torch.eye(T)), x, by_loop(x)),  # averaging the identity reveals the loop's weights
        *(Version(wei, x, wei @ x) for wei in (triangle(T), softmax_of_past(torch.zeros(T, T)))),
        Version(head["wei"], head["v"], head["out"]),
    ]


def lecture_head(mask: bool = True) -> Trace:
    """The lecture's one head (seed 1337, x of (4, 8, 32)) as a trace, in which each position is its own token."""
    generator = torch.Generator().manual_seed(1337)
    head = self_attention(torch.randn(BATCH, 8, 32, generator=generator)[0], generator, mask)
    return {"ids": torch.arange(8)[None]} | {tap(0, name): values[None, None] for name, values in head.items()}

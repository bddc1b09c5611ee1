"""Softmax, and why attention divides its scores by sqrt(head_size)."""

import functools
import math
import re
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from charlm.analysis.trace import trace
from charlm.errors import CharlmError

MOST_LOGITS = 16
LARGEST_LOGIT = 1e6
SEQUENCES = 64  # in a batch that heads are measured on


def parse_logits(text: str) -> Tensor:
    """Numbers with commas or spaces between them, as typed or as Python prints a list, a tensor or an array."""
    text = re.sub(r"""float\(["']|["']\)""", " ", text.replace("−", "-").replace("∞", "inf"))  # float("-inf")
    if printed := re.fullmatch(r"\s*[\w.]*(?:tensor|array)\(\s*(\[.*\])\s*(?:,\s*\w+=.*)?\)\s*", text, re.DOTALL):
        text = printed[1]
    if re.search(r"\][\s,]*\[", text):
        raise CharlmError("These are several rows: give the logits of one.")
    groups = [group.strip(",") for group in re.findall(r"[^\s;\[\]()]+", text) if group.strip(",")]
    for group in groups if len(groups) > 1 else ():
        if re.fullmatch(r"[+-]?\d+,\d+", group):
            raise CharlmError(
                f'"{group}" could be one logit or two. Write decimals with a point, and a space after each comma.'
            )
    words = [word for group in groups for word in group.split(",") if word]
    if not 2 <= len(words) <= MOST_LOGITS:
        raise CharlmError(f"Give 2 to {MOST_LOGITS} logits, not {len(words)}.")
    logits = torch.tensor([_logit(word) for word in words], dtype=torch.float64)
    if logits.isinf().all():
        raise CharlmError("Every logit is -inf, which leaves softmax nothing to choose from.")
    return logits


def _logit(word: str) -> float:
    try:
        value = float(word)
    except ValueError:
        raise CharlmError(f'The logit "{word}" is not a number.') from None
    if not (abs(value) <= LARGEST_LOGIT or value == -math.inf):
        raise CharlmError(f'The logit "{word}" is not between -{LARGEST_LOGIT:,.0f} and {LARGEST_LOGIT:,.0f}, or -inf.')
    return value


def times(logits: Tensor, scale: float) -> Tensor:
    """A logit of -inf is masked, and stays so at a scale of 0."""
    return torch.where(logits.isinf(), logits, logits * scale)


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
class Head:
    """Measurements of one attention head over a batch."""

    q_variance: float
    k_variance: float
    variance: float  # of the scores that enter the softmax
    gradient: float  # the mean `gradient_size` of the rows


def measure(q: Tensor, k: Tensor, scores: Tensor, mask: Tensor) -> Head:
    """`q` and `k` are (B, T, head_size), `scores` is (B, T, T), and `mask` is true where a token may look."""
    mask = mask.expand_as(scores)
    wei = scores.masked_fill(~mask, -math.inf).softmax(-1)
    choosing = mask.sum(-1) > 1  # a first token can only attend to itself, whatever its score
    return Head(q.var().item(), k.var().item(), scores[mask].var().item(), gradient_size(wei[choosing]).mean().item())


@functools.lru_cache(maxsize=1)  # the scaled head comes right after the unscaled one
def _random_q_and_k(head_size: int, length: int, seed: int) -> Tensor:
    # Drawn channel by channel, so that a wider head adds channels to a narrower one and the picture moves smoothly.
    numbers = torch.randn(head_size, 2, SEQUENCES, length, generator=torch.Generator().manual_seed(seed))
    return numbers.flatten(1).T.contiguous().view(2, SEQUENCES, length, head_size)


def random_head(head_size: int, length: int, seed: int, scaled: bool) -> tuple[Tensor, Head]:
    """Attention from unit-variance q and k: `wei` for the first of many sequences, and measurements over them all."""
    q, k = _random_q_and_k(head_size, length, seed)  # (B, T, head_size)
    scores = q @ k.transpose(-2, -1)  # (B, T, T), with a variance of about head_size
    if scaled:
        scores = scores / math.sqrt(head_size)
    past = torch.ones(length, length, dtype=torch.bool).tril()
    return scores[0].masked_fill(~past, -math.inf).softmax(-1), measure(q, k, scores, past)


def real_heads(model: nn.Module, ids: Tensor) -> list[list[Head]]:
    """Every head of a transformer, by layer, measured on the batch `ids`."""
    values = trace(model, ids)
    layers = []
    for attention in (name.removesuffix(".wei") for name in values if name.endswith(".wei")):
        q, k, scores, mask = (values[f"{attention}.{tap}"] for tap in ("q", "k", "scores", "mask"))
        layers.append([measure(q[:, h], k[:, h], scores[:, h], mask[:, 0]) for h in range(q.shape[1])])
    return layers

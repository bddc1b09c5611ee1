"""Attention heads, read out of a trace: their stages, and what each does by measurement."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from charlm.analysis.softmax import entropy
from charlm.errors import CharlmError

Trace = Mapping[str, Tensor]


def tap(layer: int, name: str) -> str:
    return f"blocks.{layer}.attn.{name}"


def all_wei(trace: Trace) -> Tensor:
    """(layers, heads, T, T), for the first row of the batch. The heads that a layer has fewer than others are NaN."""
    layers = [values[0] for name, values in trace.items() if re.fullmatch(r"blocks\.\d+\.attn\.wei", name)]
    if not layers:
        raise CharlmError("This trace has no attention: only a transformer's has.")
    most = max(map(len, layers))
    return torch.stack([F.pad(wei, (0, 0, 0, 0, 0, most - len(wei)), value=math.nan) for wei in layers])


@dataclass(frozen=True)
class Stages:
    """One head on one text, from q and k to its output."""

    q: Tensor  # (T, head_size), as are k, v and out
    k: Tensor
    v: Tensor
    scores: Tensor  # (T, T), after any scaling
    mask: Tensor  # (T, T), true where a token may look
    wei: Tensor
    out: Tensor

    @property
    def dot(self) -> Tensor:
        return self.q @ self.k.T

    @property
    def scaled(self) -> bool:
        """Whether the scores were divided by sqrt(head_size)."""
        return self.is_dot_times(self.q.shape[1] ** -0.5)

    def is_dot_times(self, factor: float) -> bool:
        """A stranger's head may use another factor, or add a bias. One that has overflowed passes for any."""
        return not (self.scores - factor * self.dot).norm() > 1e-3 * self.scores.norm()

    @property
    def masked(self) -> Tensor:
        return self.scores.masked_fill(~self.mask, -math.inf)


def stages(trace: Trace, layer: int, head: int) -> Stages:
    if tap(layer, "wei") not in trace or not 0 <= head < trace[tap(layer, "wei")].shape[1]:
        raise CharlmError(f"This trace has no attention head {head} in layer {layer}.")
    own = {name: trace[tap(layer, name)][0, head] for name in ("q", "k", "v", "scores", "wei", "out")}
    masks = trace[tap(layer, "mask")][0]  # one for all heads, or one each
    return Stages(mask=masks[head % len(masks)], **own)


@dataclass(frozen=True)
class Habit:
    """What a head does on one text. Means leave out the first row, which has no choice."""

    distance: float  # how far back the weight lies, in tokens
    focus: float  # 1 - entropy / its largest possible value: 0 for an even spread, 1 for a single place
    pattern: str  # in words, if one line of the matrix holds most of the weight

    @property
    def sharpness(self) -> str:
        return "sharp" if self.focus > 0.6 else "soft" if self.focus > 0.15 else "broad"


def habit(wei: Tensor, span: int | None = None) -> Habit | None:
    """Measure a causal (T, T) `wei`, whose rows see at most `span` tokens. None for one token, or after overflow."""
    T, rows = len(wei), wei[1:]
    if T < 2 or not rows.sum().isfinite():
        return None
    by_distance = _anti_diagonal_sums(rows.flip(1))[T - 2 :] / (T - 1)
    focus = 1 - (entropy(rows) / torch.arange(2, T + 1).clamp(max=span or T).log()).mean().item()
    crossed = _anti_diagonal_sums(torch.ones_like(rows).tril(1))
    mirrored = _anti_diagonal_sums(rows) / crossed
    lines = {
        "itself": by_distance[0],
        "previous": by_distance[1],
        "the first": rows[:, 0].mean(),
        "mirrors": mirrored.where(crossed >= 4, 0).max(),
    }
    name, share = max(lines.items(), key=lambda line: float(line[1]))
    return Habit(float(by_distance @ torch.arange(T).to(wei)), max(focus, 0), name if share > 0.6 else "")


def _anti_diagonal_sums(matrix: Tensor) -> Tensor:
    """For each row + column, the sum of those cells: padding and recutting the rows moves each one a place further."""
    rows, columns = matrix.shape
    return F.pad(matrix, (0, rows)).flatten()[:-rows].view(rows, rows + columns - 1).sum(0)


def sharpest(wei: Tensor) -> tuple[int, int]:
    """The layer and head, of (layers, heads, T, T), whose last rows put the most weight on one place each."""
    peaks = wei[:, :, wei.shape[2] // 2 :].amax(-1).mean(-1).nan_to_num()
    return divmod(int(peaks.argmax()), wei.shape[1])


def most_telling(trace: Trace) -> tuple[int, int]:
    """The head whose last token looks hardest at the predicted one if the text has it, else at any inner token."""
    wei, inner = all_wei(trace), trace["ids"][0, 1:-2]  # the first and the previous token are looked at by habit
    if not len(inner):
        return sharpest(wei)
    predicted = inner == trace["logits"][0, -1].argmax()
    peaks = wei[:, :, -1, 1:-2][..., predicted | ~predicted.any()].amax(-1).nan_to_num()
    return divmod(int(peaks.argmax()), wei.shape[1])


def pooled(wei: Tensor, most: int) -> Tensor:
    """(heads, T, T) in at most `most` stretches a side: the weight that one stretch gives another. Rows sum to 1."""
    size = -(-wei.shape[-1] // most)
    columns = F.avg_pool2d(wei, (1, size), ceil_mode=True, divisor_override=1)
    return F.avg_pool2d(columns, (size, 1), ceil_mode=True)

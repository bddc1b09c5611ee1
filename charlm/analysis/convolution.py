"""WaveNets as dilated causal convolutions: the tree slid along a text, and what an output can see."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from charlm.analysis.trace import private_copy
from charlm.config import ModelSettings
from charlm.errors import CharlmError
from charlm.models.conditions import level
from charlm.models.layers import BatchNorm, token_positions
from charlm.models.window import FlattenConsecutive
from charlm.roles import roles_of

Lags = Sequence[Sequence[int]]  # for each layer, how far back each of a node's inputs lies

MOST_INPUTS = 4096


def reach(lags: Lags) -> int:
    """The length of the receptive field."""
    return 1 + sum(map(max, lags))


def cone(lags: Lags, length: int, position: int) -> np.ndarray:
    """Which nodes feed the output at `position`, as (layers + 1, length). Row 0, the inputs, is the receptive field."""
    feeds = np.zeros((len(lags) + 1, length), dtype=bool)
    feeds[-1, position] = True
    for layer in reversed(range(len(lags))):
        for lag in lags[layer]:
            feeds[layer, : max(length - lag, 0)] |= feeds[layer + 1, lag:]
    return feeds


def can_slide(s: ModelSettings) -> bool:
    return s.family.windowed and bool(s.family.lags())


@torch.no_grad()
def slide(model: nn.Module, ids: Tensor) -> Tensor:
    """The logits of every window in `ids`, (B, T) to (B, T - block_size + 1, V), with each node computed once."""
    x, kernel, dilation = ids, 1, 1
    for layer in private_copy(model).eval().children():
        if isinstance(layer, FlattenConsecutive):
            kernel = layer.n
        elif isinstance(layer, nn.Linear):
            weight = layer.weight.unflatten(1, (kernel, -1)).mT  # the same numbers, as (out, in, kernel)
            x = F.conv1d(x.mT, weight, layer.bias, dilation=dilation).mT
            kernel, dilation = 1, dilation * kernel
        elif isinstance(layer, BatchNorm) and layer.running_mean.numel() > layer.weight.numel():
            raise CharlmError(
                "With the BatchNorm bug, windows cannot share nodes: each position has its own statistics."
            )
        else:
            x = layer(x)
    return x


@dataclass(frozen=True)
class Work:
    nodes: int  # hidden vectors computed
    multiplications: int  # in the Linear layers, the output layer included


@dataclass(frozen=True)
class Slid:
    """A whole text through the tree, both ways."""

    lags: Lags
    uses: np.ndarray  # (layers + 1, tokens): the windows whose tree holds each node
    probabilities: Tensor  # (windows, V), from the convolutions
    difference: float  # the largest between the logits of the two ways
    windowed: Work
    convolved: Work


@torch.no_grad()
def both_ways(model: nn.Module, s: ModelSettings, ids: Sequence[int]) -> Slid:
    """Run every window of `ids` through a WaveNet in eval mode: one by one, and as convolutions."""
    row, wiring = torch.tensor(ids), s.family.lags()
    windows = row.unfold(0, s.block_size, 1)
    logits = slide(model, row[None])[0]
    difference = (logits - model(windows)[:, 0]).abs().max().item()
    weights = [layer.weight.numel() for layer in model.children() if isinstance(layer, nn.Linear)]

    def work(nodes: list[int]) -> Work:
        return Work(sum(nodes), sum(n * w for n, w in zip([*nodes, len(windows)], weights, strict=True)))

    spans = [reach(wiring[: layer + 1]) for layer in range(len(wiring))]
    windowed = work([len(windows) * s.block_size // span for span in spans])
    convolved = work([len(ids) - span + 1 for span in spans])
    uses = np.sum([cone(wiring, len(ids), end) for end in range(s.block_size - 1, len(ids))], axis=0)
    return Slid(wiring, uses, logits.softmax(-1), difference, windowed, convolved)


def input_gradients(model: nn.Module, ids: Sequence[int]) -> Tensor:
    """For each token, the size of the gradient of the last position's largest logit by that token's embedding."""
    embedding = roles_of(model).embedding
    embedded = model.get_submodule(embedding)(torch.tensor([ids])).detach().requires_grad_()
    logits = private_copy(model, {embedding: lambda _: embedded}).eval()(torch.tensor([ids]))
    (gradient,) = torch.autograd.grad(logits[0, -1].max(), embedded)
    return gradient[0].double().norm(dim=-1)  # squares of the farthest tokens' gradients would underflow in fp32


@lru_cache(maxsize=128)
def untrained_gradients(n_layer: int, n_stack: int, kernel_size: int) -> Tensor:
    """`input_gradients` of a narrow new gated WaveNet, over random tokens that go a little beyond its reach."""
    s = ModelSettings(model="gated-wavenet", norm="layer", n_embd=16, n_hidden=16)
    s = s.model_copy(update={"n_layer": n_layer, "n_stack": n_stack, "kernel_size": kernel_size})
    ids = torch.randint(27, (drawn_length(reach(s.family.lags())),), generator=torch.Generator().manual_seed(0))
    return input_gradients(s.family.build(27), ids.tolist())


def drawn_length(field: int, unit: str = "tokens") -> int:
    """A little more than a receptive field."""
    if field > MOST_INPUTS:
        raise CharlmError(f"This receptive field is {field:,} {unit} long, and at most {MOST_INPUTS:,} can be drawn.")
    return field + max(3, field // 8)


def sample_gradients(model: Any, ids: np.ndarray) -> Tensor:
    """As `input_gradients`, by each sample's value, through the main stack of a WaveNet on sound."""
    row = torch.from_numpy(ids)[None]
    positions = token_positions(row, None)
    told = [model.conditioning(row)] if model.conditioning else []
    told += [model.context(row)[:, positions[0] // model.config.frame]] if model.context else []
    model = deepcopy(model).double()  # the farthest samples' gradients would underflow in fp32
    values = model.embedding.values[level(row)].requires_grad_()
    embedded = model.embedding.linear(model.embedding.side_by_side(values, positions))
    logits = model.predict(embedded, positions, sum(told) if told else None)
    (gradient,) = torch.autograd.grad(logits[0, -1].max(), values)
    return gradient[0].norm(dim=-1)

"""The small parts that the models share. Tensors are (B, T, C): batch, time, channels."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

# PyTorch's default product leaves AVX-512 unused on AMD processors. oneDNN's uses it, but has no backward pass.
_ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"


class Tap(nn.Identity):
    """A named place inside a layer, where a hook can read a value or replace it."""


class Embedding(nn.Embedding):
    def reset_parameters(self) -> None:
        """`initialise` draws the first weights, from the run's own generator."""

    def forward(self, ids: Tensor) -> Tensor:
        if ids.is_cpu:  # the same lookup, with a backward pass that is five times as fast there
            return self.weight.index_select(0, ids.flatten()).view(*ids.shape, -1)
        return super().forward(ids)


class Linear(nn.Linear):
    def reset_parameters(self) -> None:
        """`initialise` draws the first weights, from the run's own generator."""

    def forward(self, x: Tensor) -> Tensor:
        if _ONEDNN and not torch.is_grad_enabled() and _suits_onednn(x, self.out_features):
            return torch.ops.mkldnn._linear_pointwise(x, self.weight, self.bias, "none", [], "")
        return F.linear(x, self.weight, self.bias)  # x @ weight.T + bias


def _suits_onednn(x: Tensor, width: int) -> bool:
    """It compiles a kernel for each new shape, which pays only for large products with a round number of rows."""
    fp32 = x.is_cpu and x.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    return fp32 and x.numel() * width > 2e6 and x.numel() // x.shape[-1] % 64 == 0


class Projection(Linear):
    """A Linear whose output is added to the residual stream."""


class Tanh(nn.Tanh):
    def forward(self, x: Tensor) -> Tensor:
        return _TanhBySigmoid.apply(x) if x.is_cpu and x.numel() > 4000 else torch.tanh(x)


class _TanhBySigmoid(torch.autograd.Function):
    """tanh(x) = 2 sigmoid(2x) - 1, which a CPU computes several times as fast."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        y = (x + x).sigmoid_()
        torch.add(y.new_full((), -1), y, alpha=2, out=y)
        ctx.save_for_backward(y)
        return y

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Tensor:
        return torch.ops.aten.tanh_backward(*gradients, *ctx.saved_tensors)


class FlattenConsecutive(nn.Module):
    """Join every n neighbouring positions into one."""

    def __init__(self, n: int) -> None:
        super().__init__()
        self.n = n

    def forward(self, x: Tensor) -> Tensor:
        B, T, C = x.shape
        if self.n == T:
            return x.reshape(B, C * T)  # one position is left, so the time axis goes
        return x.reshape(B, T // self.n, C * self.n)


class BatchNorm(nn.Module):
    """Normalise each channel over batch and positions, then scale by gamma (`weight`) and shift by beta (`bias`).

    `shape` is that of the statistics: (1, C) for a 2-D input and (1, 1, C) for a 3-D one.
    The lecture's bug is (1, T, C), a mean of its own for each position.
    """

    running_mean: Tensor
    running_var: Tensor

    def __init__(self, shape: tuple[int, ...], eps: float = 1e-5, momentum: float = 0.1) -> None:
        super().__init__()
        self.eps, self.momentum = eps, momentum
        self.weight = nn.Parameter(torch.ones(shape[-1]))
        self.bias = nn.Parameter(torch.zeros(shape[-1]))
        self.register_buffer("running_mean", torch.zeros(shape))
        self.register_buffer("running_var", torch.ones(shape))

    def forward(self, x: Tensor) -> Tensor:
        gamma: Tensor = self.weight
        beta: Tensor = self.bias
        mean, var = self.running_mean.view(-1), self.running_var.view(-1)
        columns = mean.numel()
        if (positions := columns // gamma.numel()) > 1:  # the bug
            gamma, beta = gamma.repeat(positions), beta.repeat(positions)
        rows = x if x.shape[1:] == (columns,) else x.reshape(-1, columns)  # each column is normalised over all rows
        out = torch.batch_norm(rows, gamma, beta, mean, var, self.training, self.momentum, self.eps, True)
        return out if rows is x else out.view_as(x)


def layer_norm(norm: str, channels: int) -> nn.Module:
    return nn.LayerNorm(channels) if norm == "layer" else nn.Identity()


def dropout(p: float) -> nn.Module:
    return nn.Dropout(p) if p else nn.Identity()


def places(ids: Tensor, boundary: int | None) -> Tensor:
    """How many tokens of its own document stand before each token. A boundary starts an item; a row holds several."""
    index = torch.arange(ids.shape[1], device=ids.device)[None]  # (1, T)
    if boundary is None:
        return index
    return index - (index * (ids == boundary)).cummax(dim=1).values  # (B, T)


def shift(x: Tensor, by: int, place: Tensor) -> Tensor:
    """What stood `by` positions earlier, or zeros where that is before the document's start."""
    earlier = F.pad(x, (0, 0, by, 0))[:, : x.shape[1]]
    return earlier if len(place) == 1 and x.shape[0] > 1 else earlier * (place >= by).unsqueeze(-1)

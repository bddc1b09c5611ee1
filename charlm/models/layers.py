"""The small parts that the models share. Tensors are (B, T, C): batch, time, channels."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Tap(nn.Identity):
    """A named place inside a layer, where a hook can read a value or replace it."""


class LayerNorm(nn.Module):
    """Normalise each position over its channels, then scale by gamma (`weight`) and shift by beta (`bias`)."""

    def __init__(self, channels: int, eps: float = 1e-5) -> None:
        super().__init__()
        self.eps = eps
        self.weight = nn.Parameter(torch.ones(channels))
        self.bias = nn.Parameter(torch.zeros(channels))

    def forward(self, x: Tensor) -> Tensor:
        mean = x.mean(-1, keepdim=True)
        var = ((x - mean) ** 2).mean(-1, keepdim=True)
        xhat = (x - mean) / torch.sqrt(var + self.eps)
        return self.weight * xhat + self.bias


class BatchNorm(nn.Module):
    """Normalise each channel over the batch, then scale by gamma (`weight`) and shift by beta (`bias`).

    `shape` is that of the statistics: (1, C) for a 2-D input and (1, 1, C) for a 3-D one.
    The lecture's bug is (1, T, C), a mean of its own for each position.
    """

    running_mean: Tensor
    running_var: Tensor

    def __init__(self, shape: tuple[int, ...], eps: float = 1e-5, momentum: float = 0.1) -> None:
        super().__init__()
        self.eps, self.momentum = eps, momentum
        self.dims = (0, 1) if shape[:-1] == (1, 1) else (0,)
        self.weight = nn.Parameter(torch.ones(shape[-1]))
        self.bias = nn.Parameter(torch.zeros(shape[-1]))
        self.register_buffer("running_mean", torch.zeros(shape))
        self.register_buffer("running_var", torch.ones(shape))

    def forward(self, x: Tensor) -> Tensor:
        if self.training:
            mean = x.mean(self.dims, keepdim=True)
            var = ((x - mean) ** 2).mean(self.dims, keepdim=True)
            with torch.no_grad():  # running = (1 - momentum) * running + momentum * this batch's
                n = x.numel() // mean.numel()
                self.running_mean.lerp_(mean, self.momentum)
                self.running_var.lerp_(var * n / (n - 1), self.momentum)
        else:
            mean, var = self.running_mean, self.running_var
        xhat = (x - mean) / torch.sqrt(var + self.eps)
        return self.weight * xhat + self.bias


class LooksBack(nn.Module):
    """A layer that reads, at each position, the positions that lie `lags` before it."""

    lags: list[int]

    def side_by_side(self, x: Tensor, positions: Tensor) -> Tensor:
        """(B, T, C) to (B, T, len(lags) * C). What lies before the start of the text or the item reads as zeros."""
        earlier = [shift(x, lag).masked_fill(positions[..., None] < lag, 0) for lag in self.lags]
        return torch.cat(earlier, dim=-1)


def shift(x: Tensor, by: int) -> Tensor:
    """Move every position later in time, and fill the start with zeros."""
    T = x.shape[1]
    return F.pad(x, (0, 0, min(by, T), 0))[:, :T]


def token_positions(ids: Tensor, boundary: int | None) -> Tensor:
    """0, 1, 2, ... along each row. A row of a list holds several items, and the count restarts at each boundary."""
    index = torch.arange(ids.shape[1], device=ids.device)[None]  # (1, T)
    if boundary is None:
        return index
    item_start = torch.where(ids == boundary, index, 0).cummax(dim=1).values
    return index - item_start  # (B, T)


def layer_norm(norm: str, channels: int) -> nn.Module:
    return LayerNorm(channels) if norm == "layer" else nn.Identity()


def dropout_layer(p: float) -> nn.Module:
    return nn.Dropout(p) if p else nn.Identity()

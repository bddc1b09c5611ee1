"""Faster forms of the shared layers. Each computes what its plain parent does, up to rounding."""

from collections.abc import Mapping
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from charlm.models.gated import GatedLayer
from charlm.models.layers import BatchNorm, LayerNorm, LooksBack, shift
from charlm.modules import M, twin

# PyTorch's default product leaves AVX-512 unused on AMD processors. oneDNN's uses it, but has no backward pass.
# With AVX2 too, it reads a very large matrix up to twice as fast.
VECTORS = torch.backends.cpu.get_cpu_capability()
ONEDNN = torch.backends.mkldnn.is_available() and "AVX" in VECTORS and hasattr(torch.ops.mkldnn, "_linear_pointwise")

Forms = Mapping[type[nn.Module], type[nn.Module]]  # a plain layer -> its faster subclass


class FastEmbedding(nn.Embedding):
    def forward(self, ids: Tensor) -> Tensor:
        if ids.is_cpu:  # the same lookup, with a backward pass that is five times as fast there
            return self.weight.index_select(0, ids.flatten()).view(*ids.shape, -1)
        return super().forward(ids)


class FastLinear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        if ONEDNN and not torch.is_grad_enabled() and _suits_onednn(x, self.out_features):
            return torch.ops.mkldnn._linear_pointwise(x, self.weight, self.bias, "none", [], "")
        return F.linear(x, self.weight, self.bias)


def _suits_onednn(x: Tensor, width: int) -> bool:
    """It compiles a kernel for each new shape, which pays only for a very large matrix or a round number of rows."""
    fp32 = x.is_cpu and x.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    round_rows = VECTORS == "AVX512" and x.numel() * width > 2e6 and x.numel() // x.shape[-1] % 64 == 0
    return fp32 and (round_rows or x.shape[-1] * width > 1e7)


class FastTanh(nn.Tanh):
    def forward(self, x: Tensor) -> Tensor:
        return _TanhBySigmoid.apply(x) if x.is_cpu and x.numel() > 4000 else torch.tanh(x)


class _TanhBySigmoid(torch.autograd.Function):
    """tanh(x) = 2 sigmoid(2x) - 1, which a CPU computes several times as fast. It rounds a tiny result to 0."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        y = (x + x).sigmoid_()
        torch.add(y.new_full((), -1), y, alpha=2, out=y)
        ctx.save_for_backward(y)
        return y

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Tensor:
        return torch.ops.aten.tanh_backward(*gradients, *ctx.saved_tensors)


class FastLayerNorm(LayerNorm):
    def forward(self, x: Tensor) -> Tensor:
        return F.layer_norm(x, self.weight.shape, self.weight, self.bias, self.eps)


class FastBatchNorm(BatchNorm):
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


class FastLooksBack(LooksBack):
    def side_by_side(self, x: Tensor, positions: Tensor) -> Tensor:
        running_text = len(positions) < len(x)  # its rows share their positions, and need no zeros but the shift's

        def earlier(lag: int) -> Tensor:
            if running_text:
                return shift(x, lag)
            inside_item = (positions[..., None] >= lag).to(x.dtype)
            return shift(x, lag) * inside_item  # a product is vectorised, and masked_fill is not

        return torch.cat([earlier(lag) if lag else x for lag in self.lags], dim=-1)


class FastGatedLayer(FastLooksBack, GatedLayer):
    pass


FORMS: Forms = {
    nn.Embedding: FastEmbedding,
    nn.Linear: FastLinear,
    LayerNorm: FastLayerNorm,
    BatchNorm: FastBatchNorm,
    GatedLayer: FastGatedLayer,
}


def faster(model: M, more: Forms | None = None) -> M:
    """A copy on the same weights, in which each layer that has a faster form takes it."""
    copy, forms = twin(model), {**FORMS, **(more or {})}
    if any(isinstance(layer, BatchNorm | LayerNorm) for layer in model.modules()):  # which keep tanh's inputs near 1
        forms[nn.Tanh] = FastTanh
    for layer in copy.modules():
        layer.__class__ = forms.get(type(layer), type(layer))
    return copy

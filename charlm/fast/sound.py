"""The layers of a WaveNet on sound as one operation, with its backward pass written out.

Its rows are long and its layers narrow, so the plain form spends half of its time on copying. Here channels come
first, filter and gate share one product, and each result is written where the next layer reads it.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from charlm.fast.layers import Forms
from charlm.models import conditions
from charlm.models.sound import SoundWaveNet, Waveform


class _Stack(torch.autograd.Function):
    """A layer's input is (earlier, now, condition and 1) x B x T. Its unit is (sigmoid(f) - 1/2) * sigmoid(g)."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, told: Tensor, into: Tensor, out: Tensor, dilations: list[int]) -> Tensor:
        (C, B, T), H = x.shape, out.shape[2] - 1
        ctx.dilations, ctx.layers = dilations, []
        joined = x.new_empty(2 * C + len(told), B, T)
        joined[C : 2 * C] = x
        for d, W, P in zip(dilations, into, out, strict=True):
            now, following, unit = joined[C : 2 * C], torch.empty_like(joined), x.new_empty(H + 1, B * T)
            joined[:C, :, :d], joined[:C, :, d:], joined[2 * C :], unit[H] = 0, now[..., :-d], told, 1
            both = torch.mm(W, joined.flatten(1)).sigmoid_()
            filtered = both[:H] - 0.5
            torch.mul(filtered, both[H:], out=unit[:H])
            torch.addmm(now.flatten(1), P, unit, out=following[C : 2 * C].flatten(1))
            if any(ctx.needs_input_grad):
                ctx.layers.append((joined.flatten(1), both, filtered, unit))
            joined = following
        ctx.save_for_backward(into, out)
        return joined[C : 2 * C]

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor, None]:
        (into, out), dx = ctx.saved_tensors, gradients[0].clone(memory_format=torch.contiguous_format)
        (C, B, T), H = dx.shape, out.shape[2] - 1
        d_into, d_out, d_told = torch.empty_like(into), torch.empty_like(out), dx.new_zeros(into.shape[2] - 2 * C, B, T)
        d_both = dx.new_empty(2 * H, B * T)
        for i, d in reversed(list(enumerate(ctx.dilations))):
            joined, both, filtered, unit = ctx.layers[i]
            torch.mm(dx.flatten(1), unit.T, out=d_out[i])
            d_unit = out[i, :, :H].T @ dx.flatten(1)
            torch.mul(d_unit, both[H:], out=d_both[:H])
            torch.mul(d_unit, filtered, out=d_both[H:])
            torch.ops.aten.sigmoid_backward.grad_input(d_both, both, grad_input=d_both)
            d_into[i] = (joined @ d_both.T).T
            d_joined = (into[i].T @ d_both).view(-1, B, T)
            dx += d_joined[C : 2 * C]
            dx[..., :-d] += d_joined[:C, :, d:]
            d_told += d_joined[2 * C :]
        return dx, d_told, d_into, d_out, None


class FastSoundWaveNet(SoundWaveNet):
    def predict(self, x: Tensor, positions: Tensor, condition: Tensor | None = None) -> Tensor:
        c, layers = self.config, list[Any](self.layers)
        usual = c.gated and c.residual and c.kernel_size == 2 and c.norm == "none" and not c.dropout
        watched = layers[0].filter._forward_hooks  # by K-FAC, in the steps in which it measures
        if not usual or watched or not x.is_cpu or torch.is_autocast_enabled("cpu"):
            return super().predict(x, positions, condition)

        def stacked(name: str) -> tuple[Tensor, Tensor]:
            linears = [getattr(layer, name) for layer in layers]
            return torch.stack([each.weight for each in linears]), torch.stack([each.bias for each in linears])[
                ..., None
            ]

        # tanh(f) = 2 (sigmoid(2f) - 1/2), and both factors go into the weights.
        into = torch.cat([2 * torch.cat(stacked("filter"), 2), torch.cat(stacked("gate"), 2)], 1)
        weight, bias = stacked("proj")
        told = F.pad(x[..., :0] if condition is None else condition, (0, 1), value=1).permute(2, 0, 1).contiguous()
        x = _Stack.apply(x.permute(2, 0, 1), told, into, torch.cat([2 * weight, bias], 2), c.dilations)
        return self.output(self.relu(self.hidden(x.permute(1, 2, 0).contiguous())))


class FastWaveform(Waveform):
    def forward(self, ids: Tensor) -> Tensor:
        width = self.linear.in_features
        x = F.embedding(conditions.level(ids), self.values).flatten(1)
        return self.linear(F.pad(x, (width - 2, 0)).unfold(1, width, 2).contiguous())


FORMS: Forms = {SoundWaveNet: FastSoundWaveNet, Waveform: FastWaveform}

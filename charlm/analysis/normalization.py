"""BatchNorm and LayerNorm are one formula over different axes. These are the experiments that tell them apart."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from charlm.analysis.probes import finite, probe
from charlm.data.batches import IGNORE
from charlm.foreign.probing import is_norm
from charlm.models.layers import BatchNorm

EPS = 1e-5
AXES = {"BatchNorm": 0, "LayerNorm": 1}  # of an (examples, features) matrix
DRAWS = 100  # batches behind a measure of noise


def normalise(x: Tensor, axes: int | tuple[int, ...], unbiased: bool = True, eps: float = EPS) -> Tensor:
    """`xhat`. The lecture divides by the unbiased variance, and PyTorch's layers by the biased one."""
    mean = x.mean(axes, keepdim=True)
    var = x.var(axes, keepdim=True, correction=int(unbiased and x.numel() > mean.numel()))
    return (x - mean) / torch.sqrt(var + eps)


@dataclass(frozen=True)
class Normed:
    """One (examples, features) matrix, and its `xhat` under each norm."""

    x: Tensor
    xhat: dict[str, Tensor]
    gamma: Tensor | float = 1.0
    beta: Tensor | float = 0.0

    @property
    def out(self) -> dict[str, Tensor]:
        return {name: self.gamma * xhat + self.beta for name, xhat in self.xhat.items()}


def both(x: Tensor, gamma: float = 1.0, beta: float = 0.0) -> Normed:
    return Normed(x, {name: normalise(x, axis) for name, axis in AXES.items()}, gamma, beta)


def random_matrix(
    batch: int, features: int, shift: float = 0, spread: float = 1, bands: bool = False, seed: int = 1337
) -> Tensor:
    """`randn * spread + shift`: everywhere, or only in one band of examples and one band of features."""
    x = torch.randn(batch, features, generator=torch.Generator().manual_seed(seed))
    if not bands:
        return x * spread + shift
    rows, columns = ((torch.arange(n) >= n // 2) & (torch.arange(n) < n // 2 + max(1, n // 5)) for n in x.shape)
    times = rows[:, None].float() + columns  # 2 where the bands cross
    return x * spread**times + shift * times


def norm_layers(model: nn.Module) -> list[str]:
    return [name for name, layer in model.named_modules() if kind_of(layer)]


def kind_of(layer: nn.Module) -> str:
    """BatchNorm, LayerNorm or RMSNorm; nothing for any other layer."""
    if isinstance(layer, BatchNorm | nn.BatchNorm1d):
        return "BatchNorm"
    return next((kind for kind in ("RMSNorm", "LayerNorm") if kind in type(layer).__name__ and is_norm(layer)), "")


def _eps(layer: nn.Module) -> float:
    return getattr(layer, "eps", None) or getattr(layer, "variance_epsilon", EPS)


def layer_input(model: nn.Module, name: str, ids: Tensor, training: bool = True) -> Tensor:
    """What one layer is given."""
    twin, given = probe(model, training, logits=False), []
    twin.get_submodule(name).register_forward_pre_hook(lambda _layer, inputs: given.append(inputs[0]))
    with torch.no_grad():
        twin(ids)
    return finite(given[0])


def real_layer(model: nn.Module, name: str, ids: Tensor, targets: Tensor, batch: int, training: bool = True) -> Normed:
    """A norm layer on `batch` examples, as it computes and as the other norm would. Each position becomes a row."""
    layer = model.get_submodule(name)
    x = layer_input(model, name, ids[:batch] if targets.shape[1] == 1 else ids, training)
    if isinstance(layer, nn.BatchNorm1d):  # which takes (N, C, L)
        x = x.movedim(1, -1)
    if targets.shape[1] > 1:  # an example is a token, and not a window
        x = (x[targets != IGNORE] if x.shape[:2] == targets.shape else x.flatten(0, -2))[:batch]
    kind, eps = kind_of(layer), _eps(layer)
    if kind != "BatchNorm":
        return _by_rows(x.flatten(0, -2), layer, "BatchNorm" if kind == "LayerNorm" else "LayerNorm")
    if training or layer.running_mean is None:
        by_batch = normalise(x, layer.dims if isinstance(layer, BatchNorm) else tuple(range(x.ndim - 1)), False, eps)
    else:
        by_batch = (x - layer.get_buffer("running_mean")) / torch.sqrt(layer.get_buffer("running_var") + eps)
    xhat = {"BatchNorm": by_batch.flatten(0, -2), "LayerNorm": normalise(x, -1, unbiased=False).flatten(0, -2)}
    return Normed(x.flatten(0, -2), xhat, *(parameter.detach() for parameter in layer.parameters()))


def on_text(model: nn.Module, name: str, ids: Sequence[int]) -> Normed:
    """A LayerNorm or an RMSNorm on one text, beside the other of the two. Each token is a row."""
    layer, x = model.get_submodule(name), layer_input(model, name, torch.tensor([ids]), training=False)
    return _by_rows(x.flatten(0, -2), layer, "RMSNorm" if kind_of(layer) == "LayerNorm" else "LayerNorm")


def rms_normalise(x: Tensor, eps: float = EPS) -> Tensor:
    """RMSNorm's `xhat`: it only scales each row, and leaves its mean in."""
    return x / torch.sqrt(x.square().mean(-1, keepdim=True) + eps)


@torch.no_grad()
def _by_rows(x: Tensor, layer: nn.Module, other: str) -> Normed:
    """γ and β are read from what the layer does, since strangers store them in many ways."""
    eps = _eps(layer)
    every = {name: normalise(x, axis, False, eps) for name, axis in AXES.items()} | {"RMSNorm": rms_normalise(x, eps)}
    beta, swing = layer(torch.zeros_like(x[:1])), 1e4 * (-1.0) ** torch.arange(x.shape[1])[None]
    own = rms_normalise(swing) if kind_of(layer) == "RMSNorm" else normalise(swing, 1, unbiased=False)
    xhat = {name: value for name, value in every.items() if name in (kind_of(layer), other)}
    return Normed(x, xhat, ((layer(swing) - beta) / own)[0], beta[0])


def with_outlier(x: Tensor, size: float) -> tuple[Normed, dict[str, Tensor]]:
    """Push example 0 away by `size` in every feature. Also: how far each example's `xhat` moves, as a mean."""
    pushed = x.clone()
    pushed[0] += size * (-1) ** torch.arange(x.shape[1])  # up and down in turn: LayerNorm would undo an even shift
    before, after = both(x), both(pushed)
    return after, {name: (after.xhat[name] - before.xhat[name]).abs().mean(1) for name in AXES}


def among_strangers(batch: int, features: int, seed: int) -> dict[str, Tensor]:
    """(DRAWS, features): the `xhat` of one and the same example, each time in a batch of new random others."""
    generator = torch.Generator().manual_seed(seed)
    example = normalise(torch.randn(features, generator=generator), 0)  # a typical one
    x = torch.randn(DRAWS, batch, features, generator=generator)
    x[:, 0] = example
    return {"BatchNorm": normalise(x, 1)[:, 0], "LayerNorm": normalise(x[:, 0], 1)}


def noise(draws: Tensor) -> float:
    """The standard deviation from batch to batch, as a mean over the features."""
    return draws.double().std(0).mean().item()


class Course(NamedTuple):
    """One number through training: as each batch has it, as the running statistics have it, and in truth."""

    batch: Tensor
    running: Tensor
    true: float


@torch.no_grad()
def running_statistics(momentum: float, batch: int, mean: float, std: float, steps: int, seed: int) -> list[Course]:
    """Train a BatchNorm on one feature. Follow its mean, its variance, and the `xhat` of `x = mean + std`."""
    batches = torch.randn(steps, batch, 1, generator=torch.Generator().manual_seed(seed)) * std + mean
    layer, history = BatchNorm((1, 1), EPS, momentum), []
    running_mean, running_var = layer.running_mean, layer.running_var
    for x in batches:
        history.append((running_mean.item(), running_var.item()))
        layer(x)  # running = (1 - momentum) * running + momentum * this batch's
    means, variances = torch.tensor(history).T
    joined = batches[..., 0].index_fill(1, torch.tensor(0), mean + std)  # x takes the place of one example
    return [
        Course(batches.mean((1, 2)), means, mean),
        Course(batches.var((1, 2)), variances, std**2),
        Course(normalise(joined, 1, unbiased=False)[:, 0], (mean + std - means) / torch.sqrt(variances + EPS), 1.0),
    ]


@torch.no_grad()
def bug_and_fix(x: Tensor) -> list[Tensor]:
    """The means that BatchNorm keeps of a (B, T, C) input: over axis 0 alone, and over axes 0 and 1."""
    _, T, C = x.shape
    layers = [BatchNorm((1, T, C), momentum=1.0), BatchNorm((1, 1, C), momentum=1.0)]  # they keep just this batch's
    for layer in layers:
        layer(x)
    return [layer.running_mean for layer in layers]

"""What a model's hidden layers do with one batch: their activations, and the gradients that come back through them."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from charlm.analysis.probes import finite, probe
from charlm.analysis.trace import joined, record
from charlm.data.batches import IGNORE
from charlm.roles import Kind, all_axes, roles_of
from charlm.training.evaluation import cross_entropy

SATURATED = 0.97  # beyond it, tanh passes on less than 6% of a gradient
TANH_EDGES = np.array([-1, *np.linspace(-SATURATED, SATURATED, 26), 1])  # the outer bins are the saturated values
NEAR_ZERO = 0.01  # of the std: where a SwiGLU unit counts as shut
DECADES = (-16, 8)  # the sizes of gradient that are told apart
PER_DECADE = 6
PICTURE = (40, 64)  # examples and units, at most


@dataclass(frozen=True)
class Histogram:
    edges: np.ndarray
    shares: np.ndarray  # of all values, in each bin


@dataclass(frozen=True)
class Activations:
    """One nonlinearity's outputs. A value is `flat` where tanh is saturated, ReLU is 0, or any other is nearly 0."""

    name: str
    kind: Kind
    std: float
    histogram: Histogram  # for ReLU, of the values above 0; for SwiGLU, of those within 3 std
    flat: float  # the share of all values
    dead: int  # units that are flat on every example
    units: int
    examples: int
    picture: np.ndarray  # (some examples, some units): 0 active, 1 flat, 2 dead


@dataclass(frozen=True)
class Gradient:
    std: float
    histogram: Histogram  # of log10 |gradient|, which leaves out the zeros


def activations(model: nn.Module, ids: Tensor, targets: Tensor) -> list[Activations]:
    twin = probe(model, logits=False)
    calls, layers = record(twin), roles_of(model).activations
    with torch.no_grad():
        twin(ids)
    return [measure(name, _examples(model, name, calls[name], targets), layer.kind) for name, layer in layers.items()]


def measure(name: str, x: np.ndarray, kind: Kind) -> Activations:
    """`x` is (examples, units)."""
    std = float(x.std(dtype=float))
    match kind:
        case "tanh":
            flat, edges = np.abs(x) > SATURATED, TANH_EDGES
            between = np.histogram(x[~flat], len(edges) - 3, (-SATURATED, SATURATED))[0]
            counts = np.array([(x < -SATURATED).sum(), *between, (x > SATURATED).sum()])
        case "relu":
            flat = x <= 0
            counts, edges = np.histogram(x[~flat], 27, (0, float(x.max()) or 1))
        case _:
            flat = np.abs(x) <= NEAR_ZERO * std
            counts, edges = np.histogram(x, 27, (-3 * std, 3 * std))
    dead = flat.all(axis=0)
    rows, columns = (_evenly(count, most) for count, most in zip(x.shape, PICTURE, strict=True))
    picture = flat[np.ix_(rows, columns)].astype(np.uint8) + dead[columns]
    histogram = Histogram(edges, counts / x.size)
    return Activations(name, kind, std, histogram, float(flat.mean()), int(dead.sum()), x.shape[1], len(x), picture)


def gradients(model: nn.Module, ids: Tensor, targets: Tensor) -> list[tuple[Gradient, Gradient]]:
    """For each hidden layer, the gradient of the batch's mean loss at its activations and at its weights."""
    twin, layers = probe(model), roles_of(model).activations
    calls = record(twin)
    with torch.enable_grad():
        loss = cross_entropy(twin(ids), targets)
    outputs = [output for name in layers for output in calls[name]]
    weights = [twin.get_parameter(layer.matrix) for layer in layers.values()]
    # Unlike `backward`, this leaves the shared `.grad` alone. What is frozen or unused has a gradient of 0.
    wanted = [x if x.requires_grad else x.detach().requires_grad_() for x in outputs + weights]
    found = iter(torch.autograd.grad(loss, wanted, materialize_grads=True))
    at_outputs = [_examples(model, name, [next(found) for _ in calls[name]], targets) for name in layers]
    return [(_gradient(g), _gradient(finite(w).numpy())) for g, w in zip(at_outputs, found, strict=True)]


def _gradient(g: np.ndarray) -> Gradient:
    sizes = np.log10(np.abs(g[g != 0])).clip(*DECADES)
    counts, edges = np.histogram(sizes, (DECADES[1] - DECADES[0]) * PER_DECADE, DECADES)
    return Gradient(float(g.std(dtype=float)), Histogram(edges, counts / g.size))


def _examples(model: nn.Module, name: str, outputs: list[Tensor], targets: Tensor) -> np.ndarray:
    """(examples, units): every position of every window, or every token that has a target."""
    x, axes = joined(outputs), all_axes(roles_of(model).axes.get(name, ()))
    feeding = model.get_submodule(roles_of(model).activations[name].linear)
    if isinstance(feeding, nn.Conv1d) and x.ndim == 3 and axes[1:2] == (str(feeding.out_channels),):
        x, axes = x.mT, ("B", axes[2], axes[1])  # its units come before its positions
    if targets.shape[1] > 1:  # a stranger's layer may have its axes in any order
        if len(axes) == x.ndim and {"B", "T"} <= set(axes):
            x = x.movedim((axes.index("B"), axes.index("T")), (0, 1))
        elif axes[:1] == ("B·T",):
            x = x.unflatten(0, targets.shape)
        if x.shape[:2] == targets.shape:
            x = x[targets != IGNORE]
    return finite(x.reshape(-1, x.shape[-1])).numpy()


def _evenly(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)

"""Each layer's output shape and parameters, from a real forward pass."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import lru_cache, partial

import torch
from torch import nn

from charlm.analysis.trace import trace
from charlm.config import ModelSettings
from charlm.modules import twin
from charlm.roles import Roles, all_axes, roles_of

Shape = tuple[int, ...]

MOST_NUMBERS = 10_000_000  # parameters and activations that are allocated only to measure a model


@dataclass(frozen=True)
class Layer:
    name: str
    type: str
    shape: Shape
    parameters: int
    axes: tuple[str, ...]  # such as ("B", "T/2", "n_hidden")
    product: tuple[Shape, Shape] | None = None  # the two sides of the `@` that it computes
    block: int | None = None  # which of the repeated blocks it is a part of
    beside: str = ""  # the first layer with weights that was given the very same tensor, which may be itself


def shapes(model: nn.Module, batch: int, block_size: int) -> list[Layer]:
    """The innermost layers and any others with parameters, in the order in which they run, measured on two rows."""
    copy, beside = _comparing_inputs(model)
    values = trace(copy, torch.zeros(2, block_size, dtype=torch.long))
    modules, roles = dict(model.named_modules()), roles_of(model)
    ran = [name for name in values if name in modules]
    outer = {parent for name in ran for parent in _parents(name)}
    owned: Counter[str] = Counter()
    for name, parameter in model.named_parameters():  # each counts once, at the nearest layer that ran
        owned[next((parent for parent in _parents(name) if parent in values), "")] += parameter.numel()
    layers: dict[str, Layer] = {}
    last = inputs(batch, block_size)
    for name in ran:
        if name in outer and not owned[name]:
            continue
        named = next((axes for pattern, axes in roles.axes.items() if fnmatchcase(name, pattern)), last.axes[1:])
        shape, axes = _with_batch(values[name].shape, all_axes(named), batch)
        product = _product(name, modules[name], shape, layers, roles)
        kind = type(modules[name]).__name__
        block = _block(name, roles)
        last = layers[name] = Layer(name, kind, shape, owned[name], axes, product, block, beside.get(name, ""))
    return list(layers.values())


def _comparing_inputs(model: nn.Module) -> tuple[nn.Module, dict[str, str]]:
    """A copy, and what a pass through it fills with each layer's `beside`."""
    copy, beside = twin(model), dict[str, str]()
    readers: dict[tuple[torch.Tensor, int], str] = {}  # by a tensor's identity, and its count of changes in place

    def note(name: str, _layer: nn.Module, args: tuple[object, ...]) -> None:
        if args and isinstance(x := args[0], torch.Tensor) and x.is_floating_point():
            beside[name] = readers.setdefault((x, x._version), name)

    for name, layer in copy.named_modules():
        if list(layer.parameters()) and not list(layer.children()):
            layer.register_forward_pre_hook(partial(note, name))
    return copy, beside


def side_by_side(layers: Sequence[Layer]) -> list[list[str]]:
    """The names of each group of layers that read one input."""
    firsts = dict.fromkeys(layer.beside for layer in layers if layer.beside)
    return [[layer.name for layer in layers if layer.beside == first] for first in firsts]


def _parents(name: str) -> list[str]:
    """Nearest first."""
    parts = name.split(".")
    return [".".join(parts[:end]) for end in range(len(parts) - 1, 0, -1)]


def _with_batch(shape: Shape, axes: tuple[str, ...], batch: int) -> tuple[Shape, tuple[str, ...]]:
    """From two rows to `batch` of them. What is the same for all rows, such as a mask, keeps its 1."""
    if len(axes) == len(shape) - 1 and axes[:1] == ("B",):  # a stranger's layer that is called for each position
        axes = ("B", "T", *axes[1:])
    pairs = list(zip(shape, (*axes, *[""] * len(shape)), strict=False))
    sizes = tuple(size // 2 * batch if axis in ("B", "B·T") and size != 1 else size for size, axis in pairs)
    return sizes, tuple("1" if (size, axis) == (1, "B") else axis for size, axis in pairs)


def _block(name: str, roles: Roles) -> int | None:
    """A stranger's taps stand outside its blocks, and belong where the layer that they watch does."""
    if name in roles.activations:
        name = roles.activations[name].linear
    groups = (roles.blocks, roles.attention if len(roles.attention) == len(roles.blocks) else ())
    return next((i for group in groups for i, part in enumerate(group) if f"{name}.".startswith(f"{part}.")), None)


def inputs(batch: int, block_size: int) -> Layer:
    """What the first layer is given."""
    return Layer("ids", "token ids", (batch, block_size), 0, ("B", "T"))


@lru_cache(maxsize=256)
def untrained_shapes(s: ModelSettings, vocab_size: int, batch: int, boundary: int | None = None) -> tuple[Layer, ...]:
    """The layers of a model that is built for the purpose. Shapes do not depend on the weights, which are all 0."""
    cost = s.family.size(vocab_size)
    large = cost.parameters + 2 * cost.activations > MOST_NUMBERS and not s.family.code  # which may read its numbers
    with torch.device("meta") if large else nullcontext():  # meta tensors take no memory, but a second to set up
        model = s.family.build(vocab_size, boundary, seed=None)
        for parameter in model.parameters():
            nn.init.zeros_(parameter)
        return tuple(shapes(model, batch, s.block_size))


def repeats(layers: Sequence[Layer]) -> int:
    """How many blocks the first one can stand for: all, if they have the same layers with the same shapes."""
    blocks = {layer.block for layer in layers} - {None}
    kinds = {tuple((layer.type, layer.shape) for layer in layers if layer.block == block) for block in blocks}
    return len(blocks) if len(kinds) == 1 else 1


def folded(layers: Sequence[Layer]) -> list[Layer]:
    """The first of the repeated blocks alone, with the parameters of them all."""
    first = [layer for layer in layers if layer.block == 0]
    repeated = [layer for layer in layers if layer.block is not None]
    totals = {layer.name: sum(each.parameters for each in repeated[i :: len(first)]) for i, layer in enumerate(first)}
    return [replace(layer, parameters=totals.get(layer.name, layer.parameters)) for layer in layers if not layer.block]


def heads_joined(layers: Sequence[Layer]) -> list[Layer]:
    """Where each head is a module of its own, one row `heads.*.query` for those of all heads, with their parameters."""
    counts = {layer.shape[1] for layer in layers if layer.name.endswith(".attn.q")} - {1}
    groups: dict[tuple[str, int | None, Shape], list[Layer]] = {}
    for layer in layers:
        groups.setdefault((re.sub(r"^(.*)\.\d+\.", r"\1.*.", layer.name), layer.block, layer.shape), []).append(layer)
    rows: dict[str, Layer | None] = {}
    for (name, _, _), group in groups.items():
        if len(group) in counts:
            rows |= dict.fromkeys(layer.name for layer in group)
            rows[group[0].name] = replace(group[0], name=name, parameters=sum(layer.parameters for layer in group))
    return [row for layer in layers if (row := rows.get(layer.name, layer))]


def _product(
    name: str, module: nn.Module, shape: Shape, earlier: dict[str, Layer], roles: Roles
) -> tuple[Shape, Shape] | None:
    if isinstance(module, nn.Linear):
        return (*shape[:-1], module.in_features), (module.in_features, module.out_features)
    if type(module).__name__ == "Conv1D":  # GPT-2's name for a Linear whose matrix is stored transposed
        fan_in, width = module.get_parameter("weight").shape
        return (*shape[:-1], fan_in), (fan_in, width)
    for attention in roles.attention:
        if name == f"{attention}.scores":
            *front, T, head_size = earlier[f"{attention}.k"].shape
            return earlier[f"{attention}.q"].shape, (*front, head_size, T)
        if name == f"{attention}.out":
            return earlier[f"{attention}.wei"].shape, earlier[f"{attention}.v"].shape
    return None

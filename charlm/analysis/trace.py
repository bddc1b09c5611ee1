"""Every inner value of a forward pass, by the name of the layer or tap that it came out of."""

from collections.abc import Callable, Mapping
from functools import partial

import torch
from torch import Tensor, nn

from charlm.foreign.watching import tensors
from charlm.foreign.wrapper import Foreign
from charlm.modules import twin

Edits = Mapping[str, Callable[[Tensor], Tensor]]  # a layer's or tap's name -> what replaces its output


def private_copy(model: nn.Module, edits: Edits | None = None) -> nn.Module:
    """A copy with buffers, hooks and a mode of its own. It shares only the parameters."""
    copy = twin(model)
    for layer in copy.modules():
        if isinstance(layer, Foreign):
            layer.watched = True
        for name, buffer in list(layer.named_buffers(recurse=False)):
            setattr(layer, name, buffer.clone())
    for name, edit in (edits or {}).items():
        copy.get_submodule(name).register_forward_hook(lambda _layer, _inputs, output, edit=edit: edit(output))
    return copy


def record(model: nn.Module) -> dict[str, list[Tensor]]:
    """Hook a private copy. When it is called, this fills with each layer's outputs, in the order of computing."""
    calls: dict[str, list[Tensor]] = {}

    overwritten = model.overwritten if isinstance(model, Foreign) else ()

    def keep(name: str, _layer: nn.Module, _inputs: object, output: object) -> Tensor | None:
        if (first := next(tensors(output), None)) is not None:  # nn.GRU, for one, returns a tuple
            calls[name] = calls.pop(name, [])  # in the order of the last calls: a layer's taps after all of its heads
            calls[name].append(first)
        return first.clone() if first is not None and first is output and name in overwritten else None

    for name, layer in model.named_modules():
        if type(layer) is not nn.Identity:  # a plain Identity stands for a layer that the settings leave out
            layer.register_forward_hook(partial(keep, name or "logits"))
    return calls


def joined(outputs: list[Tensor]) -> Tensor:
    """A layer's last output. A recurrent one is called for each position, and its outputs join along time."""
    last = outputs[-1]
    stepwise = last.ndim == 2 or (last.ndim == 3 and last.shape[1] == 1)
    if len(outputs) == 1 or not stepwise or any(output.shape != last.shape for output in outputs):
        return last
    return torch.stack(outputs, dim=1).flatten(1, -2)


def trace(model: nn.Module, ids: Tensor, edits: Edits | None = None, training: bool = False) -> dict[str, Tensor]:
    """`ids`, each layer's output and `logits`. With `training`, BatchNorm uses this batch's statistics."""
    copy = private_copy(model, edits).train(training)
    calls = record(copy)
    with torch.no_grad():
        copy(ids)
    values = {"ids": ids, **{name: joined(outputs) for name, outputs in calls.items()}}
    calls.clear()  # the hooks would keep every tensor until the next garbage collection
    return values

"""One text's way through a model and its gradient's way back, with the line of source behind each value."""

import inspect
import textwrap
from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import partial
from types import CodeType
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from charlm.analysis.trace import joined, private_copy
from charlm.families.diagram import INPUT
from charlm.foreign.watching import tensors
from charlm.roles import roles_of

_PLUMBING = ("torch.", "charlm.foreign.", "charlm.pretrained.", "transformers.modeling_layers", __name__)


class Line(NamedTuple):
    code: CodeType
    number: int

    def among(self, count: int) -> tuple[list[str], int]:
        """At most `count` lines of its function, and which of them it is. None if the source cannot be read."""
        try:
            lines, first = inspect.getsourcelines(self.code)
        except OSError:
            return [], 0
        start = max(0, min(self.number - first - count // 2, len(lines) - count))
        return textwrap.dedent("".join(lines[start : start + count])).splitlines(), self.number - first - start


@dataclass(frozen=True)
class Pass:
    values: dict[str, Tensor]  # those of a trace, and what each layer was given, in the order of computing
    lines: dict[str, Line]  # that called each layer
    target: int | None  # the token that should follow
    gradients: dict[str, Tensor]  # of the target's loss, by the keys of `values`; none without a target

    @property
    def loss(self) -> float:
        assert self.target is not None
        return float(last_loss(self.values["logits"], self.target))


def last_loss(logits: Tensor, target: int) -> Tensor:
    """The loss of one example: minus the log of the probability that the last position gives the target."""
    return -F.log_softmax(logits[0, -1], dim=-1)[target]


def follow(model: nn.Module, ids: Sequence[int], target: int | None = None, keys: Container[str] | None = None) -> Pass:
    """A forward pass in eval mode and, with a target, a backward pass, which keep these keys or all.

    Neither changes the model.
    """
    copy, watch = private_copy(model).eval(), _Watch()
    for name, layer in copy.named_modules():
        if name and (keys is None or name + INPUT in keys):
            layer.register_forward_pre_hook(partial(watch.given, name + INPUT), with_kwargs=True)
        if type(layer) is not nn.Identity and (keys is None or not name or name in keys):
            layer.register_forward_hook(partial(watch.made, name or "logits"))
    given = torch.tensor([list(ids)])
    with torch.set_grad_enabled(target is not None):
        logits = copy(given)
        if target is not None:  # unlike `backward`, this leaves the shared weights' `.grad` alone
            torch.autograd.grad(last_loss(logits, target), watch.live, allow_unused=True)
    # A stranger's heads may be computed one at a time, and then each call holds one head's gradient.
    taps = tuple(f"{name}." for name in roles_of(model).attention)
    gradients = {key: torch.stack(g).sum(0) if key.startswith(taps) else joined(g) for key, g in watch.back.items()}
    values = {"ids": given} | {key: joined(calls) for key, calls in watch.calls.items()}
    return Pass(values, watch.lines, target, gradients)


class _Watch:
    """Hooks that keep each call's value as it is then, since a stranger's module may go on to change it in place."""

    def __init__(self) -> None:
        self.calls: dict[str, list[Tensor]] = {}
        self.back: dict[str, list[Tensor]] = {}
        self.lines: dict[str, Line] = {}
        self.live: list[Tensor] = []

    def given(self, key: str, _layer: nn.Module, args: Any, kwargs: Any) -> None:
        self.keep(key, next(tensors((args, kwargs)), None))

    def made(self, key: str, _layer: nn.Module, _inputs: Any, output: Any) -> Any:
        if torch.is_grad_enabled() and isinstance(output, Tensor) and output.is_leaf and output.is_floating_point():
            output = output.detach().requires_grad_().clone()  # from frozen weights
        self.keep(key, next(tensors(output), None))
        return output

    def keep(self, key: str, x: Tensor | None) -> None:
        if x is None or not x.is_floating_point():
            return
        self.calls.setdefault(key, []).append(x.detach().clone())
        if torch.is_grad_enabled():
            slots = self.back.setdefault(key, [])
            slots.append(torch.zeros_like(x))
            if not x.is_leaf:
                x.register_hook(partial(slots.__setitem__, len(slots) - 1))
                self.live.append(x)
        frame = inspect.currentframe()
        while frame and key not in self.lines:
            if frame.f_code is follow.__code__:
                break
            if not frame.f_globals.get("__name__", "").startswith(_PLUMBING):
                self.lines[key] = Line(frame.f_code, frame.f_lineno)
            frame = frame.f_back


def as_rows(x: Tensor) -> Tensor:
    """One example's values as (positions, channels). Heads stand side by side."""
    if x.ndim > 2:  # a stranger's module may have the batch second
        x = x[0] if len(x) == 1 else x.squeeze(1)
    return x.transpose(0, 1).flatten(1) if x.ndim > 2 else torch.atleast_2d(x)

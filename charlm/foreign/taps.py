"""Taps that stand beside a module, since they cannot stand inside it, and the pass that sends values through them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from charlm.foreign.watching import Through, Watch
from charlm.models.layers import Tap
from charlm.roles import Kind

NONLINEAR: dict[str, Kind] = {"tanh": "tanh", "relu": "relu", "relu_": "relu", "gelu": "gelu", "silu": "silu"}


class Site(NamedTuple):
    """One call of attention: a whole layer, or some heads of one."""

    layer: int
    first: int  # of its heads, within the layer
    heads: int


class AttentionTaps(nn.Module):
    """Each takes (B, n_head, T, ...). Where the heads are computed one by one, each call holds the heads so far."""

    def __init__(self, n_head: int) -> None:
        super().__init__()
        self.n_head = n_head
        self.q, self.k, self.v, self.scores, self.mask, self.wei, self.out = (Tap() for _ in range(7))


class Naming(Watch):
    """It also notes which Linear ran last, which gives a nonlinearity that is only a function a name."""

    def __init__(self, model: nn.Module, T: int) -> None:
        super().__init__(T)
        self.linears = {id(layer.weight): name for name, layer in model.named_modules() if isinstance(layer, nn.Linear)}
        self.linear: str | None = None

    def nonlinear(self, linear: str, kind: Kind, x: Tensor) -> Tensor:
        raise NotImplementedError

    def __torch_function__(self, function: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        result = super().__torch_function__(function, types, args, kwargs)
        name = getattr(function, "__name__", "")
        if name == "linear" and len(args) > 1:
            self.linear = self.linears.get(id(args[1]))
        elif name in NONLINEAR and self.linear:
            result, self.linear = self.nonlinear(self.linear, NONLINEAR[name], result), None
        return result


class Tapping(Naming):
    """A forward pass whose values go through a wrapper's taps."""

    def __init__(self, wrapper: nn.Module, T: int, sites: Sequence[Site], functions: dict[str, str]) -> None:
        super().__init__(wrapper, T)
        self.wrapper, self.sites, self.functions = wrapper, iter(sites), functions
        self.so_far: dict[str, Tensor] = {}

    def nonlinear(self, linear: str, kind: Kind, x: Tensor) -> Tensor:
        return self.wrapper.get_submodule(self.functions[linear])(x) if linear in self.functions else x

    def attention(self, q: Tensor) -> Through:
        if (site := next(self.sites, None)) is None:
            return lambda _name, x: x
        taps: Any = self.wrapper.get_submodule(f"blocks.{site.layer}.attn")
        own = slice(site.first, site.first + site.heads)

        def through(name: str, x: Tensor) -> Tensor:
            joined = x.reshape(-1, site.heads, *x.shape[-2:])
            if site.heads < taps.n_head:  # the heads that are still to come stand in as copies of the first
                key = f"{site.layer}.{name}"
                earlier = self.so_far.get(key, joined[:, :1].expand(-1, taps.n_head, -1, -1))
                joined = self.so_far[key] = torch.cat((earlier[:, : own.start], joined, earlier[:, own.stop :]), dim=1)
            tap: Callable[[Tensor], Tensor] = getattr(taps, name)
            if name == "mask" and bool((joined == joined[:, :1]).all()):
                return tap(joined[:, :1]).expand_as(joined)[:, own].reshape(x.shape)
            return tap(joined)[:, own].reshape(x.shape)

        return through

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
    """It also sees what is not a layer, and names it by a matrix: a nonlinearity after one, and a lookup in one."""

    def __init__(self, model: nn.Module, T: int) -> None:
        super().__init__(T)
        self.matrices = {id(each): name for name, each in model.named_parameters() if each.ndim in (2, 3)}
        self.matrix: str | None = None  # the last one to multiply

    def nonlinear(self, matrix: str, kind: Kind, x: Tensor) -> Tensor:
        raise NotImplementedError

    def looked_up(self, matrix: str, ids: Tensor, x: Tensor) -> Tensor:
        raise NotImplementedError

    def __torch_function__(self, function: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        result = super().__torch_function__(function, types, args, kwargs)
        name = getattr(function, "__name__", "")
        if name in ("linear", "conv1d", "matmul", "__matmul__") and len(args) > 1:
            self.matrix = self.matrices.get(id(args[1]))
        elif name in NONLINEAR and self.matrix:
            result, self.matrix = self.nonlinear(self.matrix, NONLINEAR[name], result), None
        elif name == "__getitem__" and id(args[0]) in self.matrices and isinstance(args[1], Tensor):
            result = self.looked_up(self.matrices[id(args[0])], args[1], result) if args[0].ndim == 2 else result
        return result


class Tapping(Naming):
    """A forward pass whose values go through a wrapper's taps. `functions` and `tables` name a matrix's tap."""

    def __init__(
        self, wrapper: nn.Module, T: int, sites: Sequence[Site], functions: dict[str, str], tables: dict[str, str]
    ) -> None:
        super().__init__(wrapper, T)
        self.wrapper, self.sites, self.functions, self.tables = wrapper, iter(sites), functions, tables
        self.so_far: dict[str, Tensor] = {}

    def nonlinear(self, matrix: str, kind: Kind, x: Tensor) -> Tensor:
        return self.wrapper.get_submodule(self.functions[matrix])(x) if matrix in self.functions else x

    def looked_up(self, matrix: str, ids: Tensor, x: Tensor) -> Tensor:
        return self.wrapper.get_submodule(self.tables[matrix])(x) if matrix in self.tables else x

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

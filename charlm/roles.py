"""What a model's layers are for, so that nothing has to guess it from their names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Kind = Literal["tanh", "relu", "swiglu", "gelu", "silu"]


class Activation(NamedTuple):
    kind: Kind
    linear: str  # the layer that feeds it
    weight: str = "weight"  # that layer's matrix

    @property
    def matrix(self) -> str:
        return f"{self.linear}.{self.weight}"


@dataclass(frozen=True)
class Roles:
    """Layers go by their names in `named_modules`, which are also the keys of a trace."""

    embedding: str = "embedding"  # the table of tokens; empty if a stranger's module has none
    positions: str | None = None  # the table of positions
    output: str | None = "output"  # the Linear that gives the logits
    final_norm: str | None = None
    stream: Sequence[str] = ()  # the layers whose sum enters the first block
    blocks: Sequence[str] = ()  # the parts that repeat, all alike
    attention: Sequence[str] = ()  # each has q, k, v, scores, mask, wei and out
    heads: Sequence[int] = ()  # in each of those
    scales: Sequence[float] = ()  # in each of those, the factor on q @ k^T
    norms: Sequence[str] = ()  # of a stranger's module; charlm's own are known by their classes
    activations: Mapping[str, Activation] = field(default_factory=dict)
    projections: Sequence[str] = ()  # the Linears that add to a residual stream
    # The names of a layer's axes after B, by a pattern of its name. A layer that is not listed keeps those before it.
    axes: Mapping[str, Sequence[str]] = field(default_factory=dict)


def roles_of(model: object) -> Roles:
    """Those that `Family.build` gave a model. Its copies have them too."""
    return vars(model)["roles"]


def all_axes(named: Sequence[str]) -> tuple[str, ...]:
    """An entry of `Roles.axes` with its batch axis. One that starts with "" lists all: it has B elsewhere, or none."""
    return tuple(named[1:]) if named and not named[0] else ("B", *named)

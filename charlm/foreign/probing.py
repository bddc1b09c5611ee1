"""One forward pass, watched closely, from which a module's roles are read. No layer is known by its name."""

from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from charlm.foreign.taps import NONLINEAR, Naming, Site
from charlm.foreign.watching import Through, tensors
from charlm.modules import twin
from charlm.roles import Activation, Kind, Roles

ROWS = 3
TAP_AXES = {
    "blocks.*.attn.mask": ("1", "T", "T"),
    **{f"blocks.*.attn.{name}": ("n_head", "T", "T") for name in ("scores", "wei")},
    "blocks.*.attn.*": ("n_head", "T", "head_size"),
    "stream": ("T", "n_embd"),
}


@dataclass
class Call:
    """A layer's last call."""

    layer: nn.Module
    input: Tensor | None
    output: Tensor
    version: int  # of the output, which counts its changes in place
    after: str | None  # the layer with a matrix that ran last before it


@dataclass
class Heads:
    """A layer of attention, which may take several calls."""

    depth: int
    size: int
    count: int = 0
    values: dict[str, Tensor] = field(default_factory=dict)

    @property
    def scale(self) -> float:
        """The factor between `q @ k^T` and the scores."""
        dot = (self.values["q"] @ self.values["k"].mT).flatten().double()
        return float(f"{float((dot @ self.values['scores'].flatten().double() / (dot @ dot)).nan_to_num(1)):.6g}")


class Probe(Naming):
    def __init__(self, wrapper: nn.Module, vocab_size: int, T: int) -> None:
        super().__init__(wrapper, T)
        self.ids = torch.randint(vocab_size, (ROWS, T), generator=torch.Generator().manual_seed(0))
        self.calls: dict[str, Call] = {}
        self.sites: list[Site] = []
        self.layers: list[Heads] = []
        self.functions: dict[str, tuple[Kind, Tensor]] = {}  # nonlinearities, by the matrix before them
        self.table: tuple[str, Tensor] | None = None  # a bare matrix in which the ids are looked up, and the result
        self.depths: dict[int, tuple[Tensor, int]] = {}  # how many attentions lie behind a tensor
        self.depth = 0  # of the call under way
        self.weighted: str | None = None  # the last layer with a matrix
        copy = twin(wrapper).eval()
        for name, layer in copy.named_modules():
            if name:
                layer.register_forward_hook(partial(self.note, name), with_kwargs=True)
        with torch.no_grad(), self:
            self.logits = copy(self.ids.to(next(wrapper.parameters()).device))

    def note(self, name: str, layer: nn.Module, args: Any, kwargs: Any, output: Any) -> None:
        if (first := next(tensors(output), None)) is not None:
            self.calls[name] = Call(layer, next(tensors((args, kwargs)), None), first, first._version, self.weighted)
        if _has_matrix(layer):
            self.weighted = name

    def __torch_function__(self, function: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        self.depth = max((self.depths[id(x)][1] for x in tensors((args, kwargs)) if id(x) in self.depths), default=0)
        result = super().__torch_function__(function, types, args, kwargs)
        if self.depth:
            changed = args[0] if getattr(function, "__name__", "") == "__setitem__" else result
            self.depths.update({id(x): (x, self.depth) for x in tensors(changed)})
        return result

    def attention(self, q: Tensor) -> Through:
        """Heads of one size are one layer if none of them reads what another gave."""
        self.depth += 1
        if not self.layers or (self.layers[-1].depth, self.layers[-1].size) != (self.depth, q.shape[-1]):
            self.layers.append(Heads(self.depth, q.shape[-1]))
        layer, heads = self.layers[-1], max(1, q.shape[:-2].numel() // ROWS)
        self.sites.append(Site(len(self.layers) - 1, layer.count, heads))
        layer.count += heads

        def through(name: str, x: Tensor) -> Tensor:
            layer.values[name] = x
            return x

        return through

    def nonlinear(self, matrix: str, kind: Kind, x: Tensor) -> Tensor:
        self.functions[matrix] = kind, x
        return x

    def looked_up(self, matrix: str, ids: Tensor, x: Tensor) -> Tensor:
        if self.table is None and torch.equal(ids.cpu(), self.ids):
            self.table = matrix, x
        return x

    @property
    def overwritten(self) -> set[str]:
        """The layers whose output is later changed in place."""
        return {name for name, call in self.calls.items() if call.output._version != call.version}

    def activations(self) -> dict[str, Activation]:
        """Layers that are a nonlinearity, recurrent ones, and a tap for each nonlinearity that is only a function."""
        found = {}
        for name, call in self.calls.items():
            kind = next((kind for word, kind in NONLINEAR.items() if word in type(call.layer).__name__.lower()), None)
            if isinstance(call.layer, nn.RNNBase | nn.RNNCellBase):
                kind = "relu" if getattr(call.layer, "nonlinearity", "") == "relu" else "tanh"
                found[name] = Activation(
                    kind, name, "weight_hh_l0" if isinstance(call.layer, nn.RNNBase) else "weight_hh"
                )
            elif kind and call.after and not any(True for _ in call.layer.parameters()):
                found[name] = Activation(kind, call.after)
        fed = {activation.matrix for activation in found.values()}
        functions = [Activation(kind, *name.rsplit(".", 1)) for name, (kind, _) in self.functions.items()]
        functions = [each for each in functions if each.matrix not in fed and each.linear in self.calls]
        found |= {f"{each.kind}.{i}": each for i, each in enumerate(functions)}
        return dict(sorted(found.items(), key=lambda item: list(self.calls).index(item[1].linear)))

    def roles(self) -> Roles:
        calls, V = self.calls, self.logits.shape[-1]
        tables = {name: call.input for name, call in calls.items() if isinstance(call.layer, nn.Embedding)}
        tokens = [name for name in tables if len(calls[name].layer.get_parameter("weight")) >= V]
        counting = [name for name, given in tables.items() if given is not None and _counts(given, self.T)]
        embedding = next((name for name in tokens if name not in counting or self.T == 1), "")
        linears = [name for name, call in calls.items() if isinstance(call.layer, nn.Linear)]
        output = linears[-1] if linears and calls[linears[-1]].output.shape[-1] >= V else None
        norms = [name for name, call in calls.items() if is_norm(call.layer)]
        blocks, activations = self.blocks(), self.activations()
        outer = [name for name in norms if not name.startswith(tuple(f"{block}." for block in blocks))]
        shapes = {name: call.output.shape for name, call in calls.items()}
        shapes |= {name: self.functions[a.matrix][1].shape for name, a in activations.items() if name not in calls}
        if self.table and not embedding:
            embedding, shapes["embedding"] = "embedding", self.table[1].shape
        widths = {V: "vocab_size"} | ({shapes[embedding][-1]: "n_embd"} if embedding and output else {})
        return Roles(
            embedding=embedding,
            positions=next((name for name in counting if name != embedding), None),
            output=output,
            final_norm=outer[-1] if outer and output and _same(calls[outer[-1]].output, calls[output].input) else None,
            stream=["stream"] if blocks else [],
            blocks=blocks,
            attention=[f"blocks.{i}.attn" for i in range(len(self.layers))],
            heads=[layer.count for layer in self.layers],
            scales=[layer.scale for layer in self.layers],
            norms=norms,
            activations=activations,
            axes={name: self.axes(shape, widths) for name, shape in shapes.items()} | TAP_AXES,
        )

    def blocks(self) -> list[str]:
        """The outermost layers of one class and one list that have parts, and each give the shape that they take."""
        for parent in sorted(dict.fromkeys(name.rpartition(".")[0] for name in self.calls), key=lambda n: n.count(".")):
            alike = {
                name: type(call.layer)
                for name, call in self.calls.items()
                if name.removeprefix(f"{parent}.").isdigit() and list(call.layer.children())
                if call.input is not None and call.input.shape == call.output.shape
                if call.output.shape[:-1] == (ROWS, self.T)
            }
            if alike:
                kind = Counter(alike.values()).most_common(1)[0][0]
                return [name for name in alike if alike[name] is kind]
        return []

    def axes(self, shape: torch.Size, widths: dict[int, str]) -> tuple[str, ...]:
        """Names for a shape's axes, by their sizes. A leading B is left out, as in all roles."""
        left = {self.T: "T", ROWS: "B", ROWS * self.T: "B·T"}
        names = [left.pop(size, str(size)) for size in shape[:-1]]
        names += [
            widths.get(size) or (left.get(size) == "T" and len(shape) > 2 and "T") or str(size) for size in shape[-1:]
        ]
        return tuple(names[1:] if names[:1] == ["B"] else ["", *names])


def is_norm(layer: nn.Module) -> bool:
    """Whether a layer normalises. Those of torch, the lectures and `transformers` all say so in their names."""
    return "norm" in type(layer).__name__.lower() and not list(layer.children())


def _has_matrix(layer: nn.Module) -> bool:
    return isinstance(weight := getattr(layer, "weight", None), nn.Parameter) and weight.ndim > 1


def _counts(ids: Tensor, T: int) -> bool:
    return ids.shape[-1:] == (T,) and bool((ids.diff() == 1).all())


def _same(a: Tensor, b: Tensor | None) -> bool:
    """Whether `b` is `a`, or its last positions."""
    return b is not None and torch.equal(a.flatten()[-a.shape[-1] :], b.flatten()[-a.shape[-1] :])

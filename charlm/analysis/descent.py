"""One step of gradient descent on one weight, for one example. It is taken on a copy of the weight's matrix."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
from torch.func import functional_call
from torch.overrides import TorchFunctionMode

from charlm.analysis.flow import last_loss
from charlm.analysis.heads import POSITIONS_AT_ONCE
from charlm.errors import CharlmError
from charlm.modules import count_parameters, twin
from charlm.roles import roles_of

Place = tuple[int, int]  # a weight's row and column

LARGE = 5_000_000  # parameters, from which a curve has fewer points
DISTANCES = (0.25, 0.5, 1, 2, 4, 8, 16)  # how far a weight is moved in search of the valley's other side


@dataclass(frozen=True)
class Curve:
    weight: float
    slope: float
    rates: np.ndarray  # evenly spaced; those below 0 lead uphill
    losses: np.ndarray  # after a step at each rate

    @property
    def weights(self) -> np.ndarray:
        return self.weight - self.rates * self.slope

    @property
    def start(self) -> int:
        """The index of the rate 0."""
        return int(np.abs(self.rates).argmin())


def matrices(model: nn.Module) -> list[str]:
    """In their order, but with the output layer's last, even where it is the embedding too: its loss has no valley."""
    output = model.get_submodule(name).weight if (name := roles_of(model).output) else None
    found = {name: parameter for name, parameter in model.named_parameters() if parameter.ndim == 2}
    return sorted(found, key=lambda name: found[name] is output)


class Example:
    """An example's loss as a function of one matrix."""

    def __init__(self, model: nn.Module, ids: Sequence[int], target: int, matrix: str) -> None:
        self.model, self.ids, self.target, self.name = model, torch.tensor([list(ids)]), target, matrix
        self.large = count_parameters(model) > LARGE
        weights = model.get_parameter(matrix).detach().requires_grad_()
        with torch.enable_grad():
            loss = self._loss(weights)
            (self.gradient,) = torch.autograd.grad(loss, weights, materialize_grads=True)
        self.loss = float(loss.detach())
        if not (math.isfinite(self.loss) and self.gradient.sum().isfinite()):
            raise CharlmError("At this step the model's numbers overflow: choose an earlier one.")

    def _loss(self, weights: torch.Tensor) -> torch.Tensor:
        return last_loss(functional_call(twin(self.model).eval(), {self.name: weights}, self.ids), self.target)

    def losses(self, place: Place, moves: Sequence[float]) -> list[float]:
        """With each of these amounts added to the weight."""
        return (self._together if self._batches else self._one_by_one)(place, moves)

    @torch.no_grad()
    def _one_by_one(self, place: Place, moves: Sequence[float]) -> list[float]:
        weights = self.model.get_parameter(self.name).detach().clone()
        start, found = float(weights[place]), []
        for move in moves:
            weights[place] = start + move
            found.append(float(self._loss(weights)))
        return found

    @torch.no_grad()
    def _together(self, place: Place, moves: Sequence[float]) -> list[float]:
        """Far faster: a pass takes a row of the batch for each move."""
        copy, weights, found = twin(self.model).eval(), self.model.get_parameter(self.name), list[float]()
        if self.large and (output := roles_of(copy).output):  # only the last position's logits count
            copy.get_submodule(output).register_forward_pre_hook(lambda _, args: args[0][:, -1:])
        for some in torch.tensor(moves, dtype=weights.dtype).split(max(2, POSITIONS_AT_ONCE // self.ids.shape[1])):
            with _Moved(weights, place, some):
                logits = copy(self.ids.repeat(len(some), 1))
            found += (-logits[:, -1].log_softmax(-1)[:, self.target]).tolist()
        return found

    @cached_property
    def _batches(self) -> bool:
        """Whether the two ways agree. A model may use the matrix in a call of its own, or put the batch second."""
        place = self._steepest(1)[0]
        try:
            together = self._together(place, [0, 1])
        except (RuntimeError, ValueError, IndexError):
            return False
        return np.allclose(together, [self.loss, *self._one_by_one(place, [1])], rtol=1e-4, atol=0)

    def far_side(self, place: Place) -> float | None:
        """How far downhill the weight has to go until the loss is higher than at the start, if it ever is."""
        tried = DISTANCES[:: 2 if self.large else 1]
        losses = self.losses(place, [-math.copysign(far, self.gradient[place]) for far in tried])
        return next((far for far, loss in zip(tried, losses, strict=True) if loss > self.loss), None)

    def _steepest(self, count: int) -> list[Place]:
        row_sizes = torch.linalg.vector_norm(self.gradient, math.inf, dim=1)
        rows = row_sizes.topk(min(count, len(row_sizes))).indices
        steepest = self.gradient[rows].abs().flatten().topk(len(rows)).indices.tolist()
        return [(int(rows[i // self.gradient.shape[1]]), i % self.gradient.shape[1]) for i in steepest]

    def telling_place(self) -> Place:
        """The steepest weight; in a small model, the steepest of a few that a step can carry across a valley."""
        places = self._steepest(1 if self.large else 6)
        return next((place for place in places if self.large or self.far_side(place)), places[0])

    def curve(self, place: Place) -> Curve:
        slope, weight = float(self.gradient[place]), float(self.model.get_parameter(self.name).detach()[place])
        count = 12 if self.large else 24
        spacing = 1.0
        if slope:  # with no valley, the curve ends a few times as far out as the tangent reaches a loss of 0
            spacing = (self.far_side(place) or min(4 * self.loss / abs(slope), 4) or 4) / abs(slope) / count
        rates = float(f"{spacing:.1g}") * np.arange(-count // 4, count + 1)
        return Curve(weight, slope, rates, np.array(self.losses(place, (-rates * slope).tolist())))


class _Moved(TorchFunctionMode):
    """A pass in which each row of the batch sees one weight moved by an amount of its own."""

    def __init__(self, weights: torch.Tensor, place: Place, moves: torch.Tensor) -> None:
        super().__init__()
        self.weights, self.place, self.moves = weights, place, moves[:, None]

    def __torch_function__(self, function: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        out, (row, column), count = function(*args, **kwargs or {}), self.place, len(self.moves)
        if function is F.linear and args[1] is self.weights:
            read, written = args[0][..., column], row
        elif function is torch.addmm and args[2] is self.weights:
            read, written = args[1][..., row], column
        elif function is F.embedding and args[1] is self.weights:
            read, written = args[0] == row, column
            if read.ndim == 1 or len(read) == 1:  # positions, which all rows share
                read = read.expand(count, -1)
                out = out.expand(*read.shape, -1).clone()
        else:
            return out
        out[..., written] += (self.moves * read.reshape(count, -1)).view(read.shape)
        return out

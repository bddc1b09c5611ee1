"""One step of gradient descent on one weight, for one example. It is taken on a copy of the weight's matrix."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn
from torch.func import functional_call

from charlm.analysis.flow import last_loss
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
        weights = self.model.get_parameter(self.name).detach().clone()
        start, found = float(weights[place]), []
        with torch.no_grad():
            for move in moves:
                weights[place] = start + move
                found.append(float(self._loss(weights)))
        return found

    def far_side(self, place: Place) -> float | None:
        """How far downhill the weight has to go until the loss is higher than at the start, if it ever is."""
        tried = DISTANCES[:: 2 if self.large else 1]
        downhill = -math.copysign(1, self.gradient[place])
        return next((far for far in tried if self.losses(place, [downhill * far])[0] > self.loss), None)

    def telling_place(self) -> Place:
        """The steepest weight; in a small model, the steepest of a few that a step can carry across a valley."""
        row_sizes = self.gradient.abs().amax(dim=1)
        rows = row_sizes.topk(min(1 if self.large else 6, len(row_sizes))).indices
        steepest = self.gradient[rows].abs().flatten().topk(len(rows)).indices.tolist()
        places = [(int(rows[i // self.gradient.shape[1]]), i % self.gradient.shape[1]) for i in steepest]
        return next((place for place in places if self.large or self.far_side(place)), places[0])

    def curve(self, place: Place) -> Curve:
        slope, weight = float(self.gradient[place]), float(self.model.get_parameter(self.name).detach()[place])
        count = 12 if self.large else 24
        spacing = 1.0
        if slope:  # with no valley, the curve ends a few times as far out as the tangent reaches a loss of 0
            spacing = (self.far_side(place) or min(4 * self.loss / abs(slope), 4) or 4) / abs(slope) / count
        rates = float(f"{spacing:.1g}") * np.arange(-count // 4, count + 1)
        return Curve(weight, slope, rates, np.array(self.losses(place, (-rates * slope).tolist())))

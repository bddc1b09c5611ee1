"""SGD and AdamW, through the functions behind `torch.optim`'s classes, and Muon.

The classes would cost two seconds at their first use, and torch's Muon takes matrices one by one, always in bf16.
All state is made up front and changed in place, and the rate can be a tensor, so that a step can be replayed.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.optim.adamw import adamw
from torch.optim.sgd import sgd

from charlm.fast.replay import Rate


class Optimizer:
    """Updates `parameters` from their `.grad`. `state` is all that it remembers between steps."""

    def __init__(self, parameters: Sequence[Tensor]) -> None:
        self.parameters = list(parameters)
        self.state: list[Tensor] = []

    def remember(self, like: Sequence[Tensor]) -> list[Tensor]:
        zeros = [torch.zeros_like(tensor) for tensor in like]
        self.state += zeros
        return zeros

    def gradients(self) -> list[Tensor]:
        """Zeros for a parameter that took no part in this step, as one of a user's own model may."""
        return [torch.zeros_like(each) if each.grad is None else each.grad for each in self.parameters]

    def step(self, lr: Rate) -> None:
        raise NotImplementedError


def descend(parameters: list[Tensor], updates: Sequence[Tensor], lr: Any, weight_decay: float = 0) -> None:
    """p -= lr * (update + weight_decay * p). The kernel ignores strides, so each update must be laid out as its p."""
    sgd(
        parameters, [update.contiguous() for update in updates], [None] * len(parameters), fused=True,
        weight_decay=weight_decay, momentum=0, lr=lr, dampening=0, nesterov=False, maximize=False,
    )  # fmt: skip


class SGD(Optimizer):
    def __init__(self, parameters: Sequence[Tensor], momentum: float, weight_decay: float) -> None:
        super().__init__(parameters)
        self.momentum, self.weight_decay = momentum, weight_decay
        self.velocity = self.remember(parameters) if momentum else None

    def step(self, lr: Rate) -> None:
        updates = self.gradients()
        if self.velocity:
            torch._foreach_mul_(self.velocity, self.momentum)
            torch._foreach_add_(self.velocity, updates)
            updates = self.velocity
        descend(self.parameters, updates, lr, self.weight_decay)


class AdamW(Optimizer):
    def __init__(
        self, parameters: Sequence[Tensor], weight_decay: float, betas: tuple[float, float], ratio: float = 1
    ) -> None:
        super().__init__(parameters)
        self.weight_decay, self.betas, self.ratio = weight_decay, betas, ratio
        self.mean, self.square = self.remember(parameters), self.remember(parameters)
        (self.count,) = self.remember([parameters[0].new_zeros(())])

    def step(self, lr: Rate) -> None:
        counts = list(self.count.repeat(len(self.parameters)))  # torch counts the steps of each parameter
        self.count += 1
        adamw(
            self.parameters, self.gradients(), self.mean, self.square, [], counts, fused=True,
            lr=lr * self.ratio, beta1=self.betas[0], beta2=self.betas[1], weight_decay=self.weight_decay,
            eps=1e-8, amsgrad=False, maximize=False,
        )  # fmt: skip


def orthogonalise(x: Tensor) -> Tensor:
    """Bring all singular values of each matrix in a stack near 1, by five rounds of the Newton-Schulz iteration."""
    if x.shape[1] > x.shape[2]:
        return orthogonalise(x.mT).mT
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


class Muon(Optimizer):
    """Nesterov momentum, orthogonalised, for matrices of one shape."""

    def __init__(self, parameters: Sequence[Tensor], momentum: float, weight_decay: float, dtype: torch.dtype) -> None:
        super().__init__(parameters)
        self.momentum, self.weight_decay, self.dtype = momentum, weight_decay, dtype
        (self.velocity,) = self.remember([torch.stack(self.parameters)])
        rows, columns = parameters[0].shape
        self.gain = max(1, rows / columns) ** 0.5

    def step(self, lr: Rate) -> None:
        gradient = torch.stack(self.gradients())
        self.velocity.lerp_(gradient, 1 - self.momentum)
        update = orthogonalise(gradient.lerp_(self.velocity, self.momentum).to(self.dtype)).float()
        descend(self.parameters, update.unbind(), lr * self.gain, self.weight_decay / self.gain)

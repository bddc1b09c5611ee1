"""An optimizer after K-FAC (Martens and Grosse, 2015), which the tuned CPU presets use.

A Linear's gradient is (gradient of its output)^T @ input. Where the inputs, or the output gradients, are correlated,
a few directions take up most of each step. Multiplying by the inverse of each side's covariance evens that out.
Like Muon it then takes a step of a fixed size. It needs fewer steps, and two matrix products where Muon has fifteen.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

import torch
from torch import Tensor, nn

from charlm.fast.replay import Rate
from charlm.training.optimizers import Optimizer, descend

WIDEST = 512  # a wider side keeps only its variances: the inverse would cost more than it saves
EXAMPLES = 512  # of a batch; more of them make the covariances no better


def measures_at(step: int) -> bool:
    """The covariances change slowly, so only some steps pay for them."""
    return step < 4 or step % (8 if step < 64 else 16) == 0


class Whitener:
    """The damped inverse of the running covariance of the rows that it has seen."""

    def __init__(self, width: int, damping: float, device: torch.device) -> None:
        self.damping, self.full = damping, width <= WIDEST
        self.inverse = torch.eye(width, device=device) if self.full else torch.ones(width, device=device)
        self.covariance = torch.zeros_like(self.inverse)
        self.seen: list[Tensor] = []  # in this step; a recurrent layer is called once for each position

    def see(self, rows: Tensor) -> None:
        self.seen.append(rows.detach()[:EXAMPLES].flatten(0, -2))

    def update(self) -> None:
        if not self.seen:
            return
        rows = (self.seen[0] if len(self.seen) == 1 else torch.cat(self.seen)).float()
        self.seen.clear()
        if self.full:
            self.covariance.addmm_(rows.T, rows, beta=0.7)
            damped = self.covariance / (self.covariance.diagonal().mean() + 1e-30)
            damped.diagonal().add_(self.damping)
            self.inverse.copy_(torch.cholesky_inverse(torch.linalg.cholesky_ex(damped).L))
        else:
            self.covariance.mul_(0.7).add_(rows.square().sum(0))
            self.inverse.copy_(1 / (self.covariance / (self.covariance.mean() + 1e-30) + self.damping))

    def __call__(self, matrix: Tensor) -> Tensor:
        return matrix @ self.inverse if self.full else matrix * self.inverse


class KFAC(Optimizer):
    def __init__(self, layers: Sequence[nn.Linear], momentum: float, weight_decay: float, decaying: int = 0) -> None:
        """Only the first `decaying` layers decay."""
        super().__init__([layer.weight for layer in layers])
        self.layers, self.momentum, self.weight_decay = layers, momentum, weight_decay
        self.decaying = self.parameters[:decaying]
        self.velocity = self.remember(self.parameters)
        self.inputs = [Whitener(layer.in_features, 0.05, layer.weight.device) for layer in layers]
        self.outputs = [Whitener(layer.out_features, 0.3, layer.weight.device) for layer in layers]
        self.state += [tensor for side in self.inputs + self.outputs for tensor in (side.covariance, side.inverse)]

    @contextmanager
    def measuring(self) -> Iterator[None]:
        """Around one forward and backward pass."""

        def see(inputs: Whitener, outputs: Whitener, _layer: nn.Module, given: tuple[Tensor], out: Tensor) -> None:
            inputs.see(given[0])
            out.register_hook(outputs.see)

        with ExitStack() as hooks:
            for layer, inputs, outputs in zip(self.layers, self.inputs, self.outputs, strict=True):
                hooks.enter_context(layer.register_forward_hook(partial(see, inputs, outputs)))
            yield

    def step(self, lr: Rate) -> None:
        for side in self.inputs + self.outputs:
            side.update()
        gradients = self.gradients()
        torch._foreach_lerp_(self.velocity, gradients, 1 - self.momentum)
        torch._foreach_lerp_(gradients, self.velocity, self.momentum)  # Nesterov
        sides = zip(gradients, self.inputs, self.outputs, strict=True)
        updates = [inputs(outputs(gradient.T).T) for gradient, inputs, outputs in sides]
        sizes = torch._foreach_norm(updates)
        torch._foreach_add_(sizes, 1e-20)
        torch._foreach_div_(sizes, [len(update) ** 0.5 for update in updates])
        torch._foreach_div_(updates, sizes)  # so that each row moves by about lr
        if self.weight_decay:
            torch._foreach_mul_(self.decaying, 1 - lr * self.weight_decay)
        descend(self.parameters, updates, lr)

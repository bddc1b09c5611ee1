"""A whole training step as one CUDA graph. A small model keeps a GPU waiting for launches; a graph is one launch."""

from collections.abc import Callable

import torch
from torch import Tensor

from charlm.training.optimizers import Rate

Update = Callable[[Tensor, Tensor, Rate], Tensor]


def graphed(update: Update, example: tuple[Tensor, Tensor], state: list[Tensor]) -> Update:
    """`update(ids, targets, lr)`, recorded once and replayed. The warm-up is undone: `state` is put back."""
    ids, targets = (part.clone() for part in example)
    rate = torch.zeros((), device=ids.device)
    before = [tensor.clone() for tensor in state]
    random = torch.cuda.get_rng_state()
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            update(ids, targets, rate)
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        loss = update(ids, targets, rate)
    for tensor, value in zip(state, before, strict=True):
        tensor.copy_(value)
    torch.cuda.set_rng_state(random)

    def replay(new_ids: Tensor, new_targets: Tensor, lr: Rate) -> Tensor:
        ids.copy_(new_ids)
        targets.copy_(new_targets)
        rate.fill_(lr)
        graph.replay()
        return loss.clone()

    return replay

"""A whole training step as one CUDA graph. A small model keeps a GPU waiting for launches; a graph is one launch."""

from collections.abc import Callable

import torch
from torch import Tensor

from charlm.training.optimizers import Rate

Update = Callable[[Tensor, Rate], Tensor]


def graphed(update: Update, example: Tensor, state: list[Tensor]) -> Update:
    """`update(picks, lr)`, recorded once and replayed. The warm-up before recording is undone: `state` is put back."""
    picks, rate = example.clone(), torch.zeros((), device=example.device)
    before = [tensor.clone() for tensor in state]
    random = torch.cuda.get_rng_state()
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            update(picks, rate)
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        loss = update(picks, rate)
    for tensor, value in zip(state, before, strict=True):
        tensor.copy_(value)
    torch.cuda.set_rng_state(random)

    def replay(new_picks: Tensor, lr: Rate) -> Tensor:
        picks.copy_(new_picks)
        rate.fill_(lr)
        graph.replay()
        return loss.clone()

    return replay

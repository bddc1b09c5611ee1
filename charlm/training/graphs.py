"""A whole training step, recorded once and replayed: as one CUDA graph on a GPU, and from a tape on a CPU."""

from collections.abc import Callable

import torch
from torch import Tensor

from charlm.tape import Tape
from charlm.training.optimizers import Rate

Update = Callable[[Tensor, Tensor, Rate], Tensor]
Recording = tuple[Callable[[], None], Tensor]  # what replays a step, and where its loss then stands


def graphed(update: Update, example: tuple[Tensor, Tensor], state: list[Tensor]) -> Update:
    """`update(ids, targets, lr)`, without its Python. Recording is undone: `state` and the generator are put back."""
    ids, targets = (part.clone() for part in example)
    rate = torch.zeros((), device=ids.device)
    before = [tensor.clone() for tensor in state]
    with torch.random.fork_rng([ids.device] if ids.is_cuda else []):
        again, loss = (_cuda_graph if ids.is_cuda else _tape)(lambda: update(ids, targets, rate))
    for tensor, value in zip(state, before, strict=True):
        tensor.copy_(value)

    def replay(new_ids: Tensor, new_targets: Tensor, lr: Rate) -> Tensor:
        ids.copy_(new_ids)
        targets.copy_(new_targets)
        rate.fill_(lr)
        again()
        return loss.clone()

    return replay


def _tape(step: Callable[[], Tensor]) -> Recording:
    with Tape() as tape:
        return tape.replay, step()


def _cuda_graph(step: Callable[[], Tensor]) -> Recording:
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):  # libraries set themselves up at their first use, which a graph cannot hold
            step()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        return graph.replay, step()

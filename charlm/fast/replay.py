"""A whole step, recorded once and replayed: as one CUDA graph on a GPU, and from a tape on a CPU.

Both rest on parts of PyTorch that can change, so a recording is used only after it has matched an eager step.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

import torch
from torch import Tensor

Rate = float | Tensor
Batch = tuple[Tensor, Tensor]
Update = Callable[[Tensor, Tensor, Rate], Tensor]
Recording = tuple[Callable[[], None], Tensor]  # what replays a step, and where its result then stands

TOLERANCE = 0.05  # of what a step changes: a GPU's sums come in no fixed order, and AdamW magnifies that


def record(step: Callable[[], Tensor], device: torch.device) -> Recording:
    if device.type == "cuda":
        return _cuda_graph(step)
    from charlm.fast.tape import Tape  # here, so that a PyTorch without its private imports still runs eagerly

    with Tape() as tape:
        return tape.replay, step()


def distrusted(error: Exception) -> str:
    cause = str(error).strip().partition("\n")[0] or type(error).__name__
    return f"Steps run more slowly: with torch {torch.__version__}, a recorded step cannot be replayed here ({cause})."


def replayed(update: Update, examples: tuple[Batch, Batch], lr: float, state: list[Tensor]) -> Update:
    """`update(ids, targets, lr)` without its Python: recorded on one batch, and proved on the other, or it raises.

    `state` is all that a step changes. It and the random generator are left as they were.
    """
    ids, targets = (part.clone() for part in examples[0])
    rate, before = torch.zeros((), device=ids.device), [tensor.clone() for tensor in state]

    @contextmanager
    def undone() -> Iterator[None]:
        try:
            with torch.random.fork_rng([ids.device] if ids.is_cuda else []):
                yield
        finally:
            torch._foreach_copy_(state, before)

    with undone():
        again, loss = record(lambda: update(ids, targets, rate), ids.device)

    def replay(new_ids: Tensor, new_targets: Tensor, lr: Rate) -> Tensor:
        ids.copy_(new_ids)
        targets.copy_(new_targets)
        rate.fill_(lr)
        again()
        return loss.clone()

    def outcome(step: Update) -> tuple[Tensor, list[Tensor]]:
        with undone():
            return step(*examples[1], lr), [now - old for now, old in zip(state, before, strict=True)]

    (eager_loss, eager), (fast_loss, fast) = outcome(update), outcome(replay)
    sizes = torch.stack([eager_loss.abs() / 50, *(change.norm() for change in eager)])
    errors = torch.stack([(fast_loss - eager_loss).abs(), *((a - b).norm() for a, b in zip(fast, eager, strict=True))])
    if not (errors <= TOLERANCE * sizes + 1e-6).all() and sizes.isfinite().all():  # an overflow proves nothing
        raise RuntimeError("a replay differed from an eager step")
    return replay


@cache
def _side_stream(device: int) -> "torch.cuda.Stream":
    """One for all recordings, since each stream keeps a cuBLAS workspace for good."""
    return torch.cuda.Stream(device)


def _cuda_graph(step: Callable[[], Tensor]) -> Recording:
    side = _side_stream(torch.cuda.current_device())
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):  # libraries set themselves up at their first use, which a graph cannot hold
            step()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=side):
        return graph.replay, step()

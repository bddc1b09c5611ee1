"""What a teacher would look at before training. A model that could only give a wrong loss is refused."""

import math
from collections.abc import Callable
from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from charlm.errors import CharlmError
from charlm.foreign.watching import tensors
from charlm.modules import count_parameters, twin
from charlm.own.building import OwnModel
from charlm.own.code import Measured
from charlm.own.isolation import seeded
from charlm.own.mistakes import explained

MOST_FIRST_LOSS_EXCESS = 1.0  # nats above ln V
MOST_NAMED = 4


def examine(build: Callable[[int], OwnModel], rows: Tensor) -> tuple[Measured, list[str]]:
    """The facts about a model, and remarks on it. `build` takes a seed, and `rows` is (B, block_size + 1) real text."""
    model = build(0).eval()
    ids = torch.randint(model.vocab_size, (2, rows.shape[1] - 1), generator=torch.Generator().manual_seed(0))
    measured = _measure(model, ids)
    remarks = [_first_loss(model, rows), _randomness(model, ids)]
    _wake(model)
    _check_state(model, build(1).eval(), ids)
    _check_rows(model, ids)
    if not model.windowed:
        _check_future(model, ids, "")
        _check_future(model.train(), ids, " in training mode, as with a BatchNorm, whose statistics hold all positions")
        _logits(model.eval(), ids[:1, :1])  # sampling starts from one token
    remarks.append(_gradients(model.train(), rows))
    return measured, [f"{model.code.name}: {remark}" for remark in remarks if remark]


def _logits(model: nn.Module, ids: Tensor, seed: int = 0) -> Tensor:
    with seeded(seed), torch.no_grad():
        return model(ids)


def _differ(a: Tensor, b: Tensor) -> Tensor:
    """(B, P): where two passes disagree by more than rounding."""
    return ((a - b).abs() > 2e-5 * a.nan_to_num(0, 0, 0).abs().mean()).any(-1)


def _refusal(model: OwnModel, why: str) -> CharlmError:
    return CharlmError(f"{model.code.name} is refused: {why}")


def _measure(model: OwnModel, ids: Tensor) -> Measured:
    copy, (B, T) = twin(model), ids.shape
    calls: list[tuple[int, int]] = []  # for one row: the numbers that a layer puts out, and its multiplications

    def count(layer: nn.Module, _inputs: object, output: object) -> None:
        if (first := next(tensors(output), None)) is not None and first.ndim:
            weights = 0 if isinstance(layer, nn.Embedding) else count_parameters(layer)
            calls.append((first.numel() // B, weights * first.shape[:-1].numel() // B))

    for layer in copy.model.modules():
        if isinstance(layer, nn.MultiheadAttention) or not list(layer.children()):
            layer.register_forward_hook(count)
    logits = _logits(copy, ids)[0].numel()
    calls += [(logits, logits), *((3 * heads * T * T, 0) for heads in model.roles.heads)]  # the softmaxes
    activations, products = map(sum, zip(*calls, strict=True))
    return Measured(
        windowed=model.windowed,
        roles=replace(model.roles, axes={}),  # a built model has them
        parameters=count_parameters(model),
        products=products,
        activations=activations,
        layers=len(calls),
    )


def _first_loss(model: OwnModel, rows: Tensor) -> str | None:
    logits = _logits(model, rows[:, :-1])
    loss, even = _loss(logits, rows).item(), math.log(model.vocab_size)
    if not math.isfinite(loss):
        hint = "a softmax over a row in which everything is masked does that"
        raise _refusal(model, f"its first loss is {loss} ({hint}).")
    if logits.min() >= 0 and torch.allclose(logits.sum(-1), torch.ones(()), atol=1e-4):
        return "it returns probabilities. Return the logits, since the loss takes the softmax itself."
    if loss > even + MOST_FIRST_LOSS_EXCESS:
        far = f"its first loss is about {loss:,.1f}, far above ln {model.vocab_size:,} = {even:.1f}"
        return f"{far}. It starts confidently wrong: make the last layer's weights smaller."
    return None


def _loss(logits: Tensor, rows: Tensor) -> Tensor:
    return F.cross_entropy(logits.flatten(0, 1), rows[:, -logits.shape[1] :].flatten())


def _randomness(model: OwnModel, ids: Tensor) -> str | None:
    if _differ(_logits(model, ids, 0), _logits(model, ids, 0)).any():
        raise _refusal(model, "it remembers something from call to call, so the same input gives different logits.")
    if _differ(_logits(model, ids, 0), _logits(model, ids, 1)).any():
        return "it is random in eval mode too, so its losses and pictures vary. F.dropout needs training=self.training."
    return None


@torch.no_grad()
def _wake(model: nn.Module) -> None:
    """Weights that start at zero would hide a leak, and hold back the gradients, only until the first step."""
    with seeded(0):
        for parameter in model.parameters():
            if parameter.requires_grad and not parameter.any():
                parameter.normal_(0, 0.1)


def _check_state(model: OwnModel, other: OwnModel, ids: Tensor) -> None:
    """A snapshot holds the state dict alone."""
    with explained(model.code):
        other.load_state_dict(model.state_dict())
    if _differ(_logits(model, ids), _logits(other, ids)).any():
        fix = "keep layers in an nn.ModuleList rather than a plain list, and tensors in an nn.Parameter or a buffer"
        raise _refusal(
            model, f"some of its random weights are not registered, so could not be trained or saved: {fix}."
        )


def _check_rows(model: OwnModel, ids: Tensor) -> None:
    plain = _logits(model, ids)
    for row in (0, 1):
        changed = ids.clone()
        changed[row] = (ids[row] + 1) % model.vocab_size
        if _differ(plain, _logits(model, changed))[1 - row].any():
            hint = "nn.GRU and nn.MultiheadAttention need batch_first=True for (B, T, C)"
            raise _refusal(model, f"the rows of a batch see each other ({hint}).")


def _check_future(model: OwnModel, ids: Tensor, when: str) -> None:
    """Change all tokens from some position on: the predictions before it must stay."""
    state = {name: tensor.clone() for name, tensor in model.state_dict().items()}
    plain, T = _logits(model, ids), ids.shape[1]

    def moved(start: int, end: int) -> list[int]:
        model.load_state_dict(state)  # a pass in training mode may change buffers, as `spectral_norm` does
        changed = ids.clone()
        changed[:, start:end] = (ids[:, start:end] + 1) % model.vocab_size
        return _differ(plain, _logits(model, changed))[:, :start].any(0).nonzero().flatten().tolist()

    for cut in sorted({1, 2, 3, 4, 5, T // 3, T // 2, T // 2 + 1, T - 2, T - 1} & set(range(1, T))):
        if leaks := moved(cut, T):
            seen = next((f"position {t}" for t in range(cut, T) if leaks[0] in moved(t, t + 1)), "later positions")
            sees = f"the prediction at position {leaks[0]} changes with the token at {seen}"
            hint = "Its loss would look good, and its samples would be noise." + " Is a mask missing?" * (not when)
            raise _refusal(model, f"it can see the future{when}: {sees}. {hint}")


def _gradients(model: OwnModel, rows: Tensor) -> str | None:
    with seeded(0), torch.enable_grad(), explained(model.code, tokens=3 * rows.numel()):
        loss = _loss(model(rows[:, :-1]), rows)
        if not loss.requires_grad:
            raise _refusal(model, "no gradient flows from its logits back to its parameters.")
        loss.backward()
    if any(p.grad is not None and p.grad.is_sparse for p in model.parameters()):
        raise _refusal(model, "its gradients are sparse, which charlm's optimizers do not take: leave out sparse=True.")
    idle = [
        name for name, p in model.model.named_parameters() if p.requires_grad and (p.grad is None or not p.grad.any())
    ]
    if not idle:
        return None
    more = f" and {len(idle) - MOST_NAMED} more" if len(idle) > MOST_NAMED else ""
    return f"no gradient reaches {', '.join(idle[:MOST_NAMED])}{more}, so training will not use them."

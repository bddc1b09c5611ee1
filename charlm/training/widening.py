"""A trained model's weights, for a larger vocabulary."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from charlm.data.batches import IGNORE, Rows
from charlm.data.extending import former_ids
from charlm.data.tokenizers import Tokenizer
from charlm.data.typed import fit
from charlm.errors import CharlmError
from charlm.families.family import Family
from charlm.roles import roles_of
from charlm.training.evaluation import evaluating
from charlm.training.trainer import copied

TARGETS, PRIOR = 4096, 5.0  # of `introduce`: how many it looks at, and the weight of its penalty


def widened(model: nn.Module, family: Family, old: Tokenizer, new: Tokenizer) -> dict[str, Tensor]:
    """Each known token keeps its weights. A new one gets their mean, and so starts out unlikely.

    In the embedding, one that has a known relative, as `É` has `e`, is read like that one.
    """
    rows = {token: id for id, token in enumerate(old.tokens)}
    mean = old.vocab_size  # the row after the last
    kept = [mean if id is None else id for id in former_ids(old, new)]
    read = [
        rows.get(_relative(old, token), id) if id == mean else id for id, token in zip(kept, new.tokens, strict=True)
    ]
    larger = family.build(old.vocab_size + 1, new.boundary, new.pad, seed=None).state_dict()
    weights, embedding = model.state_dict(), f"{family.roles().embedding}.weight"
    for name, tensor in weights.items():
        for axis, (size, grown) in enumerate(zip(tensor.shape, larger.get(name, tensor).shape, strict=True)):
            if (size, grown) == (old.vocab_size, old.vocab_size + 1):  # this axis runs over the tokens
                average = tensor.double().mean(axis, keepdim=True).to(tensor.dtype)
                chosen = torch.tensor(read if (name, axis) == (embedding, 0) else kept)
                weights[name] = tensor = torch.cat([tensor, average], axis).index_select(axis, chosen)
    result = family.build(new.vocab_size, new.boundary, new.pad, seed=None)
    try:
        result.load_state_dict(weights)
    except RuntimeError:
        why = "some of its weights depend on the vocabulary without having a row for each token"
        raise CharlmError(f"This model cannot take new characters: {why}.") from None
    return copied(result.state_dict())


def introduce(model: nn.Module, rows: Rows, new: Sequence[int]) -> None:
    """Teach the output layer where new tokens come, such as capitals at the start of a word.

    Each is too rare to learn that alone before the corpus is known by heart. So all of them gain one direction, from
    a logistic regression on the layer's inputs: is the next token a new one? No known token's weights change.
    """
    roles = roles_of(model)
    output = model.get_submodule(roles.output) if roles.output else None
    tables = [layer.weight for layer in model.modules() if isinstance(layer, nn.Embedding)]
    if not isinstance(output, nn.Linear) or any(output.weight is table for table in tables):
        return
    seen: list[Tensor] = []
    with output.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])), evaluating(model):
        ids, targets = rows.batch(rows.subset(TARGETS)[: rows.at_once])
        logits = model(ids).flatten(0, 1)  # (N, V)
        x = seen[-1].flatten(0, -2)  # (N, C)
        if output(x).shape != logits.shape or not torch.allclose(output(x), logits, atol=1e-4):
            return  # a stranger's module, which does more to its logits
    real = targets.flatten() != IGNORE
    x, logits, targets = x[real], logits[real], targets.flatten()[real]
    is_new = torch.zeros(logits.shape[1], dtype=torch.bool, device=x.device)
    is_new[list(new)] = True
    odds = logits[:, is_new].logsumexp(1) - logits[:, ~is_new].logsumexp(1)
    direction, shift = (torch.zeros(size, device=x.device, requires_grad=True) for size in (x.shape[1], 1))
    optimizer = torch.optim.LBFGS([direction, shift], max_iter=50, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        guess = odds + x @ direction + shift * (output.bias is not None)
        total = F.binary_cross_entropy_with_logits(guess, is_new[targets].float(), reduction="sum")
        total = total + PRIOR * (direction.square().sum() * x.var() + shift.square().sum() / 100)
        total.backward()
        return total

    optimizer.step(loss)
    output.weight.detach()[is_new] += direction.detach()
    if output.bias is not None:
        counts = 1 + torch.bincount(targets, minlength=len(is_new))[is_new].float()
        output.bias.detach()[is_new] += shift.detach() + (counts / counts.mean()).log()


def _relative(known: Tokenizer, token: bytes) -> bytes:
    return fit(known, token.decode(errors="ignore")).text.encode()

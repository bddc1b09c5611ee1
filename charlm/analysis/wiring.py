"""The diagram of a model whose family brings none, read from a forward pass. No layer is known by its name."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from charlm.families import diagram
from charlm.families.diagram import INPUT, Branch, Diagram, Part
from charlm.models.layers import Tap
from charlm.roles import Roles, roles_of

MOST_PARTS = 6  # of a chain, in one block


def found(model: nn.Module, values: dict[str, Tensor]) -> Diagram:
    """Residual blocks where the sums in `values` prove them, or else the layers in the order in which they ran."""
    roles, modules = roles_of(model), dict(model.named_modules())
    layers = {name: modules[name] for name in values if name in modules and name != roles.output}
    leaves = {
        name: layer
        for name, layer in layers.items()
        if not isinstance(layer, nn.Dropout | Tap) and not list(layer.children())
    }
    # Dropout changes nothing here, and one such layer may serve several branches.
    kept = {key: value for key, value in values.items() if not isinstance(modules.get(key), nn.Dropout)}
    given = roles, kept, leaves
    blocks = [_branches(b, *given) or _parallel(b, *given) or _normed_after(b, *given) for b in roles.blocks]
    inputs = [diagram.embedding(roles.embedding)] if roles.embedding in values else []
    if not (blocks and all(blocks)):
        shown = {f"{taps}.wei" for taps in roles.attention} | leaves.keys() - {roles.embedding}
        return _chain(inputs, {name: layer for name, layer in layers.items() if name in shown}, roles)
    order = list(values)
    head = [_part(name, leaves[name], roles) for name in order[order.index(roles.blocks[-1]) :] if name in leaves]
    lens = bool(roles.stream and roles.output) and [part.key for part in head] in ([], [roles.final_norm])
    positions = diagram.positions(roles.positions) if roles.positions else None
    return Diagram(inputs, blocks, roles.blocks[-1], head[-2:], positions, lens=lens)


def _branches(block: str, roles: Roles, values: dict[str, Tensor], leaves: dict[str, nn.Module]) -> list[Branch]:
    """A branch ends where a layer's output plus the stream is what a later layer is given, or what the block gives."""
    children = _children(block, values)
    x, start, branches, order = values.get(block + INPUT), 0, [], list(values)
    for i, child in enumerate(children):
        reads = children[start] + INPUT
        if x is None or not _same(values.get(reads), x):
            return []
        if values[child].numel() != x.numel():
            continue
        after = x + values[child].reshape(x.shape)
        if _same(values.get(children[i + 1] + INPUT if children[i + 1 :] else block), after):
            inside = order[order.index(reads) : order.index(child) + 1]
            branches.append(_branch(reads, child, inside, roles, leaves))
            x, start = after, i + 1
    return branches if start == len(children) else []


def _parallel(block: str, roles: Roles, values: dict[str, Tensor], leaves: dict[str, nn.Module]) -> list[Branch]:
    """Two layers that both read the block's input, perhaps through a norm, and whose outputs are both added to it."""
    children, order, x = _children(block, values), list(values), values.get(block + INPUT)
    workers = [child for child in children if child not in roles.norms]
    if x is None or len(workers) != 2 or any(values[key].shape != x.shape for key in (*workers, block)):
        return []
    if not torch.allclose(x + values[workers[0]] + values[workers[1]], values[block], 1e-4, 1e-4):  # in any order
        return []
    branches = []
    for worker in workers:
        norms = [child for child in children[: children.index(worker)] if child not in workers]
        source = next((norm for norm in reversed(norms) if _same(values.get(worker + INPUT), values[norm])), worker)
        if not _same(values.get(source + INPUT), x):
            return []
        inside = order[order.index(worker + INPUT) : order.index(worker) + 1]
        branches.append(_branch(source + INPUT, worker, inside, roles, leaves))
    return [branches[0]._replace(waits=True), branches[1]._replace(reads=branches[0].reads)]


def _normed_after(block: str, roles: Roles, values: dict[str, Tensor], leaves: dict[str, nn.Module]) -> list[Branch]:
    """Each sum of the stream and a branch goes through a norm, as by default in `nn.TransformerEncoderLayer`."""
    children, order, x = _children(block, values), list(values), values.get(block + INPUT)
    ends, branches = [i for i, child in enumerate(children) if child in roles.norms], []
    for before, end in pairwise([-1, *ends]):
        reads, result, norm = children[before + 1] + INPUT, children[end - 1], children[end]
        if x is None or end == before + 1 or not _same(values.get(reads), x) or values[result].shape != x.shape:
            return []
        if not _same(values.get(norm + INPUT), x + values[result]):
            return []
        branch = _branch(reads, result, order[order.index(reads) : order.index(result) + 1], roles, leaves)
        summed = Part(norm, "add+norm", "That is added to what the branch read, and a norm rescales the sum.")
        branches.append(branch._replace(columns=[*branch.columns, [summed]], adds=False))
        x = values[norm]
    return branches if _same(x, values[block]) else []


def _children(block: str, values: dict[str, Tensor]) -> list[str]:
    return [key for key in values if key.rpartition(".")[0] == block and not key.endswith(INPUT)]


def _branch(reads: str, output: str, inside: list[str], roles: Roles, leaves: dict[str, nn.Module]) -> Branch:
    first = reads.removesuffix(INPUT)
    norm, last = [[diagram.norm(first)]] if first in roles.norms else [], [[diagram.projection(output)]]
    for taps in roles.attention:
        if f"{taps}.wei" in inside:
            return Branch("attention", reads, norm + diagram.attention(taps) + last)
    matrices = [name for name in inside if name in leaves and _has_matrix(leaves[name])]
    if len(matrices) > 1 and all(_is_linear(leaves[name]) for name in matrices):
        return Branch("MLP", reads, [*norm, [diagram.neurons(matrices[-1] + INPUT)], *last])
    parts = [_part(name, leaves[name], roles) for name in inside if name in leaves and name != output]
    result = Part(output, "result", "This is what the branch adds to the stream.")
    return Branch("branch", reads, [[part] for part in (*parts[: MOST_PARTS // 2], result)])


def _chain(inputs: list[Part], layers: dict[str, nn.Module], roles: Roles) -> Diagram:
    """A block holds one layer with a matrix at most, and ends with an activation."""
    groups: list[list[str]] = []
    for name, layer in layers.items():
        taken = groups and _has_matrix(layer) and any(_has_matrix(layers[each]) for each in groups[-1])
        if not groups or taken or groups[-1][-1] in roles.activations or len(groups[-1]) == MOST_PARTS:
            groups.append([])
        groups[-1].append(name)
    ends = [inputs[-1].key if inputs else "", *(group[-1] for group in groups)]
    blocks = [
        [Branch("", reads, [[_part(name, layers[name], roles)] for name in group], adds=False)]
        for reads, group in zip(ends, groups, strict=False)
    ]
    return Diagram(inputs, blocks, ends[-1] if blocks else "", unit="layer", chain=True)


def _part(name: str, layer: nn.Module, roles: Roles) -> Part:
    if name.removesuffix(".wei") in roles.attention:
        return diagram.attention(name.removesuffix(".wei"))[1][0]
    if name == roles.final_norm:
        return diagram.norm(name)
    kind = type(layer).__name__
    says = f"These numbers come out of {name.removeprefix('model.')}, a layer of the class {kind}."
    return Part(name, kind, says, "neurons" if name in roles.activations else "values")


def _has_matrix(layer: nn.Module) -> bool:
    return any(parameter.ndim > 1 for parameter in layer.parameters())


def _is_linear(layer: nn.Module) -> bool:
    """One matrix and perhaps a bias, whatever its class: GPT-2 calls that a Conv1D."""
    return [parameter.ndim for parameter in layer.parameters()] in ([2], [2, 1])


def _same(a: Tensor | None, b: Tensor) -> bool:
    return a is not None and a.numel() == b.numel() and torch.equal(a.flatten(), b.flatten())

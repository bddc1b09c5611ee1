"""From a user's source to a model. This is the only place where their code is started, and only if it is trusted."""

import inspect
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from types import ModuleType
from typing import Any

import psutil
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from charlm.errors import CharlmError
from charlm.foreign.watching import tensors
from charlm.foreign.wrapper import Foreign
from charlm.modules import twin
from charlm.own import trust
from charlm.own.code import Code
from charlm.own.isolation import isolated, seed_all, seeded
from charlm.own.mistakes import explained, filename


class _Budget(TorchFunctionMode):
    """Ends a `build` whose weights could never be trained here, before they fill the memory."""

    def __init__(self) -> None:
        super().__init__()
        self.left = psutil.virtual_memory().total // 10

    def __torch_function__(self, function: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        result = function(*args, **kwargs or {})
        if function is torch.empty:  # as all of torch's layers make their weights, which takes no memory yet
            self.left -= result.nbytes
            if self.left < 0:
                raise MemoryError("the model is too large to train in this computer's memory")
        return result


class OwnModel(Foreign):
    """It takes logits in any of the lectures' forms, and turns errors into sentences."""

    with_targets = False  # it gives the logits of all positions only if it has targets
    windowed = False

    def __init__(
        self, model: nn.Module, code: Code, file: ModuleType, vocab_size: int, block_size: int, pad: int
    ) -> None:
        # All of this comes first, since `Foreign.__init__` already calls `logits`.
        self.code, self.file, self.vocab_size, self.block_size, self.pad = code, file, vocab_size, block_size, pad
        ids, trial = torch.zeros(3 if block_size == 2 else 2, block_size, dtype=torch.long), twin(model).eval()
        with explained(code, tokens=2 * ids.numel()), torch.no_grad():
            targets = inspect.signature(model.forward).parameters.get("targets")
            self.with_targets = targets is not None and targets.default is targets.empty
            self.windowed = self._logits(trial, ids).shape[1] < block_size
            if targets and self.windowed:  # nanoGPT saves on all but the last position when it has no targets
                self.with_targets = True
                with suppress(CharlmError):  # a real window model takes one target a row
                    self.windowed = self._logits(trial, ids).shape[1] < block_size
                self.with_targets = not self.windowed
        super().__init__(model, vocab_size, block_size if self.windowed else min(block_size, 7))

    def logits(self, ids: Tensor, **options: Any) -> Tensor:
        if self.windowed:
            ids = F.pad(ids, (self.block_size - ids.shape[1], 0), value=self.pad)
        return self._logits(self.model, ids)

    def _logits(self, model: nn.Module, ids: Tensor) -> Tensor:
        _follow(ids.device, self.file, *model.modules())
        (B, T), V, ids = ids.shape, self.vocab_size, ids.contiguous()
        short = f" It was given fewer tokens than block_size, as in sampling: here {T}." * (self.block_size > T)
        # A mask that `forward` makes without naming a device would stay on the CPU.
        with explained(self.code, short, B * T), nullcontext() if ids.is_cpu else ids.device:
            output = model(ids, targets=ids) if self.with_targets else model(ids)
        output = output.get("logits", output) if isinstance(output, dict) else getattr(output, "logits", output)
        logits = next((each for each in tensors(output) if each.ndim), output)  # a loss is a single number
        if isinstance(logits, Tensor) and logits.is_floating_point():
            if _long_axes(logits.shape) in map(_long_axes, ((B, T, V), (B, V), (B * T, V))):
                return logits.reshape(B, -1, V)
            gave = f"the shape {tuple(logits.shape)}"
        elif logits is None:
            gave = "nothing"
        else:
            gave = f"{logits.dtype} numbers" if isinstance(logits, Tensor) else f"a {type(logits).__name__}"
        wanted = f"logits of (B, T, V) = {(B, T, V)} or (B, V) = {(B, V)}"
        raise CharlmError(f"{self.code.name}: for ids of {(B, T)} the model must return {wanted}, but it gave {gave}.")


def build(code: Code, vocab_size: int, block_size: int, pad: int, keywords: Mapping[str, Any], seed: int) -> OwnModel:
    """The file runs anew for each model, since the lectures keep a model's sizes in globals."""
    trust.require(code)
    with isolated(code, seed) as file, explained(code), _Budget():
        exec(compile(code.source, filename(code), "exec", dont_inherit=True), vars(file))
        seed_all(seed)  # the lectures set a seed of their own at the top
        model = file.build(vocab_size, block_size=block_size, **keywords)
    with seeded(seed):
        return OwnModel(_plain(model, code), code, file, vocab_size, block_size, pad)


def _plain(model: object, code: Code) -> nn.Module:
    """What `build` gave, as a module on the CPU that can be trained, saved and looked into."""
    if not isinstance(model, nn.Module):
        gave = "nothing" if model is None else f"a {type(model).__name__}, whose class does not inherit from that"
        raise CharlmError(f"{code.name}: build must return an nn.Module, but it gave {gave}.")
    if any(isinstance(layer, torch.jit.ScriptModule) or hasattr(layer, "_orig_mod") for layer in model.modules()):
        raise CharlmError(f"{code.name}: leave out torch.compile and torch.jit, which hide the model's layers.")
    if not any(parameter.requires_grad for parameter in model.parameters()):
        hint = "layers in a plain list are not found, so use nn.ModuleList"
        raise CharlmError(f"{code.name}: the model has no parameters to train ({hint}).")
    further = list(inspect.signature(model.forward).parameters.values())[1:]
    named = (each for each in further if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD))
    if needed := [each.name for each in named if each.default is each.empty and each.name != "targets"]:
        way = f"give it a default, such as {needed[0]}=None"
        raise CharlmError(f"{code.name}: forward is given the token ids alone, but also needs {needed[0]}: {way}.")
    for layer in model.cpu().float().modules():  # `to(torch.float32)` would also cast RoPE's complex numbers
        masks = (name for name, buffer in layer.named_buffers(recurse=False) if buffer.isinf().any())
        layer._non_persistent_buffers_set.update(masks)  # a stored -inf would count as divergence
    for parameter in model.parameters():  # the optimizers' kernels ignore strides
        parameter.data = parameter.data.contiguous()
    return model


def _follow(device: torch.device, *holders: object) -> None:
    """Code for one device keeps its name and some tensors in globals and attributes, where `to` misses them."""
    for own in map(vars, holders):
        own.update({name: each.to(device) for name, each in own.items() if type(each) is Tensor})
        if isinstance(own.get("device"), str | torch.device):
            own["device"] = device


def _long_axes(shape: Sequence[int]) -> list[int]:
    """A `squeeze()` in the model drops the others, when it is given one row or one token."""
    return [size for size in shape if size != 1]

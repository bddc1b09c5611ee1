"""From a user's source to a model. This is the only place where their code is started, and only if it is trusted."""

import inspect
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from types import ModuleType
from typing import Any

import psutil
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from charlm.errors import CharlmError
from charlm.foreign.wrapper import Foreign
from charlm.modules import twin
from charlm.own import trust
from charlm.own.code import Code
from charlm.own.mistakes import explained, filename

_generator = threading.RLock()  # a stranger draws from torch's global one


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    with _generator, torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        yield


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
        if isinstance(vars(self.file).get("device"), str | torch.device):  # the lectures keep it in a global
            vars(self.file)["device"] = ids.device
        (B, T), V, ids = ids.shape, self.vocab_size, ids.contiguous()
        short = f" It was given fewer tokens than block_size, {T}, as it is in sampling." * (self.block_size > T)
        # A mask that `forward` makes without naming a device would stay on the CPU.
        with explained(self.code, short, B * T), nullcontext() if ids.is_cpu else ids.device:
            output = model(ids, targets=ids) if self.with_targets else model(ids)
        logits = output[0] if isinstance(output, tuple | list) and output else getattr(output, "logits", output)
        if isinstance(logits, Tensor) and logits.is_floating_point():
            if logits.shape in ((B, T, V), (B, 1, V), (B, V), (B * T, V)):
                return logits.reshape(B, -1, V)
            gave = f"the shape {tuple(logits.shape)}"
        else:
            gave = f"{logits.dtype} numbers" if isinstance(logits, Tensor) else f"a {type(logits).__name__}"
        wanted = f"logits of (B, T, V) = {(B, T, V)} or (B, V) = {(B, V)}"
        raise CharlmError(f"{self.code.name}: for ids of {(B, T)} the model must return {wanted}, but it gave {gave}.")


def build(code: Code, vocab_size: int, block_size: int, pad: int, keywords: Mapping[str, Any], seed: int) -> OwnModel:
    """The file runs anew for each model, since the lectures keep a model's sizes in globals."""
    trust.require(code)
    file = ModuleType(f"model_{code.hash[:12]}")
    vars(file)["print"] = partial(print, file=sys.stderr)  # the standard output is for results
    with seeded(seed):
        sys.modules[file.__name__] = file  # where dataclasses look for it
        with explained(code), _Budget():
            exec(compile(code.source, filename(code), "exec", dont_inherit=True), vars(file))
            torch.default_generator.manual_seed(seed)  # the lectures set a seed of their own at the top
            model = file.build(vocab_size, block_size=block_size, **keywords)
        if not isinstance(model, nn.Module):
            raise CharlmError(f"{code.name}: build must return an nn.Module, but it gave a {type(model).__name__}.")
        if any(isinstance(layer, torch.jit.ScriptModule) or hasattr(layer, "_orig_mod") for layer in model.modules()):
            raise CharlmError(f"{code.name}: leave out torch.compile and torch.jit, which hide the model's layers.")
        if not any(parameter.requires_grad for parameter in model.parameters()):
            hint = "layers in a plain list are not found, so use nn.ModuleList"
            raise CharlmError(f"{code.name}: the model has no parameters to train ({hint}).")
        for layer in model.to("cpu", torch.float32).modules():  # a stored -inf would count as divergence
            masks = (name for name, buffer in layer.named_buffers(recurse=False) if buffer.isinf().any())
            layer._non_persistent_buffers_set.update(masks)
        for parameter in model.parameters():  # the optimizers' kernels ignore strides
            parameter.data = parameter.data.contiguous()
        return OwnModel(model, code, file, vocab_size, block_size, pad)

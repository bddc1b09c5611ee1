"""A stranger's module, made to look like one of charlm's: ids to logits, with roles and taps."""

from typing import Any

from torch import Tensor, nn

from charlm.foreign.probing import Probe
from charlm.foreign.taps import AttentionTaps, Site, Tapping
from charlm.foreign.watching import tensors
from charlm.models.layers import Tap


class Foreign(nn.Module):
    """The stranger's layers are `model.*`. Beside them stand the taps `blocks.N.attn.*`, and `stream` before block 0.

    Calling it only calls the stranger. Values go through the taps in a `private_copy`, which is `watched`.
    """

    watched = False

    def __init__(self, model: nn.Module, vocab_size: int, length: int = 7) -> None:
        """It finds the roles in one pass over `length` tokens, which changes nothing in the model."""
        super().__init__()
        self.model = model
        probe = Probe(self, vocab_size, length)
        self.roles = roles = probe.roles()
        self.sites: list[Site] = probe.sites
        self.overwritten = probe.overwritten
        self.blocks = nn.ModuleList(nn.ModuleDict({"attn": AttentionTaps(heads)}) for heads in roles.heads)
        self.stream = Tap()
        self.functions = {each.matrix: name for name, each in roles.activations.items() if name not in probe.calls}
        for name in self.functions.values():
            kind, number = name.split(".")
            if not hasattr(self, kind):
                self.add_module(kind, nn.ModuleDict())
            self.get_submodule(kind).add_module(number, Tap())
        self.tables = {probe.table[0]: "embedding"} if probe.table and roles.embedding == "embedding" else {}
        for matrix in self.tables:  # `C[ids]`, as in the first lectures, gets a tap that stands in for an nn.Embedding
            self.embedding = Tap()
            vars(self.embedding)["weight"] = self.get_parameter(matrix)  # not registered, or it would be saved twice
        self.training = model.training

    def logits(self, ids: Tensor, **options: Any) -> Tensor:
        """(B, P, V). The stranger may return more than that, such as a loss, and may leave out P if it is 1."""
        output = self.model(ids, **options)
        logits = getattr(output, "logits", None)
        logits = next(tensors(output)) if logits is None else logits
        return logits[:, None] if logits.ndim == 2 else logits

    def forward(self, ids: Tensor, **options: Any) -> Tensor:
        if not self.watched:
            return self.logits(ids, **options)
        first = [self.get_submodule(name) for name in self.roles.blocks[:1]]
        hooks = [block.register_forward_pre_hook(self._enter, prepend=True) for block in first]
        try:
            with Tapping(self, ids.shape[1], self.sites, self.functions, self.tables):
                return self.logits(ids, **options)
        finally:
            for hook in hooks:
                hook.remove()

    def _enter(self, _block: nn.Module, args: tuple[Any, ...]) -> tuple[Any, ...]:
        return (self.stream(args[0].clone()), *args[1:]) if args else args  # a copy, as a block may add in place

"""A model, its optimizers and its batches, one step at a time."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from charlm.config import Settings
from charlm.data.batches import Batches, Rows
from charlm.data.dataset import Dataset
from charlm.fast.replay import Rate, Update, distrusted, replayed
from charlm.roles import roles_of
from charlm.training.devices import uses_bf16
from charlm.training.evaluation import cross_entropy
from charlm.training.kfac import KFAC, WIDEST, measures_at
from charlm.training.optimizers import SGD, AdamW, Muon, Optimizer

TAPED_NUMBERS = 5_000_000  # a tape holds all of a step's values, the optimizer's too, and gains nothing on more


def make_optimizers(model: nn.Module, s: Settings, bf16: bool) -> list[Optimizer]:
    """One optimizer for each group of parameters. Only matrices decay."""
    trained = {parameter for parameter in model.parameters() if parameter.requires_grad}  # no weight that is computed
    linears = {name: each for name, each in model.named_modules() if isinstance(each, nn.Linear)}
    linears = {name: layer for name, layer in linears.items() if layer.weight in trained}
    output = linears.pop(roles_of(model).output or "", None)
    hidden = list({layer.weight: layer for layer in linears.values()}.values())  # untied
    optimizers: list[Optimizer] = []
    if s.optimizer == "muon":
        for shape in dict.fromkeys(layer.weight.shape for layer in hidden):
            alike = [layer.weight for layer in hidden if layer.weight.shape == shape]
            optimizers.append(Muon(alike, s.momentum, s.weight_decay, torch.bfloat16 if bf16 else torch.float32))
    elif s.optimizer == "kfac" and hidden:
        narrow = [output] if output and output.out_features <= WIDEST else []
        optimizers.append(KFAC(hidden + narrow, s.momentum, s.weight_decay, decaying=len(hidden)))
    taken = {parameter for optimizer in optimizers for parameter in optimizer.parameters}
    groups: dict[float, list[Tensor]] = {}
    for parameter in model.parameters():
        if parameter.requires_grad and parameter not in taken:
            groups.setdefault(s.weight_decay if parameter.ndim > 1 and not optimizers else 0.0, []).append(parameter)
    for decay, group in groups.items():
        if s.optimizer == "sgd":
            optimizers.append(SGD(group, s.momentum, decay))
        elif s.optimizer == "adamw":
            optimizers.append(AdamW(group, decay, (0.9, 0.999)))
        else:
            optimizers.append(AdamW(group, decay, (0.8, 0.99), s.adamw_ratio))
    return optimizers


def copied(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """On the CPU, and fit to be saved: each in one piece, and none tied to another."""
    return {name: each.to("cpu", copy=True, memory_format=torch.contiguous_format) for name, each in tensors.items()}


class Trainer:
    """It trains the weights of a plain model, through a faster copy of it.

    Dropout draws from torch's global generator: train inside `torch.random.fork_rng` to leave the caller's alone.
    """

    def __init__(
        self, model: nn.Module, s: Settings, dataset: Dataset, seed: int, device: str, graph: bool = True
    ) -> None:
        torch.default_generator.manual_seed(seed)
        if device != "cpu":
            torch.get_device_module(device).manual_seed(seed)
        self.model, self.device = s.family.faster(model.to(device)).train(), device
        self.parameters = list(model.parameters())
        self.rows = Rows(dataset, "train", s, device)
        self.batches = Batches(self.rows, s.batch_size, s.replacement, seed)
        self.bf16 = uses_bf16(s, dataset.tokenizer.vocab_size, device)
        self.optimizers = make_optimizers(self.model, s, self.bf16)
        self.step = 0
        cost = s.family.size(dataset.tokenizer.vocab_size)
        small = cost.activations * s.batch_size + 10 * cost.parameters <= TAPED_NUMBERS
        self.graph = graph and s.family.replayable and (device == "cuda" or (device == "cpu" and small))
        self._replay: Update | None = None
        self.note: str | None = None  # why steps are not replayed after all

    def update(self, ids: Tensor, targets: Tensor, lr: Rate) -> Tensor:
        if self.bf16:
            with torch.autocast(self.device, torch.bfloat16, cache_enabled=False):
                logits = self.model(ids)
        else:
            logits = self.model(ids)
        loss = cross_entropy(logits, targets)
        for parameter in self.parameters:
            parameter.grad = None
        loss.backward()
        with torch.no_grad():
            for optimizer in self.optimizers:
                optimizer.step(lr)
        return loss.detach()

    def advance(self, lr: float) -> Tensor:
        """Take one step, and return its batch's loss as a tensor: reading the number would make a GPU wait."""
        batch = self.batches(self.step)
        step, self.step = self.step, self.step + 1
        if isinstance(first := self.optimizers[0], KFAC) and measures_at(step):
            with first.measuring():
                return self.update(*batch, lr)
        if self.graph and self._replay is None:
            try:
                self._replay = replayed(self.update, (self.batches(step + 1), batch), lr, [*self._tensors().values()])
            except Exception as error:  # if the step itself is at fault, the eager one will say so
                self.graph, self.note = False, distrusted(error)
        return (self._replay or self.update)(*batch, lr)

    def advance_watched(self, lr: float) -> tuple[Tensor, dict[str, float]]:
        """One step, and for each matrix the spread of its update divided by the spread of its weights."""
        named = self.model.named_parameters()
        matrices = {name.removesuffix(".weight"): p.detach() for name, p in named if p.ndim > 1 and p.requires_grad}
        before = [matrix.clone() for matrix in matrices.values()]
        loss = self.advance(lr)
        ratios = [
            (new - old).std(correction=0) / new.std(correction=0)
            for old, new in zip(before, matrices.values(), strict=True)
        ]
        return loss, dict(zip(matrices, torch.stack(ratios).nan_to_num(0, 0).tolist() if ratios else (), strict=True))

    @torch.no_grad()
    def next_loss(self) -> float:
        """The median loss of the present weights on the next three batches, as a step would measure it."""
        before = self.weights()
        losses = [cross_entropy(self.model(ids), to) for ids, to in map(self.batches, range(self.step, self.step + 3))]
        self.model.load_state_dict(before)  # BatchNorm has updated its buffers
        return float(torch.stack(losses).median())

    def weights(self) -> dict[str, Tensor]:
        """A copy of the parameters and buffers, on the CPU."""
        return copied(self.model.state_dict())

    def state(self) -> dict[str, Tensor]:
        """All that the next steps depend on. The batches follow from the step."""
        random = torch.get_rng_state() if self.device == "cpu" else torch.get_device_module(self.device).get_rng_state()
        return {**copied(self._tensors()), "random": random, "step": torch.tensor(self.step)}

    def restore(self, state: Mapping[str, Tensor]) -> None:
        for name, tensor in self._tensors().items():
            tensor.copy_(state[name])
        (torch if self.device == "cpu" else torch.get_device_module(self.device)).set_rng_state(state["random"].clone())
        self.step = int(state["step"])

    def _tensors(self) -> dict[str, Tensor]:
        remembered = (tensor for optimizer in self.optimizers for tensor in optimizer.state)
        return {**self.model.state_dict(prefix="model."), **{f"optimizer.{i}": t for i, t in enumerate(remembered)}}

"""What a model will cost, by arithmetic alone: it answers without torch, and for models too large to build."""

from dataclasses import dataclass

from charlm.config import ModelSettings, Settings


@dataclass
class Size:
    """A model's parameters, and the work of one forward pass over one row of a batch."""

    parameters: int = 0
    products: int = 0  # multiplications in matrix products
    activations: int = 0  # numbers that the layers put out
    layers: int = 0

    def add(self, parameters: int, positions: int, width: int, fan_in: int = 0) -> None:
        self.parameters += parameters
        self.products += positions * fan_in * width
        self.activations += positions * width
        self.layers += 1

    def linear(self, positions: int, fan_in: int, width: int, bias: bool = True) -> None:
        self.add((fan_in + bias) * width, positions, width, fan_in)

    def norm(self, kind: str, positions: int, width: int) -> None:
        if kind != "none":
            self.add(2 * width, positions, width)


def size(s: ModelSettings, vocab_size: int) -> Size:
    total, T, C = Size(), s.block_size, vocab_size if s.model == "bigram" else s.n_embd
    total.add(vocab_size * C, T, C)
    if s.windowed:
        for n in s.groups:
            T //= n
            total.linear(T, C * n, s.n_hidden, bias=s.norm == "none")
            C = s.n_hidden
            total.norm(s.norm, T, C)
            total.add(0, T, C)
    elif s.model == "gated-wavenet":
        for _ in s.dilations:
            total.norm(s.norm, T, C)
            total.add(0, T, s.kernel_size * C)
            for _ in range(1 + s.gated):
                total.linear(T, s.kernel_size * C, s.n_hidden)
                total.add(0, T, s.n_hidden)
            total.linear(T, s.n_hidden, C)
        total.norm(s.norm, T, C)
        total.linear(T, C, s.n_hidden)
        C = s.n_hidden
    elif s.model == "transformer":
        if s.token_mix:
            total.linear(T, (s.token_mix + 1) * C, C, bias=False)
        if s.positions == "learned":
            total.add(T * C, T, C)
        for _ in range(s.n_layer):
            _block(total, s)
        total.norm(s.norm, T, C)
    if s.model != "bigram":
        total.linear(T, C, vocab_size)
    total.add(0, T, vocab_size)  # the softmax in the loss
    return total


def _block(total: Size, s: ModelSettings) -> None:
    T, C = s.block_size, s.n_embd
    total.norm(s.norm, T, C)
    total.linear(T, C, 3 * C, bias=False)
    total.add(0, T, s.n_head * T, fan_in=2 * C // s.n_head)  # wei, and the two products around it
    if s.dropout:  # which keeps a CPU from its fused kernel
        total.add(0, T, 2 * s.n_head * T)
    if s.residual:
        total.linear(T, C, C)
    if s.feed_forward:
        width, swiglu = 4 * C if s.residual else C, s.swiglu and s.residual
        total.norm(s.norm, T, C)
        total.linear(T, C, width, bias=not swiglu)
        total.add(0, T, width)
        if s.residual:
            total.linear(T, width // 2 if swiglu else width, C, bias=not swiglu)


def memory_bytes(s: Settings, vocab_size: int) -> tuple[int, int]:
    """Roughly what training holds: for the weights (with gradients, optimizer state and copies), and for one batch."""
    model = size(s, vocab_size)
    return 4 * 10 * model.parameters, 4 * 2 * model.activations * s.batch_size


def nominal_seconds(s: Settings, vocab_size: int, device: str = "cpu") -> float:
    """Training time on a nominal two-core CPU, or GPU. Nothing is measured, so that a run can be planned by it."""
    model = size(s, vocab_size)
    work = s.batch_size * (model.products / 25e9 + model.activations / 1e9)
    if s.optimizer == "muon":
        work += model.parameters * 15e-9
    elif s.optimizer == "kfac":
        work += model.parameters * 8e-9
    if device == "cpu":
        return s.steps * (work + model.layers * 40e-6)
    return s.steps * (work / 400 + model.layers * 30e-6)

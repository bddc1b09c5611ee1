"""Every setting, declared once. Widgets, `--set`, validation and the reference table in the docs derive from here.

Stored runs hold all of these, so a new setting's default must be what runs did before it existed.
"""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from charlm.errors import CharlmError

Family = Literal["bigram", "mlp", "wavenet", "gated-wavenet", "transformer"]
WINDOW = ("mlp", "wavenet")  # these predict one token from a window; the others predict at every position
NEURAL = (*WINDOW, "gated-wavenet", "transformer")
DEEP = ("gated-wavenet", "transformer")
SHORTEST_SPAN = 16  # local attention is left off where it would give a head less


@dataclass(frozen=True)
class Use:
    """Where a setting applies (other settings, and the values that they must have), and the stops of its slider."""

    when: Mapping[str, Sequence[object]]
    stops: Sequence[float]


def setting(
    default: object,
    help: str,
    low: float | None = None,
    high: float | None = None,
    stops: Sequence[float] = (),
    **when: Sequence[object],
) -> Any:
    field: Any = Field(default, description=help, ge=low, le=high)
    field.metadata.append(Use(when, stops))
    return field


def _decades(first: int, last: int, mantissas: Sequence[float]) -> list[float]:
    return [float(f"{m}e{e}") for e in range(first, last) for m in mantissas] + [float(f"1e{last}")]


WIDTHS = (2, 4, 8, 10, 16, 24, 32, 48, 64, 68, 96, 128, 192, 200, 256, 384, 512)
RATES = _decades(-5, 2, (1, 1.5, 2, 3, 4, 6, 8))
STEPS = [int(n) for n in _decades(1, 5, (1, 1.5, 2, 3, 5, 7))] + [200_000]
POWERS = [2**n for n in range(13)]


class ModelSettings(BaseModel):
    """What is trained."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    # fmt: off
    model: Family = setting("wavenet", "The model family")
    tokenizer: Literal["char", "bpe", "gpt2"] = setting("char", "Characters, a small learned vocabulary, or GPT-2's")
    bpe_size: int = setting(512, "Size of the learned vocabulary", 300, 8192, (300, 512, 1024, 2048, 4096), tokenizer=["bpe"])
    block_size: int = setting(8, "Context: how many tokens the model sees", 1, 4096, (1, 2, 3, 4, 8, 9, 16, 27, 32, 64, 128, 256))
    n_embd: int = setting(24, "Length of a token's embedding", 1, 16384, WIDTHS, model=NEURAL)
    n_hidden: int = setting(128, "Neurons in a hidden layer", 1, 65536, WIDTHS, model=(*WINDOW, "gated-wavenet"))
    n_layer: int = setting(1, "Hidden layers, blocks, or convolutions in a stack", 1, 48, range(1, 9), model=("mlp", *DEEP))
    n_head: int = setting(4, "Attention heads in a block", 1, 256, (1, 2, 3, 4, 6, 8, 12, 16), model=["transformer"])
    group_size: int = setting(2, "Positions that FlattenConsecutive joins", 2, 4096, (2, 3, 4, 8, 16), model=["wavenet"])
    norm: Literal["batch", "layer", "none"] = setting("batch", "Normalization of the hidden layers", model=NEURAL)
    batchnorm_bug: bool = setting(False, "Keep BatchNorm's statistics per position, as in the lecture's bug", model=["wavenet"], norm=["batch"])
    norm_bias: float = setting(0.0, "The first beta of each norm. Off centre, tanh is curved from the first step", -10, 10, (0, 0.4, 0.8, 1.2), model=WINDOW, norm=["batch", "layer"])
    activation: Literal["tanh", "relu"] = setting("tanh", "The hidden layers' nonlinearity", model=WINDOW)
    dropout: float = setting(0.0, "Share of activations dropped in training", 0, 0.9, (0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5), model=NEURAL)
    feed_forward: bool = setting(True, "A feed-forward layer after attention", model=["transformer"])
    swiglu: bool = setting(False, "A gated feed-forward layer (SwiGLU) in place of the ReLU one", model=["transformer"], feed_forward=[True], residual=[True])
    residual: bool = setting(True, "Residual connections", model=DEEP)
    scale_scores: bool = setting(True, "Divide q @ k^T by sqrt(head_size)", model=["transformer"])
    positions: Literal["learned", "rotary", "none"] = setting("learned", "How the model knows where a token stands", model=["transformer"])
    token_mix: int = setting(0, "Earlier tokens that are mixed into each embedding", 0, 8, range(5), model=["transformer"])
    local_attention: bool = setting(False, "For fast sampling: in running text the blocks share the context out between them, if each gets 16 tokens or more", model=["transformer"], positions=["rotary", "none"])
    n_stack: int = setting(1, "Times that the dilations 1, 2, 4, ... repeat", 1, 8, range(1, 5), model=["gated-wavenet"])
    kernel_size: int = setting(2, "Inputs of one convolution", 2, 8, range(2, 5), model=["gated-wavenet"])
    gated: bool = setting(True, "Multiply tanh by a sigmoid gate", model=["gated-wavenet"])
    skip: bool = setting(True, "Predict from the sum of all layers' outputs", model=["gated-wavenet"])
    init: Literal["normal", "uniform", "zero-out"] = setting("normal", "First weights: N(0, 1/fan_in), PyTorch's uniform default, or normal with zeroed output projections", model=NEURAL)
    init_scale: float = setting(1.0, "Factor on the hidden layers' first weights", 0, 100, (0.1, 0.3, 0.5, 1, 1.67, 3, 5, 10), model=NEURAL)
    embedding_scale: float = setting(1.0, "Standard deviation of the first embeddings", 0, 100, (0.02, 0.1, 0.3, 1, 3))
    output_scale: float = setting(0.1, "Factor on the output layer's first weights", 0, 100, (0, 0.1, 1, 3, 10), model=NEURAL)
    # fmt: on

    @property
    def windowed(self) -> bool:
        return self.model in WINDOW

    @property
    def groups(self) -> list[int]:
        """How many positions a window model joins before each hidden layer: all at once, or as a tree."""
        if self.model == "mlp":
            return [self.block_size] + [1] * (self.n_layer - 1)
        return [self.group_size] * next(depth for depth in range(1, 14) if self.group_size**depth >= self.block_size)

    @property
    def dilations(self) -> list[int]:
        return [2**layer for layer in range(self.n_layer)] * self.n_stack

    def span(self, items: bool) -> int:
        """How many tokens a head can look at, its own included."""
        share = (self.block_size - 1 - self.token_mix) // self.n_layer + 1
        local = self.model == "transformer" and self.local_attention and self.positions != "learned"
        return share if local and not items and share >= SHORTEST_SPAN else self.block_size

    def receptive_field(self, items: bool) -> int | None:
        """How many tokens the layers together read, or None if it also matters where the window starts."""
        if self.model == "transformer" and self.positions != "learned":
            return 1 + self.n_layer * (self.span(items) - 1) + self.token_mix
        if self.model == "gated-wavenet":
            return 1 + (self.kernel_size - 1) * sum(self.dilations)
        return 1 if self.model == "bigram" else None

    def reach(self, items: bool) -> int:
        """How many of the latest tokens a prediction needs."""
        return min(self.block_size, self.receptive_field(items) or self.block_size)

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        if self.model == "wavenet" and self.group_size ** len(self.groups) != self.block_size:
            powers = ", ".join(str(self.group_size**n) for n in (1, 2, 3))
            raise ValueError(
                f"block_size {self.block_size} cannot be grouped into a tree with group_size {self.group_size}: use {powers}, ..."
            )
        if self.model in DEEP and self.norm == "batch":
            raise ValueError(f"norm=batch would leak the future in a {self.model}: use layer or none.")
        if self.model == "transformer" and self.n_embd % self.n_head:
            raise ValueError(f"n_head {self.n_head} does not divide n_embd {self.n_embd}.")
        if self.model == "transformer" and self.positions == "rotary" and self.n_embd // self.n_head % 2:
            raise ValueError(
                f"positions=rotary needs an even head size, but n_embd / n_head is {self.n_embd // self.n_head}."
            )
        return self


class Settings(ModelSettings):
    """What is trained, and how."""

    # fmt: off
    steps: int = setting(1000, "Optimizer steps", 1, 10_000_000, STEPS)
    batch_size: int = setting(32, "Windows or rows in a batch", 1, 1_000_000, POWERS)
    optimizer: Literal["sgd", "adamw", "muon", "kfac"] = setting("adamw", "Muon and K-FAC train the matrices of Linear layers, and leave the rest to AdamW")
    lr: float = setting(1e-3, "Learning rate", 1e-12, 1e12, RATES)
    adamw_ratio: float = setting(1.0, "Rate of the AdamW part, as a multiple of lr", 0, 100, (0.1, 0.25, 0.5, 1, 2), optimizer=["muon", "kfac"])
    momentum: float = setting(0.0, "Momentum", 0, 0.999, (0, 0.5, 0.7, 0.8, 0.9, 0.95), optimizer=["sgd", "muon", "kfac"])
    weight_decay: float = setting(0.0, "Decay of the matrices, times the rate. With Muon and K-FAC, of the hidden ones only", 0, 10, (0, 0.01, 0.03, 0.1, 0.3, 1))
    schedule: Literal["constant", "step", "linear", "cosine", "finder"] = setting("constant", "How the rate falls. step divides it by 10 for the last quarter; finder raises it to lr from a 100,000th of that")
    warmup: int = setting(0, "Steps over which the rate rises at the start", 0, 1_000_000, (0, 5, 10, 30, 100, 300))
    replacement: bool = setting(False, "Draw batches with replacement, not in shuffled epochs")
    keep: Literal["best", "last"] = setting("best", "The result step: the best on validation, or the last")
    precision: Literal["auto", "fp32"] = setting("auto", "auto trains in bf16 where the device is fast at it")
    # fmt: on

    @model_validator(mode="after")
    def _can_be_trained(self) -> Self:
        if self.windowed and self.norm == "batch" and self.batch_size < 2:
            raise ValueError(
                "batch_size must be at least 2 with norm=batch, which takes its statistics over the batch."
            )
        return self

    def applies(self, name: str) -> bool:
        """Whether a setting has any effect beside the others."""
        return all(getattr(self, other) in values for other, values in use(name).when.items())

    def relevant(self) -> dict[str, Any]:
        """The settings that have an effect."""
        return {name: value for name, value in self if self.applies(name)}

    def changed(self, changes: Mapping[str, object], strict: bool = True) -> "Settings":
        """A copy with changes, which may be strings. If `strict`, a change that would have no effect is refused too."""
        for name in changes:
            use(name)
        try:
            result = Settings.model_validate({**dict(self), **changes})
        except ValidationError as error:
            raise CharlmError(_sentence(error)) from None
        for name in changes if strict else ():
            for other, values in use(name).when.items():
                harmless = (getattr(self, name), Settings.model_fields[name].default)
                if getattr(result, other) not in values and getattr(result, name) not in harmless:
                    raise CharlmError(f"{name} has no effect with {other}={getattr(result, other)}.")
        return result


def use(name: str) -> Use:
    if name not in Settings.model_fields:
        close = difflib.get_close_matches(name, Settings.model_fields, n=1)
        hint = f"did you mean {close[0]}?" if close else "`charlm settings` lists them."
        raise CharlmError(f"There is no setting {name!r}: {hint}")
    return next(note for note in Settings.model_fields[name].metadata if isinstance(note, Use))


def choices(name: str) -> list[Any]:
    """The values that a control offers: all of them for a switch or a choice, the slider's stops for a number."""
    kind = Settings.model_fields[name].annotation
    if kind is int or kind is float:
        return [kind(stop) for stop in use(name).stops]
    return list(get_args(kind)) or [False, True]


def bounds(name: str) -> tuple[float, float] | None:
    found = {
        key: getattr(note, key)
        for note in Settings.model_fields[name].metadata
        for key in ("ge", "le")
        if hasattr(note, key)
    }
    return (found["ge"], found["le"]) if found else None


def allowed(name: str) -> str:
    """A setting's values, in words."""
    if limits := bounds(name):
        number = "a whole number" if Settings.model_fields[name].annotation is int else "a number"
        return f"{number} from {limits[0]:,.10g} to {limits[1]:,.10g}"
    *others, last = (str(choice).lower() for choice in choices(name))
    return f"{', '.join(others)} or {last}"


def reference() -> list[dict[str, str]]:
    """A row for each setting, as `charlm settings` and the docs list them."""

    def where(name: str) -> str:
        return "; ".join(f"{other}: {', '.join(map(str, values))}" for other, values in use(name).when.items())

    fields = Settings.model_fields.items()
    return [{"name": n, "values": allowed(n), "applies": where(n), "help": str(f.description)} for n, f in fields]


def _sentence(error: ValidationError) -> str:
    first = error.errors()[0]
    if not first["loc"]:
        return str(first["ctx"]["error"])
    return f"{first['loc'][0]} must be {allowed(str(first['loc'][0]))}, not {first['input']!r}."

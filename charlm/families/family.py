"""A family: all that the rest of charlm knows about one kind of model. Only what needs torch imports it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import fields
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeVar

from charlm.families.diagram import Diagram
from charlm.families.recipes import Recipe
from charlm.families.setting import setting
from charlm.families.size import Size
from charlm.roles import Roles

if TYPE_CHECKING:
    from _typeshed import DataclassInstance
    from torch import nn

    from charlm.fast.decoding import Decoder
    from charlm.own.code import Code

C = TypeVar("C", bound="DataclassInstance")

WIDTHS = (2, 4, 8, 10, 16, 24, 32, 48, 64, 68, 96, 128, 192, 200, 256, 384, 512)
NEURAL = ("n_embd", "dropout", "init", "init_scale", "output_scale")  # what any model with hidden layers uses


class Family(ABC):
    """An instance holds one model's settings: get it as `settings.family`. A subclass declares those that are its own.

    Stored runs hold all settings, so a new one's default must be what runs did before it existed.
    """

    name: ClassVar[str]
    uses: ClassVar[Sequence[str]] = ()  # of the shared settings below, besides block_size and embedding_scale
    presets: ClassVar[Sequence[Recipe]] = ()
    rebuilds: ClassVar[bool] = True  # `build` makes one anew, at any size
    windowed: ClassVar[bool] = False  # it predicts one token from a window, and not one at every position
    replayable: ClassVar[bool] = False  # its steps may be recorded, which freezes whatever they do in Python
    branches: bool = False  # its blocks take more rows than the ids had, so that rows can branch off within a pass
    packs: ClassVar[bool] = True  # it keeps items apart, so that a row can hold several
    hears: ClassVar[bool] = False  # it reads sound, and not text
    most_tokens: ClassVar[int | None] = None  # the largest vocabulary that it takes
    code: "Code | None" = None  # the source, if the user wrote it

    # fmt: off
    block_size: int = setting(8, "The context length: how many of the latest tokens the model reads to predict the next one", 1, 4096, (1, 2, 3, 4, 8, 9, 16, 27, 32, 64, 128, 256))
    n_embd: int = setting(24, "How many numbers stand for each token: the length of its embedding", 1, 16384, WIDTHS)
    n_hidden: int = setting(128, "How many neurons each hidden layer has", 1, 65536, WIDTHS)
    n_layer: int = setting(1, "How deep the model is: its hidden layers, a transformer's blocks, or the convolutions in each stack of a gated WaveNet", 1, 48, range(1, 9))
    norm: Literal["batch", "layer", "none"] = setting("batch", "What keeps each hidden layer's numbers at a standard size: BatchNorm, LayerNorm or nothing")
    residual: bool = setting(True, "Residual connections: each layer adds its result to its input, and does not replace it")
    dropout: float = setting(0.0, "Works against memorising: this share of the activations is set to 0, at random, in each training step", 0, 0.9, (0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5))
    init: Literal["normal", "uniform", "zero-out"] = setting("normal", "How the initial weights are drawn: normal has a variance of 1 over the layer's number of inputs, uniform is PyTorch's default, and zero-out is normal with each branch's last layer at 0")
    init_scale: float = setting(1.0, "The hidden layers' initial weights are multiplied by this", 0, 100, (0.1, 0.3, 0.5, 1, 1.67, 3, 5, 10))
    embedding_scale: float = setting(1.0, "The standard deviation of the embeddings before training", 0, 100, (0.02, 0.1, 0.3, 1, 3))
    output_scale: float = setting(0.1, "The output layer's initial weights are multiplied by this. With a small value, the model starts by guessing evenly", 0, 100, (0, 0.1, 1, 3, 10))
    # fmt: on

    def __init__(self, settings: Mapping[str, Any]) -> None:
        vars(self).update(settings)

    @abstractmethod
    def module(self, vocab_size: int, boundary: int | None, pad: int) -> "nn.Module":
        """The plain model. `build` draws its weights."""

    @abstractmethod
    def size(self, vocab_size: int) -> Size: ...

    @abstractmethod
    def roles(self) -> Roles: ...

    def check(self) -> None:
        """Raise a ValueError, with a sentence, if these settings make no model."""
        if "norm" in self.uses and self.norm == "batch" and not self.windowed:
            raise ValueError(
                f"norm=batch would leak the future in a {self.name}, since its mean includes later tokens: use layer or none."
            )

    def narrow(self, items: bool) -> dict[str, Any]:
        """The settings, under AdamW, for a small list or a small running text. With none, a run is only shortened."""
        return {}

    def fitting(self, name: str, stops: Sequence[int]) -> list[int]:
        """The values that a slider of sizes can offer beside the other settings."""
        return list(stops)

    def departures(self, items: bool) -> list[str]:
        """Where the architecture is not the lectures', on a list of items or on running text."""
        return []

    def lags(self) -> list[list[int]]:
        """If it is a stack of causal convolutions: for each layer, how far back each of a node's inputs lies."""
        return []

    def diagram(self) -> Diagram | None:
        """How it is wired, for the Flow page. Without one, the wiring is read from a forward pass."""
        return None

    def reach(self, items: bool) -> int:
        """How many of the latest tokens a prediction needs."""
        return self.block_size

    @property
    def context_length(self) -> int:
        """How many tokens the model takes at once."""
        return self.block_size

    @property
    def lead_in(self) -> int:
        """The tokens that an evaluation reads before a row, so that the row's first targets have their context too."""
        return 0

    @property
    def overheard(self) -> int:
        """Further tokens before every row, which the model reads but predicts nothing for."""
        return 0

    def window(self, ids: Sequence[int], pad: int) -> list[int]:
        """What the model is given of some tokens: the latest, which for a window model are padded to a full window."""
        padding = [pad] * self.block_size if self.windowed else []
        return [*padding, *ids][-self.context_length :]

    def build(self, vocab_size: int, boundary: int | None = None, pad: int = 0, seed: int | None = 0) -> "nn.Module":
        """A new model, which carries its roles. With `seed=None` its weights are undrawn, for a snapshot to fill."""
        from charlm.families.weights import Undrawn, initialise

        with Undrawn():
            model = self.module(vocab_size, boundary, pad)
        vars(model)["roles"] = self.roles()
        if seed is not None:
            initialise(model, seed, self.init, self.init_scale, self.embedding_scale, self.output_scale)
            self.adjust({name: parameter.detach() for name, parameter in model.named_parameters()})
        return model

    def layer_classes(self) -> list[Any]:
        """The classes that its model is made of, from the whole down to its parts."""
        import torch

        with torch.device("meta"):  # no weights are needed
            return list(dict.fromkeys(type(layer) for layer in self.build(2, seed=None).modules()))

    def adjust(self, weights: Mapping[str, Any]) -> None:  # noqa: B027
        """Change the first weights in place, once they are drawn."""

    def threads(self) -> AbstractContextManager[None]:
        """For work on a model's layers outside its forward pass: the threads which that pass would have."""
        return nullcontext()

    def faster(self, model: Any) -> "nn.Module":
        """A copy on the same weights, for training, losses and sampling. It cannot be traced."""
        from charlm.fast.layers import faster

        return faster(model)

    def decoder(self, model: Any, start: Sequence[int], n: int, items: bool) -> "Decoder":
        """What gives the logits of `n` samples that go on from `start`. The model is a `faster` one."""
        from charlm.fast.decoding import WindowDecoder

        return WindowDecoder(model, start, n, self.reach(items), self.replayable)

    def rows_at_once(self, positions: int) -> int | None:
        """How many samples of this length its decoder takes together, if a whole pass is no measure of that."""
        return None

    def config(self, kind: type[C], **given: object) -> C:
        """A model's dataclass of arguments, filled from `given` and from the settings of the same names."""
        return kind(**{f.name: given[f.name] if f.name in given else getattr(self, f.name) for f in fields(kind)})

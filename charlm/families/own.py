"""The family of a model that the user wrote. Its size and roles are measured once, and stored with its settings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

from charlm.errors import CharlmError
from charlm.families.family import Family
from charlm.families.setting import Declared, setting
from charlm.families.size import Size
from charlm.own.code import Code, Keyword, Measured
from charlm.roles import Roles

if TYPE_CHECKING:
    from torch import nn

    from charlm.own.building import OwnModel


class Own(Family):
    name = "own"
    packs = False
    code: Code

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.code, self.block_size = settings["code"], settings["block_size"]
        self.keywords = {keyword.name: settings[keyword.name] for keyword in self.code.keywords}
        vars(self)["windowed"] = bool(self.code.measured and self.code.measured.windowed)

    @property
    def measured(self) -> Measured:
        if self.code.measured is None:
            raise CharlmError(f"{self.code.name} has not been run yet, so its size is not known.")
        return self.code.measured

    def size(self, vocab_size: int) -> Size:
        return Size(**self.measured.model_dump(exclude={"windowed", "roles"}))

    def roles(self) -> Roles:
        return self.measured.roles

    def module(self, vocab_size: int, boundary: int | None, pad: int) -> "nn.Module":
        return self.build(vocab_size)

    def build(self, vocab_size: int, boundary: int | None = None, pad: int = 0, seed: int | None = 0) -> "OwnModel":
        """The file draws its own first weights."""
        from charlm.own.building import build

        return build(self.code, vocab_size, self.block_size, pad, self.keywords, seed or 0)

    def faster(self, model: Any) -> "nn.Module":
        """No layer of a stranger is replaced."""
        return model


def declared_by(keywords: Sequence[Keyword], known: Declared) -> Declared:
    """The settings that a file's keywords make. One with the name of a known setting takes its help and its stops."""
    kind, scale = known["embedding_scale"]
    found = {"embedding_scale": (kind, replace(scale, when={"model": ()}))}  # the file draws its own weights
    for name, default, choices in ((each.name, each.default, each.choices) for each in keywords):
        kind = Literal[choices] if choices else type(default)
        if kind in (int, float) and name in known and known[name][0] is kind:
            found[name] = kind, setting(default, known[name][1].help, stops=known[name][1].stops)
        else:
            found[name] = (
                kind,
                setting(default, "An argument of the function build, in your model's file", stops=_around(default)),
            )
    return found


def _around(default: object) -> list[float]:
    if type(default) is int:
        return sorted({*(range(1, 9) if default <= 8 else ()), *(default * n // 4 for n in (1, 2, 3, 4, 6, 8, 16))})
    if type(default) is float:
        return sorted({default, *(float(f"{(default or 0.1) * n:.3g}") for n in (0.1, 0.3, 0.5, 1, 2, 3, 10))})
    return []

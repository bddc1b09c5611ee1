"""All settings together. Widgets, `--set`, validation and the reference table in the docs derive from here.

Each is declared once: those of the data and of training below, and those of a model by its family.
Stored runs hold all of them, so a new setting's default must be what runs did before it existed.
"""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, ClassVar, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model, model_serializer, model_validator

from charlm.errors import CharlmError
from charlm.families import FAMILIES
from charlm.families.family import Family
from charlm.families.own import Own, declared_by
from charlm.families.setting import Declared, Setting, declared, setting
from charlm.own.code import Code, Keyword


def _decades(first: int, last: int, mantissas: Sequence[float]) -> list[float]:
    return [float(f"{m}e{e}") for e in range(first, last) for m in mantissas] + [float(f"1e{last}")]


RATES = _decades(-5, 2, (1, 1.5, 2, 3, 4, 6, 8))
STEPS = [int(n) for n in _decades(1, 5, (1, 1.5, 2, 3, 5, 7))] + [200_000]
POWERS = [2**n for n in range(13)]


class _Tokens:
    # fmt: off
    tokenizer: Literal["char", "bpe", "gpt2"] = setting("char", "How the text is cut into tokens: into characters (char), into pieces learned from the corpus (bpe), or as GPT-2 cuts it (gpt2)")
    bpe_size: int = setting(512, "How many different tokens byte-pair encoding (BPE) may learn", 300, 8192, (300, 512, 1024, 2048, 4096), tokenizer=["bpe"])
    # fmt: on


class _Training:
    # fmt: off
    steps: int = setting(1000, "How long the model trains. In each step it reads one batch, and its weights change once", 1, 10_000_000, STEPS)
    batch_size: int = setting(32, "How many stretches of text the model reads in one step", 1, 1_000_000, POWERS)
    optimizer: Literal["sgd", "adamw", "muon", "kfac"] = setting("adamw", "The rule that turns gradients into changes of the weights. SGD is the plainest, and AdamW the usual one. Muon and K-FAC often need fewer steps: they train the matrices of Linear layers, and leave the other weights to AdamW")
    lr: float = setting(1e-3, "The learning rate: how far each step moves the weights", 1e-12, 1e12, RATES)
    adamw_ratio: float = setting(1.0, "The learning rate of the weights that Muon or K-FAC leaves to AdamW, as a multiple of lr", 0, 100, (0.1, 0.25, 0.5, 1, 2), optimizer=["muon", "kfac"])
    momentum: float = setting(0.0, "How much of the previous step's direction is carried into the next step", 0, 0.999, (0, 0.5, 0.7, 0.8, 0.9, 0.95), optimizer=["sgd", "muon", "kfac"])
    weight_decay: float = setting(0.0, "Works against memorising: each step shrinks the weight matrices by this share, times the learning rate. Muon and K-FAC shrink only the hidden layers' matrices", 0, 10, (0, 0.01, 0.03, 0.1, 0.3, 1))
    schedule: Literal["constant", "step", "linear", "cosine", "finder"] = setting("constant", "How the learning rate changes during the run. With linear or cosine it falls to 0, with step it drops to a tenth for the last quarter, and with finder it rises to lr from a 100,000th of that")
    warmup: int = setting(0, "How many steps the learning rate takes, at the start, to rise to its full value", 0, 1_000_000, (0, 5, 10, 30, 100, 300))
    replacement: bool = setting(False, "Draw each batch at random, as the lectures do. Otherwise training reads all examples in a shuffled order before it repeats one")
    keep: Literal["best", "last"] = setting("best", "Which weights are the run's result: those with the lowest validation loss, or those of the last step")
    precision: Literal["auto", "fp32"] = setting("auto", "With auto, training uses 16-bit numbers (bf16) on a device that is fast at them. With fp32 it always uses 32-bit numbers")
    # fmt: on


def _of_families() -> Declared:
    """Every family's settings, each marked with the families that it applies to."""
    shared = declared(Family)
    everything = {name: each for family in FAMILIES.values() for name, each in declared(family).items()}
    for name, (kind, declaration) in everything.items():
        users = [f.name for f in FAMILIES.values() if name in (f.uses if name in shared else declared(f))]
        if users:
            everything[name] = kind, replace(declaration, when={"model": users, **declaration.when})
    return everything


def _with_fields(base: type[BaseModel], settings: Declared) -> Any:
    fields: dict[str, Any] = {
        name: (kind, Field(each.default, description=each.help, ge=each.low, le=each.high))
        for name, (kind, each) in settings.items()
    }
    return create_model("Fields", __base__=base, **fields)


_family_names: Any = Literal[tuple(FAMILIES)]
_MODEL = {"model": (_family_names, setting("wavenet", "The kind of model")), **declared(_Tokens), **_of_families()}
TRAINING = declared(_Training)
_ALL = _MODEL | TRAINING


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class ModelSettings(_with_fields(_Frozen, _MODEL)):  # type: ignore[misc]
    """What is trained."""

    @property
    def family(self) -> Family:
        return FAMILIES[self.model](vars(self))

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        self.family.check()
        return self


class Settings(_with_fields(ModelSettings, TRAINING), ModelSettings):  # type: ignore[misc]
    """What is trained, and how."""

    declared: ClassVar[Declared] = _ALL

    @model_validator(mode="wrap")
    @classmethod
    def _with_keywords(cls, values: Any, validate: Any) -> Any:
        """Those of a user's own model have a class of their own, with a field for each keyword of its `build`."""
        if cls is Settings and isinstance(values, dict) and "code" in values:
            return _own_class(Code.model_validate(values["code"]).keywords).model_validate(values)
        return validate(values)

    @model_serializer
    def _all_fields(self) -> dict[str, Any]:
        return dict(vars(self))  # pydantic would write only those of the declared class

    @model_validator(mode="after")
    def _can_be_trained(self) -> Self:
        if self.applies("norm") and self.norm == "batch" and self.batch_size < 2:
            raise ValueError(
                "batch_size must be at least 2 with norm=batch, which takes its statistics over the batch."
            )
        return self

    def applies(self, name: str) -> bool:
        """Whether a setting has any effect beside the others."""
        if name == "tokenizer" and self.family.hears:
            return False
        return all(getattr(self, other) in values for other, values in use(name, self).when.items())

    def relevant(self) -> dict[str, Any]:
        """The settings that have an effect."""
        return {name: getattr(self, name) for name in self.declared if self.applies(name)}

    def changed(self, changes: Mapping[str, object], strict: bool = True) -> "Settings":
        """A copy with changes, which may be strings. If `strict`, a change that would have no effect is refused too."""
        for name in changes:
            use(name, self)
        try:
            result = self.model_validate({**vars(self), **changes})
        except ValidationError as error:
            raise CharlmError(_sentence(error, self)) from None
        for name in changes if strict else ():
            for other, values in use(name, self).when.items():
                harmless = (getattr(self, name), use(name, self).default)
                if getattr(result, other) not in values and getattr(result, name) not in harmless:
                    if other == "model" and (code := self.family.code):
                        raise CharlmError(f"{name} has no effect on {code.name}, whose build has no such keyword.")
                    raise CharlmError(f"{name} has no effect with {other}={getattr(result, other)}.")
        return result


class _OwnSettings(Settings):
    model: Literal["own"] = "own"
    code: Code

    @property
    def family(self) -> Family:
        return Own(vars(self))


# A run's options, and what a link to the Train page holds besides settings.
_OPTIONS = ("seed", "device", "data", "preset", "run", "step", "axis", "finder", "more", "talk", "slide")
_LIVE = ("live", "trials", "moved", "checked", "pins", "more_tab")


@lru_cache(maxsize=256)
def _own_class(keywords: tuple[Keyword, ...]) -> type[Settings]:
    taken = {*_OPTIONS, *_LIVE, *declared(_Tokens), *TRAINING, *dir(Settings), "model", "code", "block_size"}
    if clash := [keyword.name for keyword in keywords if keyword.name in taken or keyword.name.startswith("model_")]:
        raise ValueError(f"charlm uses the name {clash[0]} itself, so give that keyword of build another one.")
    own = declared_by(keywords, _ALL)
    result = _with_fields(_OwnSettings, own)
    result.declared = _ALL | own
    return result


def use(name: str, s: Settings | type[Settings] = Settings) -> Setting:
    """This and the next three also know the keywords of a user's own model, if they are given its settings."""
    if name not in s.declared:
        close = difflib.get_close_matches(name, s.declared, n=1)
        hint = f"did you mean {close[0]}?" if close else "`charlm settings` lists them."
        raise CharlmError(f"There is no setting {name!r}: {hint}")
    return s.declared[name][1]


def choices(name: str, s: Settings | type[Settings] = Settings) -> list[Any]:
    """The values that a control offers: all of them for a switch or a choice, the slider's stops for a number."""
    kind, declaration = s.declared[name]
    if kind is int or kind is float:
        return [kind(stop) for stop in declaration.stops]
    return [False, True] if kind is bool else list(get_args(kind))  # none for free text


def bounds(name: str, s: Settings | type[Settings] = Settings) -> tuple[float, float] | None:
    low, high = use(name, s).low, use(name, s).high
    return None if low is None or high is None else (low, high)


def allowed(name: str, s: Settings | type[Settings] = Settings) -> str:
    """A setting's values, in words."""
    if words := {int: "a whole number", float: "a number", str: "text"}.get(s.declared[name][0]):
        limits = bounds(name, s)
        return f"{words} from {limits[0]:,.10g} to {limits[1]:,.10g}" if limits else words
    *others, last = (str(choice).lower() if isinstance(choice, bool) else choice for choice in choices(name, s))
    return f"{', '.join(others)} or {last}"


def reference() -> list[dict[str, str]]:
    """A row for each setting, as `charlm settings` and the docs list them."""

    def where(name: str) -> str:
        return "; ".join(f"{other}: {', '.join(map(str, values))}" for other, values in use(name).when.items())

    fields = [(name, field) for name, field in Settings.model_fields.items() if use(name).when.get("model") != []]
    return [{"name": n, "values": allowed(n), "applies": where(n), "help": str(f.description)} for n, f in fields]


def _sentence(error: ValidationError, s: Settings) -> str:
    first = error.errors()[0]
    if not first["loc"]:
        return str(first["ctx"]["error"])
    return f"{first['loc'][0]} must be {allowed(str(first['loc'][0]), s)}, not {first['input']!r}."

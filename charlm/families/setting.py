"""How a setting is declared: its default, one line of help, its bounds, its slider's stops and where it applies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Setting:
    default: object
    help: str
    low: float | None
    high: float | None
    stops: Sequence[float]
    when: Mapping[str, Sequence[object]]  # other settings, and the values that they must have


Declared = dict[str, tuple[Any, Setting]]  # each setting's type and declaration


def setting(
    default: object,
    help: str,
    low: float | None = None,
    high: float | None = None,
    stops: Sequence[float] = (),
    **when: Sequence[object],
) -> Any:
    return Setting(default, help, low, high, stops, when)


def declared(owner: type) -> Declared:
    """The type and declaration of each setting of a class, its parents' first."""
    found = ((name, kind, vars(each).get(name)) for each in owner.__mro__[::-1] for name, kind in _annotations(each))
    return {name: (kind, value) for name, kind, value in found if isinstance(value, Setting)}


def _annotations(owner: type) -> list[tuple[str, Any]]:
    return list(getattr(owner, "__annotations__", {}).items())

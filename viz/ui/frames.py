"""The frames behind a chart's slider. The browser asks for them one by one, after the first picture is up."""

import secrets
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import plotly.graph_objects as go

# A session holds its own films, so they go when it does.
_films: "weakref.WeakValueDictionary[str, Film]" = weakref.WeakValueDictionary()


@dataclass
class Film:
    draw: Callable[[Any], go.Figure]
    values: Sequence[Any]
    labels: Sequence[str]
    label: str
    context: dict[str, str]  # the rest of the view when the film was made
    just_moved: bool = False  # the next rerun comes from this film's own slider
    token: str = field(default_factory=secrets.token_hex)

    def __post_init__(self) -> None:
        _films[self.token] = self

    def frame(self, index: int) -> str:
        return self.draw(self.values[index]).to_json()


def find(token: str) -> Film | None:
    return _films.get(token)

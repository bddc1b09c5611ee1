"""What a chart fetches without a rerun: the frames behind its slider, and the news of a run that trains."""

import json
import secrets
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import plotly.graph_objects as go

# A session holds its own films and feeds, so they go when it does.
films: "weakref.WeakValueDictionary[str, Film]" = weakref.WeakValueDictionary()
feeds: "weakref.WeakValueDictionary[str, Feed]" = weakref.WeakValueDictionary()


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
        films[self.token] = self

    def frame(self, index: int) -> str:
        return self.draw(self.values[index]).to_json()


@dataclass(frozen=True)
class News:
    figure: go.Figure
    html: dict[str, str]  # for the places on the page that `viz.ui.chart.place` made, by name
    last: bool  # the page reruns, and asks no more


@dataclass
class Feed:
    """A rerun makes the browser draw the whole page again, which would take a third of a core from the training."""

    fetch: Callable[[], News]
    token: str = field(default_factory=secrets.token_hex)

    def __post_init__(self) -> None:
        feeds[self.token] = self

    def latest(self) -> str:
        news = self.fetch()
        return (
            f'{{"figure": {news.figure.to_json()}, "html": {json.dumps(news.html)}, "last": {json.dumps(news.last)}}}'
        )

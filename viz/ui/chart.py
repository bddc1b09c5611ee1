"""The chart component: it updates in place, keeps its zoom, and can carry a slider that works during the drag."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import plotly
import plotly.graph_objects as go
import streamlit as st

from viz import theme
from viz.ui import controls, url
from viz.ui.component import mount
from viz.ui.frames import Feed, Film, News

T = TypeVar("T")

FRAME_BUDGET = 2_000_000  # bytes of the nearest frames that are fetched ahead; the others come on demand


@dataclass(frozen=True)
class Click:
    trace: int  # its place in `figure.data`
    x: Any  # on a heatmap, the column
    y: Any  # on a heatmap, the row
    custom: Any = None  # the point's `customdata`
    meta: Any = None  # the trace's `meta`


OnClick = Callable[[Click], object]


def chart(
    figure: go.Figure, key: str, *, height: int | None = None, reserve: int = 0, on_click: OnClick | None = None
) -> None:
    """Show a figure. With no `height` it reaches down to `reserve` pixels above the bottom of the window.

    `on_click` runs before the page does, so it can set controls with `url.update`.
    """
    _show(figure.to_json(), key, on_click, height=height, reserve=reserve)


def live_chart(news: News, key: str, fetch: Callable[[], News]) -> None:
    """Show `news`, and until it is the last, what `fetch` gives four or five times a second, on another thread."""
    feed = st.session_state[f"feed-{key}"] = None if news.last else Feed(fetch)
    _show(news.figure.to_json(), key, feed=feed.token if feed else None)


def place(news: News, name: str) -> None:
    """HTML that the page's live chart keeps up to date. Users' text in it must be escaped."""
    st.html(f'<div id="live-{name}">{news.html[name]}</div>')


def scrub(
    draw: Callable[[T], go.Figure],
    values: controls.Options[T],
    key: str,
    label: str,
    default: T | None = None,
    *,
    param: str | None = None,
    mark: T | None = None,
    on_click: OnClick | None = None,
) -> T:
    """A chart with a slider and a play button. Returns the value, which lives in the URL under `param` or `key`.

    The value `mark` has a tick and its label on the slider.

    Only `draw(value)` runs now. The other frames are drawn later and on another thread, so `draw` must
    not call Streamlit, nor read variables that the page goes on to change.
    """
    name = param or key
    value, labels = controls.choice(name, values, default)
    picture = draw(value).to_json()
    if not url.offer(name, label) or len(labels) == 1:
        _show(picture, key, on_click)
        return value

    # The browser keeps its frames for as long as the token stays the same: while only this slider moves.
    context = {k: v for k, v in url.view().params.items() if k != name} | {"": f"{url.view().page}/{key}"}
    films: dict[str, Film] = st.session_state.setdefault("films", {})
    film = films.get(key)
    if not (film and film.just_moved and film.context == context and film.values == list(labels)):
        film = films[key] = Film(draw, list(labels), list(labels.values()), label, context)
    film.just_moved = False

    def moved(to: str) -> None:
        film.just_moved = True
        url.update(**{name: to})
        url.view().cause = key

    slider = {
        "token": film.token,
        "label": label,
        "labels": film.labels,
        "values": [url.encode(option) for option in labels],
        "index": film.values.index(value),
        "mark": film.values.index(mark) if mark in film.values else None,
        "ahead": max(5, FRAME_BUDGET // len(picture)),
    }
    _show(picture, key, on_click, slider=slider, moved=moved)
    return value


def foresee(key: str, draw: Callable[..., go.Figure], **choices: tuple[controls.Options[Any], Any]) -> None:
    """Have the chart `key`, which comes next, follow a choice in a list or among buttons without waiting for the rerun.

    Each keyword is a control's key, with its options and its value. `draw(KEY=option)` must give just what the rerun
    will, under the rules of `scrub`.
    """
    films = url.view().passing.setdefault(f"foreseen-{key}", {})
    for name, (options, value) in choices.items():
        labels = controls.choice(name, options, value)[1]
        film = Film(partial(_draw_with, draw, name), list(labels), list(labels.values()), name, {})
        films[name] = film, film.values.index(value)


def foresee_press(key: str, button: str, draw: Callable[[], go.Figure]) -> None:
    """The same for a press of the button with this key."""
    film = Film(lambda _: draw(), [None], [button], button, {})
    url.view().passing.setdefault(f"foreseen-{key}", {})[button] = film, None


def _draw_with(draw: Callable[..., go.Figure], name: str, option: object) -> go.Figure:
    return draw(**{name: option})


def _show(
    picture: str,
    key: str,
    on_click: OnClick | None = None,
    *,
    height: int | None = None,
    reserve: int = 0,
    slider: dict[str, Any] | None = None,
    moved: Callable[[str], None] | None = None,
    feed: str | None = None,
) -> None:
    foreseen = st.session_state[f"foreseen-{key}"] = url.view().passing.pop(f"foreseen-{key}", {})  # keeps them alive
    options = {
        "name": f"{url.view().page}-{key}",
        "height": height,
        "reserve": reserve,
        "clickable": on_click is not None,
        "slider": slider,
        "feed": feed,
        "foreseen": {name: {"token": f.token, "labels": f.labels, "index": i} for name, (f, i) in foreseen.items()},
        "subject": _subject(picture, key),
        "dark": theme.DARK,
        "plotly": plotly.__version__,
    }

    def clicked(point: dict[str, Any]) -> None:
        if on_click:
            on_click(Click(**point))
            url.view().cause = key

    data = f'{{"options": {json.dumps(options)}, "figure": {picture}}}'
    mount("chart", key, data, clicked=clicked, moved=moved, ended=(lambda _: None) if feed else None)


def _subject(picture: str, key: str) -> int:
    """A number that rises, and so ends a zoom, when anything but the chart's own slider or a click in it changes it."""
    view, subjects = url.view(), st.session_state.setdefault("subjects", {})
    number, params, drawn = subjects.get(key, (0, view.params, None))
    number += view.params != params and hash(picture) != drawn and view.cause != key
    subjects[key] = number, dict(view.params), hash(picture)
    return number

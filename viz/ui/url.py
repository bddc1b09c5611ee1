"""The view: a page and its query parameters. What is on screen follows from it.

A user's action calls `update` or `go`, and gets one entry in the browser's history. Drawing only calls `pin`, which
gets none. `navigation.py` keeps the address bar and the view the same.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NoReturn, TypeVar

import streamlit as st

T = TypeVar("T")
Params = dict[str, str]

FOLLOWING = {"run": ("step",), "data": ()}  # choices that follow the user to other pages, and what each outdates
ON_STAGE = ("talk", "slide", "click")  # the parameters that say where a talk is


@dataclass
class View:
    page: str
    params: Params
    unchecked: set[str] = field(default_factory=set)  # parameters that came with a link, and that nothing has read yet
    inherited: Params = field(default_factory=dict)  # choices that followed the user here
    controls: dict[str, str] = field(default_factory=dict)  # parameter -> label, of the controls on the page
    shown: frozenset[str] | None = None  # while presenting, the controls that the slide keeps
    note: Callable[[str], object] = st.text
    cause: str | None = None  # the chart in which the last action was, if it was in one
    runs: Params = field(default_factory=dict)  # parameter -> the id of the run on screen, even where it says "latest"
    passing: dict[str, Any] = field(default_factory=dict)  # what no URL can hold, and goes when the user leaves


@dataclass
class Trail:
    """Where a browser tab is, and what it remembers of where it has been."""

    view: View
    visit: str = ""  # the browser's name for its last navigation: a link, Back or the clicker
    actions: int = 0  # since that visit
    left: dict[str, Params] = field(default_factory=dict)  # each page as it was left
    following: Params = field(default_factory=dict)
    implied: set[tuple[str, str]] = field(default_factory=set)  # values that were pinned, and that nobody chose

    def arrive(self, view: View) -> None:
        if "slide" not in self.view.params:
            self.left[self.view.page] = self.view.params
        self.view = view

    def act(self, params: Mapping[str, object]) -> None:
        view, before = self.view, dict(self.view.params)
        for key, value in params.items():
            view.unchecked.discard(key)
            _set(view.params, key, value)
            if value is not None:
                self.choose(key, encode(value))
        view.cause = None
        self.actions += view.params != before

    def choose(self, key: str, value: str) -> None:
        """A choice that follows the user replaces what other pages were left with, and what they assumed."""
        self.implied.discard((key, value))
        if key in FOLLOWING and self.following.get(key) != value:
            self.following[key] = value
            for page, params in self.left.items():
                outdated = () if params.get(key) == value else (key, *FOLLOWING[key])
                self.left[page] = {k: v for k, v in params.items() if k not in outdated and (k, v) not in self.implied}


def trail() -> Trail:
    return st.session_state["trail"]


def view() -> View:
    return trail().view


def linked(page: str, params: Mapping[str, str]) -> View:
    """The view that a link names."""
    return View(page, dict(params), unchecked=set(params))


def opened(page: str, params: Mapping[str, str]) -> Trail:
    """A new tab on a link."""
    return Trail(linked(page, params), following={key: params[key] for key in FOLLOWING if key in params})


def get(key: str, default: T, parse: Callable[[str], T] = str) -> T:  # type: ignore[assignment]
    """A parameter's value. One that `parse` rejects gives the default, with a note if it came from a link."""
    current = view()
    from_link = key in current.unchecked
    current.unchecked.discard(key)
    if key not in current.params:
        return default
    try:
        return parse(current.params[key])
    except (ValueError, LookupError):
        if from_link:
            current.note(f"The link's {key}={current.params[key][:40]} does not fit here, so the default is shown.")
        pin(**{key: None})
        return default


def flag(key: str, default: bool = False) -> bool:
    """A parameter that is true or false."""
    return get(key, default, {"true": True, "false": False}.__getitem__)


def chosen(key: str) -> str | None:
    """What the user or a link chose, here or on an earlier page. A default that was pinned does not count."""
    here = trail()
    value = here.view.params.get(key, here.view.inherited.get(key))
    return None if (key, value) in here.implied else value


def update(**params: object) -> None:
    """A user's action: set parameters, and with them their controls. None removes one. Call it in a callback."""
    trail().act(params)


def pin(**params: object) -> None:
    """While drawing: make the URL say what is on screen, such as which run is the latest. None removes a parameter."""
    here = trail()
    for key, value in params.items():
        before = chosen(key)
        if before is None and value is not None:
            here.implied.add((key, encode(value)))
        _set(here.view.params, key, value)
        for choices in (here.following, here.view.inherited):
            if key in choices and choices[key] == before:
                _set(choices, key, value)


def go(page: str, params: Mapping[str, object] | None = None, /, **more: object) -> NoReturn:
    """A user's action: open a page, such as "attention" or "train", with just these parameters."""
    here = trail()
    stage = {key: here.view.params.get(key) for key in ON_STAGE} if presenting() else {}  # the talk goes on
    given = {key: encode(value) for key, value in {**stage, **(params or {}), **more}.items() if value is not None}
    here.arrive(linked(page, given))
    if "slide" not in given:
        for key, value in given.items():
            here.choose(key, value)
        here.view.inherited = dict(here.following)
    here.actions += 1
    st.rerun()


def encode(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.12g}"
    if isinstance(value, list | tuple):
        return ",".join(map(encode, value))
    return str(value)


def offer(key: str, label: str) -> bool:
    """Announce a control, and learn whether to draw it: a slide keeps only the controls that it names."""
    current = view()
    current.controls[key] = label
    return current.shown is None or key in current.shown


def presenting() -> bool:
    return view().shown is not None


def _set(params: Params, key: str, value: object) -> None:
    if value is None:
        params.pop(key, None)
    else:
        params[key] = encode(value)

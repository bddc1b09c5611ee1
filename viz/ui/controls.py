"""Controls whose value lives in the URL, under their key. Further options go to the Streamlit widget."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from charlm.errors import CharlmError
from viz.ui import url

T = TypeVar("T")
N = TypeVar("N", int, float)

Options = Iterable[T] | Mapping[T, str]  # a mapping gives each option its label
REPEAT_SECONDS = 2


def row(gap: Literal["small", "medium"] = "medium") -> DeltaGenerator:
    """One line of controls: `with row(): ...`. Sliders, lists and text boxes share the spare width."""
    return st.container(horizontal=True, vertical_alignment="bottom", gap=gap)


def more() -> DeltaGenerator:
    """A popover for the controls that need not be in sight. A slide shows those that it names in its place."""
    if url.presenting():
        return st.container(horizontal=True, vertical_alignment="bottom", gap="medium", key="unfolded")
    return st.popover("More", icon=":material/tune:")


def slider(label: str, key: str, low: N, high: N, default: N, step: N | None = None, **widget: Any) -> N:
    value = url.get(key, default, _within(low, high))
    if low == high:
        return low
    return bind(st.slider, label, key, value, value=value, min_value=low, max_value=high, step=step, **widget)


def number(label: str, key: str, low: N, high: N, default: N, step: N | None = None, **widget: Any) -> N:
    value = url.get(key, default, _within(low, high))
    return bind(st.number_input, label, key, value, value=value, min_value=low, max_value=high, step=step, **widget)


def select_slider(label: str, key: str, options: Options[T], default: T | None = None, **widget: Any) -> T:
    """A slider over just these values."""
    value, labels = choice(key, options, default)
    if len(labels) == 1:
        return value
    return bind(st.select_slider, label, key, value, value=value, **listing(labels), **widget)


def select(label: str, key: str, options: Options[T], default: T | None = None, **widget: Any) -> T:
    """A drop-down list. Its labels are plain text, so it suits users' names."""
    value, labels = choice(key, options, default)
    return bind(st.selectbox, label, key, value, index=list(labels).index(value), **listing(labels), **widget)


def segmented(label: str, key: str, options: Options[T], default: T | None = None, **widget: Any) -> T:
    """A row of buttons of which one is down. Its labels are Markdown."""
    value, labels = choice(key, options, default)
    return bind(st.segmented_control, label, key, value, default=value, required=True, **listing(labels), **widget)


def multiselect(label: str, key: str, options: Options[T], default: Sequence[T] = (), **widget: Any) -> list[T]:
    """Several options, joined by commas in the URL. Those that no longer exist are left out, with a note."""
    labels = _labels(options)
    known = {url.encode(option): option for option in labels}
    from_link = key in url.view().unchecked
    asked = [part for part in dict.fromkeys(url.get(key, url.encode(list(default))).split(",")) if part]
    value = [known[part] for part in asked if part in known]
    if from_link and len(value) < len(asked):
        url.view().note(f"{len(asked) - len(value)} of the link's {key} cannot be found here, and are left out.")
    return bind(st.multiselect, label, key, value, default=value, **listing(labels), **widget)


def toggle(label: str, key: str, default: bool = False, **widget: Any) -> bool:
    value = url.flag(key, default)
    return bind(st.toggle, label, key, value, value=value, **widget)


def details(which: str) -> bool:
    """The switch that takes notation out of a picture, for listeners who have not learned it."""
    return toggle("Details", "details", True, help=f"{which}. Switch it off for listeners who need none")


def text(label: str, key: str, default: str = "", *, lines: int = 1, limit: int = 2000, **widget: Any) -> str:
    """A text box; with more than one line it takes newlines too."""

    def parse(given: str) -> str:
        if len(given) > limit:
            raise ValueError(given)
        return given

    value = url.get(key, default, parse)
    if lines > 1 or "\n" in value:  # a one-line box would drop the newlines
        return bind(st.text_area, label, key, value, value=value, max_chars=limit, height=46 + 24 * lines, **widget)
    return bind(st.text_input, label, key, value, value=value, max_chars=limit, **widget)


def choice(key: str, options: Options[T], default: T | None = None) -> tuple[T, dict[T, str]]:
    """The option that the URL names (else the default, else the first), and every option's label."""
    labels = _labels(options)
    known = {url.encode(option): option for option in labels}
    fallback = default if default is not None and default in labels else next(iter(labels))
    return url.get(key, fallback, known.__getitem__), labels


def _labels(options: Options[T]) -> dict[T, str]:
    return dict(options) if isinstance(options, Mapping) else {option: url.encode(option) for option in options}


def listing(labels: dict[T, str]) -> dict[str, Any]:
    return {"options": list(labels), "format_func": lambda option: labels.get(option, str(option))}


def _within(low: N, high: N) -> Callable[[str], N]:
    def parse(given: str) -> N:
        value = type(low)(given)
        if not low <= value <= high:
            raise ValueError(given)
        return value

    return parse


@dataclass
class _Widget:
    """What the browser's widget is known to show."""

    value: object
    label: object
    stops: object
    generation: int = 0


def bind(
    draw: Callable[..., Any],
    label: str,
    key: str,
    current: T,
    /,
    on_change: Callable[[], object] | None = None,
    **widget: Any,
) -> T:
    """Draw a widget that shows `current` and writes its changes to the URL, and then calls `on_change`.

    The browser reports every widget's value with each request, and one in a closed popover never hears of a new
    value. So a widget is never set. When anything else changes its value, a new widget takes its place.
    """
    if not url.offer(key, label):
        return current
    page = url.view().page
    words = widget["format_func"](current) if draw is st.selectbox else None  # the box keeps its first label
    stops = widget["options"] if draw is st.select_slider else None  # a slider goes by their positions
    known = st.session_state.setdefault("widgets", {}).setdefault(key, _Widget(current, words, stops))

    def name() -> str:
        return f"url-{key}" + " " * (known.generation % 64)  # spaces leave the CSS class, `st-key-url-KEY`, alone

    outdated = (known.value, known.label, known.stops) != (current, words, stops)
    if outdated or st.session_state.get(name(), current) != current:
        known.value, known.label, known.stops, known.generation = current, words, stops, known.generation + 1

    def changed(own: str = name()) -> None:
        if own != name() or page != url.view().page or st.session_state[own] == known.value:
            return  # from a widget that has been replaced
        known.value = st.session_state[own]
        known.label = known.label and widget["format_func"](known.value)
        url.update(**{key: known.value})
        if on_change:
            on_change()

    draw(label, key=name(), on_change=changed, **widget)
    return current


@dataclass
class _Start:
    lock: threading.Lock = field(default_factory=threading.Lock)
    time: float = 0
    params: url.Params | None = None  # the view that it led to


def start_button(label: str, key: str, start: Callable[[], Mapping[str, object]], **button: Any) -> None:
    """A button that starts work, and only once for a double click. `start` returns the parameters that show the work.

    `start` must not call Streamlit or `url`: the second click would cut it short there.
    """
    trail, last = url.trail(), st.session_state.setdefault(f"start-{key}", _Start())
    if not st.button(label, key=key, **button) and not trail.view.passing.pop(f"press-{key}", False):  # by a clicker
        return
    try:
        with last.lock:
            if last.params != trail.view.params or time.monotonic() - last.time > REPEAT_SECONDS:
                trail.act(start())
                last.time, last.params = time.monotonic(), dict(trail.view.params)
    except CharlmError as refusal:
        trail.view.note(str(refusal))
    else:
        st.rerun()

"""The view: the query parameters that say what a page shows.

The session keeps the view and mirrors it to the address bar. Reading it back from the browser on each
rerun would lose a change whenever the next request set out before the browser had heard of it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NoReturn, TypeVar

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from charlm import paths

T = TypeVar("T")


@dataclass
class View:
    page: str
    params: dict[str, str]
    unchecked: set[str]  # parameters that came with the link, and that no control has read yet
    controls: dict[str, str] = field(default_factory=dict)  # parameter -> label, of the controls on the page
    shown: frozenset[str] | None = None  # while presenting, the controls that the slide keeps
    note: Callable[[str], object] = st.text


def view() -> View:
    return st.session_state["view"]


def begin(page: str) -> View:
    """Start a full run of a page. A new page, a new session and the back button take the browser's word."""
    context = get_script_run_ctx()
    known = st.session_state.get("view")
    if known is None or known.page != page or (context and context.is_history_navigation):
        _arrive(page, st.query_params.to_dict())
    _publish()
    return view()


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
        update(**{key: None})
        return default


def update(**params: object) -> None:
    """Set parameters, and with them their controls; None removes one. Call it in a callback, or above the controls."""
    current = view()
    for key, value in params.items():
        current.unchecked.discard(key)
        if value is None:
            current.params.pop(key, None)
        else:
            current.params[key] = encode(value)
    _publish()


def go(page: str, params: Mapping[str, object] | None = None, /, **more: object) -> NoReturn:
    """Open a page, such as "attention" or "train", with just these parameters. Not for callbacks."""
    stage = {key: view().params.get(key) for key in ("talk", "slide")} if presenting() else {}  # the talk goes on
    given = {key: encode(value) for key, value in {**stage, **(params or {}), **more}.items() if value is not None}
    _arrive(page, given)
    st.switch_page(paths.app_root() / "pages" / page / "page.py", query_params=given)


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


def _arrive(page: str, params: dict[str, str]) -> None:
    st.session_state["view"] = View(page, params, unchecked=set(params))


def _publish() -> None:
    if st.query_params.to_dict() != view().params:
        st.query_params.from_dict(view().params)

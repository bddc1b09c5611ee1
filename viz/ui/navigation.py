"""The links to the pages, and the address bar: the browser says where it has gone, and hears where the view is.

Streamlit's own navigation and `st.query_params` are not used to write. They add a history entry for each change, and
two for a change of page.
"""

import html
import itertools
import json
from collections.abc import Sequence
from urllib.parse import parse_qsl, urlencode, urlsplit

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from viz.ui import url
from viz.ui.component import mount

HOME = "train"  # the page at `/`

_messages = itertools.count(1)


def begin() -> url.View:
    """The view of this run: the session's, unless the session is new or the browser has gone elsewhere."""
    if "trail" not in st.session_state:
        st.session_state["trail"] = url.opened(_page(st.context.url or ""), st.query_params.to_dict())
    trail = url.trail()
    if visit := _new_visit():
        page, params = _page(visit["address"]), dict(parse_qsl(urlsplit(visit["address"]).query, True))
        trail.arrive(url.linked(page, params))
        if visit["resume"]:
            trail.view = url.View(page, dict(trail.left.get(page, {})), inherited=dict(trail.following))
        trail.visit, trail.actions = visit["id"], 0
    return trail.view


def bar(pages: Sequence[str]) -> DeltaGenerator:
    """Draw the links, and tell the browser the address. Returns the place for `finish`."""
    here = url.view().page
    links = (f'<a href="{_path(page)}"{" aria-current=page" * (page == here)}>{page.title()}</a>' for page in pages)
    with (place := st.container(key="navigation", gap=None)):
        mount("navigation", "bar", {}, visit=lambda _: None)
        _publish("begun")
        st.html(f'<nav class="pages" aria-label="Pages">{"".join(links)}</nav>')
    if _new_visit():  # a new session of an open tab hears of it only now
        st.rerun()
    return place


def finish(place: DeltaGenerator) -> None:
    """Tell the browser the address again, now with what the page has pinned."""
    with place:
        _publish("drawn")


def address(view: url.View) -> str:
    return _path(view.page) + (f"?{urlencode(view.params)}" if view.params else "")


def _publish(phase: str) -> None:
    """As plain HTML, which the browser has as soon as the page. A component hears of new data only some time later."""
    trail = url.trail()
    state = {"visit": trail.visit, "actions": trail.actions, "address": address(trail.view)}
    message = json.dumps(state | {"phase": phase, "number": next(_messages)})
    st.html(f'<i data-view="{html.escape(message)}"></i>')


def _new_visit() -> dict | None:
    """It is the component's state and not an event, which Streamlit drops when the next request overtakes it."""
    visit = st.session_state.get("navigation-bar", {}).get("visit")
    return visit if visit and visit["id"] != url.trail().visit else None


def _page(link: str) -> str:
    return urlsplit(link).path.strip("/") or HOME


def _path(page: str) -> str:
    return "/" if page == HOME else f"/{page}"

"""Mounting the JavaScript files of this folder as Streamlit components."""

import functools
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import streamlit as st

# Files of functions that a component calls.
HELPERS = {"chart": ("../legible.js", "save.js", "player.js", "foresee.js"), "navigation": ("input.js",)}


@functools.cache
def asset(name: str, beside: str = __file__) -> str:
    return (Path(beside).parent / name).read_text(encoding="utf-8")


def mount(name: str, key: str, data: str | Mapping[str, Any], **events: Callable[[Any], object] | None) -> None:
    """Show `name`.js with `data` (JSON, or a mapping to make it from). Each event's callback gets its value."""
    state = f"{name}-{key}"

    def listener(event: str, callback: Callable[[Any], object]) -> Callable[[], object]:
        def heard() -> None:
            if (value := st.session_state.get(state, {}).get(event)) is not None:  # else the component has gone
                callback(value)

        return heard

    listeners: dict[str, Any] = {f"on_{event}_change": listener(event, call) for event, call in events.items() if call}
    source = "\n".join(map(asset, (*HELPERS.get(name, ()), f"{name}.js")))
    # Registered on each use, since a registration lasts only as long as one Streamlit runtime.
    component = st.components.v2.component(f"charlm_{name}", js=source, isolate_styles=False)
    # As bytes, Streamlit passes the data on without searching it for data frames, which would import pandas.
    component(key=state, data=(data if isinstance(data, str) else json.dumps(data)).encode(), **listeners)

"""The Preset list: the user's own files, which are only parsed here, and then the built-in presets."""

import streamlit as st

from charlm.errors import CharlmError
from charlm.own import files
from charlm.presets import Preset, find_preset
from viz.ui import controls, settings, url


def pick_preset() -> tuple[str, Preset]:
    """What `plan` knows the preset by, and the preset as it is now."""
    sources = settings.preset_sources()
    labels = {name: name for name in sources}
    if version := files.VERSION.fullmatch(url.get("preset", "")):  # from "Train again with changes"
        labels[version[0]] = f"{version[1]}, as stored"

    def reset() -> None:
        settings.reset(*shown)

    shown: list[str] = []
    name = controls.select("Preset", "preset", labels, settings.DEFAULT_PRESET, width=210, on_change=reset)
    try:
        preset = find_preset(source := sources.get(name, name))
    except CharlmError:
        st.button("Train", key="train", type="primary", icon=":material/play_arrow:")  # once the file is put right
        raise
    shown += preset.settings.declared
    return source, preset

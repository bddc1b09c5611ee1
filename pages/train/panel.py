"""The settings: the pinned ones in the row at the top, and all others under More, beside the chart."""

import streamlit as st

from charlm.config import TRAINING, Settings
from pages.train.choice import Setup, devices
from viz.terms import TERMS
from viz.ui import controls, settings, url

PINNED = "steps,lr,block_size"
GROUPS = {"model": "Model", "training": "Training", "advanced": "Advanced"}
ADVANCED = {"adamw_ratio", "token_mix", "local_attention", "precision", "replacement"}
ADVANCED |= {"init", "init_scale", "embedding_scale", "output_scale", "norm_bias"}
MOST_SEED = 2**53 - 1  # what a browser can count to


def is_open() -> bool:
    return not url.presenting() and url.flag("more")


def in_sight(setup: Setup, current: Settings) -> None:
    """The pinned controls, and the button for the rest. A slide shows those that it names."""
    names = setup.names(current)
    for name in dict.fromkeys([*_pins(), *names] if url.presenting() else _pins()):
        if name in names:
            _control(setup, current, name)
    if not url.presenting():
        icon, toggled = f":material/{'close' if is_open() else 'tune'}:", {"more": None if is_open() else True}
        st.button("More", icon=icon, key="more", on_click=url.update, kwargs=toggled)


def show(setup: Setup, current: Settings) -> None:
    names = setup.names(current)
    groups = {group: label for group, label in GROUPS.items() if group != "model" or not setup.parent}
    with st.container(key="settings", gap="small"):
        with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
            group = controls.segmented("Settings", "more_tab", groups, label_visibility="collapsed")
            st.button("Reset", type="tertiary", on_click=settings.reset, args=[*names], disabled=not setup.changes)
        with st.container(key="group"):
            for name in sorted(names, key=lambda name: not name.startswith("n_")):  # the sizes first
                if _group(name) == group and name not in _pins():
                    _control(setup, current, name)
            if group == "training":
                controls.number("Seed", "seed", 0, MOST_SEED, 0, help=TERMS["seed"])
            elif group == "advanced":
                controls.select("Device", "device", devices(), help="auto takes an NVIDIA GPU (cuda) if there is one")


def _pins() -> list[str]:
    return [name for name in url.get("pins", PINNED).split(",") if name]


def _group(name: str) -> str:
    return "advanced" if name in ADVANCED else "training" if name in TRAINING else "model"


def _control(setup: Setup, current: Settings, name: str) -> None:
    def moved() -> None:
        if url.get("live", "") == "true":
            url.update(moved=name)

    if url.presenting():
        settings.control(current, name, setup.start.settings, moved)
        return
    pins = _pins()
    with st.container(key=f"setting-{name}", gap=None):
        settings.control(current, name, setup.start.settings, moved)
        if is_open():
            others = [pin for pin in pins if pin != name]
            label, icon, then = ("Unpin", "keep_off", others) if name in pins else ("Pin", "keep", [*pins, name])
            button = {"icon": f":material/{icon}:", "key": f"icon-pin-{name}", "kwargs": {"pins": then}}
            st.button(f"{label} `{name}`", type="tertiary", on_click=url.update, **button)  # type: ignore[arg-type]

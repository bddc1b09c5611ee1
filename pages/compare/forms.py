"""The controls that choose a ladder or a sweep."""

from collections.abc import Callable

import streamlit as st

from charlm import presets
from charlm.config import Settings, use
from charlm.data.sources import SOURCES, load_corpus
from charlm.errors import CharlmError
from charlm.experiments import ladders, sweeps
from charlm.experiments.design import Design
from charlm.runs import store
from charlm.runs.worker import worker
from pages.compare.progress import play, start_button
from viz.ui import controls, page, settings, url
from viz.ui.corpus import DEFAULT, pick_corpus

MOST_SEEDS = 10
MOST_STARTING_RUNS = 20
OFFLINE_TEXT = "python-docs"
NOTHING = "nothing"


def ladder_form() -> str:
    """Returns the chosen ladder's name."""
    with controls.row():
        titles = {name: ladder.title for name, ladder in ladders.LADDERS.items()}
        name = controls.select(
            "Ladder", "ladder", titles, width=320, label_visibility="collapsed", on_change=_forget("result", "repeats")
        )
        ladder, button = ladders.LADDERS[name], st.container(width="content")
        data = ladder.data if SOURCES[ladder.data].available or not ladder.steps else OFFLINE_TEXT
        with controls.more():
            seeds = controls.slider("Seeds", "repeats", 1, MOST_SEEDS, ladder.seeds)
            device = _device()
            corpus = pick_corpus() if controls.toggle(f"Other data than {data}", "other") else None
    with button:
        if corpus or SOURCES[data].available:
            start_button(ladders.ladder(name, corpus or load_corpus(data), seeds, device), "result")
        else:
            play(
                f"Download {data}, and train", lambda: ladders.ladder(name, load_corpus(data), seeds, device), "result"
            )
    return name


def sweep_form() -> bool:
    """Returns whether two settings are to be drawn as lines."""
    with st.container(horizontal=True, vertical_alignment="bottom", wrap=False):
        runs = {run.id: run for run in store.list_runs()[:MOST_STARTING_RUNS]}
        sources = settings.preset_sources()
        bases = {name: name for name in sources} | {id: f"run {run.name}" for id, run in runs.items()}
        base = controls.select("Start from", "from", bases, "mlp", width=135, on_change=_forget("values", "values2"))
        run = runs.get(base)
        preset, changes = (
            presets.as_changes(run.record.preset, run.settings, run.data.may_be_small) if run else (sources[base], {})
        )
        s = run.settings if run else presets.find_preset(preset).settings
        names = [name for name in s.declared if s.applies(name) and name != "model"]
        typed = _axis(s, "Vary", "", names, "lr")
        others = [NOTHING, *(name for name in names if name not in typed)]
        typed |= _axis(s, "And", "2", others, "n_hidden" if s.family.windowed else NOTHING)
        seeds = controls.number("Seeds", "seeds", 1, MOST_SEEDS, 2, width=56)
        button = st.container(width="content")
        with controls.more():
            corpus = None if run else pick_corpus()
            steps = controls.number("Steps of each run (0: as in Start from)", "steps", 0, 10_000_000, 0, step=100)
            device = _device()
            lines = controls.toggle("Draw two settings as lines", "lines")
    shared = {
        name: value for name, value in (changes | ({"steps": steps} if steps else {})).items() if name not in typed
    }

    def planned(run_code: bool = False) -> Design:
        grid = {name: sweeps.parse_values(values) for name, values in typed.items()}
        return sweeps.sweep(preset, corpus or runs[base].dataset().corpus, grid, seeds, shared, device, run_code)

    if s.family.code:  # what it costs is not known before its code has run
        with button:
            play("Start the sweep", lambda: planned(run_code=True), "sweep")
        return lines
    try:
        design = planned()
        if corpus and corpus.source != DEFAULT:
            page.note(f"The next sweep trains on {corpus.name}. More has the other data.")
        if invalid := [point for point, plan in design.points if not plan]:
            page.note(f"{len(invalid)} of {len(design.points)} points will be left out: {invalid[0].problem}")
    except CharlmError as error:
        design = None
        page.note(str(error))
    with button:
        start_button(design, "sweep")
    return lines


def _axis(s: Settings, label: str, suffix: str, names: list[str], default: str) -> dict[str, str]:
    name = controls.select(label, f"vary{suffix}", names, default, width=125, on_change=_forget(f"values{suffix}"))
    if name == NOTHING:
        return {}
    about = use(name, s).help
    values = controls.text(
        "Values",
        f"values{suffix}",
        ", ".join(sweeps.suggest(s, name)),
        limit=400,
        help=f"{about}. Join the values with commas.",
    )
    return {name: values}


def _device() -> str:
    devices = worker().devices  # None until the worker is warm
    device = controls.segmented("Device", "device", ["auto", *(devices or ["cpu", "cuda", "mps"])])
    return "cpu" if devices == ["cpu"] else device  # asking torch here would delay the picture


def _forget(*keys: str) -> Callable[[], None]:
    return lambda: url.update(**dict.fromkeys(keys))

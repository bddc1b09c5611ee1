"""The Sweeps tab. The picture belongs to the controls: it is their sweep, or the empty frame of one not yet trained."""

from collections.abc import Callable

import plotly.graph_objects as go
import streamlit as st

from charlm import presets
from charlm.config import Settings, use
from charlm.errors import CharlmError
from charlm.experiments import store as experiments
from charlm.experiments import sweeps
from charlm.experiments.design import Design
from charlm.experiments.record import Experiment
from charlm.runs import store
from pages.compare import progress
from pages.compare.forms import MOST_SEEDS, pick_device
from viz.sweep import sweep
from viz.ui import controls, page, settings, url
from viz.ui.corpus import DEFAULT, data_key, pick_corpus

MOST_STARTING_RUNS = 20
NOTHING = "nothing"
FORM = ("from", "vary", "values", "vary2", "values2", "seeds", "steps")


def show() -> None:
    known = {one.id: one for one in experiments.listed("sweep")}
    asked = url.get("sweep", None, known.__getitem__)
    _fill_in(asked)
    design, plain, lines = _form()
    own = asked or next((one for one in known.values() if design and _is_of(one, design, plain)), None)
    _fill_in(own)

    def draw(one: Experiment) -> go.Figure:
        return sweep(one, lines, None if one.cells else ("Not trained yet", f"{one.title}. The blue button starts it."))

    def chosen() -> None:
        if one := known.get(url.get("sweep", "")):
            url.update(**_form_of(one))

    if first := own or (design and design.outline()):
        progress.watch([first, *(one for one in known.values() if one is not own)], "sweep", draw, chosen)


def _form() -> tuple[Design | None, bool, bool]:
    """The sweep that the controls make, whether it leaves its preset as that is, and whether to draw lines."""
    with st.container(horizontal=True, vertical_alignment="bottom", wrap=False):
        runs = {run.id: run for run in store.list_runs()[:MOST_STARTING_RUNS] if not run.record.parent}
        sources = settings.preset_sources()
        bases = {name: name for name in sources} | {id: f"run {run.name}" for id, run in runs.items()}
        base = controls.select("Start from", "from", bases, "mlp", width=135, on_change=_forget("values", "values2"))
        run = runs.get(base)
        preset, changes = (
            presets.as_changes(run.record.preset, run.settings, run.data.may_be_small) if run else (sources[base], {})
        )
        s = run.settings if run else presets.find_preset(preset).settings
        names = [name for name in s.declared if s.applies(name) and name not in ("model", "levels")]
        typed = _axis(s, "Vary", "", names, "lr")
        others = [NOTHING, *(name for name in names if name not in typed)]
        typed |= _axis(s, "And", "2", others, "n_hidden" if s.family.windowed else NOTHING)
        seeds = controls.number("Seeds", "seeds", 1, MOST_SEEDS, 2, width=56, on_change=_forget())
        button = st.container(width="content")
        with controls.more():
            corpus = None if run else pick_corpus(on_change=_forget(), sound=s.family.hears)
            label = "Steps of each run (0 leaves them unchanged)"
            steps = controls.number(label, "steps", 0, 10_000_000, 0, step=100, on_change=_forget())
            device = pick_device()
            lines = controls.toggle("Draw two settings as lines", "lines")
    given = changes | ({"steps": steps} if steps else {})
    shared = {name: value for name, value in given.items() if name not in typed}

    def planned(run_code: bool = False) -> Design:
        grid = {name: sweeps.parse_values(values) for name, values in typed.items()}
        return sweeps.sweep(preset, corpus or runs[base].dataset().corpus, grid, seeds, shared, device, run_code)

    if s.family.code:  # what it costs is not known before its code has run
        with button:
            progress.play("Start the sweep", lambda: planned(run_code=True), "sweep")
        return None, False, lines
    try:
        design = planned()
        if corpus and corpus.source != DEFAULT:
            page.note(f"This sweep trains on {corpus.name}. More has the other data.")
        if invalid := [point for point, plan in design.points if not plan]:
            page.note(f"{len(invalid)} of {len(design.points)} combinations will be left out: {invalid[0].problem}")
    except CharlmError as error:
        design = None
        page.note(str(error))
    with button:
        progress.start_button(design, "sweep")
    return design, not shared, lines


def _axis(s: Settings, label: str, suffix: str, names: list[str], default: str) -> dict[str, str]:
    name = controls.select(label, f"vary{suffix}", names, default, width=125, on_change=_forget(f"values{suffix}"))
    if name == NOTHING:
        return {}
    usual, help = ", ".join(sweeps.suggest(s, name)), f"{use(name, s).help}. Join the values with commas."
    return {name: controls.text("Values", f"values{suffix}", usual, limit=400, help=help, on_change=_forget())}


def _is_of(experiment: Experiment, design: Design, plain: bool) -> bool:
    if not experiment.example:
        return experiment.design == design.hash
    facts = experiment.title, experiment.axes, len(experiment.points[0].cells), experiment.data
    return plain and facts == (design.title, design.axes, design.seeds, design.corpus.source)


def _fill_in(experiment: Experiment | None) -> None:
    """A link that names only a sweep gets its controls. The example's are the defaults."""
    if experiment and not experiment.example and not url.view().params.keys() & FORM:
        url.pin(**_form_of(experiment))


def _form_of(experiment: Experiment) -> dict[str, object]:
    """The controls' values for a sweep that exists."""
    (vary, values), (vary2, values2), *_ = *experiment.axes.items(), (NOTHING, [])
    first = next((point for point in experiment.points if point.cells), experiment.points[0])
    usual = presets.PRESETS[experiment.recipe].settings.steps if experiment.recipe in presets.PRESETS else None
    steps = first.settings.steps if first.settings and "steps" not in experiment.axes else usual
    form = experiment.recipe, vary, ", ".join(values), vary2, ", ".join(values2) or None, len(first.cells)
    data = data_key(experiment.corpus) if experiment.corpus else experiment.data
    return dict(zip(FORM, (*form, None if steps == usual else steps), strict=True)) | {"data": data}


def _forget(*keys: str) -> Callable[[], None]:
    """Another sweep than the one on show is wanted now."""
    return lambda: url.update(**dict.fromkeys(("sweep", *keys)))

"""Choosing a run and a step, in the same way on every page."""

from collections.abc import Callable, Sequence
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from charlm import paths
from charlm.errors import CharlmError
from charlm.runs import pulled, store
from charlm.runs.inspectable import Inspectable
from charlm.runs.run import Run
from viz.ui import controls, page, pretrained, url
from viz.ui.chart import OnClick, scrub
from viz.ui.corpus import data_key

LATEST = "latest"
EXAMPLE = "names-transformer"


def select_run(run_id: str) -> None:
    """Make this the selected run, here and on the pages visited next."""
    url.update(run=run_id, step=None)


def selected_run() -> str:
    """What the user chose, here or on an earlier page; else "latest"."""
    return url.chosen("run") or LATEST


def run_label(run: Inspectable) -> str:
    return run.label


def hears(run: Inspectable) -> bool:
    """Whether it is a model of sound."""
    return run.data is not None and run.data.kind == "sound"


def example_run(name: str) -> Run:
    """A shipped run, even if the user has one of the same name."""
    return Run(paths.bundled() / "examples" / name)


def pick_run(
    accepts: Callable[[Run], bool] | None = None, needs: str = "a transformer", example: str = EXAMPLE, **options: Any
) -> Run:
    """As `pick_model`, for a view that needs a run's training, and so offers no pretrained model."""
    return _pick([], accepts, needs, example, **options)


def pick_model(
    accepts: Callable[[Inspectable], bool] | None = None,
    needs: str = "a transformer",
    example: str = EXAMPLE,
    **options: Any,
) -> Inspectable:
    """The list of runs and pretrained models, and the one to show. `needs` puts `accepts` in words."""
    if "key" not in options:
        pretrained.offer()
    models = pulled.listed()
    run = _pick(models, accepts, needs, example, **options)
    if run in models:
        with page.slots().notes, st.spinner(f"Loading {page.literal(run.name)}"):
            _ = run.tokenizer.labels, run.shared_model()
    return run


def _pick(
    models: Sequence[Inspectable],
    accepts: Callable[[Any], bool] | None,
    needs: str,
    example: str,
    *,
    key: str = "run",
    label: str = "Run",
    unstarted: bool = False,
    opens_on_example: bool = False,
    sound: bool = False,
    named: bool = True,
    **widget: Any,
) -> Any:
    """Those on offer have a snapshot, and pass `accepts`.

    Only the key "run" follows the user from page to page. Another key gives a page a second run, whose step
    is `KEY_step`.
    With `unstarted`, the run may have no snapshot yet, or code that is not trusted. With `opens_on_example`, the
    example comes before the latest run until one is chosen. Models of sound are offered only with `sound`.
    A slide without the list says at its top what it shows, if that is to be `named`.
    """
    chosen = url.chosen(key)
    wanted = url.get(key, chosen or "")
    own = [run for run in store.list_runs(cells=True) if store.CELL not in run.tags or wanted in (run.id, run.name)]
    everything: list[Inspectable] = [*own, *models, *store.examples()]
    runs = [run for run in everything if (unstarted or run.snapshots) and (sound or not hears(run))]
    runs = [run for run in runs if not accepts or accepts(run)]
    if not runs:
        raise CharlmError(f"There is no run to show yet: train {needs if accepts else 'one'} on the Train page.")
    latest = _latest(runs, example)
    if opens_on_example and not chosen:
        latest = next((run for run in runs if run.id == example), latest)
    run = next((run for run in runs if run.id == wanted), latest)
    if chosen and chosen not in (LATEST, run.id):
        of_sound = any(chosen in (other.id, other.name) and hears(other) for other in everything)
        run = _find(chosen, runs, latest, "a model of text" if of_sound and not sound else needs, key, everything)
    url.pin(**{key: url.chosen(key) or run.id})  # so that a copy of the address shows the same later
    url.view().runs[key] = run.id

    if not url.offer(key, label) and named:
        with page.slots().actions, st.container(width="content"):
            page.text(run_label(run), muted=True)
    names = {run.id: run_label(run) for run in runs}
    listing = controls.listing(names) | {"index": list(names).index(run.id), "width": 270}
    step = "step" if key == "run" else f"{key}_step"
    controls.bind(st.selectbox, label, key, run.id, lambda: url.update(**{step: None}), **listing, **widget)
    if isinstance(run, Run):
        page.credit(*(data.source for data in (run.data, *run.record.earlier)))
    if not unstarted and isinstance(run, Run):
        run.check_code()
    return run


def step_chart(run: Inspectable, draw: Callable[[int], go.Figure], key: str, on_click: OnClick | None = None) -> int:
    """A chart with the step slider, which moves it through the run's snapshots."""
    return scrub(draw, _steps(run), key, "step", run.result_step, param="step", on_click=on_click)


def step_slider(run: Inspectable, key: str = "step", label: str = "Step", **widget: Any) -> int:
    """The step as a plain control, for a view that is not one chart."""
    return controls.select_slider(label, key, _steps(run), run.result_step, **widget)


def current_step(run: Inspectable) -> int:
    """The step that `step_chart` is going to show, for what stands above it on the page."""
    return controls.choice("step", _steps(run), run.result_step)[0]


def kind_of(run: Run) -> dict[str, str]:
    """The parameters that keep "latest" to runs of this model on this data."""
    return {"run_model": run.settings.model, "run_data": data_key(run.data)}


def _latest(runs: list[Inspectable], example: str) -> Inspectable:
    """The user's newest run, of the kind that the URL asks for if it does; else the example that comes nearest."""
    model, data = url.get("run_model", ""), url.get("run_data", "")
    runs = [run for run in runs if run.data] or runs  # a pretrained model is large, and loads only when it is chosen
    runs = [run for run in runs if run.settings.model == model] or runs
    if data and runs[0].settings.model == model:
        runs = (
            [run for run in runs if run.data and data_key(run.data) == data]
            or [run for run in runs if run.example]
            or runs
        )
    return next((run for run in runs if not run.example or run.name == example), runs[0])


def _steps(run: Inspectable) -> dict[int, str]:
    return {step: f"{step:,}" for step in run.snapshots}


def _find(
    wanted: str, runs: list[Inspectable], fallback: Inspectable, needs: str, key: str, listed: list[Inspectable]
) -> Inspectable:
    """The wanted run if the page can show it; else the fallback, with a note that says why."""
    instead = f"Showing {run_label(fallback)} instead."
    try:
        named = pulled.open_model(wanted)
    except CharlmError:
        page.note(f"The run that was asked for is no longer here. {instead}")
        url.pin(**{key: None})
        return fallback
    if named in runs:  # asked for by name; its id will survive a renaming
        url.pin(**{key: named.id})
        return named
    needs = needs if named.data or named in listed else "trained by charlm"
    reason = f"is not {needs}, which this view needs" if named.snapshots else "has no snapshot yet"
    page.note(f"{run_label(named)} {reason}. {instead}")
    return fallback

"""The Health page's controls: the run, the three examples that tell its story, and which layers to draw."""

import streamlit as st

from charlm.analysis import findings
from charlm.runs.outcome import loss_text
from charlm.runs.run import Run
from viz.ui import controls, page, runs, url

EXAMPLE = "deep-tanh"
STORY = {
    EXAMPLE: "Healthy",
    "deep-tanh-broken": "Break the initial scale",
    "deep-tanh-repaired": "Repair with BatchNorm",
}
LAYERS_AT_ONCE = 8


def choose(hidden_units: bool) -> tuple[Run, range]:
    """The run, and the numbers of the layers to draw."""

    def tell() -> None:  # the three share their snapshot steps, so the step stays
        step = url.get("step", "")
        runs.select_run(url.get("story", ""))
        url.update(story=None, step=step or None)

    with controls.row():
        accepts = (lambda run: bool(run.roles.activations)) if hidden_units else None
        run = runs.pick_run(
            accepts, "a model with a nonlinear hidden layer", EXAMPLE, opens_on_example=True, sound=True
        )
        told = run.id if run.id in STORY else None
        options = controls.listing(STORY) | {"default": told, "required": True}
        controls.bind(
            st.segmented_control, "Examples: a deep tanh MLP, trained with plain SGD", "story", told, tell, **options
        )
        count = len(run.roles.activations) if hidden_units else 0
        groups = {n: f"{n} to {min(n + LAYERS_AT_ONCE - 1, count)}" for n in range(1, count + 1, LAYERS_AT_ONCE)}
        first = controls.select("Layers", "layers", groups, width=130) if len(groups) > 1 else 1
        s = run.settings
        facts = {name: url.encode(getattr(s, name)) for name in ("init_scale", "norm") if s.applies(name)}
        if run.status == "diverged" or run.record.learned_nothing:
            facts["result"] = "diverged" if run.status == "diverged" else "learned nothing"
        elif run.val_loss is not None:
            facts["final val loss"] = loss_text(run.val_loss)
        page.stats(facts)
        if hidden_units:
            live_toggle()
    return run, range(first, min(first + LAYERS_AT_ONCE, count + 1))


def live_toggle() -> None:
    why = "Show an untrained model, with a slider for the size of its initial weights, `init_scale`"
    controls.toggle("Drag the scale", "live", help=why)


def is_live() -> bool:
    return url.flag("live")


def judged(run: Run, finding: findings.Finding) -> findings.Finding:
    return findings.of_diverged(finding) if run.status == "diverged" else finding

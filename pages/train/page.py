"""Train: choose the data and a model, and watch the loss fall."""

import streamlit as st

from charlm import presets
from charlm.errors import CharlmError
from charlm.own.trust import require
from charlm.runs import planning
from charlm.runs.examining import NotRun
from charlm.runs.worker import worker
from pages.train import buttons, finder, live
from pages.train.choice import pick_preset
from viz.curves import AXES
from viz.ui import controls, page, settings, url
from viz.ui.corpus import pick_corpus

IN_SIGHT = ("steps", "lr", "block_size")
MOST_SEED = 2**53 - 1  # what a browser can count to

page.header("Train", "A real model learns to predict the next character, here and now.")
devices = worker().devices  # None until the worker is warm; asking torch here would delay the first picture

with controls.row():
    corpus = pick_corpus(width=180)
    source, preset = pick_preset()
    changes = settings.changes(preset.settings)
    offered = ["auto", *(devices or ["cpu", "cuda", "mps"])]
    device, seed = controls.choice("device", offered)[0], url.get("seed", 0, int)
    plan, refusal, cost = None, "", ""
    try:
        plan = planning.plan(source, corpus, changes, "cpu" if devices in (None, ["cpu"]) else device)
        cost = f"{plan.parameters:,} parameters · about {page.duration(plan.seconds())} on {plan.device}"
    except NotRun as waiting:
        cost = str(waiting).rstrip(".")
    except CharlmError as error:
        refusal = str(error)
    current = plan.settings if plan else presets.resolve(preset, changes)
    for name in IN_SIGHT:
        settings.control(current, name)

    if url.presenting():
        for name in current.declared:
            if name not in IN_SIGHT:
                settings.control(current, name)  # drawn only if the slide names it
    elif (more := st.popover("More", icon=":material/tune:", key="more", on_change="rerun")).open:
        with more, st.container(key="settings"):
            with controls.row():
                controls.segmented("Device", "device", offered)
                controls.number("Seed", "seed", 0, MOST_SEED, 0, width=140)
                st.button("Back to the preset", on_click=settings.reset, args=[*changes], disabled=not changes)
            settings.panel(current, but=IN_SIGHT)


def train() -> dict[str, object]:
    return buttons.start(planning.plan(source, corpus, changes, device, run_code=True), seed)


def find_rate() -> dict[str, str]:
    return finder.start(planning.plan(source, corpus, changes, device, run_code=True), seed)


with st.container(horizontal=True, vertical_alignment="center", key="transport"):
    controls.start_button("Train", "train", train, type="primary", icon=":material/play_arrow:", disabled=not cost)
    if not url.presenting():
        controls.start_button("Find lr", "find", find_rate, disabled=not cost, help="Try nine rates in short trials")
    if cost:
        page.text(cost if url.presenting() else f"{cost} · {preset.help}", muted=True)
    shown = st.container(
        horizontal=True, horizontal_alignment="right", vertical_alignment="center", width="content", key="steering"
    )

page.slots().notes = st.container(gap=None)  # below the buttons, which a note must not move from under the pointer
if refusal:
    page.note(refusal)
if plan and (searching := finder.searching(plan, seed)):
    finder.show(searching, plan)
else:
    with page.slots().actions:
        run = live.pick(plan)
        axis = controls.segmented("x axis", "axis", AXES, label_visibility="collapsed")
    if run:
        require(run.settings.family.code, run.name)
        status, record = run.status, run.record
        with shown:
            buttons.buttons(run, status, device)
        for sentence in dict.fromkeys([*(plan.notes if plan else ()), *record.notes, *filter(None, [record.message])]):
            page.note(sentence)
        live.show(run, status, axis)
    elif plan:
        live.show_untrained(plan)

page.hint("Press Train and watch noise turn into words. Then make `block_size` 2, and train again.")
page.explain(
    r"""
    The loss is the mean of $-\ln p(\text{next token})$, in nats. A uniform guess among $V$ tokens scores $\ln V$.
    The counted bigram predicts from the last token alone: a model below its line has learned to use more context.
    The live validation curve uses a fixed subset, which is smaller in a short run. The final figure takes every
    target of the split, so compare runs by that.
    """,
    model=current,
)

"""Train: choose the data and a model, and watch the loss fall."""

import streamlit as st

from charlm.errors import CharlmError
from charlm.own.trust import require
from charlm.runs.examining import NotRun
from charlm.runs.record import ACTIVE
from charlm.runs.worker import worker
from pages.train import buttons, checking, choice, finder, live, panel, replay, trying
from viz.curves import AXES
from viz.ui import controls, page, url
from viz.ui.component import asset

st.html(f"<style>{asset('style.css', beside=__file__)}</style>")
page.header("Train", "A real model learns to predict what comes next, and its loss falls.")
trail = url.trail()
actions = trail.actions

with controls.row():
    setup = choice.pick()
    trying.follow(setup, trail, actions)
    plan, refusal, cost = None, "", ""
    try:
        plan = setup.plan(device="cpu" if worker().devices in (None, ["cpu"]) else None)
        cost = f"{plan.parameters:,} parameters · about {page.duration(plan.seconds())}"
        cost += "" if url.presenting() else f" on {plan.device}"
    except NotRun as waiting:
        cost = str(waiting).rstrip(".")
    except CharlmError as error:
        refusal = str(error)
    current = plan.settings if plan else setup.asked
    panel.in_sight(setup, current)
is_live, is_replay = trying.is_on(), replay.is_on()


def train() -> dict[str, object]:
    planned = setup.plan(run_code=True)
    return trying.start(planned, setup.seed, trail.view) if is_live else buttons.start(planned, setup.seed)


def find_rate() -> dict[str, str]:
    return finder.start(setup.plan(run_code=True), setup.seed)


with st.container(horizontal=True, vertical_alignment="center", key="transport"):
    verb = "Fine-tune" if setup.parent else "Train"
    controls.start_button(verb, "train", train, type="primary", icon=":material/play_arrow:", disabled=not cost)
    trying.switch()
    if not url.presenting() and not is_live:
        controls.start_button(
            "Find lr", "find", find_rate, disabled=not cost, help="Try nine learning rates in short runs"
        )
    if cost and not is_replay:
        page.text(cost if url.presenting() else f"{cost} · {setup.help}", muted=True)
    steering = st.container(
        horizontal=True, horizontal_alignment="right", vertical_alignment="center", width="content", key="steering"
    )

page.slots().notes = st.container(gap=None)  # below the buttons, which a note must not move from under the pointer
notes = [refusal, *(plan.notes if plan and not url.presenting() else ())]
check = checking.named() if is_live else None
search = finder.searching(plan, setup.seed) if plan and not is_live else None
main, side = st.columns([2, 1], gap="medium") if panel.is_open() or not (check or search) else (st.container(), None)
if side and panel.is_open():
    with side:
        panel.show(setup, current)
places = live.Places(main, None if panel.is_open() else side)

if check:
    with steering:
        checking.close_button(check)
    with main:
        checking.show(check)
elif plan and search:
    with main:
        finder.show(search, plan)
else:
    with page.slots().actions:
        trials = trying.shown(trail.view) if is_live else []
        if is_live:
            run = trials[-1] if trials else None
        else:
            run = replay.pick(plan, setup.seed) if is_replay else live.pick(plan)
        axis = controls.segmented("x axis", "axis", AXES, label_visibility="collapsed")
    if run:
        require(run.settings.family.code, run.name)
        status, record = run.status, run.record
        notes += [*(() if url.presenting() else record.notes), record.message or ""]
        with steering:
            if trials:
                checking.buttons(setup, current, trials)
                trying.keep_button(run)
            else:
                buttons.buttons(run, status, setup)
        if trials:
            trying.show(trials, status in ACTIVE, axis, places)
        elif is_replay:
            replay.show(run, axis, places)
        else:
            live.show(run, status, axis, places)
    elif plan:
        live.show_untrained(plan, places)
for sentence in dict.fromkeys(filter(None, notes)):
    page.note(sentence)

if setup.parent:
    page.hint("Choose other data and press Fine-tune: as the model learns the new text, it forgets the old.")
elif current.family.hears:
    page.hint("Press Train, and play what it says as it learns. The Sound page has much more to hear.")
elif is_live:
    page.hint("Move `block_size` to 2, so that the model reads only two tokens. Then press “Is this real?”")
else:
    page.hint("Press Train and watch noise turn into words. Then switch on Live, and move a slider.")
page.explain(
    r"""
    The loss is the mean of $-\ln p$, where $p$ is the probability that the model gave to the token that really came
    next. Guessing evenly among $V$ tokens gives a loss of $\ln V$. The counted bigram predicts from the last token
    alone, so a model below its line has learned to use more context. During training, the validation loss is
    estimated on a fixed part of the validation text. The final figure is measured on all of it: compare runs by that.
    """,
    model=current,
)

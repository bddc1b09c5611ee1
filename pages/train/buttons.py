"""The buttons that steer a run: pause, one step, continue, stop, another rate, and fine-tuning."""

import streamlit as st

from charlm.runs import commands, reproduce
from charlm.runs.planning import Plan, create
from charlm.runs.record import ACTIVE, RESUMABLE, Status
from charlm.runs.run import Run
from charlm.runs.worker import worker
from pages.train.choice import Setup, fine_tune
from viz.ui import page, settings, stage, url


def start(plan: Plan, seed: int) -> dict[str, object]:
    """Returns the parameters that show the new run."""
    run = create(plan, seed)
    worker().submit(run)
    return {"run": run.id, "step": None, "finder": None}


def buttons(run: Run, status: Status, setup: Setup) -> None:
    def button(label: str, icon: str, action: object, *arguments: object, **keywords: object) -> None:
        st.button(label, icon=f":material/{icon}:", on_click=action, args=arguments, kwargs=keywords, key=f"do-{icon}")  # type: ignore[arg-type]

    if status in ACTIVE:
        button("Pause", "pause", worker().pause, run)
    elif status in RESUMABLE:
        button("Continue", "resume", worker().submit, run)
        button("One step", "skip_next", worker().submit, run, steps=1)
    if status in (*ACTIVE, "paused", "interrupted"):
        button("Stop", "stop", worker().stop, run)
    if status in (*ACTIVE, *RESUMABLE):
        _rate(run)
    tunable = status not in ACTIVE and run.snapshots and run != setup.parent
    if tunable and not (url.presenting() and (run.example or stage.trained() is not None)):
        button("Fine-tune this one" if setup.parent else "Fine-tune", "fast_forward", fine_tune, run, setup)
    if not url.presenting():
        _reproduce(run)


def _rate(run: Run) -> None:
    key, lr = f"rate-{run.id}", commands.rate_asked(run.folder) or run.settings.lr
    with st.popover("Change lr", icon=":material/speed:"):
        st.select_slider(
            "The learning rate from the next step on. The schedule still applies to it",
            settings.valid_values(run.settings.changed({"lr": lr}), "lr", run.settings),
            lr,
            format_func=url.encode,
            key=key,
            on_change=lambda: worker().set_rate(run, st.session_state[key]),
        )


def _reproduce(run: Run) -> None:
    popover = st.popover("Code", icon=":material/code:", key="reproduce", on_change="rerun")
    if popover.open:
        with popover:
            page.text("To train this run again:", muted=True)
            st.code(reproduce.command(run), language="bash", wrap_lines=True)
            st.code(reproduce.python(run), language="python", wrap_lines=True)
            for caveat in reproduce.caveats(run):
                page.text(caveat, muted=True)

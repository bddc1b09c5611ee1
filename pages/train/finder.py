"""Find lr: short trials at rates from small to large, and the rate that they suggest."""

import streamlit as st

from charlm.experiments import finder, queueing, store
from charlm.experiments.record import Experiment
from charlm.runs.planning import Plan
from charlm.talks.store import slides_using
from viz.rate_trials import rate_trials
from viz.ui import page, url
from viz.ui.chart import live_chart
from viz.ui.frames import News


def start(plan: Plan, seed: int) -> dict[str, str]:
    search = queueing.start(finder.design(plan, seed))
    store.forget("finder", but=search.id, shown=slides_using)
    return {"finder": search.id}


def searching(plan: Plan, seed: int) -> Experiment | None:
    """The search that the view names, as long as it is one for these settings."""
    search = store.find(asked := url.get("finder", ""))
    if search and search.design == finder.design(plan, seed, search.device).hash:
        return search
    if asked and not search:
        page.note("That search for a learning rate is no longer here. Find lr starts another.")
    url.pin(finder=None)
    return None


def show(search: Experiment, plan: Plan) -> None:
    def news(now: Experiment) -> News:
        figure = rate_trials(now, finder.suggest(now, plan.settings.steps))
        return News(figure, {}, last=not now.active)

    def close(**params: object) -> None:
        queueing.cancel(search)
        url.update(finder=None, **params)

    now = store.measured(search)
    with st.container(horizontal=True, vertical_alignment="center"):
        if lr := finder.suggest(now, plan.settings.steps):
            st.button(f"Use lr {lr:g}", type="primary", on_click=close, kwargs={"lr": lr}, key="use-lr")
        st.button("Close the finder", on_click=close, key="close-finder")
        page.text(
            "If the rate is too low, the model learns slowly. If it is too high, it never settles.",
            muted=True,
        )
    live_chart(news(now), "finder", lambda: news(store.measured(search)))

"""Find lr: one short run that tries rates from small to large, and its curve."""

from contextlib import suppress

import streamlit as st

from charlm.errors import CharlmError
from charlm.runs import finder, store
from charlm.runs.planning import Plan
from charlm.runs.record import ACTIVE
from charlm.runs.run import Run
from charlm.runs.worker import worker
from viz.curves import smooth
from viz.loss import finder_chart
from viz.ui import page, url
from viz.ui.chart import live_chart
from viz.ui.frames import News


def start(plan: Plan, seed: int) -> None:
    run = finder.start(plan, seed)
    worker().submit(run)
    url.update(finder=run.id)


def searching() -> Run | None:
    """The finder's run that the view names."""
    with suppress(CharlmError):  # a newer finder has replaced it
        return store.open_run(url.get("finder", "")) if url.get("finder", "") else None
    return None


def show(run: Run) -> None:
    def found() -> tuple[News, float | None]:
        last, loss = run.status not in ACTIVE, run.history().loss
        rates, smoothed = finder.rates(run, len(loss)), smooth(loss, 9)
        suggested = finder.suggest(run, smoothed) if last and len(loss) else None
        figure = finder_chart(rates, loss, smoothed, (run.settings.lr / 1e5, run.settings.lr), suggested)
        return News(figure, {}, last), suggested

    news, suggested = found()
    with st.container(horizontal=True, vertical_alignment="center"):
        if suggested:
            st.button(f"Use lr {suggested:g}", type="primary", on_click=lambda: url.update(lr=suggested, finder=None))
        st.button("Close the finder", on_click=lambda: url.update(finder=None))
        page.text(
            "The loss falls faster as the rate rises, then blows up. A good rate lies well before that.", muted=True
        )
    live_chart(news, "finder", lambda: found()[0])

"""Compare: did that help? Runs side by side, the lectures' ladders, and sweeps."""

from charlm.experiments import comparison, ladders, noise, store
from pages.compare import all_runs, curves, forms, progress
from viz import experiments as figures
from viz.ui import page

NOISE = """
Two results are **a tie** when their seeds overlap, or when their means differ by no more than the **spread**: the
distance from the best seed to the worst. A few seeds can agree by chance, so the spread is never taken to be less
than the median one of the whole experiment; with only two seeds, 2.5 times that.
Losses are those of the whole validation split.
"""


def curves_tab() -> None:
    page.hint("Count in seconds instead of steps: a step of one model is not a step of another.", by="seconds")
    curves.show()
    page.explain(
        r"""
        Runs with different tokenizers are compared in a unit that does not depend on the tokens:

        $$\text{bits per character} = \frac{\text{loss}}{\ln 2} \cdot \frac{\text{tokens}}{\text{characters}}$$

        A run is on the best frontier if no run that costs as little has a lower loss.
        """,
        comparison.frontier,
    )


def runs_tab() -> None:
    page.hint("Click a heading to sort, and tick rows to compare, rename, export or delete them.")
    all_runs.show()


def ladders_tab() -> None:
    page.hint("Train the ladder: each rung adds one idea, and gets no more training than the last.")
    name = forms.ladder_form()
    results = [one for one in store.listed("ladder") if one.recipe == name]
    progress.watch(results or [ladders.outline(name)], "result", figures.ladder)
    page.explain(NOISE, noise.tied)


def sweeps_tab() -> None:
    page.hint("Vary only the rate, over a wide range.", vary="lr", values="0.001, 0.01, 0.04, 0.2, 1", vary2="nothing")
    lines = forms.sweep_form()
    progress.watch(store.listed("sweep"), "sweep", lambda sweep: figures.sweep(sweep, lines))
    page.explain(NOISE, noise.tied)


page.header("Compare", "Did that help? Set runs side by side, and tell a real gain from the luck of the seed.")
tab = page.tabs({"curves": "Curves", "runs": "Runs", "ladders": "Ladders", "sweeps": "Sweeps"})
{"curves": curves_tab, "runs": runs_tab, "ladders": ladders_tab, "sweeps": sweeps_tab}[tab]()

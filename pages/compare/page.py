"""Compare: did that help? Runs side by side, the lectures' ladders, and sweeps."""

from charlm.experiments import comparison, intervals, ladders, noise, store
from pages.compare import all_runs, curves, forms, progress, sweeping
from viz.ladder import ladder
from viz.ui import page

NOISE = r"""
Two runs with the same settings end with different losses if their seeds differ. So each choice of settings, a point, is
trained with $n$ seeds, and the difference between two mean losses gets a 95% confidence interval (Student's t):

$$\bar a - \bar b \pm t \cdot s \sqrt{2 / n}$$

$s$ is the standard deviation from seed to seed, estimated together with the points that have a similar loss. The more
pairs are compared, the likelier one differs by luck, so $t$ grows with their number (the Bonferroni correction). Two
points are **a tie** when their interval includes 0, and a **winner** ties with no other. All losses are measured on the
whole validation split. A point's **spread** is the difference between the losses of its best and its worst seed.
"""


def curves_tab() -> None:
    page.hint("Count in seconds instead of steps: one model's step takes longer than another's.", by="seconds")
    curves.show()
    page.explain(
        r"""
        Runs with different tokenizers are compared in a unit that does not depend on the tokens:

        $$\text{bits per character} = \frac{\text{loss}}{\ln 2} \cdot \frac{\text{tokens}}{\text{characters}}$$

        In Best for size and Best for time, a run has a ring if no smaller or faster run has a lower loss.
        """,
        comparison.frontier,
    )


def runs_tab() -> None:
    page.hint("Click a heading to sort, and tick rows to compare, rename, export or delete them.")
    all_runs.show()


def ladders_tab() -> None:
    page.hint("Train the ladder: each model adds one idea to the one above it, and reads as much text.")
    name = forms.ladder_form()
    results = [one for one in store.listed("ladder") if one.recipe == name]
    progress.watch(results or [ladders.outline(name)], "result", ladder)
    page.explain(NOISE, noise.gap, intervals.difference)


def sweeps_tab() -> None:
    wide = {"vary": "lr", "values": "0.001, 0.01, 0.04, 0.2, 1", "vary2": "nothing", "sweep": None}
    page.hint("Vary only the learning rate, `lr`, over a wide range.", **wide)
    sweeping.show()
    page.explain(NOISE, noise.gap, intervals.difference)


page.header("Compare", "Did that help? Set runs side by side, and tell a real gain from the luck of the seed.")
tab = page.tabs({"curves": "Curves", "runs": "Runs", "ladders": "Ladders", "sweeps": "Sweeps"})
{"curves": curves_tab, "runs": runs_tab, "ladders": ladders_tab, "sweeps": sweeps_tab}[tab]()

"""Two questions about live trials: is the difference between the last two real, and what do a slider's values do?"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from charlm.errors import CharlmError
from charlm.experiments import trials
from charlm.experiments.design import Design
from charlm.experiments.intervals import CONFIDENCE, difference
from charlm.experiments.record import Experiment, Point
from charlm.experiments.sweeps import side_effects, written
from charlm.runs import store
from charlm.runs.outcome import loss_text
from charlm.runs.planning import Plan
from charlm.runs.run import Run
from charlm.sizes import nominal_seconds

SEEDS = 5
MOST_VALUES = 17
DEAREST, CHEAP_SECONDS = 10, 20  # a value is tried if it costs at most so many times the present one, or this little
REPEATED = "trial"  # the axis of a repetition


def repeat(before: Run, after: Run) -> Design:
    """On new seeds: the one that raised the question would lean towards its own answer."""
    labels, plans = trials.names([before, after]), [_plan_of(before), _plan_of(after)]
    labels = labels if labels[0] != labels[1] else ["before", "after"]
    points: list[tuple[Point, Plan | None]] = [
        (Point(label=label, parameters=plan.parameters), plan) for label, plan in zip(labels, plans, strict=True)
    ]
    title, seed = trials.change(before, after), after.record.seed + 1
    return Design(
        "check", plans[1].preset, title, plans[1].dataset.corpus, SEEDS, points, {REPEATED: labels}, seed=seed
    )


def answer(check: Experiment) -> tuple[str, str]:
    """Whether the second point is better, worse or neither, and the figures behind that."""
    before, after = check.points
    if not all(cell.ended for cell in check.cells):
        done = f"{sum(cell.ended for cell in check.cells)} of {len(check.cells)} runs are done."
        return f"{check.title}: " + ("training both on five new seeds" if check.active else "not finished"), done
    if not (before.sound and after.sound):
        word = "Better" if after.sound else "Worse" if before.sound else "Cannot tell"
        return f"{word}: {check.title}", "; ".join(f"{p.label}: {p.mark}" for p in check.points if p.mark) + "."
    gap = difference(after.losses, before.losses)
    word = "Cannot tell" if not gap.real else "Better" if gap.value < 0 else "Worse"
    value, low, high = (_signed(gap.value + side * (gap.margin or 0)) for side in (0, -1, 1))
    interval = f"{CONFIDENCE:.0%} interval {low} to {high}"
    return f"{word}: {check.title}", f"Over five new seeds each, the loss changes by {value} ({interval})."


def all_values(name: str, values: Sequence[Any], plan_with: Callable[[Any], Plan], now: Plan, seed: int) -> Design:
    """One run for each of a slider's values; of a long slider, for evenly spaced ones and the present one."""
    present, every = getattr(now.settings, name), math.ceil(len(values) / MOST_VALUES)
    tried = values[values.index(present) % every :: every]
    notes = [f"It tries {len(tried)} of the slider's {len(values)} values."] if every > 1 else []
    points: list[tuple[Point, Plan | None]] = []
    shown, slow = [], []
    for value in tried:
        label = f"{name}={written(value)}"
        try:
            plan = plan_with(value)
            if _seconds(plan) > max(DEAREST * _seconds(now), CHEAP_SECONDS):
                slow.append(written(value))
                continue
            points.append((Point(label=label, parameters=plan.parameters), replace(plan, notes=())))
        except CharlmError as error:
            points.append((Point(label=label, problem=str(error)), None))
        shown.append(written(value))
    notes += [f"Left out as too slow: {', '.join(slow)}."] * bool(slow)
    corpus, axes = now.dataset.corpus, {name: shown}
    notes += side_effects([plan.settings for _, plan in points if plan], axes, corpus)
    return Design("check", now.preset, f"All values of {name}", corpus, 1, points, axes, notes, seed)


def _plan_of(run: Run) -> Plan:
    run.check_code()
    record = run.record
    parent = store.open_run(record.parent.id) if record.parent else None
    return Plan(record.preset, run.settings, run.dataset(), record.device, parent=parent)


def _seconds(plan: Plan) -> float:
    return nominal_seconds(plan.settings, plan.dataset.tokenizer.vocab_size, plan.device)


def _signed(value: float) -> str:
    return ("−" if value < 0 else "+") + loss_text(abs(value), 4)

"""What a model of sound says at each stage. While it trains, a stage is generated only when its button is pressed."""

import html
from functools import partial

import numpy as np
import streamlit as st

from charlm import waiting
from charlm.analysis.sound import outline
from charlm.runs.metrics import History
from charlm.runs.record import ACTIVE
from charlm.runs.run import Run
from viz import player
from viz.ui import speaking
from viz.ui.runs import hears

NOTHING_SAID = "<h2>What it says will appear here</h2>"
EARLIER, FACTOR = 5, 2.6  # so many earlier stages, each with about so many times the steps of the one before
POINTS = 160  # of a small waveform


def listing(run: Run, history: History) -> str:
    """The latest stage stands first, and large."""
    if not (steps := _steps(run, history)):
        return NOTHING_SAID
    active = run.status in ACTIVE
    *earlier, latest = (_button(run, step, active) for step in steps)
    words = " ".join(labels[-1] for labels in speaking.stage_words(run) if labels)
    asked = f"Asked for “{html.escape(words)}”, it says" if words else "It sounds like this"
    before = f"<h2>At earlier steps</h2><div class='earlier'>{''.join(earlier)}</div>" if earlier else ""
    return f"<h2>{asked} at step {steps[-1]:,}</h2><div class='latest'>{latest}</div>{before}"


def generate(run: Run, history: History) -> bool:
    """Once a run of sound is at rest, generate what is listed. Returns whether that changes the listing."""
    steps = _steps(run, history) if hears(run) and run.status not in ACTIVE else []
    if not (missing := [step for step in steps if speaking.known_stage(run, step) is None]):
        return False
    bar = st.empty()  # here, and not over the chart
    with waiting.watched(lambda _, share: bar.progress(share) if share < 1 else bar.empty()):
        waiting.each(partial(speaking.stage, run), missing[::-1])
    return True


def _steps(run: Run, history: History) -> list[int]:
    """The first snapshot and the latest few, since the early ones all hiss alike."""
    steps = [step for step in run.snapshots if step <= history.step]
    wanted = [0, *(steps[-1] / FACTOR**back for back in range(EARLIER))] if steps else []
    return sorted({min(steps, key=lambda step: abs(step - at)) for at in wanted})


def _button(run: Run, step: int, active: bool) -> str:
    samples = speaking.known_stage(run, step)
    sound = f"/charlm/said/{run.id}/{step}" if samples is None or active else samples  # the news stays small
    face = f"<b>{step:,}</b><span{'' if samples is None else _outline(samples)}></span>"
    return f"<div>{player.button(f'step {step:,}', sound, f'{run.id}-{step}', face)}</div>"


def _outline(samples: np.ndarray) -> str:
    """The attribute that cuts an element to the shape of a waveform."""
    low, high, _ = outline(samples, POINTS)
    x = np.linspace(0, 100, len(low))
    corners = [*zip(x, 49 - 49 * high, strict=True), *zip(x[::-1], 51 - 49 * low[::-1], strict=True)]
    return f' style="clip-path: polygon({",".join(f"{x:.1f}% {y:.0f}%" for x, y in corners)})"'

"""The Forward and Backward tabs: one picture, the walk through it, and what a click in it does."""

from functools import partial

import plotly.graph_objects as go
import streamlit as st

from charlm.families.diagram import SOFTMAX, TOKENS, Part
from pages.flow.reading import Reading, diagram_of, pick_reading
from viz.flow import band, closeup, stream, unrolled
from viz.flow.scene import Scene
from viz.ui import controls, runs, url
from viz.ui.chart import Click, foresee, foresee_press

CLOSED = {"numbers": None, "channel": None}


def show(backward: bool) -> Reading:
    if head := url.view().passing.pop("head", None):
        url.go("attention", head)
    with controls.row("small"):
        reading = pick_reading(backward)
        run, diagram, now = reading.run, diagram_of(reading.run), runs.current_step(reading.run)
        numbers = {i: str(i) for i in range(max(len(diagram.blocks), 1))}
        opened = controls.select(diagram.unit.title(), "block", numbers, width=90) if len(numbers) > 1 else 0
        stops = diagram.walk(opened)[:: -1 if backward else 1]
        part = url.get("part", None, {stop.key: stop for stop in stops}.__getitem__)
        close = url.get("numbers", False, {"true": True}.__getitem__) and part not in (None, TOKENS, SOFTMAX)
        details = controls.toggle("Details", "details", True)
        if close:
            st.button("Whole model", "whole", on_click=url.update, kwargs=CLOSED, icon=":material/zoom_out:")
        if "text" in (url.view().shown or ()) or not url.presenting():
            with st.container(horizontal=True, width="content", wrap=False, key="counted"):
                _walk(stops, part)
                if not backward:
                    st.button("Next token", "next", icon=":material/casino:", on_click=reading.draw_next, args=(now,))

    count, predicted = len(reading.ids), reading.seen(now).values["logits"].shape[1]
    lanes = 1 if backward else min(predicted, unrolled.MOST_TOKENS if diagram.unrolled else band.LANES)
    position = controls.choice("token", range(count)[-lanes:], count - 1)[0]

    def scene(step: int, block: int = opened, part: Part | None = part) -> Scene:
        guesses = [] if close else reading.guesses(step, position)
        labels, between = run.tokenizer.labels, " " * runs.hears(run)
        return Scene(diagram, reading.seen(step), labels, block, position, part, guesses, details, between)

    channel = 0
    if part and close:
        channels = range(scene(now).rows(part.key).shape[1])
        channel = url.get("channel", closeup.liveliest(scene(run.result_step), part), lambda n: channels.index(int(n)))

    def draw(step: int, block: int = opened, part: Part | None = part) -> go.Figure:
        if part and close:
            return closeup.close_up(scene(step), part, channel)
        return (unrolled.unrolled if diagram.unrolled else stream.whole_model)(scene(step, block, part))

    if part is None:  # else another block may end the walk
        foresee("flow", partial(draw, now), block=(numbers, opened))
    if not url.view().params.get("numbers"):
        walk = [None, *stops]
        for button, by in (("walk", 1), ("walk-back", -1)):
            foresee_press("flow", button, partial(draw, now, part=walk[(walk.index(part) + by) % len(walk)]))
    runs.step_chart(run, draw, "flow", on_click=lambda click: _clicked(click, reading))
    return reading


def _walk(stops: list[Part], part: Part | None) -> None:
    """Before the first stop and after the last there is the picture alone."""
    keys = [None, *(stop.key for stop in stops)]

    def move(by: int) -> None:  # from where the walk is by then, which a click in the picture may have changed
        at = url.view().params.get("part")
        url.update(part=keys[((keys.index(at) if at in keys else 0) + by) % len(keys)], channel=None)

    st.button("", "walk-back", "One part back", move, (-1,), icon=":material/chevron_left:", disabled=part is None)
    st.button("Walk", "walk", on_click=move, args=(1,), icon=":material/chevron_right:", type="primary")


def _clicked(click: Click, reading: Reading) -> None:
    match str(click.custom).split():
        case ["part", key]:
            url.update(part=key, numbers=True, channel=None)
        case ["block", number]:
            url.update(block=number, part=None)
        case ["token" | "channel" as name, number]:
            url.update(**{name: number})
        case ["next", token]:
            reading.choose(int(token))
        case ["head", key, head]:
            layer = list(reading.run.roles.attention).index(key.removesuffix(".wei"))
            where = {"run": reading.run.id, "step": url.view().params.get("step"), "text": reading.text}
            url.view().passing["head"] = where | {"layer": layer, "head": head}  # a callback cannot leave the page
        case ["back"]:
            url.update(**CLOSED)

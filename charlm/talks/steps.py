"""Steps inside a slide: recording one from a view, putting it in words, and the view after a click."""

from collections.abc import Mapping

from charlm.errors import CharlmError
from charlm.talks.slides import Press, Slide, Step

LATEST = "latest"
OF_THE_RUN = ("run", "run_model", "run_data")


def recorded(slide: Slide, view: Mapping[str, str], press: Press | None = None, sound: int = 0) -> Step:
    """The step that leads from the end of the slide to this view."""
    last = slide.moments[-1].params
    changes = {key: view.get(key) for key in (*last, *view) if view.get(key) != last.get(key)}
    if "data" in changes:
        raise CharlmError("The steps of a slide keep its data. For other data, press Add to talk.")
    if last.get("run") == LATEST or press == "train":  # which run that is, is known only on stage
        changes = {key: value for key, value in changes.items() if key not in OF_THE_RUN}
    if not changes and not press:
        raise CharlmError("The view is as the slide leaves it. Change it, or press Train, play or a sound, first.")
    return Step(params=changes, press=press, sound=sound)


def in_words(step: Step, slide: Slide) -> str:
    changes = [
        f"{slide.labels.get(key, key)}: {'as usual' if value is None else slide.names.get(value, value)[:40]}"
        for key, value in step.params.items()
    ]
    presses = {"train": ["Train"], "play": ["Play"], "sound": [f"Sound {step.sound + 1}"], None: []}
    return ", ".join(changes + presses[step.press])


def presses(slide: Slide, one: int, other: int) -> set[Press]:
    """What the steps between two clicks press."""
    return {step.press for step in slide.steps[min(one, other) : max(one, other)] if step.press}


def carried(slide: Slide, view: Mapping[str, str], start: int, end: int) -> dict[str, str]:
    """The view after a move from one click to another. What the speaker has changed stays, unless a step sets it.

    Taking back a training or a play gives the view as it was stored.
    """
    wanted = slide.moments[end].params
    if end < start and presses(slide, start, end) - {"sound"}:
        return dict(wanted)
    stepped = {key for step in slide.steps[min(start, end) : max(start, end)] for key in step.params}
    return {k: v for k, v in view.items() if k not in stepped} | {k: v for k, v in wanted.items() if k in stepped}

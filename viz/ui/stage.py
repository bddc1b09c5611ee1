"""Presenting. A view with `talk` and `slide` in its URL is that slide: large type, few controls, and a clicker.

`click` counts the steps that have been taken inside the slide.
"""

import html
from contextlib import suppress
from typing import NamedTuple, NoReturn

import streamlit as st

from charlm.errors import CharlmError
from charlm.presets import PRESETS
from charlm.runs.record import ACTIVE
from charlm.runs.store import open_run
from charlm.runs.worker import worker
from charlm.talks import offline, steps, store
from charlm.talks.slides import Slide, Talk
from viz import text_slide
from viz.ui import corpus, downloads, page, runs, settings, url
from viz.ui.component import asset, mount


class Place(NamedTuple):
    talk_id: str
    talk: Talk
    number: int  # from 1
    click: int

    @property
    def slide(self) -> Slide:
        return self.talk.slides[self.number - 1]

    @property
    def params(self) -> dict[str, str]:
        return {"talk": self.talk_id, "slide": str(self.number)} | ({"click": str(self.click)} if self.click else {})


def present(talk_id: str, number: int = 1) -> NoReturn:
    """Open a slide, counted from 1."""
    url.go("talk", talk=talk_id, slide=number)


def rehearse(talk_id: str) -> NoReturn:
    """Let the browser click through the talk, and come back to the Talk page with what each slide said."""
    st.session_state["rehearsal"] = {}
    present(talk_id)


def rehearsed() -> dict[int, list[page.Remark]] | None:
    """End the rehearsal, if there was one: the remarks of each slide that was reached, by its number."""
    if (heard := st.session_state.pop("rehearsal", None)) is None:
        return None
    said: dict[int, list[page.Remark]] = {}
    for (number, _), remarks in heard.items():
        said[number] = list(dict.fromkeys([*said.get(number, ()), *remarks]))
    return said


def follow_link() -> url.View:
    """`/talk?talk=ID&slide=N` stands for that slide's view, and gives way to it. Returns the view to draw."""
    trail = url.trail()
    if trail.view.page == "talk" and (place := _place(trail.view)) and place.slide.page != "text":
        trail.view = _arrive(place, st.session_state.get("last-view"))
    st.session_state["last-view"] = trail.view
    return trail.view


def enter() -> bool:
    """Turn the current view into its slide, if it is one. Returns whether the page is still to be drawn."""
    view = url.view()
    view.shown = None
    if "slide" not in view.params:
        return True
    if (place := _place(view)) is None:
        page.note("The link names a slide that is no longer here, so this is the ordinary page.")
        url.pin(**dict.fromkeys(url.ON_STAGE))
        return True

    slide, every = place.slide, place.talk.slides
    view.shown = frozenset(slide.controls)
    if view.params.get("run") == runs.LATEST and "run_model" not in view.params:
        url.pin(**_last_trained(every[: place.number]))
    if (rehearsal := st.session_state.get("rehearsal")) is not None:
        rehearsal[place.number, place.click] = page.slots().remarks
    st.html(f"<style>{asset('stage.css')}{asset('text_slide.css', beside=text_slide.__file__)}</style>")
    with page.slots().actions:
        clicks = [[{"press": moment.press, "sound": moment.sound} for moment in each.moments] for each in every]
        position = {"number": place.number, "click": place.click, "rehearsing": rehearsal is not None}
        mount("clicker", "talk", position | {"talk": place.talk_id, "slides": clicks})
    page.heading(slide.title, html.escape(slide.moments[place.click].note))

    if absent := downloads.still_lacking(slide):
        downloads.offer("This slide", absent)
        return False
    if place.number == 1 and (absent := offline.lacking(*every)):
        with page.slots().notes:
            downloads.offer("This talk", absent)
    if place.number < len(every):
        downloads.load_ahead(slide, every[place.number])
    if view.page == "talk":
        mount("static", "slide", {"html": text_slide.slide_html(slide, place.click)})
    return view.page != "talk"


def trained() -> bool | None:
    """Whether the slide's step that presses Train has been taken. None if it has no such step."""
    place = _place(url.view())
    if not place or "train" not in steps.presses(place.slide, 0, len(place.slide.steps)):
        return None
    return "train" in steps.presses(place.slide, 0, place.click)


def model_before() -> str | None:
    """The kind of model that the talk last trained before this slide. The audience has seen no other."""
    place = _place(url.view())
    return _last_trained(place.talk.slides[: place.number - 1]).get("run_model") if place else None


def _arrive(place: Place, before: url.View | None) -> url.View:
    """Only a click from inside the slide starts a training, or stops one. A link never does."""
    slide, left = place.slide, before and _place(before)
    if not (before and left and left[:3] == place[:3] and before.page == slide.page):
        return url.linked(slide.page, slide.moments[place.click].params | place.params)

    shown = {key: value for key, value in before.params.items() if key not in url.ON_STAGE}
    view = url.linked(slide.page, steps.carried(slide, shown, left.click, place.click) | place.params)
    trains = "train" in steps.presses(slide, left.click, place.click) and "rehearsal" not in st.session_state
    run = shown.get("run", runs.LATEST)
    if place.click > left.click:
        by_hand = run != slide.moments[left.click].params.get("run", runs.LATEST) and _active(run)
        view.passing["press-train"] = before.passing.get("press-train") or (trains and not by_hand)
    elif trains and run != runs.LATEST and _active(run):
        worker().stop(open_run(run))
    return view


def _active(run_id: str) -> bool:
    with suppress(CharlmError):  # it has been deleted
        return open_run(run_id).status in ACTIVE
    return False


def _last_trained(slides: list[Slide]) -> dict[str, str]:
    """The kind of run that the last of these slides to train makes. It is what the next slides mean by "latest"."""
    for slide in reversed(slides):
        preset = PRESETS.get(slide.params.get("preset", settings.DEFAULT_PRESET))
        if slide.page == "train" and preset:
            return {"run_model": preset.settings.model, "run_data": slide.params.get("data", corpus.DEFAULT)}
    return {}


def _place(view: url.View) -> Place | None:
    """Where the view is, if it names a slide that exists. A click that the slide does not have is its start."""
    if "slide" not in view.params:
        return None
    talk_id = view.params.get("talk", store.BUILT_IN[0])
    try:
        talk = store.load(talk_id)
        number = {str(n): n for n in range(1, len(talk.slides) + 1)}[view.params["slide"]]
    except (CharlmError, KeyError):
        return None
    clicks = {str(n): n for n in range(len(talk.slides[number - 1].moments))}
    return Place(talk_id, talk, number, clicks.get(view.params.get("click", ""), 0))

"""Run the app headless on each click of a talk. As a program, it writes a line of JSON for each slide."""

import importlib
import logging
import os
import sys
from collections.abc import Iterator

import numpy as np
from streamlit.testing.v1 import AppTest

from charlm.runs import worker
from charlm.talks import store
from pages.talk.handout import own
from pages.talk.handout.markup import Scene
from pages.talk.handout.recording import Film, Recorded, Shot
from pages.talk.handout.stand_in import StandIn
from viz.ui import url

# A slider with more stops than these allow keeps some of them, evenly spaced.
SCENES_A_SLIDE = 40
BYTES_A_SLIDE = 1_500_000
FEWEST_STOPS = 3
PATIENCE = 1800  # seconds for one run of a page


class Recorder:
    def __init__(self, talk_id: str, scratch: str) -> None:
        self.talk_id, self.stand_in = talk_id, StandIn(scratch)
        self.app = AppTest.from_string("import app; app.main()", default_timeout=PATIENCE)

    def slides(self) -> Iterator[Recorded]:
        for number, slide in enumerate(store.load(self.talk_id).slides, start=1):
            self.slide, self.recorded = slide, Recorded(title=slide.title, speaker_notes=slide.speaker_notes)
            self.scenes: dict[frozenset[tuple[str, str]], str] = {}  # by their parameters
            self.played: url.Params = {}  # a slider stays at its end, until a step moves it
            self.recorded.shots = [self._shot(number, click) for click in range(len(slide.moments))]
            yield self.recorded

    @property
    def view(self) -> url.View:
        return self.app.session_state["trail"].view

    def _shot(self, number: int, click: int) -> Shot:
        moments, link = self.slide.moments, {"talk": self.talk_id, "slide": str(number), "click": str(click)}
        self.app.session_state["last-view"] = None  # so that this is a link, and no click that presses Train
        self.app.session_state["trail"] = url.opened("talk", link)
        self.app.run()
        for key in self.slide.steps[click - 1].params if self.played else ():
            self.played.pop(key, None)
        changes = dict(self.played)
        if self.slide.page == "train" and all(later.press != "train" for later in moments[click + 1 :]):
            changes["replay"], self.view.passing["stand-in"] = "true", self.stand_in
        if changes:
            self.view.params |= changes
            self.app.run()
        scene = self._scene()
        shot = Shot(heading=scene.heading, scenes=[scene.html], press=moments[click].press, sound=moments[click].sound)
        if scene.sliders:
            self._film(shot, scene)
        return shot

    def _film(self, shot: Shot, scene: Scene) -> None:
        """Move the slider of the first chart that has one, as a user would."""
        chart, slider = next(iter(scene.sliders.items()))
        name = {label: key for key, label in self.view.controls.items()}[slider["label"]]
        params = dict(self.view.params)
        if shot.press == "play":
            self.played[name] = slider["values"][-1]
        views = len({frozenset((each.params | {name: ""}).items()) for each in self.slide.moments})
        most = max(FEWEST_STOPS, min(SCENES_A_SLIDE, BYTES_A_SLIDE // scene.size) // views)
        spaced = np.linspace(0, len(slider["values"]) - 1, most).round().astype(int).tolist()
        stops = sorted({*spaced, slider["index"], slider["mark"] or 0})

        def at(stop: int) -> str:
            if stop == slider["index"]:
                return scene.html
            self.view.params = params | {name: slider["values"][stop]}
            if (key := frozenset((self.view.params | {"click": ""}).items())) not in self.scenes:
                self.app.run()
                self.scenes[key] = self._scene().html
            return self.scenes[key]

        shot.scenes = list(map(at, stops))
        kept = {key: [slider[key][stop] for stop in stops] for key in ("labels", "values")}
        places = {key: None if slider[key] is None else stops.index(slider[key]) for key in ("index", "mark")}
        shot.film = Film(chart=chart, slider=slider | kept | places | {"token": ""})

    def _scene(self) -> Scene:
        """What the page has just drawn. All that it needs goes into the slide."""
        scene, recorded = Scene(self.app.main), self.recorded
        on_screen = self.slide.model_copy(update={"params": self.view.params | self.view.runs, "steps": []})
        held = own.held(on_screen, scene)
        problems = [remark.sentence for remark in self.app.session_state["slots"].remarks if remark.serious]
        problems += ["charlm met an error of its own. The terminal has the details."] * len(self.app.exception)
        recorded.parts |= scene.parts
        recorded.own_sound |= held.sound
        recorded.scripts |= scene.scripts
        recorded.styles = list(dict.fromkeys(recorded.styles + scene.styles))
        recorded.own = list(dict.fromkeys(recorded.own + held.lines))
        recorded.problems = list(dict.fromkeys(recorded.problems + problems))
        return scene


def main(talk_id: str, scratch: str) -> None:
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a user's model may print
    logging.getLogger("streamlit.runtime.scriptrunner_utils.script_run_context").disabled = True  # "no server"
    worker.abstain()
    app = importlib.import_module("app")
    app.first_page_done.set()
    app.warm_up()
    for slide in Recorder(talk_id, scratch).slides():
        pipe.write(slide.model_dump_json().encode() + b"\n")
        pipe.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])

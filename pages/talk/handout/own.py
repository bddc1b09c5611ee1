"""What a scene holds of the user's own data."""

import re
from typing import NamedTuple

from charlm.runs import store
from charlm.talks.shown import shown
from charlm.talks.slides import Slide
from pages.talk.handout.markup import Scene

SHORTENED = 20  # characters, to which a legend cuts a run's name


class Held(NamedTuple):
    lines: list[str]
    sound: bool


def held(view: Slide, scene: Scene) -> Held:
    """`view` has the parameters that the page ended up with, and so names the latest run if it shows that."""
    own = shown(view)
    cells = {cell.run for one in own.experiments for cell in one.cells}
    sources = [data for run in own.runs for data in (run.data, *run.record.earlier) if data.source is None]
    kinds = {data.name: data.kind for data in sources} | {corpus.name: corpus.kind for corpus in own.corpora}

    lines = [f"Results of the {one.kind} “{one.title}”" for one in own.experiments]
    lines += [f"Pictures, losses or samples of the run {run.name}" for run in own.runs if run.id not in cells]
    beside = (run for run in store.list_runs() if run not in own.runs and _names(scene, run.name))
    lines += [f"The name and losses of the run {run.name}" for run in beside]
    lines += [
        f"The name of the recordings {name}" if kind == "sound" else f"Excerpts of {name}, or samples that may quote it"
        for name, kind in kinds.items()
    ]
    lines += [f"Pictures or samples of the model {model.name}" for model in own.pretrained if model.source.local]
    lines += [f"The code of {code.name}" for run in own.runs if scene.code and (code := run.settings.family.code)]
    return Held(lines, scene.sounds and "sound" in kinds.values())


def _names(scene: Scene, name: str) -> bool:
    """A table of runs, or the curve of the previous one, shows runs that no parameter names."""
    start, end = name[:SHORTENED], r"(?![\w-])" * (len(name) <= SHORTENED)
    return start in scene.words and bool(re.search(rf"(?<![\w-]){re.escape(start)}{end}", scene.words))

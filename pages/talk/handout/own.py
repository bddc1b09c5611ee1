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
    corpora = sorted({(data.name, data.kind) for data in sources} | {(each.name, each.kind) for each in own.corpora})
    parents = {run.record.parent.id for run in own.runs if run.record.parent}
    beside = [run for run in store.list_runs() if run.id in parents or _names(scene, run.name)]

    lines = [f"The results of the {one.kind} “{one.title}”" for one in own.experiments]
    lines += [
        f"The run “{run.name}”: its pictures, losses or samples" for run in own.runs + beside if run.id not in cells
    ]
    lines += [
        f"The recordings “{name}”: their name"
        if kind == "sound"
        else f"The corpus “{name}”: excerpts, or samples that can quote it"
        for name, kind in corpora
    ]
    lines += [f"The model “{model.name}”: its pictures or samples" for model in own.pretrained if model.source.local]
    lines += [f"The code in “{code.name}”" for run in own.runs if scene.code and (code := run.settings.family.code)]
    return Held(lines, scene.sounds and any(kind == "sound" for _, kind in corpora))


def _names(scene: Scene, name: str) -> bool:
    """A table of runs, or the curve of the previous one, shows runs that no parameter names."""
    start, end = name[:SHORTENED], r"(?![\w-])" * (len(name) <= SHORTENED)
    return start in scene.words and bool(re.search(rf"(?<![\w-]){re.escape(start)}{end}", scene.words))

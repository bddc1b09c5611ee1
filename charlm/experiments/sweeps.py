"""A sweep: one preset, with one or two settings run through their values, for several seeds."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from pydantic import TypeAdapter, ValidationError

from charlm.config import Settings, choices, use
from charlm.data.corpus import Corpus
from charlm.errors import CharlmError
from charlm.experiments.design import Design, check_size
from charlm.experiments.record import Point
from charlm.presets import find_preset
from charlm.runs.planning import Plan, plan

THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+")


def sweep(
    preset: str,
    corpus: Corpus,
    grid: Mapping[str, Sequence[object]],
    seeds: int = 1,
    changes: Mapping[str, Any] | None = None,
    device: str = "auto",
    run_code: bool = False,
) -> Design:
    """Plan every point of the grid. One that cannot be trained is marked, unless that goes for all of them."""
    if not 1 <= len(grid) <= 2:
        raise CharlmError(f"A sweep varies one or two settings, not {len(grid)}.")
    if "levels" in grid and corpus.kind == "sound":
        raise CharlmError("levels cannot be swept: fewer levels are easier to predict, so their losses do not compare.")
    check_size(math.prod(map(len, grid.values())), seeds)
    recipe, shared = find_preset(preset), dict(changes or {})
    base = recipe.settings
    axes = {name: _axis(base, name, values) for name, values in grid.items()}
    if both := axes.keys() & shared.keys():
        raise CharlmError(f"{both.pop()} is both set and swept: leave out one of the two.")
    with suppress(CharlmError):  # a preset sizes itself to the data once, or the points would differ in that too
        sized = plan(preset, corpus, shared, device, run_code).settings
        shared = {"steps": sized.steps, "batch_size": sized.batch_size} | shared
        if "optimizer" not in axes and base.weight_decay:
            shared["weight_decay"] = sized.weight_decay

    points: list[tuple[Point, Plan | None]] = []
    for values in itertools.product(*axes.values()):
        chosen = dict(zip(axes, values, strict=True))
        label = ", ".join(f"{name}={value}" for name, value in chosen.items())
        try:
            s = base.changed(shared | chosen, strict=False)  # a momentum that is set does not rule out AdamW
            planned = plan(preset, corpus, {k: v for k, v in shared.items() if s.applies(k)} | chosen, device, run_code)
            points.append((Point(label=label, parameters=planned.parameters), planned))
        except CharlmError as error:
            points.append((Point(label=label, problem=str(error)), None))
    settings = [planned.settings for _, planned in points if planned]
    if not settings:
        raise CharlmError(points[0][0].problem)
    for name in (*axes, *shared):
        if not any(s.applies(name) for s in settings):
            raise CharlmError(f"{name} has no effect on {recipe.name} anywhere in this sweep.")
    title = f"{recipe.name} on {corpus.name}: {' × '.join(axes)}"
    return Design("sweep", recipe.name, title, corpus, seeds, points, axes, side_effects(settings, axes, corpus))


def parse_values(text: str) -> list[str]:
    """Values between commas or spaces. A comma may also group thousands, where `000` or the like shows that it does."""
    words = re.sub(r",+(\s|$)", " ", text).split()
    if re.search(r"\d,0\d\d(?![\d.])", text):
        words = [word.replace(",", "") if THOUSANDS.fullmatch(word) else word for word in words]
        words = [re.sub(r"(?<=\d),(?=0\d\d(?![\d.]))", "", word) for word in words]
    for word in words if len(words) > 1 else ():
        if THOUSANDS.fullmatch(word) or re.fullmatch(r"0,\d+", word):
            one = word.replace(",", "." if word[0] == "0" else "")
            raise CharlmError(f"{word!r} could be one value or several: write {one}, or {word.replace(',', ', ')}.")
    return " ".join(words).replace(",", " ").split()


def suggest(s: Settings, name: str) -> list[str]:
    """Values worth trying: every choice, or three stops around the present number."""
    stops, now = choices(name, s) or [getattr(s, name)], getattr(s, name)
    if not isinstance(now, bool | str):
        factor = 4 if name == "lr" else 2
        near = {now, *(min(stops, key=lambda stop: abs(stop - aim)) for aim in (now / factor, now * factor))}
        stops = sorted(near if len(near) == 3 else sorted({*stops, now}, key=lambda stop: abs(stop - now))[:3])
    return [written(stop) for stop in stops]


def written(value: object) -> str:
    """A setting's value as one would type it."""
    if isinstance(value, float):
        return f"{value:g}" if float(f"{value:g}") == value else repr(value)
    return value if isinstance(value, str) else str(value).lower()


def _axis(s: Settings, name: str, values: Sequence[object]) -> list[str]:
    """The different values, numbers in rising order. One that does not parse stays, to be marked as invalid."""
    use(name, s)
    if not values:
        raise CharlmError(f"{name} has no values to sweep: give some, joined by commas.")
    adapter = TypeAdapter(s.declared[name][0])
    good, bad = [], []
    for value in values:
        try:
            good.append(adapter.validate_python(value))
        except ValidationError:
            bad.append(str(value))
    ordered = good if good and isinstance(good[0], str) else sorted(good)
    return list(dict.fromkeys([*map(written, ordered), *bad]))


def side_effects(settings: Sequence[Settings], axes: Mapping[str, object], corpus: Corpus) -> list[str]:
    """Another optimizer brings its own rate, for one, and the reader has to know."""
    moved = [
        name
        for name in settings[0].declared
        if name not in axes and len({getattr(s, name) for s in settings if s.applies(name)}) > 1
    ]
    notes = [f"The runs also differ in {', '.join(moved)}, which charlm fitted to each value."] if moved else []
    each = [s.family.departures(corpus.kind == "items") for s in settings]
    some = [what for what in dict.fromkeys(itertools.chain(*each)) if not all(what in found for found in each)]
    return [*notes, f"Only some runs have: {'; '.join(some)}."] if some else notes

"""Controls for a run's settings, derived from `charlm.config`. The URL holds only what differs from the preset."""

from collections.abc import Callable
from typing import Any

from charlm import config, presets
from charlm.config import TRAINING, Settings
from charlm.errors import CharlmError
from charlm.own import files
from charlm.runs.run import Run
from charlm.runs.worker import worker
from viz.ui import controls, page, url

NAMES = tuple(Settings.model_fields)
DEFAULT_PRESET = "wavenet"
TUNING = "run-"  # before the id of a run to fine-tune, as the value of `preset`


def changes(base: Settings) -> dict[str, Any]:
    """The settings that the URL gives, less those that have no effect. A link that makes no model gives none."""
    given = {name: value for name in base.declared if (value := url.get(name, "")) != ""}
    try:
        settings = base.changed(given, strict=False)
    except CharlmError as error:
        page.note(f"The link's settings do not fit, so the preset's are shown: {error}")
        url.pin(**dict.fromkeys(base.declared))
        return {}
    return {name: getattr(settings, name) for name in given if settings.applies(name)}


def reset(*keywords: str) -> None:
    url.update(**dict.fromkeys((*NAMES, *keywords)))


def preset_sources(sound: bool | None = None) -> dict[str, str]:
    """The names in a list of presets, the user's files first, and what `plan` knows each by. No link adds a file.

    Those for a GPU are listed where there is one, or where a link names them. `sound` keeps to one kind of data.
    """
    gpu, named = "cuda" in (worker().devices or ()) or "mps" in (worker().devices or ()), url.view().params.values()
    built_in = [name for name, preset in presets.PRESETS.items() if gpu or not preset.gpu or name in named]
    fitting = {name: name for name in built_in if sound in (None, presets.PRESETS[name].settings.family.hears)}
    return ({} if sound else {name: str(file) for name, file in files.listed().items()}) | fitting


def valid_values(settings: Settings, name: str, start: Settings | None = None) -> list[Any]:
    """The values of one setting that make a model together with the others, its present one among them.

    So is the number that it has in `start`, so that a slider can go back to where it began.
    """
    present, choices = getattr(settings, name), config.choices(name, settings)
    first = getattr(start, name, None)
    if type(first) is type(present) and type(first) in (int, float):
        choices = sorted({*choices, first})
    values = [value for value in choices if _fits(settings, with_context(settings, name, value))]
    return values if present in values else sorted([*values, present])


def control(
    settings: Settings, name: str, start: Settings, on_change: Callable[[], object] | None = None, **widget: Any
) -> None:
    """One setting's control, if the setting applies. Read the values with `changes`, above the controls."""
    if not settings.applies(name):
        return
    present = getattr(settings, name)
    widget["help"], choices = config.use(name, settings).help, config.choices(name, settings)

    def changed() -> None:
        if name == "group_size" and not settings.family.code:
            url.update(**with_context(settings, name, url.get(name, present, int)))
        if on_change:
            on_change()

    widget["on_change"] = changed
    if isinstance(present, bool):
        controls.toggle(name, name, present, **widget)
    elif not choices:
        controls.text(name, name, present, limit=200, **widget)
    elif isinstance(present, str) and (len("".join(choices)) > 15 or settings.family.code):
        controls.select(name, name, valid_values(settings, name), present, **widget)
    elif isinstance(present, str):
        controls.segmented(name, name, valid_values(settings, name), present, **widget)
    else:
        stops = {value: f"{value:,.10g}" for value in valid_values(settings, name, start)}
        controls.select_slider(name, name, stops, present, **widget)


def form_of(run: Run) -> dict[str, object]:
    """The Train page's parameters that would train this run again."""
    record = run.record
    preset, changed = presets.as_changes(record.preset, record.settings, record.data.may_be_small)
    if record.parent:
        preset, changed = TUNING + record.parent.id, {k: v for k, v in run.settings.relevant().items() if k in TRAINING}
    return {"data": run.data.source or run.data.hash, "preset": preset, "seed": record.seed, **changed}


def with_context(settings: Settings, name: str, value: Any) -> dict[str, Any]:
    """A tree's context is a power of its group size, so a new group size takes the nearest such context along."""
    if name != "group_size" or settings.family.code:
        return {name: value}
    return {name: value, "block_size": min((value**n for n in range(1, 9)), key=lambda n: abs(n - settings.block_size))}


def _fits(settings: Settings, change: dict[str, Any]) -> bool:
    try:
        settings.changed(change)
    except CharlmError:
        return False
    return True

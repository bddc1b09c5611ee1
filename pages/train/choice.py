"""What the next run is: the data, a preset or a run to fine-tune, and the changes to its settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import streamlit as st

from charlm import presets
from charlm.config import TRAINING, Settings
from charlm.data.corpus import Corpus
from charlm.errors import CharlmError
from charlm.own import files
from charlm.presets import Preset, find_preset
from charlm.runs import planning, store
from charlm.runs.finetuning import plan_finetune
from charlm.runs.planning import Plan
from charlm.runs.run import Run
from charlm.runs.worker import worker
from viz.ui import controls, page, settings, url
from viz.ui.corpus import DEFAULT, data_key, is_sound, pick_corpus, usual_sound
from viz.ui.settings import TUNING


@dataclass(frozen=True)
class Setup:
    corpus: Corpus
    source: str  # what `plan` knows the preset by
    start: Preset | Run
    changes: dict[str, Any]
    device: str
    seed: int

    @property
    def parent(self) -> Run | None:
        return self.start if isinstance(self.start, Run) else None

    @property
    def help(self) -> str:
        return f"Trains {self.start.name} further" if isinstance(self.start, Run) else self.start.help

    @property
    def asked(self) -> Settings:
        """The settings to show where there is no plan."""
        if isinstance(self.start, Run):
            return self.start.settings.changed(self.changes)
        return presets.resolve(self.start, self.changes)

    def names(self, s: Settings) -> list[str]:
        """The settings that can change, and have an effect."""
        return [name for name in (TRAINING if self.parent else s.declared) if name != "model" and s.applies(name)]

    def plan(self, more: Mapping[str, Any] | None = None, run_code: bool = False, device: str | None = None) -> Plan:
        """A user's file is only parsed, unless a click asks to `run_code`."""
        changes = self.changes | dict(more or {})
        if more:  # another optimizer, for one, leaves some changes without effect
            s = self.start.settings.changed(changes, strict=False)
            changes = {name: value for name, value in changes.items() if s.applies(name)}
        if self.parent:
            return plan_finetune(self.parent, self.corpus, changes, device or self.device)
        return planning.plan(self.source, self.corpus, changes, device or self.device, run_code)


def devices() -> list[str]:
    """They are not known until the worker is warm, and asking torch here would delay the first picture."""
    return ["auto", *(worker().devices or ["cpu", "cuda", "mps"])]


def pick() -> Setup:
    """The Data and Preset lists. The presets are those for the chosen data, and the user's own files come first."""
    parent, asked = _parent(), presets.PRESETS.get(url.view().params.get("preset", ""))
    default = usual_sound() if asked and asked.settings.family.hears else DEFAULT

    def other_data() -> None:
        if (to_sound := is_sound(url.get("data", ""))) != sound:
            settings.reset("preset", *shown)
        if to_sound or sound:
            url.update(run=url.chosen("run"))  # an example that nobody chose gives way to one that fits

    corpus = pick_corpus(180, other_data, parent.settings.family.hears if parent else None, default)
    sound = corpus.kind == "sound"
    sources = settings.preset_sources(sound)
    labels = ({TUNING + parent.id: f"fine-tune {parent.name}"} if parent else {}) | {name: name for name in sources}
    if not sound and (version := files.VERSION.fullmatch(url.get("preset", ""))):  # from "Train again with changes"
        labels[version[0]] = f"{version[1]}, as stored"

    def reset() -> None:
        settings.reset(*shown)

    shown: list[str] = []
    name = controls.select("Preset", "preset", labels, settings.DEFAULT_PRESET, width=210, on_change=reset)
    try:
        start = parent or find_preset(sources.get(name, name))
    except CharlmError:
        st.button("Train", key="train", type="primary", icon=":material/play_arrow:")  # once the file is put right
        raise
    shown += start.settings.declared
    changes = {key: value for key, value in settings.changes(start.settings).items() if not parent or key in TRAINING}
    device, seed = controls.choice("device", devices())[0], url.get("seed", 0, int)
    return Setup(corpus, sources.get(name, name), start, changes, device, seed)


def fine_tune(run: Run, setup: Setup) -> None:
    """Set the controls up for it. Data, steps and a rate that were chosen since the run stay."""
    chosen = {key: value for key in ("steps", "lr") if (value := setup.changes.get(key)) != getattr(run.settings, key)}
    fits = (setup.corpus.kind == "sound") == run.settings.family.hears
    data = (fits and url.chosen("data")) or data_key(run.data if run.corpus() or not fits else setup.corpus)
    settings.reset(*setup.start.settings.declared)
    url.update(preset=TUNING + run.id, run=run.id, data=data, seed=run.record.seed + 1, **chosen)


def _parent() -> Run | None:
    if not (asked := url.view().params.get("preset", "")).startswith(TUNING) or files.is_model(asked):
        return None
    try:
        return store.open_run(asked.removeprefix(TUNING))
    except CharlmError:
        page.note("The run to fine-tune is no longer here.")
        url.pin(preset=None)
        return None

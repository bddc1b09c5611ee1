"""What slides show of the user's own: runs, sweeps and ladders, and corpora. A slide names each in its parameters."""

from dataclasses import dataclass
from typing import get_args

from charlm.data import store as corpora
from charlm.data.corpus import Corpus
from charlm.experiments import store as experiments
from charlm.experiments.record import Experiment, Kind
from charlm.runs import pulled
from charlm.runs import store as runs
from charlm.runs.corpora import stored_corpus
from charlm.runs.run import Run
from charlm.talks.slides import Slide, Talk


@dataclass(frozen=True)
class Shown:
    """Those that are on this computer."""

    runs: list[Run]  # the experiments' too
    experiments: list[Experiment]
    corpora: list[Corpus]  # those of the runs too
    pretrained: list[pulled.Pulled]

    def names(self) -> dict[str, str]:
        """By what stands for each in a URL."""
        return (
            {run.id: run.name for run in (*self.runs, *self.pretrained)}
            | {experiment.id: experiment.title for experiment in self.experiments}
            | {corpus.hash[: corpora.KEY_LENGTH]: corpus.label for corpus in self.corpora}
        )


def shown(*slides: Slide) -> Shown:
    values = {value for slide in slides for value in slide.values}
    own = [one for one in own_experiments() if one.id in values]
    values |= {cell.run for one in own for cell in one.cells}
    needed = [run for run in runs.list_runs(cells=True) if run.id in values]
    keys = [slide.data for slide in slides] + [run.data.hash for run in needed if run.data.source is None]
    found = filter(None, map(stored_corpus, dict.fromkeys(key[: corpora.KEY_LENGTH] for key in keys if key)))
    return Shown(needed, own, list(found), [model for model in pulled.listed() if model.id in values])


def own_experiments() -> list[Experiment]:
    return [one for kind in get_args(Kind) for one in experiments.listed(kind) if not one.example]


def with_names(slide: Slide, names: dict[str, str]) -> Slide:
    """A slide carries the names of what it shows, for the day when one of them is missing."""
    return slide.model_copy(update={"names": slide.names | {key: names[key] for key in slide.values if key in names}})


def missing(talk: Talk, here: dict[str, str]) -> list[str]:
    """What the slides show that is not among the `names` of what is here, in words."""
    numbers: dict[str, list[str]] = {}
    for number, slide in enumerate(talk.slides, start=1):
        for key, name in slide.shows.items():
            if key not in here:
                numbers.setdefault(name, []).append(str(number))
    return [f"{name} (slide{'s' * (len(on) > 1)} {', '.join(on)})" for name, on in numbers.items()]

"""An experiment before it starts: what it will train and cost, and the making of its runs."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from charlm.data.corpus import Corpus
from charlm.errors import CharlmError
from charlm.experiments import store
from charlm.experiments.record import Cell, Experiment, Kind, Point
from charlm.runs import store as run_store
from charlm.runs.planning import Plan, create, describe, plan_again
from charlm.runs.record import ACTIVE, new_id
from charlm.runs.run import Run

MOST_RUNS = 200


def check_size(points: int, seeds: int) -> None:
    if seeds < 1:
        raise CharlmError(f"seeds must be at least 1, not {seeds}.")
    if points * seeds > MOST_RUNS:
        raise CharlmError(f"That makes {points * seeds:,} runs, and one experiment can have at most {MOST_RUNS}.")


@dataclass(frozen=True)
class Design:
    kind: Kind
    recipe: str
    title: str
    corpus: Corpus
    seeds: int
    points: list[tuple[Point, Plan | None]]  # an invalid point has no plan
    axes: dict[str, list[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    seed: int = 0  # the first

    @property
    def plans(self) -> list[Plan]:
        return [plan for _, plan in self.points if plan]

    @property
    def hash(self) -> str:
        """The same for two designs that would train the same runs."""
        runs = [(point.label, plan and (plan.settings.relevant(), plan.device)) for point, plan in self.points]
        runs += [(code.hash, None) for plan in self.plans if (code := plan.settings.family.code)]
        facts = self.title, self.corpus.hash, self.seed, self.seeds, runs
        return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]

    def seconds(self) -> float:
        """A rough duration. The runs are looked at once for each model family, to learn this computer's speed."""
        families = {plan.settings.model: plan for plan in self.plans}
        slowness = {family: plan.slowness() for family, plan in families.items()}
        return self.seeds * sum(plan.seconds(slowness[plan.settings.model]) for plan in self.plans)

    def outline(self, id: str = "outline") -> Experiment:
        """The experiment without any runs."""
        return Experiment(
            id=id,
            kind=self.kind,
            recipe=self.recipe,
            title=self.title,
            data=self.corpus.name,
            corpus=describe(self.plans[0].dataset),
            device=self.plans[0].device,
            design=self.hash,
            items=self.corpus.kind == "items",
            in_bits=len({plan.dataset.tokenizer.vocab_size for plan in self.plans}) > 1,
            axes=self.axes,
            notes=self.notes,
            points=[
                point.model_copy(
                    update={"cells": []} | ({"preset": plan.preset, "settings": plan.settings} if plan else {})
                )
                for point, plan in self.points
            ],
        )

    def create(self) -> tuple[Experiment, list[Run]]:
        """The experiment, and its queued runs in the order to train them: seed by seed, for an early picture."""
        experiment = self.outline(new_id())
        with _saving(experiment) as runs:
            for seed in range(self.seed, self.seed + self.seeds):
                for point, (_, plan) in zip(experiment.points, self.points, strict=True):
                    if plan:
                        runs.append(_create_run(experiment, point, plan, seed))
                        point.cells.append(Cell(run=runs[-1].id, seed=seed))
        return experiment, runs

    def create_once(self) -> tuple[Experiment, list[Run]]:
        """As `create`, unless the same is under way: then that one, and no runs."""
        hash = self.hash
        with store.changing():
            for one in store.listed(self.kind):
                if one.design == hash and any(run.status in ACTIVE for run in store.runs_of(one).values()):
                    return one, []
            return self.create()


def replace_deleted(experiment: Experiment) -> list[Run]:
    """Queued runs in place of those that were deleted, with the same settings and seeds."""
    with store.changing():
        experiment = store.find(experiment.id) or experiment
        there = store.runs_of(experiment)
        with _saving(experiment) as runs:
            for point in experiment.points:
                for i, cell in enumerate(point.cells):
                    if cell.run not in there and point.settings and experiment.corpus:
                        plan = plan_again(point.preset, point.settings, experiment.corpus, experiment.device)
                        runs.append(_create_run(experiment, point, plan, cell.seed))
                        point.cells[i] = Cell(run=runs[-1].id, seed=cell.seed)
    return runs


@contextmanager
def _saving(experiment: Experiment) -> Iterator[list[Run]]:
    """A list for new runs. A full disk or Ctrl-C leaves none that nothing refers to."""
    runs: list[Run] = []
    try:
        yield runs
        store.save(experiment)
    except BaseException:
        with suppress(CharlmError):
            store.abandon(runs)
            run_store.delete(*runs)
        raise


def _create_run(experiment: Experiment, point: Point, plan: Plan, seed: int) -> Run:
    """A ladder's first seeds are whole runs, to look into on other pages. All others keep only their result."""
    name = run_store.free_name(None, f"{experiment.kind}-{point.label.lower()}")
    if experiment.kind == "ladder" and seed == 0:
        return create(plan, seed, name)
    return create(plan, seed, name, snapshots=1, tags={experiment.kind: experiment.id, run_store.CELL: point.label})

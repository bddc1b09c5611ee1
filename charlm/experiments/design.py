"""An experiment before it starts: what it will train and cost, and the making of its runs."""

from contextlib import suppress
from dataclasses import dataclass, field

from charlm.data.corpus import Corpus
from charlm.errors import CharlmError
from charlm.experiments import store
from charlm.experiments.record import Cell, Experiment, Kind, Point
from charlm.runs import store as run_store
from charlm.runs.planning import Plan, create
from charlm.runs.record import new_id
from charlm.runs.run import Run
from charlm.sizes import nominal_seconds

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

    @property
    def plans(self) -> list[Plan]:
        return [plan for _, plan in self.points if plan]

    def seconds(self) -> float:
        """A rough duration. The runs are looked at once for each model family, to learn this computer's speed."""

        def nominal(plan: Plan) -> float:
            return nominal_seconds(plan.settings, plan.dataset.tokenizer.vocab_size, plan.device)

        families = {plan.settings.model: plan for plan in self.plans}
        slowness = {family: plan.seconds() / nominal(plan) for family, plan in families.items()}
        return self.seeds * sum(slowness[plan.settings.model] * nominal(plan) for plan in self.plans)

    def create(self) -> tuple[Experiment, list[Run]]:
        """The experiment, and its queued runs in the order to train them: seed by seed, for an early picture."""
        experiment = Experiment(
            id=new_id(),
            kind=self.kind,
            recipe=self.recipe,
            title=self.title,
            data=self.corpus.name,
            items=self.corpus.kind == "items",
            in_bits=len({plan.dataset.tokenizer.vocab_size for plan in self.plans}) > 1,
            axes=self.axes,
            notes=self.notes,
            points=[point.model_copy(update={"cells": []}) for point, _ in self.points],
        )
        runs: list[Run] = []
        try:
            for seed in range(self.seeds):
                for point, (_, plan) in zip(experiment.points, self.points, strict=True):
                    if plan:
                        runs.append(self._create_run(experiment.id, point, plan, seed))
                        point.cells.append(Cell(run=runs[-1].id, seed=seed))
            store.save(experiment)
        except BaseException:  # a full disk or Ctrl-C leaves no runs that nothing refers to
            with suppress(CharlmError):
                store.abandon(runs)
                run_store.delete(*runs)
            raise
        return experiment, runs

    def _create_run(self, experiment: str, point: Point, plan: Plan, seed: int) -> Run:
        """A ladder's first seeds are whole runs, to look into on other pages. All others keep only their result."""
        name = run_store.free_name(None, f"{self.kind}-{point.label.lower()}")
        if self.kind == "ladder" and seed == 0:
            return create(plan, seed, name)
        return create(plan, seed, name, snapshots=1, tags={self.kind: experiment, run_store.CELL: point.label})

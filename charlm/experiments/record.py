"""An experiment is a list of points, each one choice of settings, and each trained in a cell for every seed."""

import statistics
import time
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from charlm.config import Settings
from charlm.runs.record import ACTIVE, RESUMABLE, Data, Status
from charlm.training.devices import Device

Kind = Literal["sweep", "ladder", "finder", "check"]


class Cell(BaseModel):
    """One run. All but its id and seed are read from the run's folder, and its result outlasts that folder."""

    run: str
    seed: int
    status: Status | Literal["deleted"] = "queued"
    loss: float | None = None  # on the whole validation split, in the experiment's unit; only once it has finished
    seconds: float = 0.0
    learned_nothing: bool = False
    missing: bool = False  # its run is not in the workspace

    @property
    def ended(self) -> bool:
        return self.status in ("finished", "diverged")


class Point(BaseModel):
    label: str
    preset: str = ""
    settings: Settings | None = None  # to train it again
    parameters: int = 0
    problem: str | None = None  # why these settings cannot be trained
    lecture_loss: float | None = None
    cells: list[Cell] = []
    samples: list[str] = []

    @property
    def runs(self) -> list[str]:
        """The ids of those that are still there."""
        return [cell.run for cell in self.cells if not cell.missing]

    @property
    def losses(self) -> list[float]:
        return [cell.loss for cell in self.cells if cell.loss is not None]

    @property
    def mean(self) -> float:
        return statistics.fmean(self.losses)

    @property
    def spread(self) -> float:
        """From the best seed to the worst."""
        return max(self.losses) - min(self.losses)

    @property
    def sound(self) -> bool:
        """Whether it can be ranked. The mean of the seeds that happened not to diverge would flatter it."""
        return bool(self.losses) and all(cell.status != "diverged" for cell in self.cells)

    @property
    def mark(self) -> str:
        """What went wrong, in a word or three; else nothing."""
        if self.problem:
            return "invalid"
        statuses = [cell.status for cell in self.cells]
        for status in ("diverged", "failed"):
            if count := statuses.count(status):
                return status if count == len(statuses) else f"{count} of {len(statuses)} {status}"
        return "learned nothing" if self.cells and all(cell.learned_nothing for cell in self.cells) else ""

    @property
    def state(self) -> str:
        """Why it has no loss to show."""
        statuses = [cell.status for cell in self.cells]
        return self.mark or ("training" if "running" in statuses else statuses[0] if statuses else "")


class Experiment(BaseModel):
    id: str = Field(pattern="^[0-9a-z-]{1,64}$")
    kind: Kind
    recipe: str  # a sweep's preset, or a ladder's name
    title: str
    created: float = Field(default_factory=time.time)  # Unix time
    data: str  # the corpus, by its name
    corpus: Data | None = None  # and as its runs know it
    device: Device = "cpu"
    design: str = ""  # a hash of all that decides its results
    items: bool = False  # a list, and not running text
    in_bits: bool = False  # the points differ in their tokenizer, so that losses are in bits per character
    axes: dict[str, list[str]] = {}  # of a sweep; the points run through the last one fastest
    notes: list[str] = []
    example: bool = False  # results that ship with charlm, without their runs
    points: list[Point]

    @model_validator(mode="after")
    def _names_todays_preset(self) -> Self:
        """A sweep without a `design` is from a release in which `gpt` was what `gpt-quick` is now."""
        if (self.kind, self.recipe, self.design) == ("sweep", "gpt", ""):
            self.recipe, self.title = "gpt-quick", self.title.replace("gpt", "gpt-quick", 1)
        return self

    @property
    def cells(self) -> list[Cell]:
        return [cell for point in self.points for cell in point.cells]

    @property
    def active(self) -> bool:
        return any(cell.status in ACTIVE for cell in self.cells)

    @property
    def resumable(self) -> bool:
        return any(cell.status in RESUMABLE for cell in self.cells)

    @property
    def missing(self) -> list[Cell]:
        """The cells whose runs were deleted, and can be trained again."""
        return [cell for point in self.points if point.settings and self.corpus for cell in point.cells if cell.missing]

"""A stored run, as the Python API and the pages see it. Each method imports only what it needs."""

import math
from collections.abc import Iterable
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from charlm import paths
from charlm.arguments import typed
from charlm.config import Settings
from charlm.errors import CharlmError
from charlm.own import trust
from charlm.runs.locks import Busy, alive, probing
from charlm.runs.record import Data, Outputs, Record, Status, read_record
from charlm.runs.snapshots import load_tensors, snapshot_file, stored_steps
from charlm.runs.speaking import Speaking

if TYPE_CHECKING:
    import pandas as pd
    from torch import nn

    from charlm.data.corpus import Corpus
    from charlm.data.dataset import Dataset
    from charlm.data.tokenizers import Tokenizer
    from charlm.runs.metrics import History


class Run(Speaking):
    """A handle on a run's folder. It follows a run that is still training. `step=None` always means the result step."""

    data: Data

    def __init__(self, folder: Path) -> None:
        record = read_record(folder)
        self.folder, self.name, self.id = folder, folder.name, record.id
        self.settings: Settings = record.settings
        self.data, self.tags = record.data, record.tags

    def __repr__(self) -> str:
        return f"<charlm run {self.name!r}: {self.settings.model} on {self.data.name}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Run) and (self.id, self.folder) == (other.id, other.folder)

    def __hash__(self) -> int:
        return hash((self.id, self.folder))

    @property
    def example(self) -> bool:
        """Whether it ships with charlm, and so is read-only."""
        return self.folder.parent == paths.bundled() / "examples"

    @property
    def record(self) -> Record:
        record = read_record(self.folder)
        if record.id != self.id:
            raise CharlmError(f"The run {self.name!r} no longer exists.")
        return record

    @property
    def status(self) -> Status:
        """A run that claims to be queued or running, with no process behind the claim, is interrupted."""
        record = self.record
        if record.status == "queued":
            return "queued" if record.owner and alive(record.owner, self.folder / "run.json") else "interrupted"
        if record.status != "running":
            return record.status
        try:
            with probing(self.id):
                status = self.record.status  # it may have ended just now
        except Busy:
            return "running"
        except CharlmError:  # a read-only workspace, in which nothing can be running
            return "interrupted"
        return "interrupted" if status == "running" else status

    @property
    def snapshots(self) -> list[int]:
        """The steps whose weights are stored."""
        return stored_steps(self.folder)

    @property
    def result_step(self) -> int:
        """The step that stands for the run; until it has ended, the latest stored one."""
        if (step := self.record.result_step) is not None:
            return step
        if not (steps := self.snapshots):
            raise CharlmError(f"The run {self.name!r} has no weights yet: it is {self.status}.")
        return steps[-1]

    @property
    def val_loss(self) -> float | None:
        return self.record.val_loss

    def check_there(self) -> None:
        """Raises if the folder is gone, or holds another run."""
        _ = self.record

    def check_resumable(self) -> None:
        if (status := self.record.status) in ("finished", "diverged"):
            raise CharlmError(f"The run {self.name!r} has {status}, so there is nothing to resume.")
        self.check_code()

    def check_code(self) -> None:
        """Raises if it holds code that is not trusted, or that no longer makes the model that was trained."""
        if code := self.settings.family.code:
            trust.require(code, self.name)
            self.check_outputs()

    def check_outputs(self) -> None:
        if stored := self.record.outputs:
            _check_outputs(self, stored)

    def summary(self) -> dict[str, Any]:
        record, status = self.record, self.status
        return {
            "run": self.name,
            "status": status,
            "steps": self.history().step if status in ("running", "interrupted", "failed") else record.step,
            **record.model_dump(include={"parameters", "train_loss", "val_loss", "train_seconds", "result_step"}),
            **record.model_dump(include={"id", "preset", "seed", "device", "message"}),
            "data": self.data.name,
            **({"earlier_data": record.earlier[0].name, "earlier_loss": record.earlier_loss} if record.earlier else {}),
        }

    @cached_property
    def tokenizer(self) -> "Tokenizer":
        return _tokenizer(self)

    def corpus(self) -> "Corpus | None":
        """The text that it was trained on, if that is on this computer. Nothing is downloaded."""
        from charlm.runs.corpora import find_corpus

        return find_corpus(self.data)

    def dataset(self) -> "Dataset":
        from charlm.runs.corpora import dataset_of

        return dataset_of(self.name, self.data, self.settings, self.tokenizer, inherited=bool(self.record.parent))

    def history(self) -> "History":
        from charlm.runs.metrics import read_history

        return read_history(self.folder)

    def metrics(self) -> "pd.DataFrame":
        """A row for each step. `loss` is the batch's; `val_loss`, on a fixed subset, is NaN where not measured."""
        import pandas as pd

        from charlm.training.schedule import learning_rate

        history, record = self.history(), self.record
        steps = range(history.step + 1)
        frame = pd.DataFrame({"step": steps, "seconds": history.seconds, "loss": [math.nan, *history.loss]})
        frame["val_loss"] = pd.Series(history.val_loss, dtype=float)
        if history.earlier_loss:
            frame["earlier_loss"] = pd.Series(history.earlier_loss, dtype=float)
        frame["lr"] = [math.nan, *(learning_rate(self.settings, step, record.rate_changes) for step in steps[:-1])]
        frame["tokens"] = (frame["step"] * record.tokens_per_step).round().astype(int)
        return frame

    @typed
    def model(self, step: int | None = None) -> "nn.Module":
        self.check_code()
        return self.load(self.result_step if step is None else step)

    def load(self, step: int) -> "nn.Module":
        """A snapshot's model, whatever its outputs are."""
        self.check_there()
        if step not in (steps := self.snapshots):
            raise CharlmError(f"The run {self.name!r} has no snapshot at step {step}, only at {steps}.")
        what = f"Step {step} of the run {self.name!r}"
        weights = load_tensors(snapshot_file(self.folder, step), what)
        tokenizer = self.tokenizer
        model = self.settings.family.build(tokenizer.vocab_size, tokenizer.boundary, tokenizer.pad, seed=None)
        try:
            model.load_state_dict(weights)
        except RuntimeError:
            raise CharlmError(f"{what} is damaged: its weights do not fit the run's settings.") from None
        return model.eval()

    def shared_model(self, step: int | None = None) -> "nn.Module":
        trust.require(self.settings.family.code, self.name)
        step = self.result_step if step is None else step
        return (_small_models if self.record.parameters < 1e6 else _large_models)(self, step)

    @typed
    def evaluate(self, split: str = "val", step: int | None = None, targets: int | None = None) -> tuple[float, int]:
        """The loss in nats and the number of targets: all of the split's, or a fixed subset of at most `targets`."""
        from charlm.data.batches import Rows
        from charlm.training.evaluation import evaluate

        if not self.data.splits.get(split):
            there = " and ".join(name for name, count in self.data.splits.items() if count)
            raise CharlmError(f"{self.data.name} has no split {split!r}, only {there}.")
        model = self.settings.family.faster(self.shared_model(step))
        return evaluate(model, Rows(self.dataset(), split, self.settings), targets)

    def bits_per_character(self, loss: float, split: str = "val") -> float:
        """A loss per token in the unit that compares across tokenizers."""
        return loss * self.data.splits[split] / self.data.characters[split] / math.log(2)

    @typed
    def seen_in(self, items: Iterable[str]) -> list[str | None]:
        """For each item: train, val or test; None if it is new, or for running text; "unknown" without the corpus.

        A fine-tuned run looks in the lists that its ancestors were trained on too.
        """
        from charlm.runs.corpora import lists_of

        if self.corpus() is None:
            return ["unknown" for _ in items]
        if not self.data.listed:
            return [None for _ in items]
        lists = [self.dataset(), *lists_of(self.record.earlier, self.tokenizer)]
        return [next(filter(None, (each.seen_in(item) for each in lists)), None) for item in items]


@lru_cache(maxsize=16)
def _tokenizer(run: Run) -> "Tokenizer":
    from charlm.data.audio.mu_law import MuLaw
    from charlm.data.tokenizers import Tokenizer

    return (MuLaw if run.data.kind == "sound" else Tokenizer).from_spec(run.record.tokenizer)


@lru_cache(maxsize=256)
def _check_outputs(run: Run, stored: Outputs) -> None:
    from charlm.runs.outputs import check

    check(run, stored)


_small_models = lru_cache(maxsize=48)(Run.model)
_large_models = lru_cache(maxsize=4)(Run.model)

"""Training a run into its folder. The worker, `charlm train` and `charlm.train` all come through `execute`."""

import math
import textwrap
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor

from charlm.data.batches import Rows
from charlm.errors import CharlmError
from charlm.files import patiently, writing
from charlm.runs import commands, forgetting, metrics, outcome, outputs, progress
from charlm.runs.locks import locked
from charlm.runs.record import RESUMABLE, Status, update_record
from charlm.runs.result import Judge
from charlm.runs.run import Run
from charlm.runs.snapshots import RESUME, load_weights, most_snapshots, save_tensors, snapshot_file
from charlm.sampling import Sampling, sample
from charlm.training.devices import ask_for_large_pages, check_memory, cpu_threads, resolve
from charlm.training.evaluation import evaluate, evaluating
from charlm.training.schedule import learning_rate, live_evaluation, snapshot_steps
from charlm.training.trainer import Trainer
from charlm.training.widening import introduce

REPORT_SECONDS, SAVE_SECONDS = 0.1, 3.0
SAMPLING_SHARE = 0.04  # of the training time, at most
EARLY_SAMPLES = {0, 4, 12}  # noise turns into words before that share allows a second look

# Called with the step and the latest batch loss, about ten times a second. It can end the run.
Watcher = Callable[[int, float | None], commands.Ending | None]

_one_at_a_time = threading.RLock()  # dropout's generator and the number of threads belong to the whole process


def execute(run: Run, watcher: Watcher | None = None, steps: int | None = None) -> None:
    """Train from where the run stands until it ends, or is asked to. After `steps` more steps it pauses."""
    ask_for_large_pages()
    with locked(run.id, f"The run {run.name!r} is already training."), _one_at_a_time:
        run.check_resumable()
        device, s, vocab_size = run.record.device, run.settings, run.data.vocab_size
        try:
            update_record(run.folder, status="running", owner=None, message=None)
            check_memory(s, vocab_size, resolve(device))  # it may have been planned on another computer
            gpus = [torch.cuda.current_device()] if device == "cuda" else []
            with torch.random.fork_rng(gpus), torch.enable_grad(), cpu_threads(s, vocab_size):
                Loop(run, watcher).train(steps)
        except Exception as error:
            run.check_there()
            message = _explain(error, device)
            with suppress(CharlmError):  # on a full disk it stays "running", and shows as interrupted
                update_record(run.folder, status="failed", message=message)
            raise CharlmError(message) from error


def _explain(error: Exception, device: str) -> str:
    if isinstance(error, torch.OutOfMemoryError | MemoryError) or "can't allocate memory" in str(error):
        return f"The run ran out of memory on {device}: lower batch_size or block_size, or make the model smaller."
    if isinstance(error, CharlmError):
        return str(error)
    return f"Training failed with {type(error).__name__}: {textwrap.shorten(str(error), 300)}"


class Loop:
    def __init__(self, run: Run, watcher: Watcher | None) -> None:
        self.run, self.watcher, self.s = run, watcher, run.settings
        record, dataset, tokenizer = run.record, run.dataset(), run.tokenizer
        self.seed = record.seed
        fresh = record.parent is None
        model = (
            self.s.family.build(tokenizer.vocab_size, tokenizer.boundary, tokenizer.pad, self.seed)
            if fresh
            else run.model(0)
        )
        self.plain, self.gained = model, record.parent.gained if record.parent else ()
        self.trainer = Trainer(model, self.s, dataset, self.seed, record.device)
        self.val = Rows(dataset, "val", self.s, record.device)
        self.earlier = forgetting.earlier(run)
        self.evaluations, self.val_targets = live_evaluation(
            self.s, tokenizer.vocab_size, record.tokens_per_step, record.device
        )
        self.cell = record.max_snapshots == 1  # of a sweep: nobody watches it, and it keeps only its result
        count = most_snapshots(record.parameters) if self.cell and self.s.keep == "best" else record.max_snapshots
        self.snapshots = snapshot_steps(self.s.steps, count, self.s.family.hears) | (set() if fresh else {0})
        self.saved_before = (run.folder / RESUME).exists()
        self.progress = progress.restore(run, self.trainer)
        self.alarm = outcome.Alarm(self.s.steps, tokenizer.vocab_size)
        self.alarm.hear(run.history().loss.tolist())
        if self.trainer.step and not self.saved_before:
            self.note(
                f"Its resume state was lost, so it went on from step {self.trainer.step:,} with a fresh optimizer."
            )
        if record.result_step is not None or len(record.rate_changes) != len(self.progress.rate_changes):
            # Only now: a run that cannot go on keeps its result.
            self.update(
                result_step=None, train_loss=None, val_loss=None, val_margin=None, earlier_loss=None, outputs=None
            )
        self.losses: list[Tensor] = []  # not yet reported
        self.reported_step = self.trainer.step
        self.clock = self.reported = self.saved = self.sampled = time.perf_counter()

    def train(self, steps: int | None) -> None:
        trainer, s = self.trainer, self.s
        until = min(s.steps, trainer.step + steps) if steps is not None else s.steps
        marked = self.evaluations | self.snapshots | EARLY_SAMPLES | {until}
        watched = self.evaluations | (set() if self.cell else self.snapshots)
        patience = math.inf if trainer.device == "cpu" else 32  # a GPU runs behind, so the clock says little
        ending = self.listen(None) if self.saved_before or trainer.step else self.report({})
        if not self.saved_before and ending is None:
            self.save()  # so that a missing resume state always means a lost one
        self.clock = time.perf_counter()  # the time counts from the first step
        while ending is None and trainer.step < until:
            if self.gained and not trainer.step:
                introduce(self.plain, trainer.rows, self.gained)
            lr = learning_rate(s, trainer.step, self.progress.rate_changes)
            if trainer.step + 1 in watched:
                loss, updates = trainer.advance_watched(lr)
            else:
                loss, updates = trainer.advance(lr), {}
            self.losses.append(loss)
            if (
                trainer.step in marked
                or len(self.losses) >= patience
                or time.perf_counter() > self.reported + REPORT_SECONDS
            ):
                ending = self.report(updates)
        self.end("finished" if trainer.step == s.steps and ending != "diverged" else ending or "paused")

    def tick(self) -> float:
        now = time.perf_counter()
        self.progress.seconds += now - self.clock
        self.clock = now
        return round(self.progress.seconds, 4)

    def report(self, updates: dict[str, float]) -> Status | None:
        """Write the latest losses and whatever is due at this step. Returns why the run ends, if it does."""
        self.run.check_there()  # deleted by hand, its name may be another run's by now
        self.note(self.trainer.note)
        step = self.trainer.step
        losses = metrics.rounded(torch.stack(self.losses).tolist()) if self.losses else []
        finite = len(losses) == len(self.losses)
        losses = self.alarm.hear(losses)
        self.losses, self.reported_step = [], self.reported_step + len(losses)
        line: dict[str, Any] = {"step": self.reported_step, "seconds": self.tick() if step else 0, "loss": losses}
        measured = self.measure(updates) if finite and not self.alarm.ringing else None
        if measured is not None and (step in EARLY_SAMPLES or self.clock > self.sampled) and step < self.s.steps:
            began = time.perf_counter()
            line |= self.samples(text_tokens=32 if step in EARLY_SAMPLES else 48)
            pause = 0 if step in EARLY_SAMPLES else (time.perf_counter() - began) / SAMPLING_SHARE
            self.sampled = began + max(2 * REPORT_SECONDS, pause)
        metrics.append(self.run.folder, line | (measured or {}))
        self.reported = time.perf_counter()
        if measured is None:
            return "diverged"
        if self.reported > self.saved + SAVE_SECONDS and step < self.s.steps:
            self.save()
        return self.listen(losses[-1] if losses else None)

    def measure(self, updates: dict[str, float]) -> dict[str, Any] | None:
        """Evaluate and take a snapshot, where they are due. None if the model is no longer finite."""
        step, state, found = self.trainer.step, self.progress, dict[str, Any]()
        if step not in self.evaluations and step not in self.snapshots:
            return {}
        weights = self.trainer.weights()
        if not _finite(weights):
            return None
        if step in self.evaluations:
            loss, targets = evaluate(self.trainer.model, self.val, self.val_targets)
            if not math.isfinite(loss):
                return None
            if loss < state.best_loss:
                state.best_loss, state.best_step, state.best = loss, step, weights
            found = {"val_loss": round(loss, 4), **({} if step else {"val_targets": targets})}
            if self.earlier and (before := self.earlier.loss(weights, self.val_targets)) is not None:
                found["earlier_loss"] = round(before, 4)
        if updates:
            found["updates"] = {name: float(f"{ratio:.3g}") for name, ratio in updates.items()}
        if step in self.snapshots:
            save_tensors(snapshot_file(self.run.folder, step), weights)
        return found

    def samples(self, text_tokens: int) -> dict[str, list[str]]:
        """Always from the same random numbers, so that what differs between steps and runs is the model."""
        tokenizer, model = self.run.tokenizer, self.trainer.model
        n, length = (3, text_tokens) if tokenizer.boundary is None else (10, min(tokenizer.sample_length, 64))
        if self.cell or self.s.family.hears:  # sound takes too long, and is generated from the snapshots
            return {}
        with suppress(CharlmError), evaluating(model):  # a model that is just diverging writes nothing
            return {"samples": sample(model, self.s, tokenizer, "", n, length, Sampling(seed=metrics.SHOWN_SEED))}
        return {}

    @property
    def lr(self) -> float:
        return self.progress.rate_changes[-1][1] if self.progress.rate_changes else self.s.lr

    def listen(self, loss: float | None) -> commands.Ending | None:
        changes, folder = self.progress.rate_changes, self.run.folder
        if (lr := commands.rate_asked(folder)) and lr != self.lr:
            changes.append((self.trainer.step, lr))
            self.save()
            self.update()
        return (self.watcher(self.trainer.step, loss) if self.watcher else None) or commands.ending_asked(folder)

    def update(self, **facts: object) -> None:
        update_record(self.run.folder, rate_changes=tuple(map(tuple, self.progress.rate_changes)), **facts)

    def note(self, sentence: str | None) -> None:
        if sentence and sentence not in (notes := self.run.record.notes):
            self.update(notes=(*notes, sentence))

    def save(self) -> None:
        began = self.tick()
        progress.save(self.run, self.trainer, self.progress)
        self.saved = time.perf_counter() + 30 * (self.tick() - began)  # a large model saves less often

    def end(self, status: Status) -> None:
        run, step, last = self.run, self.trainer.step, self.trainer.weights()
        status = status if _finite(last) else "diverged"
        if status in RESUMABLE:
            self.save()
        facts: dict[str, Any] = {"step": self.reported_step, "train_seconds": self.tick()}
        if status != "diverged":
            save_tensors(snapshot_file(run.folder, step), last, durable=True)
            metrics.append(run.folder, {"step": step, "seconds": self.tick(), "loss": [], **self.samples(160)})
        history, vocab_size = run.history(), run.data.vocab_size
        peak = history.loss.max() if self.alarm.ringing else None
        if status == "finished":
            peak = outcome.blow_up(history, vocab_size, self.trainer.next_loss)
        if peak is not None or status == "diverged":
            status = "diverged"
            facts["message"] = outcome.why_diverged(history, peak, run.record.highest_lr, self.s.optimizer)
        facts |= {"status": status, "judged": True} | (
            {"result_step": step} if status == "paused" else self.result(status)
        )
        if status == "finished" and "val_loss" in facts:
            facts["message"] = outcome.why_nothing_learned(history, facts["val_loss"], vocab_size)
        if "val_loss" in facts and self.earlier:
            facts["earlier_loss"] = self.earlier.loss(load_weights(run.folder, facts["result_step"]))
        if "result_step" in facts:
            facts["outputs"] = outputs.measure(run, facts["result_step"])
        kept = {step, *self.snapshots, *self.progress.rescued} if status in RESUMABLE or not self.cell else set()
        progress.drop_snapshots(run, set(run.snapshots) - kept - {facts.get("result_step")})
        commands.forget_ending(run.folder)
        self.update(**facts)
        if status not in RESUMABLE:
            with writing(run.folder):
                patiently(lambda: (run.folder / RESUME).unlink(missing_ok=True))

    def result(self, status: Status) -> dict[str, float]:
        """The last step stands for the run, or else the best of all that are stored."""
        run, state = self.run, self.progress
        judge = Judge(run, self.trainer.model, self.trainer.rows, self.val)
        if status == "diverged":
            progress.drop_snapshots(run, judge.overflowing())
        elif self.s.keep == "last":
            return judge.result({self.trainer.step})
        steps = {self.trainer.step, *self.snapshots, *state.rescued} & set(run.snapshots)
        if state.best and state.best_step not in steps:
            save_tensors(snapshot_file(run.folder, state.best_step), state.best, durable=True)
            steps.add(state.best_step)
        return judge.result(steps) if steps else {}


def _finite(weights: dict[str, Tensor]) -> bool:
    return all(math.isfinite(tensor.sum()) for tensor in weights.values())

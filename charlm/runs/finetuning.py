"""Fine-tuning: a run that starts from another's result, on the same data or on other data."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from charlm.config import TRAINING, Settings
from charlm.data.corpus import Corpus, quoted
from charlm.data.dataset import Dataset
from charlm.data.extending import former_ids, prepare_with
from charlm.data.preparing import check_kind
from charlm.data.rows import count_rows
from charlm.errors import CharlmError
from charlm.presets import OPTIMIZER_DEFAULTS
from charlm.runs.corpora import find_corpus
from charlm.runs.examining import examined
from charlm.runs.planning import Plan, check_fit, checked
from charlm.runs.record import ACTIVE
from charlm.runs.run import Run
from charlm.training import devices

GENTLE = 0.3  # of the rate for training from scratch
EPOCHS, FEWEST_STEPS, MOST_STEPS = 6, 50, 1000
SMALL = 10_000  # training targets
SHRINK = 1.5  # lr * weight_decay * steps, on up to 1,000 targets
BATCHES = 8  # in an epoch, at least


def plan_finetune(
    parent: Run, corpus: Corpus | None = None, changes: Mapping[str, Any] | None = None, device: str = "auto"
) -> Plan:
    """With a fresh optimizer and schedule. Only training settings can change."""
    if parent.status in ACTIVE:
        raise CharlmError(f"The run {parent.name!r} is still {parent.status}: let it end first.")
    _ = parent.result_step  # raises if it has no weights
    parent.check_code()
    corpus = corpus or parent.dataset().corpus
    check_kind(corpus, parent.settings)
    dataset = prepare_with(corpus, parent.tokenizer)
    s = _settings(parent, dataset, changes or {})
    check_fit(s, dataset)
    if dataset.tokenizer.vocab_size != parent.data.vocab_size:
        s, _ = examined(s, dataset, run_code=True)  # its size grows; the code has been trusted
    plan = Plan(parent.record.preset, s, dataset, devices.resolve(device), parent=parent)
    return checked(replace(plan, notes=tuple(_notes(parent, dataset))))


def _settings(parent: Run, dataset: Dataset, changes: Mapping[str, Any]) -> Settings:
    """The defaults follow from the corpus's size and the parent's settings. What the user gave stays as given."""
    before = parent.settings
    s = before.changed(changes)
    if fixed := [name for name, value in s if name not in TRAINING and value != getattr(before, name)]:
        raise CharlmError(f"{fixed[0]} belongs to the model, and cannot change in fine-tuning.")
    rows = count_rows(dataset, s)
    batch = s.batch_size if "batch_size" in changes else min(s.batch_size, max(4, _power_below(rows / BATCHES)))
    steps = s.steps if "steps" in changes else max(FEWEST_STEPS, min(round(EPOCHS * rows / batch), s.steps, MOST_STEPS))
    defaults = {
        "steps": steps,
        "batch_size": batch,
        "schedule": "linear",
        "warmup": min(10, steps // 5),
        "keep": "best",
    }
    defaults |= _optimizer(parent, s, dataset, changes, steps)
    return s.changed({name: value for name, value in defaults.items() if name not in changes}, strict=False)


def _optimizer(parent: Run, s: Settings, dataset: Dataset, given: Collection[str], steps: int) -> dict[str, Any]:
    """A model is too sure of itself on other data. Where there is little of that, AdamW's decay makes it less so."""
    before, targets = parent.settings, dataset.splits["train"].targets
    other = dataset.corpus.hash != parent.data.hash
    bound = {"optimizer", "momentum", "adamw_ratio"} & set(given)
    optimizer = "adamw" if other and targets < SMALL and not bound else s.optimizer
    usual = OPTIMIZER_DEFAULTS[optimizer]
    if optimizer != before.optimizer:
        lr = usual["lr"] * (1 if optimizer == "adamw" else GENTLE)
    elif parent.record.status == "diverged":
        lr = GENTLE * min(usual["lr"], before.lr)
    else:
        lr = before.lr * (1 if parent.record.parent else GENTLE)  # a fine-tuned run's rate is gentle already
    found = (usual if optimizer != before.optimizer else {}) | {"optimizer": optimizer, "lr": float(f"{lr:.2g}")}
    if optimizer == "adamw" and other:
        found["weight_decay"] = round(min(10, SHRINK * min(1, 1000 / targets) / (lr * steps)), 2)
    return found


def _power_below(x: float) -> int:
    return 1 << max(0, int(x).bit_length() - 1)


def _notes(parent: Run, dataset: Dataset) -> list[str]:
    notes, tokenizer, earlier = [], dataset.tokenizer, parent.data
    if new := [tokenizer.labels[id] for id, old in enumerate(former_ids(parent.tokenizer, tokenizer)) if old is None]:
        notes.append(f"The vocabulary gains {quoted(new)}.")
    if dataset.corpus.hash == earlier.hash:
        return notes
    if find_corpus(earlier) is None:
        notes.append(f"{earlier.name} is not on this computer, so the loss on it is not measured.")
    elif earlier.listed and dataset.corpus.kind == "items":
        val = dataset.splits["val"].part.keys
        if seen := int(parent.dataset().splits["train"].part.holds(val).sum()):
            share = f"{seen:,} of the {len(val):,} validation items"
            notes.append(f"It has already trained on {share}, in {earlier.name}, which flatters its validation loss.")
    return notes

"""Any runs side by side: which losses are alike, which settings differ, and which runs are worth their cost."""

import difflib
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from charlm.config import Settings
from charlm.runs.outcome import BLOWN_UP
from charlm.runs.run import Run


@dataclass(frozen=True)
class Group:
    """Runs whose losses can be ranked: they share a corpus and its split, and are measured in one unit."""

    name: str
    runs: list[Run]
    in_bits: bool  # their tokenizers differ, and a loss per token would favour short tokens; or it is sound

    @property
    def unit(self) -> str:
        return f"bits per {self.runs[0].data.unit}" if self.in_bits else "nats per token"

    def factor(self, run: Run, split: str = "val") -> float:
        """What turns this run's losses into the group's unit."""
        return run.bits_per_character(1.0, split) if self.in_bits else 1.0


def tokenizer_of(run: Run) -> tuple[str, int]:
    return run.settings.tokenizer, run.data.vocab_size


def task_of(run: Run) -> tuple[str, int]:
    """The corpus's hash, which covers its split, and for sound the levels: fewer are easier to predict."""
    return run.data.hash, run.data.vocab_size if run.data.kind == "sound" else 0


def groups(runs: Iterable[Run]) -> list[Group]:
    """By their task. Two files of one name are told apart by the start of their hashes."""
    by_task: dict[tuple[str, int], list[Run]] = defaultdict(list)
    for run in runs:
        by_task[task_of(run)].append(run)
    names = Counter({hash: alike[0].data.name for (hash, _), alike in by_task.items()}.values())
    hashes = Counter(hash for hash, _ in by_task)
    return [
        Group(
            name + f" ({hash[:6]})" * (names[name] > 1) + f" in {levels} levels" * (hashes[hash] > 1),
            alike,
            in_bits=bool(levels) or len(set(map(tokenizer_of, alike))) > 1,
        )
        for (hash, levels), alike in by_task.items()
        for name in [alike[0].data.name]
    ]


def differences(runs: Sequence[Run]) -> dict[str, list[Any]]:
    """Each setting that differs between runs to which it applies: a value for each run, None where it has no effect."""
    facts = [_relevant(run.settings) | {"seed": run.record.seed, "device": run.record.device} for run in runs]
    names = dict.fromkeys(name for run in runs for name in run.settings.declared)
    columns = {name: [fact.get(name) for fact in facts] for name in (*names, "seed", "device")}
    columns["code"] = [code.version if (code := run.settings.family.code) else None for run in runs]
    by_hand = any(run.record.rate_changes for run in runs)
    if by_hand:
        columns["lr"] = [rates(run) for run in runs]
    return {
        name: values for name, values in columns.items() if len(set(values) - {None}) > 1 or (by_hand and name == "lr")
    }


def code_difference(before: Run, after: Run) -> str:
    """How the second run's own code differs from the first's, as a unified diff."""
    old, new = (code.source.splitlines() if (code := run.settings.family.code) else [] for run in (before, after))
    return "\n".join(difflib.unified_diff(old, new, before.name, after.name, lineterm=""))


def rates(run: Run) -> str:
    """The rate that a run began with, and each change by hand."""
    return ", ".join([f"{run.settings.lr:g}", *(f"{lr:g} from step {at:,}" for at, lr in run.record.rate_changes)])


def blown_up(run: Run) -> bool:
    """Whether it diverged, or stands far above a uniform guess. No other run's picture makes room for it."""
    record = run.record
    return record.status == "diverged" or (record.val_loss or 0) > BLOWN_UP * math.log(run.data.vocab_size)


def seconds(run: Run) -> float:
    """All the training behind a run's weights, its ancestors' included."""
    record = run.record
    return record.train_seconds + (record.parent.seconds if record.parent else 0)


def frontier(costs: Sequence[float], losses: Sequence[float]) -> list[int]:
    """The indices, cheapest first, of the points that nothing as cheap beats."""
    best: list[int] = []
    for i in sorted(range(len(costs)), key=lambda i: (costs[i], losses[i])):
        if not best or losses[i] < losses[best[-1]]:
            best.append(i)
    return best


def held_out_loss(run: Run) -> float | None:
    """The result's loss on the whole test split. Running text has none, and it needs the corpus and a result."""
    if run.val_loss is None or not run.data.splits.get("test") or run.corpus() is None:
        return None
    return _held_out_loss(run, run.result_step)


@lru_cache(maxsize=1024)
def _held_out_loss(run: Run, step: int) -> float:
    return run.evaluate("test", step)[0]


_relevant = lru_cache(maxsize=1024)(Settings.relevant)

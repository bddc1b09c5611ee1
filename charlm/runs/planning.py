"""From a preset, a corpus and the user's changes to a new run folder. All that can be refused is refused here."""

import os
import shutil
import statistics
import time
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

from charlm import presets
from charlm.config import Settings
from charlm.data import store as corpora
from charlm.data.bigram import counted_bigram_loss
from charlm.data.corpus import Corpus
from charlm.data.dataset import Dataset
from charlm.data.extending import former_ids
from charlm.data.preparing import prepare_for
from charlm.data.rows import count_rows
from charlm.data.sources import Given, load_corpus
from charlm.errors import CharlmError
from charlm.own import trust
from charlm.runs import store
from charlm.runs.corpora import find_corpus
from charlm.runs.examining import examined
from charlm.runs.record import Data, Parent, Record, new_id, write_record
from charlm.runs.run import Run
from charlm.runs.sizing import size_to_data
from charlm.runs.snapshots import SNAPSHOTS, most_snapshots, save_tensors, snapshot_file
from charlm.sizes import USUAL_SLOWNESS, nominal_loss_seconds, nominal_seconds
from charlm.training import devices


@dataclass(frozen=True)
class Plan:
    """A run that can be trained, but has no folder yet. Planning for the CPU does not load torch."""

    preset: str
    settings: Settings
    dataset: Dataset
    device: devices.Device
    notes: tuple[str, ...] = ()
    parent: Run | None = None

    @property
    def parameters(self) -> int:
        return self.settings.family.size(self.dataset.tokenizer.vocab_size).parameters

    @property
    def tokens_per_step(self) -> float:
        return self.settings.batch_size * self.dataset.splits["train"].targets / count_rows(self.dataset, self.settings)

    def seconds(self, slowness: float | None = None) -> float:
        """A rough duration. It includes the final loss, which on a large corpus can take longer than the steps."""
        s, vocab_size = self.settings, self.dataset.tokenizer.vocab_size
        measuring = nominal_loss_seconds(s, vocab_size, count_rows(self.dataset, s, "val"), self.device)
        return (slowness or self.slowness()) * (nominal_seconds(s, vocab_size, self.device) + measuring)

    def slowness(self) -> float:
        """How much longer than their nominal time the last runs on this device took, best those of this family."""
        records = [run.record for run in store.list_runs(cells=True) if "finder" not in run.tags][:30]
        # A very short run is mostly overhead, and says little about a longer one.
        records = [r for r in records if nominal_seconds(r.settings, r.data.vocab_size, r.device) > 0.2]
        records = [r for r in records if r.status == "finished" and r.device == self.device and r.train_seconds > 0.5]
        records = [r for r in records if r.settings.model == self.settings.model] or records
        ratios = [r.train_seconds / nominal_seconds(r.settings, r.data.vocab_size, r.device) for r in records[:5]]
        return statistics.median(ratios or [USUAL_SLOWNESS if self.device == "cpu" else 1])


def corpus_for(
    preset: str,
    data: Given | None,
    kind: str | None,
    column: str | None,
    encoding: str | None,
    header: bool | None = None,
) -> Corpus:
    """The corpus that the user named, else the preset's own."""
    return load_corpus(presets.find_preset(preset).data if data is None else data, kind, column, encoding, header)


def plan(
    preset: str, corpus: Corpus, changes: Mapping[str, Any] | None = None, device: str = "auto", run_code: bool = False
) -> Plan:
    """`run_code` says that the user asked to train: only then is a model's file trusted and run."""
    recipe, changes = presets.find_preset(preset), dict(changes or {})
    s = presets.resolve(recipe, changes)
    dataset = prepare_for(corpus, s)
    s, remarks = examined(s, dataset, run_code)
    s, notes = size_to_data(recipe, s, changes, dataset)
    check_fit(s, dataset)
    return checked(Plan(recipe.name, s, dataset, devices.resolve(device), (*remarks, *notes)))


def plan_again(preset: str, s: Settings, data: Data, device: str) -> Plan:
    """Exactly what a run had that is gone, whatever has become of its preset."""
    trust.require(s.family.code)
    if (corpus := find_corpus(data)) is None:
        raise CharlmError(f"This needs the corpus {data.name}, which is no longer on this computer.")
    dataset = prepare_for(corpus, s)
    if dataset.splits["train"].targets != data.splits["train"]:  # from before bpe merged across combining marks
        dataset = prepare_for(corpus, s, marks=False)
    return checked(Plan(preset, s, dataset, devices.resolve(device)))


def check_fit(s: Settings, dataset: Dataset) -> None:
    if (targets := dataset.splits["train"].targets) <= s.block_size:
        has = f"{dataset.corpus.name}, which has {targets:,} tokens to train on"
        raise CharlmError(f"block_size {s.block_size:,} is longer than {has}.")
    if (most := s.family.most_tokens) and (vocab_size := dataset.tokenizer.vocab_size) > most:
        gives = f"tokenizer={s.tokenizer} gives {vocab_size:,}"
        raise CharlmError(f"A {s.model} model takes at most {most:,} tokens, but {gives}: use another model.")


def checked(plan: Plan) -> Plan:
    devices.check_memory(plan.settings, plan.dataset.tokenizer.vocab_size, plan.device)
    return plan


def create(
    plan: Plan,
    seed: int = 0,
    name: str | None = None,
    snapshots: int = SNAPSHOTS,
    tags: Mapping[str, str] | None = None,
) -> Run:
    """The folder of a new run, queued by this process. `snapshots=1` keeps only the result."""
    if not isinstance(seed, Integral) or not 0 <= int(seed) < 2**63:
        raise CharlmError(f"seed must be a whole number from 0 to 2^63 - 1, not {seed!r}.")
    corpus = plan.dataset.corpus
    record = Record(
        id=new_id(),
        created=time.time(),
        preset=plan.preset,
        settings=plan.settings,
        seed=int(seed),
        device=plan.device,
        data=describe(plan.dataset),
        parameters=plan.parameters,
        tokens_per_step=plan.tokens_per_step,
        max_snapshots=min(snapshots, most_snapshots(plan.parameters)),
        parent=_lineage(plan.parent, plan.dataset) if plan.parent else None,
        earlier=_earlier(plan.parent, corpus) if plan.parent else (),
        tags=dict(tags or {}),
        notes=plan.notes,
        owner=os.getpid(),
        tokenizer=plan.dataset.tokenizer.spec(),
    )
    with store.adding(name, stem_of(record)) as (draft, folder):
        write_record(draft, record)
        if plan.parent:  # a copy, so that the child does not need its parent
            _inherit(plan.parent, plan, snapshot_file(draft, 0))
        corpora.keep(corpus)
    return Run(folder)


def stem_of(record: Record) -> str:
    """Of a name that nobody chose."""
    return f"{record.preset.removesuffix('.py')}{'-tuned' * bool(record.parent)}-{record.data.name.rsplit('.', 1)[0]}"


def describe(dataset: Dataset) -> Data:
    corpus = dataset.corpus
    return Data(
        name=corpus.name,
        source=corpus.source,
        kind=corpus.kind,
        hash=corpus.hash,
        encoding=corpus.encoding,
        column=corpus.column,
        header=corpus.header,
        paragraphs=corpus.read_as == "paragraphs",
        files=corpus.files,
        vocab_size=dataset.tokenizer.vocab_size,
        splits={name: split.targets for name, split in dataset.splits.items()},
        characters={name: split.characters for name, split in dataset.splits.items()},
        bigram_loss=counted_bigram_loss(dataset),
    )


def _inherit(parent: Run, plan: Plan, file: Path) -> None:
    if (tokenizer := plan.dataset.tokenizer).tokens == parent.tokenizer.tokens:
        shutil.copyfile(snapshot_file(parent.folder, parent.result_step), file)
    else:
        from charlm.training.widening import widened

        save_tensors(file, widened(parent.model(), plan.settings.family, parent.tokenizer, tokenizer))


def _earlier(parent: Run, corpus: Corpus) -> tuple[Data, ...]:
    return tuple(data for data in (parent.data, *parent.record.earlier) if data.hash != corpus.hash)


def _lineage(parent: Run, dataset: Dataset) -> Parent:
    record, step = parent.record, parent.result_step
    before = record.parent or Parent(id="", step=0, steps=0, seconds=0, tokens=0)
    seconds, former = parent.history().seconds, former_ids(parent.tokenizer, dataset.tokenizer)
    return Parent(
        id=parent.id,
        step=step,
        steps=before.steps + step,
        seconds=before.seconds + float(seconds[min(step, len(seconds) - 1)]),
        tokens=before.tokens + step * record.tokens_per_step,
        gained=tuple(id for id, old in enumerate(former) if old is None),
        earlier_loss=record.earlier_loss if dataset.corpus.hash == parent.data.hash else record.val_loss,
    )

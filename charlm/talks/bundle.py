"""A talk as one zip file: `talk.json`, and the user's own runs, sweeps, ladders and corpora that its slides show."""

import io
import json
import math
import re
import zipfile
from dataclasses import dataclass, replace
from typing import IO, Annotated

from pydantic import BaseModel, Field

from charlm.data import store as corpora
from charlm.data.audio import stored
from charlm.data.corpus import Corpus, Kind
from charlm.data.reading import check_size
from charlm.errors import CharlmError
from charlm.experiments import store as experiments
from charlm.experiments.record import Experiment
from charlm.pretrained.record import Record as PretrainedRecord
from charlm.pretrained.record import in_bytes
from charlm.runs import archive, pulled, zips
from charlm.runs import store as runs
from charlm.runs.bounds import Label
from charlm.runs.locks import workspace
from charlm.runs.record import ACTIVE
from charlm.runs.run import Run
from charlm.talks import slides, store
from charlm.talks.shown import Shown, missing, own_experiments, shown, with_names
from charlm.talks.slides import Talk

MAX_BYTES = 200_000_000  # what the app takes as an upload
MAX_TALK_BYTES = slides.MOST_BYTES  # the slides alone, or one experiment
TALK = "talk.json"


class _Corpus(BaseModel, from_attributes=True, defer_build=True):
    name: Label
    kind: Kind
    text: str
    encoding: Label | None
    column: Label | None
    notes: Annotated[tuple[Label, ...], Field(max_length=20)]
    repeats: bool


class _Pretrained(BaseModel, from_attributes=True, defer_build=True):
    name: Label
    record: PretrainedRecord


@dataclass(frozen=True)
class _Unpacked:
    talk: Talk
    runs: dict[str, bytes]  # archives, by id
    experiments: list[Experiment]
    corpora: list[Corpus]
    pretrained: list[_Pretrained]


def contents(talk: Talk, with_corpora: bool = False) -> list[str]:
    """What the file will hold and what it leaves out, as lines. Raises if it cannot be made now."""
    own = shown(*talk.slides)
    _check_ready(own, with_corpora)
    cells = {cell.run for one in own.experiments for cell in one.cells}
    held = [f"Every slide ({len(talk.slides)}), with its words, its image and any text typed into its view"]
    held += ["The speaker notes"] * any(slide.speaker_notes for slide in talk.slides)
    held += [f"The {one.kind} “{one.title}”, with its results and its runs" for one in own.experiments]
    held += [
        f"The run {run.name}: {'; '.join(archive.contents(run, samples=with_corpora))}"
        for run in own.runs
        if run.id not in cells
    ]
    texts = [f"The {'recordings' if corpus.kind == 'sound' else 'corpus'} {corpus.label}" for corpus in own.corpora]
    held += [f"{text}, whole" for text in texts if with_corpora]
    left_out = [text for text in texts if not with_corpora]
    for model in own.pretrained:
        if model.source.local:
            left_out.append(f"The pretrained model {model.name}, which is a folder on this computer")
        else:
            held.append(f"The id and revision of {model.source.origin}")
            left_out.append(
                f"The weights of {model.name} ({in_bytes(model.source.bytes)}): Prepare for offline gets them"
            )
    lost = {f"The corpus {run.data.name}": None for run in own.runs if not (run.data.source or run.corpus())}
    left_out += [f"{what}, which is not on this computer" for what in (*missing(talk, own.names()), *lost)]
    lines = ["The file holds:", *map("• {}".format, held)]
    return [*lines, "", "It leaves out:", *map("• {}".format, left_out)] if left_out else lines


def pack(talk: Talk, with_corpora: bool = False) -> bytes:
    """The file. The user's own corpora, and samples that could quote them, go in only if asked for."""
    own, file = shown(*talk.slides), io.BytesIO()
    names = own.names()
    named = talk.model_copy(update={"slides": [with_names(slide, names) for slide in talk.slides]})
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bundle:
        bundle.writestr("contents.txt", "\n".join(contents(talk, with_corpora)))
        bundle.writestr(TALK, named.model_dump_json(indent=1))
        for run in own.runs:
            inner = io.BytesIO()
            archive.export_run(run, inner, samples=with_corpora)
            bundle.writestr(f"runs/{run.id}.zip", inner.getvalue(), zipfile.ZIP_STORED)
        for one in map(experiments.measured, own.experiments):
            private = None if with_corpora else {"points": {"__all__": {"samples"}}}
            bundle.writestr(f"experiments/{one.id}.json", one.model_dump_json(exclude=private))
        for model in (each for each in own.pretrained if not each.source.local):
            bundle.writestr(f"pretrained/{model.id}.json", _Pretrained.model_validate(model).model_dump_json())
        for corpus in own.corpora if with_corpora else ():
            bundle.writestr(f"corpora/{corpus.hash}.json", _packed(corpus))
    _check_size(max(file.tell(), zips.unpacked_size(bundle)))
    return file.getvalue()


def unpack(file: IO[bytes], name: str) -> str:
    """Add the talk, and whatever it brings that is not here yet: all of it or nothing. Returns the talk's id."""
    given = _read(file, name)
    here = {each.id for each in runs.list_runs(cells=True)} | {each.id for each in own_experiments()}
    cells = {cell.run for one in given.experiments for cell in one.cells}
    added: dict[str, Run] = {}
    earlier, talk_id = pulled.listed(), None
    try:
        for run_id, content in given.runs.items():
            if run_id not in here:
                added[run_id] = archive.import_run(io.BytesIO(content), cell=run_id in cells)
        ids = {run_id: run.id for run_id, run in added.items()}
        ids |= {model.record.id: pulled.adopt(model.name, model.record).id for model in given.pretrained}
        given.talk.slides = [slide.with_runs(ids) for slide in given.talk.slides]
        talk_id = store.create(given.talk)
        with workspace():  # only now, since a corpus stays only while a run or a slide names it
            for corpus in given.corpora:
                corpora.keep(corpus)
            runs.drop_unused_corpora()
        for one in given.experiments:
            if one.id not in here:
                experiments.save(one)
    except CharlmError:
        if talk_id:
            store.delete(talk_id)
        runs.delete(*added.values())
        for model in set(pulled.listed()) - set(earlier):
            pulled.delete(model.name)
        raise
    return talk_id


def _read(file: IO[bytes], name: str) -> _Unpacked:
    """No name in the file is ever used as a path."""
    with zips.opened(file, name, "talk") as bundle:
        _check_size(zips.unpacked_size(bundle))
        talk = slides.parse(zips.read(bundle, TALK, MAX_TALK_BYTES), name)

        def folder(name: str, most: int = MAX_BYTES) -> dict[str, bytes]:
            found = (re.fullmatch(rf"{name}/([0-9a-z-]{{1,64}})\.(zip|json)", each) for each in bundle.namelist())
            return {member[1]: zips.read(bundle, member[0], most) for member in found if member}

        archives = folder("runs")
        if sum(zips.unpacked_size(zipfile.ZipFile(io.BytesIO(each))) for each in archives.values()) > archive.MAX_BYTES:
            raise CharlmError(f"The runs in {name} unpack to more than the limit of {archive.MAX_BYTES / 1e9:.0f} GB.")
        texts = [_corpus(content, hash) for hash, content in folder("corpora").items()]
        texts += filter(None, (archive.corpus_in(io.BytesIO(each)) for each in archives.values()))  # as in format 1
        sweeps = list(map(_experiment, folder("experiments", MAX_TALK_BYTES).values()))
        models = list(map(_pretrained, folder("pretrained", MAX_TALK_BYTES).values()))
        shown_ids = {value for slide in talk.slides for value in slide.values}
        return _Unpacked(talk, archives, sweeps, texts, [each for each in models if each.record.id in shown_ids])


def _packed(corpus: Corpus) -> bytes | str:
    return stored.to_json(corpus) if corpus.kind == "sound" else _Corpus.model_validate(corpus).model_dump_json()


def _corpus(content: bytes, hash: str) -> Corpus:
    corpus: Corpus
    if isinstance(fields := json.loads(content), dict) and fields.get("kind") == "sound":
        corpus = replace(stored.from_fields(fields), source=None)
    else:
        corpus = Corpus(**dict(_Corpus.model_validate(fields)))
        check_size(corpus)
    if corpus.hash != hash:
        raise ValueError("another corpus than was saved")
    return corpus


def _experiment(content: bytes) -> Experiment:
    one = Experiment.model_validate_json(content)
    if one.example or not one.cells or (one.axes and math.prod(map(len, one.axes.values())) != len(one.points)):
        raise ValueError("not an experiment that was trained")
    return one


def _pretrained(content: bytes) -> _Pretrained:
    model = _Pretrained.model_validate_json(content)
    if model.record.source.local:
        raise ValueError("a folder of another computer")
    return model


def _check_ready(own: Shown, with_corpora: bool) -> None:
    for run in own.runs:
        if run.status in ACTIVE:
            raise CharlmError(f"The talk shows the run {run.name!r}, which is still {run.status}: let it end first.")
    _check_size(sum(map(runs.disk_bytes, own.runs)) + sum(len(each.text) for each in own.corpora if with_corpora))


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        limit = f"the limit is {MAX_BYTES / 1e6:.0f} MB"
        raise CharlmError(f"The talk and what it shows take {size / 1e6:,.0f} MB; {limit}.")

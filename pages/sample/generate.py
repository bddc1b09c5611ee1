"""Samples that appear as they are drawn, for one run or for two side by side."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import streamlit as st

from charlm import sampling
from charlm.analysis.novelty import longest_copies
from charlm.runs.inspectable import Inspectable
from charlm.runs.run import Run
from pages.sample import listing as views
from pages.sample.listing import Sample
from viz.next_token import figure_of
from viz.ui import page, url
from viz.ui.tokens import tokens

FRAME_SECONDS = 0.06
SHORT = 80  # tokens, up to which a single passage is set in large type
REMEMBERED = 8  # finished jobs, so that another tab or the other side of a comparison does not draw them again


@dataclass(frozen=True)
class Job:
    run: Inspectable
    step: int
    prompt: str
    n: int
    length: int | None
    how: sampling.Sampling
    only_new: bool = False
    with_prompt: bool = True
    judged: bool = False  # the corpus is here, to say what is new

    def frames(self) -> Iterator[list[sampling.Sample]]:
        how = self.how
        return self.run.stream(
            self.n,
            self.prompt,
            self.length,
            how.temperature,
            how.top_k,
            how.top_p,
            how.seed,
            self.step,
            None,
            self.only_new,
        )

    def so_far(self, drawn: list[sampling.Sample]) -> list[Sample]:
        return [Sample(self.prompt * self.with_prompt, each.text[len(self.prompt) :]) for each in drawn]

    def finished(self, drawn: list[sampling.Sample]) -> list[Sample]:
        samples = self.so_far(drawn)
        if self.run.tokenizer.boundary is not None:
            marks = self.run.seen_in(sample.text for sample in samples)
            return [views.judge(*each) for each in zip(samples, marks, (sample.cut for sample in drawn), strict=True)]
        if not self.judged:
            return samples
        copies = longest_copies([each.written for each in samples], self.run.dataset().train_text)
        return [replace(each, copied=copy) for each, copy in zip(samples, copies, strict=True)]


def show(jobs: Sequence[Job]) -> None:
    """Stream the jobs' samples side by side, then mark them and offer them for download."""
    done: dict[Job, list[Sample]] = st.session_state.setdefault("samples", {})
    jobs = [replace(job, judged=job.run.corpus() is not None) for job in jobs]
    todo = [job for job in dict.fromkeys(jobs) if job not in done]
    drawn: dict[Job, list[sampling.Sample]] = {}
    slot = None  # made by the first frame, so that the old samples stay until there are new ones

    def paint() -> None:
        nonlocal slot
        sides = (_side(job, done.get(job) or job.so_far(drawn[job]), job in done, len(jobs) == 1) for job in jobs)
        slot = (slot or st).html(f'<div class="samples of-{len(jobs)}">{"".join(sides)}</div>')

    due = time.monotonic() + FRAME_SECONDS
    for frames in zip_longest(*(job.frames() for job in todo)):
        drawn |= {job: frame for job, frame in zip(todo, frames, strict=True) if frame is not None}
        if time.monotonic() > due:
            paint()
            due = time.monotonic() + FRAME_SECONDS
    if todo and (slot or any(job.run.data and job.run.data.characters["train"] > 2_000_000 for job in todo)):
        paint()  # a large corpus takes a while to load
    for job in jobs:
        done[job] = done.pop(job) if job in done else job.finished(drawn[job])  # the newest last
    paint()
    while len(done) > REMEMBERED:
        del done[next(iter(done))]

    for job in jobs:
        if len(done[job]) < job.n:
            page.note(f"{job.run.name} found only {len(done[job]):,} new items. A higher temperature gives more.")
    if url.presenting():
        return
    for name in dict.fromkeys(job.run.data.name for job in jobs if job.run.data and not job.judged):
        page.note(f"The corpus {name} is not on this computer, so charlm cannot tell what is copied from it.")
    _downloads(jobs, [(job.run.name, job.step, done[job]) for job in jobs])


def template(run: Inspectable, prompt: str) -> None:
    """All that a model is given for one message, as its tokens."""
    labels = run.tokenizer.labels
    tokens([labels[id].replace("␣", " ") for id in run.context(prompt)], "template", size=1.05)


def _side(job: Job, samples: list[Sample], finished: bool, alone: bool) -> str:
    run = job.run
    size = {"parameters": f"{run.summary()['parameters']:,}"}
    figures = _losses(run, job.step) if isinstance(run, Run) else size
    if url.presenting():
        figures = ({} if alone else {"model": run.name} | size) | {k: v for k, v in figures.items() if "loss" in k}
        samples = [replace(each, copied=None, seen_in=views.for_an_audience(each.seen_in)) for each in samples]
    else:
        figures = (views.novelty(samples) if finished else {}) | figures | {"seed": str(job.how.seed)}
    if isinstance(run, Run) and run.data.listed:
        mean_length = run.data.characters["train"] / max(run.tokenizer.counts[0], 1)
        body = views.items_html(samples, min(round(1.7 * mean_length), 80))
    else:
        body = views.passages_html(samples, short=alone and job.n == 1 and (job.length or math.inf) <= SHORT)
    return f'<section>{page.stats_html(figures)}<div class="scroll" tabindex="0">{body}</div></section>'


def _losses(run: Run, step: int) -> dict[str, str]:
    """The validation loss of a snapshot, also in the unit that compares across tokenizers."""
    whole = run.val_loss if step == run.result_step else None
    loss = run.history().val_loss.get(step) if whole is None else whole
    if loss is None:
        return {}
    name = "val loss, estimate" if whole is None else "val loss"
    return {name: figure_of(loss), "bits per character": figure_of(run.bits_per_character(loss))}


def _downloads(jobs: Sequence[Job], groups: list[tuple[str, int, list[Sample]]]) -> None:
    items = all(job.run.tokenizer.boundary is not None for job in jobs)
    files = {"Text": ("txt", views.as_text(groups, items).encode()), "CSV": ("csv", views.as_csv(groups))}
    with st.container(horizontal=True, horizontal_alignment="right", gap="medium", key="downloads"):
        for label, (extension, data) in files.items():
            name = f"charlm-samples.{extension}"
            st.download_button(label, data, name, icon=":material/download:", type="tertiary", on_click="ignore")

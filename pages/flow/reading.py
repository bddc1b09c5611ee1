"""The run and the text that the Flow page follows, and the passes through them, cached for the step slider's frames."""

from dataclasses import dataclass
from functools import lru_cache

import torch

from charlm.analysis import flow, what_if, wiring
from charlm.errors import CharlmError
from charlm.families.diagram import Diagram
from charlm.runs.run import Run
from viz.ui import page, runs, texts, url

MOST_TOKENS = 128
NAMES = ("isabel", "isabelle")  # forwards a name that can go on, and backwards one with something to learn


@dataclass(frozen=True)
class Reading:
    run: Run
    text: str
    ids: tuple[int, ...]  # what the model is given
    target: int | None  # on the way back, the text's last token

    def seen(self, step: int) -> flow.Pass:
        return _seen(self.run, self.ids, self.target, step)

    def guesses(self, step: int, position: int) -> list[tuple[int, float]]:
        return _guesses(self, step, position) if self.target is None and diagram_of(self.run).lens else []

    def choose(self, token: int) -> None:
        """Append a token or, on the way back, make it the target. One that ends the text starts a new one."""
        run = self.run
        if token in run.tokenizer.stops:
            url.view().passing["ended"] = self.text
        kept = run.encode(self.text)[: None if self.target is None else -1]
        if token not in run.tokenizer.stops:
            url.update(text=run.decode([*kept, token]), token=None)
        elif self.target is None:
            url.update(text="", token=None)

    def draw_next(self, step: int) -> None:
        p = self.seen(step).values["logits"][0, -1].softmax(-1)
        if p.isfinite().all():
            generator = torch.Generator()
            generator.seed()
            self.choose(int(torch.multinomial(p, 1, generator=generator)))


def pick_reading(backward: bool) -> Reading:
    run = runs.pick_run(example="names-transformer")
    example = texts.example(run)
    label = "Text, whose last token is the target" if backward else "Text"
    text = texts.box(
        [run.tokenizer], NAMES[backward] if example == texts.NAME else example, label, optional=not backward
    )
    if (ended := url.view().passing.pop("ended", None)) is not None:
        page.note("A target has to be a token of the text." if backward else f"The model ended “{ended}” there.")
    tokens = run.encode(text)
    if backward and not tokens:
        raise CharlmError("Type a text: its last token is the target.")
    target = tokens.pop() if backward else None
    ids = run.settings.family.window(run.tokenizer.context(tokens), run.tokenizer.pad)
    if len(ids) > MOST_TOKENS and not run.settings.family.windowed:
        page.note(f"The model is given the last {MOST_TOKENS} tokens of this text.")
        ids = ids[-MOST_TOKENS:]
    return Reading(run, text, tuple(ids), target)


@lru_cache(maxsize=16)
def diagram_of(run: Run) -> Diagram:
    if own := run.settings.family.diagram():
        return own
    ids = tuple(run.window(texts.example(run)))
    return wiring.found(run.shared_model(), _seen(run, ids, None, run.result_step).values)


@lru_cache(maxsize=12)
def _seen(run: Run, ids: tuple[int, ...], target: int | None, step: int) -> flow.Pass:
    return flow.follow(run.shared_model(step), ids, target)


@lru_cache(maxsize=64)
def _guesses(reading: Reading, step: int, position: int) -> list[tuple[int, float]]:
    lens = what_if.logit_lens(reading.run.shared_model(step), reading.seen(step).values, slice(position, position + 1))
    p, tokens = lens[1:, 0].max(-1)
    return list(zip(tokens.tolist(), p.tolist(), strict=True))

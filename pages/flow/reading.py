"""The run and the text that the Flow page follows, and the passes through them, cached for the step slider's frames."""

from dataclasses import dataclass
from functools import lru_cache

import torch

from charlm.analysis import descent, flow, what_if, wiring
from charlm.errors import CharlmError
from charlm.families.diagram import Diagram
from charlm.modules import count_parameters
from charlm.runs.inspectable import Inspectable
from viz.ui import controls, page, runs, texts, url

MOST_TOKENS, MOST_WHEN_LARGE = 512, 64  # a pass keeps a dozen tensors of every block
NAMES = ("isabel", "isabelle")  # forwards a name that can go on, and backwards one with something to learn


@dataclass(frozen=True)
class Reading:
    run: Inspectable
    text: str
    ids: tuple[int, ...]  # what the model is given
    target: int | None  # on the way back, the text's last token
    ends: bool  # or else the token that ends a text

    def seen(self, step: int) -> flow.Pass:
        small = len(self.ids) <= MOST_WHEN_LARGE and _parameters(self.run) < 1e6
        return (_small_passes if small else _large_passes)(self.run, self.ids, self.target, step)

    def guesses(self, step: int, position: int) -> list[tuple[int, float]]:
        return _guesses(self, step, position) if self.target is None and diagram_of(self.run).lens else []

    def choose(self, token: int) -> None:
        """Append a token or, on the way back, make it the target. Appending the end starts a new text."""
        run, ends = self.run, token in self.run.tokenizer.stops
        if self.target is None and ends:
            url.view().passing["ended"] = self.text
            url.update(text="", token=None)
            return
        kept = run.encode(self.text)[: None if self.target is None or self.ends else -1]
        url.update(text=run.decode(kept if ends else [*kept, token]), token=None, end=ends or None)

    def draw_next(self, step: int) -> None:
        p = self.seen(step).values["logits"][0, -1].softmax(-1)
        if p.isfinite().all():
            generator = torch.Generator()
            generator.seed()
            self.choose(int(torch.multinomial(p, 1, generator=generator)))


def pick_reading(backward: bool) -> Reading:
    run = runs.pick_model(sound=True)
    example = texts.example(run)
    may_end = backward and bool(run.tokenizer.stops)
    ends = may_end and url.get("end", False, {"true": True, "false": False}.__getitem__)
    last = backward and not ends
    label = "Text, whose last token is the target" if last else "Text, whose end is the target" if ends else "Text"
    if runs.hears(run):
        label = "Levels of sound, without a label" + ", of which the last is the target" * last
    text = texts.box([run.tokenizer], NAMES[backward] if example == texts.NAME else example, label, optional=not last)
    if may_end:
        controls.toggle("End", "end", help="The target is the token that ends a text, and the model reads all of yours")
    if (ended := url.view().passing.pop("ended", None)) is not None:
        page.note(f"The model ended “{ended}” there.")
    tokens = run.encode(text)
    if last and not tokens:
        raise CharlmError("Type a text: its last token is the target, which the model has to predict.")
    target = tokens.pop() if last else run.tokenizer.stops[0] if ends else None
    ids = run.settings.family.window(run.tokenizer.context(tokens), run.tokenizer.pad)
    most = MOST_WHEN_LARGE if _parameters(run) > descent.LARGE else MOST_TOKENS
    if (count := min(len(ids), len(tokens))) > most:
        raise CharlmError(f"This page follows at most {most} tokens through this model, and the text has {count:,}.")
    if len(tokens) > len(ids):
        page.note(f"The model sees only the last {len(ids)} of these {len(tokens):,} tokens.")
    return Reading(run, text, tuple(ids), target, ends)


@lru_cache(maxsize=16)
def _parameters(run: Inspectable) -> int:
    return count_parameters(run.shared_model())


@lru_cache(maxsize=16)
def diagram_of(run: Inspectable) -> Diagram:
    if own := run.settings.family.diagram():
        return own
    model = run.shared_model()
    return wiring.found(model, flow.follow(model, run.window(run.tokenizer.example[:16])).values)


@lru_cache(maxsize=16)
def _keys(run: Inspectable) -> set[str]:
    """What the pictures and the logit lens read."""
    diagram = diagram_of(run)
    drawn = [part for block in range(len(diagram.blocks) or 1) for part in diagram.walk(block)]
    return {*(key for part in drawn for key in (part.key, part.made_by)), *run.roles.stream, *run.roles.blocks}


def _seen(run: Inspectable, ids: tuple[int, ...], target: int | None, step: int) -> flow.Pass:
    return flow.follow(run.shared_model(step), ids, target, _keys(run))


_small_passes = lru_cache(maxsize=24)(_seen)  # more than a run has steps, or the slider's frames push out the one shown
_large_passes = lru_cache(maxsize=4)(_seen)


@lru_cache(maxsize=64)
def _guesses(reading: Reading, step: int, position: int) -> list[tuple[int, float]]:
    run, values = reading.run, reading.seen(step).values
    with run.settings.family.threads():
        p, tokens = what_if.logit_lens(run.shared_model(step), values, slice(position, position + 1))[1:, 0].max(-1)
    return list(zip(tokens.tolist(), p.tolist(), strict=True))

"""Samples as they are shown and saved: marked as new or seen, as HTML, text and CSV."""

import html
from collections.abc import Sequence
from dataclasses import dataclass, replace

from viz.export import to_csv

NEW, UNKNOWN = "new", "unknown"


@dataclass(frozen=True)
class Sample:
    prompt: str
    written: str  # what the model added
    seen_in: str | None = None  # of an item, if it is complete and not empty: new, train, val, test or unknown
    copied: tuple[int, int] | None = None  # of running text: the longest passage of `written` from the training text
    cut: bool = False  # an item that reached the greatest length without ending
    empty: bool = False  # an item that ended at once

    @property
    def text(self) -> str:
        return self.prompt + self.written

    @property
    def passage(self) -> str | None:
        return None if self.copied is None else self.written[slice(*self.copied)]


def judge(item: Sample, split: str | None, cut: bool) -> Sample:
    """A finished item, which `split` holds. One that is cut off or empty is neither new nor seen."""
    if cut or not item.text:
        return replace(item, cut=cut, empty=not cut)
    return replace(item, seen_in=split or NEW)


def items_html(samples: Sequence[Sample], width: int) -> str:
    """A grid whose cells have room for `width` characters."""

    def cell(sample: Sample) -> str:
        mark = "" if sample.seen_in in (None, UNKNOWN) else sample.seen_in
        kind = "" if not mark else NEW if mark == NEW else "seen"
        aside = "<i>…</i>" if sample.cut else "<i>(empty)</i>" if sample.empty else ""
        return f'<li class="{kind}"><span>{_words(sample)}{aside}</span><small>{mark}</small></li>'

    if any("\n" in sample.text for sample in samples):
        width = min(width, 34)  # items of several lines need room for one line only
    return f'<ol class="items{" long" * (width > 14)}" style="--width: {width}ch">{"".join(map(cell, samples))}</ol>'


def for_an_audience(seen_in: str | None) -> str | None:
    """It does not know the splits."""
    return seen_in if seen_in in (None, UNKNOWN, NEW) else "known"


def passages_html(samples: Sequence[Sample], short: bool = False) -> str:
    return f'<div class="passages{" short" * short}">{"".join(f"<p>{_words(each)}</p>" for each in samples)}</div>'


def novelty(samples: Sequence[Sample]) -> dict[str, str]:
    """The headline figures of finished samples; none without the corpus."""
    marks = [sample.seen_in for sample in samples if sample.seen_in]
    if samples[0].passage is not None:
        longest = max(len(sample.passage or "") for sample in samples)
        return {"longest copied passage, highlighted": f"{longest:,} character{'s' * (longest != 1)}"}
    if not marks or marks[0] == UNKNOWN:
        return {}
    seen = " · ".join(f"{marks.count(split):,}" for split in ("train", "val", "test"))
    return {
        f"new, {marks.count(NEW):,} of {len(marks):,}": f"{marks.count(NEW) / len(marks):.0%}",
        "seen in train · val · test": seen,
    }


def as_text(groups: Sequence[tuple[str, int, Sequence[Sample]]], items: bool) -> str:
    """The samples of each (run, step): an item a line, or passages between blank lines. Two groups get headings."""
    items = items and not any("\n" in sample.text for *_, samples in groups for sample in samples)
    blocks = [("\n" if items else "\n\n").join(sample.text for sample in samples) + "\n" for *_, samples in groups]
    if len(groups) == 1:
        return blocks[0]
    return "\n".join(f"# {run}, step {step}\n{block}" for (run, step, _), block in zip(groups, blocks, strict=True))


def as_csv(groups: Sequence[tuple[str, int, Sequence[Sample]]]) -> bytes:
    rows = (
        [run, step, number, sample.text, sample.seen_in, sample.passage]
        for run, step, samples in groups
        for number, sample in enumerate(samples, start=1)
    )
    return to_csv(["run", "step", "sample", "text", "seen_in", "longest_copied"], rows)


def _words(sample: Sample) -> str:
    start, end = sample.copied or (0, 0)
    before, copied, after = map(html.escape, (sample.written[:start], sample.written[start:end], sample.written[end:]))
    prompt = f"<b>{html.escape(sample.prompt)}</b>" if sample.prompt else ""
    return prompt + before + (f"<mark>{copied}</mark>" if copied else "") + after

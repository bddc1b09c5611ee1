"""Ending samples at a string, and keeping only the new ones. Both work on the frames of `sampling.stream`."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from charlm.errors import CharlmError

if TYPE_CHECKING:
    from charlm.sampling import Sample

Frames = Iterator[list["Sample"]]
ROUNDS, FEWEST = 20, 100  # of drawing for new items, and the samples in one


def until(frames: Frames, stop: str, start: int) -> Frames:
    """Each sample ends before the first `stop` that it writes after its first `start` characters."""
    ended: dict[int, Sample] = {}
    recent = len(stop.encode(errors="surrogatepass")) + 4  # tokens: each has a byte or more, and a character four
    for samples in frames:
        for i, each in enumerate(samples):
            if i not in ended and stop in each.codec.decode((each.lead[-recent:] + each.ids[-recent:])[-recent:]):
                at = each.text.find(stop, start)
                ended |= {i: replace(each, ids=[*each.ids], cut=False, length=at)} if at >= 0 else {}
        yield [ended.get(i, each) for i, each in enumerate(samples)]
        if len(ended) == len(samples):
            return


def new_items(
    draw: Callable[[int, int], Frames], seen_in: Callable[[Iterable[str]], list[str | None]], n: int
) -> Frames:
    """Up to `n` different, whole items that are not in the data. `draw(count, round)` gives a round's samples."""
    found: dict[str, Sample] = {}
    drawn = 0
    for number in range(ROUNDS):
        *_, samples = draw(max(n, FEWEST), number)
        whole, drawn = [each for each in samples if each.text and not each.cut], drawn + len(samples)
        for each, where in zip(whole, seen_in(each.text for each in whole), strict=True):
            if where is None and len(found) < n:
                found.setdefault(each.text, each)
        if found:
            yield list(found.values())
        if len(found) == n:
            return
    if not found:
        raise CharlmError(f"None of {drawn:,} samples was new: try a higher temperature, or an earlier step.")

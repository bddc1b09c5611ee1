"""Telling a difference from the luck of the seed."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from charlm.experiments.record import Point


def typical_spread(points: Sequence[Point]) -> float | None:
    """The median over the points of the spread over seeds; None while no point has two."""
    spreads = [point.spread for point in points if point.sound and len(point.losses) > 1]
    return statistics.median(spreads) if spreads else None


def tied(a: Point, b: Point, among: Sequence[Point]) -> bool | None:
    """Whether two points differ by no more than seeds do; None with one seed each, which cannot tell.

    A few seeds can agree by chance, so the spread is never taken to be less than the experiment's typical one;
    with only two seeds, 2.5 times that. Pure noise then passes for a difference about one time in twenty.
    """
    typical = typical_spread(among)
    if typical is None:
        return None
    overlap = min(a.losses) <= max(b.losses) and min(b.losses) <= max(a.losses)
    least = typical if min(len(a.losses), len(b.losses)) > 2 else 2.5 * typical
    return overlap or abs(a.mean - b.mean) <= max(a.spread, b.spread, least)


@dataclass(frozen=True)
class Verdict:
    """Points are named by their index."""

    best: int | None
    ties: list[int]  # with the best
    headline: str
    detail: str

    def remarks(self, points: Sequence[Point]) -> list[str]:
        """A word for each point: what went wrong, or how it ranks; else nothing."""
        ranks = dict.fromkeys(self.ties, "tie")
        return [point.mark or ("lowest" if i == self.best else ranks.get(i, "")) for i, point in enumerate(points)]


def verdict(points: Sequence[Point]) -> Verdict:
    ranked = sorted((i for i, point in enumerate(points) if point.sound), key=lambda i: points[i].mean)
    if not ranked:
        return Verdict(None, [], "No result yet", "")
    best, *others = (points[i] for i in ranked)
    ties = [i for i in ranked[1:] if tied(best, points[i], points)]
    spread = typical_spread(points)
    headline = f"Lowest: {best.label}, at {best.mean:.3f}"
    if not others:
        detail = "There is nothing to compare it with."
    elif spread is None:
        detail = f"It leads by {others[0].mean - best.mean:.3f}, but one seed cannot tell that from noise."
    elif len(ties) == len(others):
        headline, detail = "No winner: every difference is noise", f"Seeds alone typically differ by {spread:.3f}."
    elif ties:
        rivals = points[ties[0]].label if len(ties) == 1 else f"{len(ties)} others"
        detail = f"A tie with {rivals}: seeds alone can differ by as much, so the lead is noise."
    else:
        detail = f"It leads by {others[0].mean - best.mean:.3f}, and seeds alone typically differ by {spread:.3f}."
    return Verdict(ranked[0], ties, headline, detail)


def climbs(rungs: Sequence[Point]) -> list[tuple[float, bool | None] | None]:
    """For each rung with a result: its loss less that of the rung before, and whether that is a tie."""
    return [
        (rung.mean - before.mean, tied(before, rung, rungs)) if before and before.sound and rung.sound else None
        for before, rung in zip([None, *rungs], rungs, strict=False)
    ]

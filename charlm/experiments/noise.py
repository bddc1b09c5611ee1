"""Telling a difference between an experiment's points from the luck of the seed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from charlm.experiments.intervals import CONFIDENCE, Difference, difference
from charlm.experiments.record import Point
from charlm.runs.outcome import loss_text

NEAR = 0.05  # of a mean loss. Seeds scatter more where the loss is higher, so only near points tell of each other's


def gap(a: Point, b: Point, among: Sequence[Point]) -> Difference:
    """`a` less `b`. Any pair of the points could have come out in front, so the interval allows for all pairs."""
    others = [point for point in among if point.sound and point is not a and point is not b]
    near = [p.losses for p in others if any(abs(p.mean - end.mean) <= NEAR * end.mean for end in (a, b))]
    return difference(a.losses, b.losses, near, comparisons=math.comb(len(others) + 2, 2))


@dataclass(frozen=True)
class Verdict:
    """Points are named by their index."""

    best: int | None  # the lowest mean
    ties: list[int]  # with the best
    winner: bool  # whether the best is really better than every other
    headline: str
    detail: str

    def remarks(self, points: Sequence[Point]) -> list[str]:
        """A word for each point: what went wrong, or how it ranks; else nothing."""
        ranks = dict.fromkeys(self.ties, "tie")
        first = "winner" if self.winner else "lowest"
        return [point.mark or (first if i == self.best else ranks.get(i, "")) for i, point in enumerate(points)]


def verdict(points: Sequence[Point]) -> Verdict:
    ranked = sorted((i for i, point in enumerate(points) if point.sound), key=lambda i: points[i].mean)
    if not ranked:
        return Verdict(None, [], False, "No result yet" if any(not p.mark for p in points) else "No result", "")
    best = points[ranked[0]]
    named = f"{best.label}, at {loss_text(best.mean)}"
    if len(ranked) == 1:
        return Verdict(ranked[0], [], False, f"Lowest: {named}", "There is nothing to compare it with.")
    leads = {i: gap(points[i], best, points) for i in ranked[1:]}
    ties = [i for i, lead in leads.items() if lead.margin is not None and not lead.real]
    closest = next((i for i, lead in leads.items() if not lead.real), ranked[1])
    lead, winner = leads[closest], all(lead.real for lead in leads.values())
    detail = f"It leads {points[closest].label} by {loss_text(lead.value)}"
    if lead.margin is None:
        return Verdict(
            ranked[0], ties, False, f"Lowest: {named}", f"{detail}, but one seed cannot tell that from luck."
        )
    low, high = (loss_text(lead.value + side * lead.margin).replace("-", "−") for side in (-1, 1))
    detail += f" ({CONFIDENCE:.0%} interval {low} to {high})" + ("." if winner else ", which may be luck.")
    return Verdict(ranked[0], ties, winner, f"Winner: {named}" if winner else f"No winner. Lowest: {named}", detail)


def climbs(rungs: Sequence[Point]) -> list[Difference | None]:
    """For each rung with a result: its loss less that of the rung before."""
    return [
        gap(rung, before, rungs) if before and before.sound and rung.sound else None
        for before, rung in zip([None, *rungs], rungs, strict=False)
    ]

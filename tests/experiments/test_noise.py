import random

import pytest

from charlm.experiments import noise
from charlm.experiments.record import Cell, Point


def point(label, *losses):
    """None is a seed that diverged."""
    cells = [Cell(run="r", seed=0, status="diverged" if loss is None else "finished", loss=loss) for loss in losses]
    return Point(label=label, cells=cells)


def test_a_lead_beyond_the_spread_is_real():
    found = noise.verdict([point("a", 2.20, 2.21), point("b", 2.10, 2.11)])
    assert (found.best, found.ties) == (1, [])
    assert found.headline == "Lowest: b, at 2.105"
    assert "leads by 0.100" in found.detail and "0.010" in found.detail


def test_a_lead_within_the_spread_is_called_noise():
    found = noise.verdict([point("a", 2.10, 2.12), point("b", 2.125, 2.13), point("c", 2.5, 2.51)])
    assert (found.best, found.ties) == (0, [1])
    assert "A tie with b" in found.detail and "noise" in found.detail
    assert noise.verdict([point("a", 2.10, 2.12), point("b", 2.11, 2.13)]).headline.startswith("No winner")


def test_seeds_that_agree_by_chance_do_not_make_a_winner():
    points = [point("a", 2.1, 2.1001), point("b", 2.105, 2.1051), *(point("c", x, x + 0.02) for x in (3, 4, 5))]
    assert noise.verdict(points).ties == [1]


@pytest.mark.parametrize("seeds", [2, 3])
def test_pure_noise_is_seldom_called_a_difference(seeds):
    draw, calls = random.Random(0), []
    for _ in range(200):
        points = [point("same", *(draw.gauss(2, 0.01) for _ in range(seeds))) for _ in range(7)]
        calls += [tie for _, tie in noise.climbs(points)[1:]]
    assert calls.count(False) < 0.08 * len(calls)


def test_one_seed_claims_nothing():
    points = [point("a", 2.1), point("b", 2.1001)]
    assert "one seed cannot tell" in noise.verdict(points).detail
    assert noise.climbs(points)[1][1] is None


def test_a_point_with_a_diverged_seed_never_wins():
    points = [point("lucky", 1.0, None), point("steady", 2.0, 2.01)]
    assert noise.verdict(points).best == 1
    assert points[0].mark == "1 of 2 diverged"


def test_rungs_are_judged_against_the_one_before():
    climbs = noise.climbs([point("a", 2.5, 2.51), point("b", 2.0, 2.01), point("c", 2.005, 2.015), point("d")])
    assert [climb and (round(climb[0], 3), climb[1]) for climb in climbs] == [None, (-0.5, False), (0.005, True), None]

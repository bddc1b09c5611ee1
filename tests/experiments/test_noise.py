import numpy as np
import pytest

from charlm.experiments import noise
from charlm.experiments.intervals import critical_t, difference
from charlm.experiments.record import Cell, Point


def point(label, *losses):
    """None is a seed that diverged."""
    cells = [Cell(run="r", seed=0, status="diverged" if loss is None else "finished", loss=loss) for loss in losses]
    return Point(label=label, cells=cells)


@pytest.mark.parametrize(
    ("chance", "freedom", "tabled"), [(0.05, 1, 12.706), (0.05, 8, 2.306), (0.001, 2, 31.599), (0.01, 120, 2.617)]
)
def test_t_is_that_of_the_tables(chance, freedom, tabled):
    assert critical_t(chance, freedom) == pytest.approx(tabled, abs=1e-3)


def test_two_sets_of_five_seeds_get_students_interval():
    found = difference([2.1, 2.2, 2.3, 2.4, 2.5], [2.0, 2.1, 2.2, 2.3, 2.4])  # each has a variance of 0.025
    assert (found.value, found.margin, found.real) == (pytest.approx(0.1), pytest.approx(0.2306, abs=1e-4), False)


def test_a_winner_is_named_only_when_the_interval_excludes_0():
    found = noise.verdict([point("a", 2.20, 2.21), point("b", 2.10, 2.11)])
    assert (found.best, found.ties, found.headline) == (1, [], "Winner: b, at 2.105")
    assert found.detail == "It leads a by 0.100 (95% interval 0.070 to 0.130)."
    found = noise.verdict([point("a", 2.10, 2.12), point("b", 2.125, 2.13), point("c", 2.5, 2.51)])
    assert (found.best, found.ties, found.winner) == (0, [1], False)
    assert found.headline.startswith("No winner") and "interval −" in found.detail


def test_seeds_that_agree_by_chance_do_not_make_a_winner():
    points = [point("a", 2.1, 2.1001), point("b", 2.105, 2.1051), *(point("c", x, x + 0.01) for x in (2.18, 2.19))]
    assert noise.verdict(points).ties == [1]


def test_one_wild_point_does_not_hide_a_winner():
    points = [point("a", 2.1, 2.101), point("b", 2.15, 2.151), point("c", 2.6, 3.2)]
    assert noise.gap(*points[:2], points).real


def simulated(means, seeds, scatter=0.01, shared=0.0, count=500):
    """Verdicts on sweeps whose seeds scatter by so much in each point, and by `shared` in all points alike."""
    rng = np.random.default_rng(0)
    own = np.reshape(scatter, (-1, 1)) * rng.normal(size=(count, len(means), seeds))
    sweeps = np.reshape(means, (-1, 1)) + own + shared * rng.normal(size=(count, 1, seeds))
    return [noise.verdict([point("p", *losses) for losses in sweep]) for sweep in sweeps.tolist()]


@pytest.mark.parametrize(
    ("points", "seeds", "more"),
    [(3, 2, {}), (9, 2, {}), (4, 5, {}), (3, 2, {"shared": 0.01}), (4, 3, {"scatter": [0.001, 0.003, 0.01, 0.03]})],
)
def test_equal_points_give_a_winner_in_at_most_one_sweep_in_twenty(points, seeds, more):
    assert np.mean([found.winner for found in simulated([2] * points, seeds, **more)]) <= 0.05


def test_two_equal_points_give_one_about_that_often():
    assert np.mean([found.winner for found in simulated([2, 2], 3, count=3000)]) == pytest.approx(0.05, abs=0.01)


def test_a_real_lead_is_found():
    assert np.mean([found.winner and found.best == 0 for found in simulated([2] + [2.06] * 5, 3, count=100)]) > 0.9


def test_one_seed_claims_nothing():
    points = [point("a", 2.1), point("b", 2.5)]
    found = noise.verdict(points)
    assert "one seed cannot tell" in found.detail and not found.winner
    assert noise.climbs(points)[1].margin is None


def test_a_point_with_a_diverged_seed_never_wins():
    points = [point("lucky", 1.0, None), point("steady", 2.0, 2.01)]
    assert noise.verdict(points).best == 1
    assert points[0].mark == "1 of 2 diverged"


def test_rungs_are_judged_against_the_one_before():
    climbs = noise.climbs([point("a", 2.5, 2.51), point("b", 2.0, 2.01), point("c", 2.005, 2.015), point("d")])
    assert [climb and (round(climb.value, 3), climb.real) for climb in climbs] == [
        None,
        (-0.5, True),
        (0.005, False),
        None,
    ]

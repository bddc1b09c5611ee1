import numpy as np
import pytest

from charlm.analysis.embeddings import cosine, maps, neighbours

rng = np.random.default_rng(0)
TABLE = rng.normal(size=(30, 6)) * [5, 4, 1, 1, 1, 1] + 10


def test_the_map_holds_the_two_largest_variances():
    variances = np.linalg.eigvalsh(np.cov(TABLE.T))[::-1]
    (drawn,) = maps([TABLE])
    np.testing.assert_allclose(drawn.points.var(0, ddof=1), variances[:2])
    assert drawn.share == pytest.approx(variances[:2].sum() / variances.sum())


def test_a_table_that_only_turns_stands_still_on_the_map():
    turned = [TABLE @ np.linalg.qr(rng.normal(size=(6, 6))).Q for _ in range(5)]
    first, *others = maps(turned)
    for other in others:
        np.testing.assert_allclose(other.points, first.points, atol=1e-9)


def test_in_one_plane_the_motion_is_linear():
    start = rng.normal(size=TABLE.shape)
    a, halfway, b = maps([start, (start + TABLE) / 2, TABLE], one_plane=True)
    np.testing.assert_allclose(halfway.points, (a.points + b.points) / 2)


def test_one_or_two_dimensions_are_drawn_as_they_are():
    assert maps([TABLE[:, :2]])[0].points.tolist() == TABLE[:, :2].tolist()
    assert maps([np.array([[3.0], [4.0]])])[0].points.tolist() == [[3, 0], [4, 0]]


def test_neighbours_go_by_angle_and_leave_out_the_token_itself():
    table = np.array([[1.0, 0], [-1, 0], [30, 40], [0, 0], [2, 0]])
    nearest, similarity = neighbours(table, 4, 8)
    assert (nearest.tolist(), similarity.tolist()) == ([0, 2, 3, 1], [1, 0.6, 0, -1])
    assert np.isfinite(cosine(table, table)).all()

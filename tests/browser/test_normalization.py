from urllib.parse import parse_qs, urlsplit

import pytest

from tests.browser.driving import click_point, plotted, settle


@pytest.mark.parametrize(
    ("key", "cell", "expected"),
    [("matrix", (40, 7), {"column": ["40"], "row": ["7"]}), ("bug", (9, 110), {"channel": ["9"], "position": ["3"]})],
)
def test_a_click_chooses_the_cell(visit, key, cell, expected):
    page = visit(f"/normalization?tab={key}")
    click_point(page, key, *cell)
    page.wait_for_url(lambda url: expected.items() <= parse_qs(urlsplit(url).query).items())
    settle(page)
    assert plotted(page, key, "plot.layout.shapes[0].x0") == pytest.approx(cell[0] - 0.5, abs=0.11)

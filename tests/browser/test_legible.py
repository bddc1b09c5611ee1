"""What a full room sees: every chart in the window that a browser's bars leave of a projector's picture."""

from pathlib import Path

from playwright.sync_api import expect

from tests.browser.driving import plotted, settle
from tests.views import CHARTS

FAULTS = Path(__file__).with_name("measure.js").read_text(encoding="utf-8")
LOW = {"width": 1280, "height": 590}
LEFT_OUT = '.plot text[style*="visibility: hidden"]'


def test_every_chart_fits_with_all_its_labels_and_no_text_is_small_or_overlaps(page, visit):
    page.set_viewport_size(LOW)
    visit(CHARTS[0])
    faults = {}
    for link in CHARTS:
        page.evaluate("link => charlmNavigation.go(link, false)", link)
        settle(page)
        found = page.evaluate(FAULTS) + [f"{text} is left out" for text in page.locator(LEFT_OUT).all_text_contents()]
        chart = page.locator(".chart").bounding_box()
        if found or chart["y"] + chart["height"] > LOW["height"]:
            faults[link] = found or "the chart runs past the window"
    assert not faults


def test_labels_that_have_no_room_come_back_on_a_zoom(visit):
    page = visit("/embeddings?tab=similarity&run=shakespeare-transformer&tokens=65")
    plotted(page, "similarity", "Plotly.relayout(plot, {height: 300}).then(() => null)")
    assert page.locator(LEFT_OUT).count() > 20
    assert not page.evaluate(FAULTS)
    plotted(page, "similarity", "Plotly.relayout(plot, {'yaxis.range': [9.5, -0.5]}).then(() => null)")
    assert page.locator(LEFT_OUT).count() == 0


def test_a_label_appears_where_the_picture_before_had_none(visit):
    page = visit("/attention?view=arcs&run=reverse-transformer&text=abcde>edcb&query=6")
    page.evaluate("charlmNavigation.go(location.href.replace('query=6', 'query=7'), false)")
    expect(page.locator(".gtitle")).to_contain_text("attention to d")
    expect(page.locator(".textpoint", has_text="%")).to_have_count(1)

from tests.browser.driving import click_point, plotted, settle


def test_pointing_lights_up_and_clicks_choose_a_head_and_a_cell(visit):
    page = visit("/attention")
    tokens = page.locator(".token")
    tokens.nth(7).hover()
    lit = tokens.evaluate_all("spans => spans.map(span => Number(span.style.getPropertyValue('--strength')))")
    assert lit.index(max(lit)) == 4

    click_point(page, "heads", *plotted(page, "heads", "[plot.data[1].x0, plot.data[1].y0 + 3 * plot.data[1].dy]"))
    page.wait_for_url("**layer=0&head=1*")
    settle(page)

    page.get_by_text("One head", exact=True).click()
    page.wait_for_selector(".st-key-chart-stages .chart[data-drawn]")
    settle(page)
    click_point(page, "stages", 2, 5)
    page.wait_for_url("**query=5&key=2*")

from tests.browser.driving import plotted, settle


def click(page, key, x, y, panel=""):
    """Click a chart at the data point (x, y) of a panel."""
    axes = f"[plot._fullLayout.xaxis{panel}, plot._fullLayout.yaxis{panel}]"
    left, top = plotted(page, key, f"{axes}.map((axis, i) => axis._offset + axis.l2p([{x}, {y}][i]))")
    box = page.locator(f".st-key-chart-{key} .plot").bounding_box()
    page.mouse.move(box["x"] + left, box["y"] + top)
    page.wait_for_selector(".hovertext")  # plotly clicks what it has last hovered over
    page.mouse.down()
    page.mouse.up()


def test_pointing_lights_up_and_clicks_choose_a_head_and_a_cell(visit):
    page = visit("/attention")
    tokens = page.locator(".token")
    tokens.nth(7).hover()
    lit = tokens.evaluate_all("spans => spans.map(span => Number(span.style.getPropertyValue('--strength')))")
    assert lit.index(max(lit)) == 4

    click(page, "heads", *plotted(page, "heads", "[plot.data[1].x0, plot.data[1].y0 + 3 * plot.data[1].dy]"))
    page.wait_for_url("**layer=0&head=1*")

    page.get_by_text("One head", exact=True).click()
    page.wait_for_selector(".st-key-chart-stages .chart[data-drawn]")
    settle(page)
    click(page, "stages", 2, 5)
    page.wait_for_url("**query=5&key=2*")

from playwright.sync_api import expect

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


def test_a_choice_is_drawn_before_its_rerun_and_the_rerun_brings_the_same_picture(page, visit):
    held = []  # while this has an entry, the server hears nothing

    def connect(socket):
        server = socket.connect_to_server()
        socket.on_message(lambda message: held.append(lambda: server.send(message)) if held else server.send(message))

    page.route_web_socket("**/stream", connect)
    visit("/attention?tab=one&run=shakespeare-transformer&layer=0&head=0")
    picture = "JSON.stringify([plot.data, plot.layout.shapes])"
    for key, label in (("stage", "softmax"), ("layer", "1"), ("head", "2")):
        before, drawn = plotted(page, "stages", picture), page.locator(".chart").get_attribute("data-drawn")
        held.append(lambda: None)
        if key != "stage":
            page.locator(f".st-key-url-{key} input").click()
        page.locator("[role=option], .st-key-url-stage button").get_by_text(label, exact=True).click()
        expect(page.locator(".chart")).not_to_have_attribute("data-drawn", drawn)
        early = plotted(page, "stages", f"(plot.calcdata.kept = true, {picture})")
        while held:
            held.pop(0)()
        page.wait_for_url(f"**{key}={label}*")
        settle(page)
        assert before != early == plotted(page, "stages", picture)
        assert plotted(page, "stages", "plot.calcdata.kept")  # and it was not drawn again

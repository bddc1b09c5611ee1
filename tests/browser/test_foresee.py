import pytest
from playwright.sync_api import expect

from tests.browser.driving import plotted, settle

PICTURE = "JSON.stringify([plot.data, plot.layout.shapes])"


def by_mouse(page, key, label):
    page.locator(f".st-key-url-{key} input").click()
    page.get_by_role("option").get_by_text(label, exact=True).click()


def by_keys(page, key, label):
    page.locator(f".st-key-url-{key} input").click()
    marked = page.locator("[role=option][data-focused]")
    for _ in range(page.get_by_role("option").count()):
        if marked.all_text_contents() != [label]:
            page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")


def among_buttons(page, key, label):
    page.locator(f".st-key-url-{key} button").get_by_text(label, exact=True).click()


def press(page, key, _):
    page.locator(f".st-key-{key} button:visible").click()


@pytest.mark.parametrize(
    ("path", "chart", "moves"),
    [
        (
            "/attention?tab=one&run=shakespeare-transformer&layer=0&head=0",
            "stages",
            [(among_buttons, "stage", "softmax"), (by_mouse, "layer", "1"), (by_keys, "head", "2")],
        ),
        (
            "/flow?run=names-transformer",
            "flow",
            [(by_mouse, "block", "1"), (press, "walk", ""), (press, "walk", ""), (press, "walk-back", "")],
        ),
    ],
    ids=["attention", "flow"],
)
def test_a_choice_is_drawn_before_its_rerun_and_the_rerun_brings_the_same_picture(page, visit, path, chart, moves):
    held = []  # while this has an entry, the server hears nothing

    def connect(socket):
        server = socket.connect_to_server()
        socket.on_message(lambda message: held.append(lambda: server.send(message)) if held else server.send(message))

    page.route_web_socket("**/stream", connect)
    visit(path)
    for move, key, label in moves:
        before, address = plotted(page, chart, PICTURE), page.url
        drawn = page.locator(".chart").get_attribute("data-drawn")
        held.append(lambda: None)
        move(page, key, label)
        expect(page.locator(".chart")).not_to_have_attribute("data-drawn", drawn)
        early = plotted(page, chart, f"(plot.calcdata.kept = true, {PICTURE})")
        while held:
            held.pop(0)()
        expect(page).not_to_have_url(address)
        settle(page)
        assert not label or f"{key}={label}" in page.url
        assert before != early == plotted(page, chart, PICTURE)
        assert plotted(page, chart, "plot.calcdata.kept")  # and it was not drawn again

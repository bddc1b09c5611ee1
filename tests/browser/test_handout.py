"""A handout, from the button to the file on a phone with no network."""

import pytest
from playwright.sync_api import expect

from charlm.talks import store
from charlm.talks.slides import Slide, Step, Talk

TYPED = '</script><img src=x onerror="throw 1"> $title'
SLIDES = [
    Slide(title=TYPED, note=TYPED, speaker_notes=TYPED, page="text", body="$x^2$\n\n---\nSecond part"),
    Slide(
        title="Score",
        page="sample",
        params={"tab": "score", "run": "names-bigram", "text": "emma", "step": "0"},
        controls=["step"],
        steps=[Step(params={"text": "bob"})],
    ),
]


@pytest.fixture
def talk_id(tidy):
    yield (made := store.create(Talk(title=TYPED, slides=SLIDES)))
    store.delete(made)


def test_the_file_pages_and_slides_with_no_network(visit, browser, talk_id, tmp_path):
    page = visit(f"/talk?talk={talk_id}")
    address = page.url
    page.get_by_role("button", name="Handout").click()
    page.get_by_text("Include the speaker notes").click()
    expect(page.get_by_role("dialog")).to_contain_text(", with the speaker notes")
    with page.expect_download() as download:
        page.get_by_role("dialog").get_by_role("button", name="Download").click()
    download.value.save_as(file := tmp_path / "handout.html")
    assert page.url == address

    with browser.new_page(offline=True, viewport={"width": 390, "height": 800}, has_touch=True, is_mobile=True) as tab:
        faults = []
        tab.on("pageerror", faults.append)
        tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
        tab.goto(file.as_uri())
        for place in (".heading h1", ".heading p", ".speaker"):
            expect(tab.locator(place)).to_have_text(TYPED)
        assert tab.title() == TYPED and tab.locator("math msup").is_visible()
        expect(tab.get_by_text("Second part")).to_be_hidden()
        tab.keyboard.press("PageDown")
        expect(tab.get_by_text("Second part")).to_be_visible()

        for event, x in (("touchstart", 300), ("touchend", 100)):
            touches = [{"identifier": 0, "clientX": x, "clientY": 300}]
            tab.locator(".stMain").dispatch_event(event, {"touches": touches, "changedTouches": touches})
        tab.wait_for_selector(".chart[data-drawn]")
        loss, picture = tab.locator(".stats dd").first, tab.locator(".plot")
        untrained, drawn = loss.inner_text(), picture.text_content()
        assert float(untrained) == pytest.approx(3.3, abs=0.05)  # ln 27
        tab.locator(".scrubber input").press("End")
        expect(loss).not_to_have_text(untrained)
        expect(picture).not_to_have_text(drawn)
        expect(tab.locator(".scrubber input")).to_be_focused()

        overview = tab.locator(".overview")
        expect(overview).to_contain_text("scores (logits)")
        right_title = picture.get_by_text("mean of all")
        expect(right_title).not_to_be_in_viewport()
        overview.tap(position={"x": 340, "y": 60})
        expect(right_title).to_be_in_viewport()

        tab.keyboard.press("PageDown")
        expect(tab.locator(".tokens")).to_contain_text("bob")
        expect(tab.locator(".scrubber output")).to_have_text("0")

        tab.set_viewport_size({"width": 800, "height": 390})
        expect(overview.locator("svg")).to_have_count(0)  # or the chart would take its clips from that copy
        assert not faults

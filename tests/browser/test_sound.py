from playwright.sync_api import expect

from tests.browser.driving import settle

PLAYING = "!document.querySelector('audio').paused"


def test_a_sound_plays_only_on_a_click_and_ends_with_its_view(visit):
    page = visit("/sound?tab=mulaw")
    assert page.evaluate("document.querySelector('audio').played.length") == 0
    page.evaluate("document.querySelector('audio').loop = true")
    for name in ("Play Linear", "Play Mu-law"):
        page.get_by_role("button", name=name).click()
        expect(page.locator("[data-state=playing]")).to_have_attribute("aria-label", name)
    page.locator(".scrubber input").press("End")
    settle(page)
    page.wait_for_function(f"!({PLAYING})")

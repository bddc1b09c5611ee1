from playwright.sync_api import expect

from tests.browser.driving import click_at, settle


def test_the_bars_follow_the_temperature_drag_and_a_click_chooses_a_token(visit):
    page = visit("/sample?tab=steps&run=names-bigram")
    slider = page.locator(".scrubber input").bounding_box()
    page.mouse.move(slider["x"] + slider["width"] / 2, slider["y"] + 16)
    page.mouse.down()
    page.mouse.move(slider["x"], slider["y"] + 16, steps=4)
    expect(page.locator(".chart .legend")).to_contain_text("26 cut off")
    assert "temperature=" not in page.url
    page.mouse.up()
    page.wait_for_url("**temperature=0*")
    settle(page)

    tick = page.locator(".xtick text", has_text="q").bounding_box()
    click_at(page, tick["x"] + tick["width"] / 2, tick["y"] - 100)  # far above its tiny bar
    expect(page.locator(".tokens")).to_have_text(".q")


def test_a_scored_token_shows_its_alternatives_and_its_loss(visit):
    page = visit("/sample?tab=score&run=names-wavenet&text=emma")
    page.locator(".token").nth(3).hover()
    expect(page.locator(".tip")).to_contain_text("the model expected")
    page.locator(".token").nth(4).click()
    expect(page.locator(".chart .gtitle")).to_contain_text("emma comes .,")

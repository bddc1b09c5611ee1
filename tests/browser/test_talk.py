import shutil

import pytest
from playwright.sync_api import expect

from tests.browser.driving import plotted, settle


@pytest.fixture(autouse=True)
def no_talk_stays(server):
    yield
    shutil.rmtree(server.home / "talks", ignore_errors=True)


def add(page, title):
    page.get_by_role("button", name="Add to talk").click()
    page.get_by_label("Title", exact=True).fill(title)
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_be_hidden()
    settle(page)


def on_slide(page, title):
    expect(page.locator(".heading h1")).to_have_text(title)
    settle(page)


def test_a_talk_is_made_given_with_a_clicker_saved_and_opened(visit, tmp_path):
    page = visit("/softmax?tab=head-size&T=6")
    add(page, "<b>$one$")
    add(visit("/softmax?scale=8"), "two")
    page.get_by_role("link", name="Talk").click()
    on_slide(page, "Talk")
    page.get_by_role("button", name="Present").first.click()
    on_slide(page, "<b>$one$")
    expect(page.get_by_role("link", name="Talk")).to_be_hidden()
    expect(page.get_by_label("Seed")).to_be_hidden()
    assert plotted(page, "head_size", "plot.layout.template.layout.font.size") > 16

    page.get_by_role("slider", name="Tokens").press("ArrowRight")
    page.wait_for_url("**T=7*")
    page.keyboard.press("PageDown")  # the slider still has the focus
    on_slide(page, "two")
    assert plotted(page, "scale", "plot.data[1].text.at(-1)") == "0.8000"
    page.get_by_role("slider", name="scale").press("ArrowRight")
    page.keyboard.press("PageUp")
    on_slide(page, "<b>$one$")
    assert "T=6" in page.url and "scale" not in page.url

    page.keyboard.press("Escape")
    on_slide(page, "Talk")
    page.get_by_role("button", name="Save").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download", exact=True).click()
    download.value.save_as(tmp_path / "talk.zip")
    page.get_by_text("Open", exact=True).click()
    page.locator("input[type=file]").set_input_files(tmp_path / "talk.zip")
    page.wait_for_url(lambda url: "talk=mine" not in url)
    expect(page.locator(".st-key-slides").get_by_label("Title").last).to_have_value("two")


def test_steps_are_added_with_one_button_and_the_notes_window_follows_them(visit):
    page = visit("/softmax?scale=8")
    add(page, "stepped")
    page.get_by_role("radio", name="Head size").click()
    page.wait_for_url("**tab=head-size*")
    settle(page)
    page.get_by_role("button", name="Add step").dblclick()
    expect(page.get_by_text("Added to slide")).to_be_visible()
    page.get_by_role("link", name="Talk").click()
    on_slide(page, "Talk")
    with page.expect_popup() as opened:
        page.get_by_role("button", name="Speaker notes").click()
    with opened.value as notes:
        page.get_by_role("button", name="Present from here").last.click()
        on_slide(page, "stepped")
        expect(notes.locator("section:visible h1")).to_contain_text("stepped")
        expect(notes.locator("section:visible .coming")).to_contain_text("head-size")
        notes.keyboard.press("PageDown")
        expect(page.locator(".st-key-chart-head_size")).to_be_visible()
        page.keyboard.press("PageUp")
        expect(page.locator(".st-key-chart-scale")).to_be_visible()

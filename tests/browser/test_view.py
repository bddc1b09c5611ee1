"""Sequences of moves that are hard on the view, under the same rule as the random ones."""

import re
import threading
from itertools import cycle, islice
from urllib.parse import urlsplit

from playwright.sync_api import expect

from charlm.talks import store
from tests.browser.driving import click_point, settle
from tests.browser.moves import ANYTHING, Move, at_rest, checked, params, tour
from tests.views import CHARTS


def doing(keys, action):
    return lambda page: (action(), Move(str(keys), keys))[1]


def test_settle_waits_for_a_server_that_is_late_to_answer(visit, server):
    page = visit("/softmax")
    server.process.suspend()
    threading.Timer(2, server.process.resume).start()
    page.get_by_role("radio", name="Head size").click()
    settle(page)
    assert "tab=head-size" in page.url and page.locator(".st-key-chart-head_size .chart[data-drawn]").count()


def test_a_closed_popover_does_not_undo_a_click(visit, fresh):
    page = visit("/attention?tab=one")
    page.get_by_role("button", name="More").click()
    expect(page.get_by_text("Query: the cell's row")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.get_by_text("Query: the cell's row")).to_be_hidden()
    settle(page)
    click_point(page, "stages", 2, 5)
    page.wait_for_url("**query=5&key=2*")
    checked(page, fresh, doing({"stage"}, page.get_by_text("scale", exact=True).click))


def test_one_back_returns_from_another_page_and_a_link_too(visit, fresh):
    page = visit("/data?tab=examples&start=zoe&B=3")
    checked(page, fresh, doing(ANYTHING, page.get_by_role("button", name="Train on this").click))
    page.get_by_role("slider", name="steps").press("ArrowRight")
    page.wait_for_url("**steps=*")
    left = at_rest(page)
    tour(page, page.get_by_role("link", name="Data"), None)
    assert at_rest(page) == left


def test_lists_follow_the_text_and_a_tab_keeps_its_model(visit, fresh):
    page = visit("/shapes?tab=tree&run=names-wavenet&node=1.2")
    box = page.get_by_label("Text", exact=True)
    link = checked(page, fresh, doing({"text"}, lambda: (box.fill("olivia"), box.press("Enter"))))
    assert params(link)["node"] == "1.2"
    checked(page, fresh, doing({"tab"}, page.get_by_text("Layers", exact=True).click))


def test_the_clicker_keeps_count_however_fast_and_on_a_slide_that_fails(visit):
    page = visit("/talk?talk=built-in&slide=1")
    presses = sum(len(slide.moments) for slide in store.load("built-in").slides[:4]) + 1  # to slide 5's second part
    for pause in islice(cycle([0, 400, 100, 30]), presses):
        page.keyboard.press("PageDown")
        page.wait_for_timeout(pause)
    settle(page)
    expect(page.locator(".clicker output")).to_have_text(re.compile("^5 /"))
    expect(page.locator(".text-slide .part:not(.later)")).to_have_count(2)

    visit("/softmax?logits=x&talk=built-in&slide=9")
    expect(page.locator(".message")).to_be_visible()
    page.keyboard.press("PageUp")
    expect(page.locator(".clicker output")).to_have_text(re.compile("^8 /"))
    page.keyboard.press("Escape")
    expect(page.locator(".heading h1")).to_have_text("Talk")


def test_escape_closes_a_dialog_that_has_lost_the_focus(visit):
    page = visit("/softmax")
    page.get_by_role("button", name="Add to talk").click()
    expect(page.get_by_label("Title", exact=True)).to_be_visible()
    page.evaluate("""() => {
      document.activeElement.blur();
      document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "Escape", bubbles: true }));
    }""")
    expect(page.get_by_role("dialog")).to_be_hidden()


def test_every_formula_renders(visit):
    page, formulas = visit("/sample"), 0
    links = ["/sample", "/softmax?tab=model", "/attention?tab=one&lecture=true", *CHARTS]
    telling = ("tab", "view", "effect", "lecture")
    views = {(urlsplit(link).path, *map(params(link).get, telling)): link for link in links}
    for link in views.values():
        page.evaluate("link => charlmNavigation.go(link)", link)
        settle(page)
        if not page.locator(".st-key-explain").count():
            continue
        if not page.locator(".st-key-explain details[open]").count():
            page.get_by_text("Formulas, terms and source").click()
        words = page.locator(".st-key-explain details > div .stMarkdown").first
        expect(words).to_be_visible()
        # KaTeX colours what it cannot read.
        assert not words.locator(".katex-error, [mathcolor]").count(), link
        expect(words).not_to_contain_text("$")
        formulas += words.locator(".katex-display").count()
    assert formulas > 15

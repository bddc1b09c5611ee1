from playwright.sync_api import expect

from tests.browser.driving import click_at, settle


def click_on(page, text):
    box = page.locator(".chart .textpoint text", has_text=text).first.bounding_box()
    click_at(page, box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def test_a_click_enlarges_a_product_or_a_node(visit):
    page = visit("/shapes")
    click_on(page, "(5,4,20) @ (20,68)")
    expect(page.locator(".chart")).to_contain_text("(5, 4, 20) @ (20, 68) = (5, 4, 68)")

    page.get_by_text("Tree", exact=True).click()
    expect(page.locator(".chart")).to_contain_text("next token")
    settle(page)
    box = page.locator(".chart .textpoint text").get_by_text("s", exact=True).bounding_box()
    click_at(page, box["x"] + box["width"] / 2, box["y"] - 20)
    expect(page.locator(".chart")).to_contain_text("This node covers token 3 (embedding)")

from playwright.sync_api import expect

from tests.browser.driving import settle

DOGS = ["=1+1", "Zoë", "<b>Rex</b>", "NA", "007", "St. John", "Bello", "Luna", "Max", "Fido"]


def test_an_uploaded_table_stays_text_survives_a_reload_and_reaches_the_train_page(visit):
    page = visit("/data")
    table = "owner;dog\r\n" + "".join(f"Ann;{dog}\r\n" for dog in DOGS)
    upload = {"name": "dogs.CSV", "mimeType": "text/csv", "buffer": table.encode("cp1252")}
    page.locator("input[type=file]").set_input_files(upload)
    expect(page.locator(".st-key-read-column input")).to_be_visible()
    settle(page)
    page.locator(".st-key-read-column input").click()
    page.get_by_role("option", name="dog").click()
    page.wait_for_url("**/data?data=*")
    page.reload()
    settle(page)
    assert page.locator(".st-key-opening .text").inner_text() == "\n".join(DOGS)
    page.get_by_role("button", name="Train on this").click()
    expect(page.locator("h1")).to_have_text("Train")
    expect(page.locator(".st-key-url-data input")).to_have_value("dogs.CSV: dog")

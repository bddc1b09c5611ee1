"""What only a browser shows of Compare: a sweep that fills in by itself, ticks in the table, and the dialogs."""

from playwright.sync_api import expect

from tests.browser.driving import click_at, plotted, settle


def tick(page, row):
    page.locator('[data-testid="stDataFrame"] canvas td').first.wait_for(state="attached")  # it has drawn its rows
    table = page.locator('[data-testid="stDataFrame"]').bounding_box()
    page.mouse.click(table["x"] + 16, table["y"] + 50 + 30 * row)
    settle(page)


def press(page, key):
    page.locator(f".st-key-{key} button:visible").click()


def test_a_sweep_fills_in_and_a_cell_can_be_renamed_exported_imported_and_deleted(visit, server, tmp_path):
    page = visit("/compare?tab=sweeps&from=bigram&values=0.01,0.3&steps=10&seeds=1")
    page.locator(".st-key-start button").dblclick()
    expect(page.get_by_text("2 of 2 runs done")).to_be_visible()
    settle(page)
    assert "Lowest: lr=0.3" in plotted(page, "sweep", "plot.layout.title.text")
    assert len(list(server.home.glob("runs/sweep-lr-0.01-*"))) == 1
    sweep = page.url
    point = page.locator(".st-key-chart-sweep .point").first.bounding_box()
    click_at(page, point["x"] + point["width"] / 2, point["y"] + point["height"] / 2)
    expect(page.locator(".st-key-chart-runs .legend")).to_contain_text("sweep-lr-0.01")

    visit("/compare?tab=runs&cells=true")
    tick(page, 0)
    press(page, "rename")
    page.get_by_role("textbox", name="Name").fill("my cell")
    page.keyboard.press("Enter")
    expect(page.locator(".note")).to_contain_text("is now my cell")
    settle(page)

    press(page, "export")
    expect(page.get_by_role("dialog")).to_contain_text("my cell.zip will hold")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download", exact=True).click()
    download.value.save_as(tmp_path / "cell.zip")

    visit(sweep)
    press(page, "delete-experiment")
    assert (server.home / "runs" / "my cell").exists()
    press(page, "really-delete")
    expect(page.get_by_role("dialog")).to_be_hidden()
    assert not (server.home / "runs" / "my cell").exists()

    visit("/compare?tab=runs")
    press(page, "import")
    page.locator("input[type=file]").set_input_files(tmp_path / "cell.zip")
    expect(page.locator(".note")).to_have_text("Imported as my cell.")
    settle(page)
    tick(page, 0)
    press(page, "delete")
    expect(page.get_by_role("dialog")).to_contain_text("my cell")
    press(page, "really-delete")
    expect(page.get_by_role("dialog")).to_be_hidden()
    assert not (server.home / "runs" / "my cell").exists()

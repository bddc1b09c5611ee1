import csv
import io

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from tests.browser.driving import plotted, settle
from viz.ui.component import HELPERS, asset

LARGEST = "plot.data[1].text.at(-1)"


def shows(page, text):
    expect(page.locator(".chart .bartext", has_text=text)).to_be_visible()


def test_the_picture_follows_the_drag_and_the_url_the_release(visit):
    page = visit("/softmax")
    box = page.locator(".scrubber input").bounding_box()
    assert box["y"] + box["height"] <= 720
    page.mouse.move(box["x"] + box["width"] * 4 / 17, box["y"] + 16)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 13 / 17, box["y"] + 16, steps=5)
    shows(page, "0.8000")
    assert "scale=" not in page.url
    page.mouse.up()
    page.wait_for_url("**/softmax?scale=8")
    settle(page)

    page.go_back()
    shows(page, "0.2872")
    page.go_forward()
    shows(page, "0.8000")


def test_a_zoom_outlives_the_slider_and_another_control_ends_it_in_place_with_new_frames(visit):
    page = visit("/softmax")
    plotted(page, "scale", "plot.marked = true")
    page.mouse.move(700, 400)
    page.mouse.down()
    page.mouse.move(1000, 400, steps=3)
    page.mouse.up()
    zoom = plotted(page, "scale", "plot.layout.xaxis2.range")
    assert zoom != [-0.5, 4.5]
    page.locator(".scrubber input").press("ArrowRight")
    page.wait_for_url("**/softmax?scale=1.5")
    settle(page)
    assert plotted(page, "scale", "plot.layout.xaxis2.range") == zoom

    page.get_by_label("Logits").fill("0 0 0 0 1")
    page.keyboard.press("Enter")
    page.wait_for_url("**logits=*")
    settle(page)
    assert plotted(page, "scale", "[plot.marked, plot.layout.xaxis2.range]") == [True, [-0.5, 4.5]]
    page.locator(".scrubber input").press("ArrowLeft")
    page.wait_for_url(lambda url: "scale=1.5" not in url)
    settle(page)
    assert plotted(page, "scale", LARGEST) == "0.4046"  # e / (4 + e)


def test_the_end_of_a_call_that_was_overtaken_leaves_the_chart(visit):
    charts = visit("/softmax").evaluate(
        """async source => {
          const { default: call } = await import(URL.createObjectURL(new Blob([source], { type: "text/javascript" })));
          const { options, figure } = document.querySelector(".chart").parentElement.chart;
          const parentElement = document.createElement("div");
          const given = { parentElement, data: new TextEncoder().encode(JSON.stringify({ options, figure })) };
          return [call(given), call(given)].map(end => (end(), parentElement.children.length));
        }""",
        "\n".join(map(asset, (*HELPERS["chart"], "chart.js"))),
    )
    assert charts == [1, 0]


def test_a_chart_that_is_closed_while_plotly_draws_it_ends_without_an_error(visit):
    page = visit("/softmax")
    page.evaluate(
        """() => {
          const { chart } = document.querySelector(".chart").parentElement;
          const { react } = Plotly;
          Plotly.react = (...given) => [react(...given), chart.close()][0];
          window.closedPlot = chart.plot;
          return chart.show({ ...chart.figure, data: chart.figure.data.slice(1) });
        }"""
    )
    page.wait_for_function("!closedPlot.isConnected && !closedPlot.data")


def test_play_runs_to_the_end(visit):
    page = visit("/softmax?scale=12")
    page.get_by_label("Play").click()
    page.wait_for_url("**/softmax?scale=16")


def test_a_chart_can_be_taken_away(visit, browser, tmp_path):
    page = visit("/softmax?scale=8")
    page.get_by_label("Save this chart").click()
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="PNG")).to_be_hidden()
    for entry in ("PNG", "SVG", "Numbers as CSV", "Animation as HTML"):
        page.get_by_label("Save this chart").click()
        with page.expect_download() as download:
            page.get_by_role("button", name=entry).click()
        download.value.save_as(tmp_path / download.value.suggested_filename)
    saved = tmp_path / "charlm-softmax-scale"
    assert saved.with_suffix(".png").read_bytes().startswith(b"\x89PNG")
    assert "0.8000" in saved.with_suffix(".svg").read_text(encoding="utf-8")
    rows = list(csv.DictReader(saved.with_suffix(".csv").read_text(encoding="utf-8-sig").splitlines()))
    assert [round(float(row["y"]), 4) for row in rows if row["series"] == "probability"][-1] == 0.8

    with browser.new_context(offline=True) as offline:
        film = offline.new_page()
        film.goto(saved.with_suffix(".html").as_uri())
        expect(film.locator(".bartext", has_text="0.8000")).to_be_visible()
        film.locator("#slider").fill("4")
        expect(film.locator(".bartext", has_text="0.2872")).to_be_visible()


def test_saved_pictures_look_like_the_screen_without_the_apps_fonts_at_hand(visit, browser, tmp_path):
    page = visit("/sample?tab=steps&top_k=3")  # with a legend, and both fonts
    screen = Image.open(io.BytesIO(page.locator(".plot").screenshot()))
    for entry in ("PNG", "SVG"):
        page.get_by_label("Save this chart").click()
        with page.expect_download() as download:
            page.get_by_role("button", name=entry).click()
        download.value.save_as(tmp_path / f"chart.{entry.lower()}")
    with browser.new_context(offline=True) as offline:
        viewer = offline.new_page()
        viewer.goto((tmp_path / "chart.svg").as_uri())
        viewer.evaluate("document.fonts.ready")
        svg = Image.open(io.BytesIO(viewer.screenshot()))

    def coarse(picture, margin):
        inside = picture.convert("L").crop((margin, margin, margin + screen.width, margin + screen.height))
        return np.asarray(inside.reduce(4), int)

    for saved in (Image.open(tmp_path / "chart.png").reduce(2), svg):
        assert (abs(coarse(saved, 12) - coarse(screen, 0)) > 64).sum() < 20

from playwright.sync_api import expect

from tests.browser.driving import click_at, plotted, point_at, settle

LIT = "[...plot.querySelectorAll('path')].filter(t => t.style.opacity === '0.75').length"


def pixel(page, place):
    return plotted(
        page,
        "flow",
        f"""{{
          const bars = plot._fullData.find(trace => trace.customdata?.includes("{place}"));
          const [i, {{ xaxis, yaxis }}] = [bars.customdata.indexOf("{place}"), plot._fullLayout];
          const {{ left, top }} = plot.getBoundingClientRect();
          return [left + xaxis.c2p(bars.x[i]), top + yaxis.c2p(bars.base[i] + bars.y[i] / 2)];
        }}""",
    )


def click(page, place, address):
    click_at(page, *pixel(page, place))
    page.wait_for_url(lambda url: address in url)
    settle(page)


def test_pointing_lights_a_token_and_clicks_lead_to_numbers_channels_blocks_and_heads(visit):
    page = visit("/flow?run=names-transformer&text=emma")
    assert plotted(page, "flow", LIT) == 0
    point_at(page, *pixel(page, "token 2"))
    assert plotted(page, "flow", LIT) == 1
    click(page, "block 1", "block=1")
    click(page, "part blocks.1.norm2", "numbers=true")
    click(page, "channel 20", "channel=20")
    page.get_by_role("button", name="Whole model").click()
    page.wait_for_url(lambda url: "numbers" not in url)
    settle(page)
    click(page, "head blocks.1.attn.wei 3", "/attention?")
    assert all(part in page.url for part in ("layer=1", "head=3", "text=emma"))


def test_quick_presses_all_count_and_a_click_makes_the_end_the_target(visit):
    page = visit("/flow?run=names-transformer&tab=backward&text=emmas")
    plotted(page, "flow", "(plot.calcdata.kept = true)")
    page.locator(".st-key-walk button").evaluate("button => [1, 2, 3].forEach(() => button.click())")
    page.wait_for_url("**part=norm")
    expect(page.locator(".plot")).to_contain_text("This gradient says")
    assert plotted(page, "flow", "plot.calcdata.kept")  # only the halo and the headline were drawn anew
    click(page, "next 0", "end=true")
    assert "text=emma&" in page.url

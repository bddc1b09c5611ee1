from playwright.sync_api import expect

from tests.browser.driving import DOUBLE_CLICK, outwait, plotted, settle

ENDLESS = "preset=lecture-mlp&steps=10000000"  # no machine finishes it before the test does
ADDRESS_ONCE_RUNNING = """() => { window.address = new Promise(done => new MutationObserver(
  () => document.querySelector(".stats")?.textContent.includes("step (running)") && done(location.href)
).observe(document.body, { subtree: true, childList: true })) }"""
VALIDATION = "[...plot._fullData.findLast(trace => trace.name.startsWith('validation')).y]"


def test_a_run_survives_a_reload_and_the_buttons_steer_it(visit):
    page = visit(f"/?{ENDLESS}&run=names-wavenet")
    page.evaluate(ADDRESS_ONCE_RUNNING)
    page.locator(".st-key-train button").click()
    expect(page.get_by_text("step (running)")).to_be_visible()
    assert "run=names-wavenet" not in page.evaluate("address")  # the address never trails what is on screen
    page.reload()
    expect(page.get_by_text("step (running)")).to_be_visible()
    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_text("step (paused)")).to_be_visible()
    settle(page)

    step = int(page.locator(".stats dd").first.inner_text().split()[0].replace(",", ""))
    page.get_by_role("button", name="One step").click()
    expect(page.get_by_text(f"{step + 1:,} / 10,000,000")).to_be_visible()
    expect(page.get_by_text("step (paused)")).to_be_visible()
    settle(page)
    page.get_by_role("button", name="Change lr").click()
    page.get_by_role("slider", name="The learning rate from the next step on").press("ArrowLeft")
    outwait(page, 250)  # a slider waits for further keys
    settle(page)
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Continue").click()

    expect(page.locator(".annotation-text", has_text="lr 0.08")).to_be_visible()
    page.wait_for_function(f"(plot => {VALIDATION}.at(-1) < 2.5)(document.querySelector('.plot'))")
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_text("step (stopped)")).to_be_visible()
    assert plotted(page, "loss", VALIDATION)[0] > 3.2
    assert page.locator(".written li").count() == 10


def test_a_double_click_in_a_slow_browser_starts_one_run_and_stays_on_it(visit, server):
    page = visit("/?preset=mlp&steps=20&run=names-wavenet")
    page.context.new_cdp_session(page).send("Emulation.setCPUThrottlingRate", {"rate": 6})
    before = len([*server.home.glob("runs/*/run.json")])
    page.locator(".st-key-train button").dblclick(delay=40)
    expect(page.get_by_text("20 / 20")).to_be_visible()
    assert len([*server.home.glob("runs/*/run.json")]) == before + 1


def test_the_drawn_curve_grows_while_the_run_trains(visit):
    page = visit(f"/?{ENDLESS}")
    page.locator(".st-key-train button").click()
    expect(page.get_by_text("step (running)")).to_be_visible()
    page.wait_for_function("document.querySelector('.plot')._fullData.at(-1).name.includes('tokens')")
    width = "[...document.querySelectorAll('.plot .scatterlayer .js-line')].at(-2)?.getBBox().width"
    for _ in range(6):
        page.wait_for_function(f"{width} > {page.evaluate(width) or 0}")
    assert page.get_by_text("step (running)").is_visible()
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_text("step (stopped)")).to_be_visible()


def test_a_double_click_shows_the_whole_of_the_run_on_screen(visit):
    page = visit("/?preset=mlp&steps=20&run=names-wavenet")
    page.locator(".st-key-train button").click()
    expect(page.get_by_text("step (finished)").and_(page.locator("dt:has(+ dd:text('20 / 20'))"))).to_be_visible()
    settle(page)
    axes = "[plot._fullLayout.xaxis.range, plot._fullLayout.yaxis.range]"
    whole = plotted(page, "loss", axes)
    page.mouse.move(300, 450)
    page.mouse.down()
    page.mouse.move(500, 550, steps=3)
    page.mouse.up()
    assert plotted(page, "loss", axes) != whole
    outwait(page, DOUBLE_CLICK)
    page.mouse.dblclick(400, 500)
    page.wait_for_function(
        f"whole => {{ const plot = document.querySelector('.plot'); return `${{{axes}}}` === `${{whole}}` }}", arg=whole
    )


def test_a_live_trial_is_one_entry_in_the_history(visit):
    page = visit("/?preset=bigram&steps=10&lr=0.1&more=true")
    page.locator(".st-key-url-live label").first.click()
    expect(page.locator(".legend")).to_contain_text("bigram: ")
    settle(page)
    first = page.url
    page.locator(".st-key-url-lr input").press("ArrowRight")
    expect(page.get_by_text("lr 0.1 → 0.15: val loss")).to_be_visible()
    for part in (".st-key-train", ".st-key-chart-loss"):  # More covers neither
        page.locator(part).click(trial=True)
    page.go_back()
    expect(page.get_by_text("The first trial")).to_be_visible()
    assert page.url == first

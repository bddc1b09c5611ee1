"""Driving the app in a browser."""

SETTLED = """() => {
  const ready = document.querySelector('.stApp[data-test-script-state="notRunning"] .st-key-top')
    && !document.querySelector('[data-arriving], [data-testid="stSkeleton"], .chart:not([data-drawn])')
    && [...document.querySelectorAll('[class*="st-key-chart-"]')].every(box => box.querySelector('.chart'));
  window.quietFrames = ready ? (window.quietFrames ?? 0) + 1 : 0;
  return window.quietFrames > 6 && !(window.quietFrames = 0);
}"""


def settle(page):
    """Wait until the script has finished and every chart is drawn."""
    page.wait_for_function(SETTLED, timeout=60_000)


def plotted(page, key, expression="plot.data"):
    """A JavaScript expression's value on the chart with this key; `plot._fullData` has its arrays decoded."""
    return page.locator(f".st-key-chart-{key} .plot").evaluate(f"plot => {expression}")


def click_point(page, key, x, y, panel=""):
    """Click a chart at the data point (x, y) of a panel."""
    axes = f"[plot._fullLayout.xaxis{panel}, plot._fullLayout.yaxis{panel}]"
    left, top = plotted(page, key, f"{axes}.map((axis, i) => axis._offset + axis.l2p([{x}, {y}][i]))")
    box = page.locator(f".st-key-chart-{key} .plot").bounding_box()
    page.mouse.move(box["x"] + left, box["y"] + top)
    page.wait_for_selector(".hovertext")  # plotly clicks what it has last hovered over
    page.mouse.down()
    page.mouse.up()

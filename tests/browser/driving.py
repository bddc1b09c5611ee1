"""Driving the app in a browser. Nothing here depends on how fast the machine is."""

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

PATIENCE = 90_000  # milliseconds. It ends a hung test, and measures nothing.
DOUBLE_CLICK = 300  # milliseconds within which plotly takes two clicks for a double click

SETTLED = """() => {
  const all = selector => [...document.querySelectorAll(selector)];
  const started = host => host.closest('.st-key-navigation') ? window.charlmNavigation
    : host.closest('.st-key-clicker-idle') ? window.charlmClicker : host.firstChild;
  const ready = document.querySelector('.stApp[data-test-script-state="notRunning"] .st-key-top')
    && !document.querySelector('[data-arriving], [data-testid="stSkeleton"], .chart:not([data-drawn])')
    && all('[data-testid="stBidiComponentRegular"]').every(host => started(host) && !host.chart?.fetching);
  window.quietFrames = ready ? (window.quietFrames ?? 0) + 1 : 0;
  const painting = all('.chart').some(box => box.parentElement.chart.painting);
  return window.quietFrames > 6 && !painting && !(window.quietFrames = 0);
}"""


def watched(page):
    """Follow the page's socket for `settle`: the page looks idle between asking for a rerun and the server's answer."""

    def sent(frame):
        request = BackMsg.FromString(frame)
        if request.HasField("rerun_script") and not request.rerun_script.fragment_id:  # a fragment may be gone
            page.rerun = "asked"

    def received(frame):
        kind = ForwardMsg.FromString(frame).WhichOneof("type")
        if kind == "new_session" and page.rerun:
            page.rerun = "begun"
        elif kind == "script_finished" and page.rerun == "begun":
            page.rerun = None

    def opened(socket):
        socket.on("framesent", sent)
        socket.on("framereceived", received)

    page.rerun = None
    page.on("websocket", opened)
    page.set_default_timeout(PATIENCE)
    return page


def settle(page):
    """Wait until every rerun that the page has asked for has finished, and every chart is drawn."""
    for _ in range(PATIENCE // 100):  # each round takes seven frames
        answered = not page.rerun
        page.wait_for_function(SETTLED)
        if answered and not page.rerun:
            return
    raise AssertionError("the server does not answer")


def outwait(page, milliseconds):
    """Wait until the page's own timers of up to this length have fired, however late they are."""
    page.evaluate("ms => new Promise(done => setTimeout(done, ms))", milliseconds)


def plotted(page, key, expression="plot.data"):
    """A JavaScript expression's value on the chart with this key; `plot._fullData` has its arrays decoded."""
    return page.locator(f".st-key-chart-{key} .plot").evaluate(f"plot => {expression}")


def point_at(page, x, y):
    """Plotly notices the pointer with a delay, and clicks what it has last noticed."""
    page.mouse.move(x, y)
    outwait(page, DOUBLE_CLICK)


def click_at(page, x, y):
    """Click a chart at a pixel of the window."""
    point_at(page, x, y)
    page.mouse.click(x, y)


def click_point(page, key, x, y, panel=""):
    """Click a chart at the data point (x, y) of a panel."""
    axes = f"[plot._fullLayout.xaxis{panel}, plot._fullLayout.yaxis{panel}]"
    left, top = plotted(page, key, f"{axes}.map((axis, i) => axis._offset + axis.l2p([{x}, {y}][i]))")
    box = page.locator(f".st-key-chart-{key} .plot").bounding_box()
    click_at(page, box["x"] + left, box["y"] + top)

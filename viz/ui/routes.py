"""What the chart component fetches: plotly.js, frames, news and exports. And the speaker's notes."""

from contextlib import suppress
from importlib.resources import files

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from charlm.errors import CharlmError
from viz import export
from viz.ui import frames, speaker_notes

UNPACKED = {"Content-Encoding": "identity"}  # on one machine, gzip costs far more time than it saves


def plotly_js(_: Request) -> Response:
    headers = UNPACKED | {"Cache-Control": "max-age=31536000, immutable"}  # the URL carries the version
    return Response((files("plotly") / "package_data" / "plotly.min.js").read_bytes(), 200, headers, "text/javascript")


def film(request: Request) -> Response:
    """One frame as JSON or, with no index, all of them as a page that opens on the frame `start`."""
    found, index = frames.films.get(request.path_params["token"]), request.path_params.get("index")
    if found is None or (index or 0) >= len(found.values):
        return Response(status_code=204)  # the page has moved on
    try:
        if index is not None:
            return Response(found.frame(index), headers=UNPACKED, media_type="application/json")
        start = request.query_params.get("start", "0")
        if start not in map(str, range(len(found.values))):
            return PlainTextResponse("This film has no such frame.", status_code=400)
        every = [found.frame(i) for i in range(len(found.values))]
        return HTMLResponse(export.animation_html(every, found.labels, found.label, int(start)), headers=UNPACKED)
    except CharlmError as error:
        return PlainTextResponse(str(error), status_code=409)


def feed(request: Request) -> Response:
    with suppress(CharlmError):  # the rerun that follows will say what is wrong
        if found := frames.feeds.get(request.path_params["token"]):
            return Response(
                found.latest(), headers=UNPACKED | {"Cache-Control": "no-store"}, media_type="application/json"
            )
    return JSONResponse({"last": True})


async def numbers(request: Request) -> Response:
    try:
        return Response(await run_in_threadpool(export.figure_csv, await request.json()), media_type="text/csv")
    except (ValueError, LookupError, TypeError):
        return PlainTextResponse("This is not a figure.", status_code=400)


ROUTES = [
    Route("/charlm/plotly.js", plotly_js),
    Route("/charlm/film/{token}", film),
    Route("/charlm/film/{token}/{index:int}", film),
    Route("/charlm/feed/{token}", feed),
    Route("/charlm/notes/{talk}", speaker_notes.window),
    Route("/charlm/csv", numbers, methods=["POST"]),
]

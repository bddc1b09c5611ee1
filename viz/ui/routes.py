"""What the chart component fetches: plotly.js, frames, news, sounds and exports. And the speaker's notes."""

import re
from contextlib import suppress
from importlib.resources import files

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from charlm.errors import CharlmError
from charlm.runs import store
from viz import export, player
from viz.ui import frames, speaker_notes, speaking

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
        every = [player.muted(found.frame(i)) for i in range(len(found.values))]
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


def said(request: Request) -> Response:
    """What a run says at one step. Safari plays only what it can ask for in ranges."""
    try:
        content = player.quiet_wav(
            speaking.stage(store.open_run(request.path_params["run"]), request.path_params["step"])
        )
    except CharlmError as error:
        return PlainTextResponse(str(error), status_code=404)
    asked = re.fullmatch(r"bytes=([0-9]{1,9})-([0-9]{0,9})", request.headers.get("range", ""))
    first, last = (int(asked[1]), min(int(asked[2] or len(content)), len(content) - 1)) if asked else (1, 0)
    if first > last:
        return Response(content, headers=UNPACKED, media_type="audio/wav")
    part = {"Content-Range": f"bytes {first}-{last}/{len(content)}"}
    return Response(content[first : last + 1], 206, UNPACKED | part, "audio/wav")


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
    Route("/charlm/said/{run}/{step:int}", said),
    Route("/charlm/notes/{talk}", speaker_notes.window),
    Route("/charlm/csv", numbers, methods=["POST"]),
]

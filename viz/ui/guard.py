"""Keeping other web pages out. Any page open in the user's browser can send requests to a server on their computer."""

import re
from fnmatch import fnmatchcase

import streamlit as st
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

MAX_BODY = 32 * 2**20  # bytes; a figure on its way to becoming a CSV file is the largest
UPLOADS = "/_stcore/upload_file/"  # Streamlit holds these to `server.maxUploadSize`


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self.bounded = RequestBodyLimitMiddleware(app, MAX_BODY)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_unframed(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).append("Content-Security-Policy", "frame-ancestors 'none'")
            await send(message)

        await self._handler(scope)(scope, receive, send_unframed)

    def _handler(self, scope: Scope) -> ASGIApp:
        if scope["type"] == "lifespan":
            return self.app
        if _to_own_host(scope) and _from_own_page(scope):
            return self.app if scope["path"].startswith(UPLOADS) else self.bounded
        if scope["type"] == "websocket":
            return WebSocketClose()  # before the handshake, this answers 403
        return PlainTextResponse("charlm answers only its own pages, at localhost or 127.0.0.1.", 403)


def _to_own_host(scope: Scope) -> bool:
    """Another site can point its own name at 127.0.0.1. Any port will do, as it may have been forwarded."""
    name = re.sub(r":[0-9]+$", "", Headers(scope=scope).get("host", "")).lower()
    return any(fnmatchcase(name, allowed) for allowed in st.get_option("server.allowedHosts"))


def _from_own_page(scope: Scope) -> bool:
    """Streamlit's own check of the origin ignores the port, and looks up the public address for an unknown one."""
    headers = Headers(scope=scope)
    own = f"{scope['scheme'].replace('ws', 'http')}://{headers['host']}"
    if headers.get("origin", own) != own:
        return False
    followed_link = scope.get("method") == "GET" and headers.get("sec-fetch-dest") == "document"
    return followed_link or headers.get("sec-fetch-site", "none") in ("same-origin", "none")  # an image has no origin


MIDDLEWARE = [Middleware(Guard)]

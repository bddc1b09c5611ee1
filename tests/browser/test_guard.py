"""The test's own server, asked with the headers that a browser would send for another page."""

import http.client
from urllib.parse import urlsplit

import pytest

from viz.ui.guard import MAX_BODY

SOCKET = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}
FIGURE = b'{"data": [{"type": "scatter", "x": [1], "y": [2]}], "layout": {}}'


@pytest.fixture
def ask(server):
    def request(method, path, headers, body=None):
        address = urlsplit(server.url)
        connection = http.client.HTTPConnection(address.hostname, address.port, timeout=60)
        connection.request(method, path, body, {key: value.format(port=address.port) for key, value in headers.items()})
        reply = connection.getresponse()
        connection.close()
        return reply

    return request


def statuses(ask, headers):
    return [
        ask("GET", "/_stcore/health", headers).status,
        ask("POST", "/charlm/csv", headers, FIGURE).status,
        ask("GET", "/_stcore/stream", headers | SOCKET).status,
    ]


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Origin": "http://127.0.0.1:{port}", "Sec-Fetch-Site": "same-origin"},
        {"Host": "localhost:9000", "Origin": "http://localhost:9000"},  # ssh -L 9000:...
    ],
)
def test_the_apps_own_pages_are_answered(ask, headers):
    assert statuses(ask, headers) == [200, 200, 101]


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "http://localhost:{port}"},
        {"Origin": "https://127.0.0.1:{port}"},
        {"Origin": "null"},
        {"Host": "other.invalid:{port}", "Origin": "http://other.invalid:{port}"},
        {"Host": "localhost.other.invalid"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
    ],
)
def test_other_pages_are_refused(ask, headers):
    assert statuses(ask, headers) == [403, 403, 403]


def test_a_link_from_elsewhere_opens_but_cannot_be_framed(ask):
    reply = ask("GET", "/sample", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"})
    assert (reply.status, reply.getheader("Content-Security-Policy")) == (200, "frame-ancestors 'none'")


def test_a_large_body_is_refused_unread(ask):
    assert ask("POST", "/charlm/csv", {"Content-Length": str(MAX_BODY + 1)}).status == 413

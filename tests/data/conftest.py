import http.server
import threading

import pytest

from charlm import paths

DOWNLOADS = paths.downloads()  # before any test has put an empty folder in its place


@pytest.fixture
def users_downloads(workspace, monkeypatch):
    """For tests that read the real files if they are there, and are skipped if not."""
    monkeypatch.setenv("CHARLM_DOWNLOADS", str(DOWNLOADS))


@pytest.fixture
def server(monkeypatch):
    """A server on this machine for the files in `server.files`."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    finished = threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path)
            if self.path == "/silent":
                finished.wait()
            elif self.path not in server.files:
                self.send_error(404)
            else:
                self.send_response(200)
                self.end_headers()
                self.wfile.write(server.files[self.path])

        def log_message(self, *args):
            pass

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.files, server.requests, server.url = {}, [], f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    finished.set()
    server.shutdown()
    server.server_close()

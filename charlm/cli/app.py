"""`charlm app`."""

import runpy
import signal
import socket
import sys
import threading
import time
import webbrowser
from pathlib import Path
from typing import Annotated

from typer import Option

from charlm import paths
from charlm.errors import CharlmError

HOST, PORTS = "127.0.0.1", range(8501, 8601)


def app(
    port: Annotated[int | None, Option(min=1, max=65535, help="Default: the first free one from 8501.")] = None,
    browser: Annotated[bool, Option(help="Open the app in a browser.")] = True,
    model: Annotated[
        list[Path] | None, Option(metavar="FILE.py", help="Put a model's file in the Preset list.")
    ] = None,
) -> None:
    """Open the app. Ctrl-C closes it, and pauses any run that is training."""
    if model:
        from charlm.own import files

        files.offer(model)
    chosen = next(filter(_free, PORTS if port is None else [port]), None)
    if chosen is None:
        raise CharlmError(f"Port {port or PORTS[0]} is in use, or not allowed: choose another with --port.")
    if browser:
        threading.Thread(target=_open_when_up, args=(chosen,), daemon=True).start()

    sys.argv = [
        "streamlit",
        "run",
        str(paths.app_root() / "app.py"),
        f"--server.port={chosen}",
        "--server.headless=true",
    ]
    signal.signal(signal.SIGINT, lambda *_: sys.exit(0))  # the server passes Ctrl-C on here, once it has shut down
    runpy.run_module("streamlit", run_name="__main__")


def _free(port: int) -> bool:
    """Binding is not enough: macOS allows it while another program listens to the same port on all addresses."""
    try:
        socket.create_server((HOST, port)).close()
    except OSError:
        return False
    return not _answers(port)


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(0.2)  # Windows takes two seconds to refuse
        return probe.connect_ex((HOST, port)) == 0


def _open_when_up(port: int) -> None:
    for _ in range(600):
        if _answers(port):
            webbrowser.open(f"http://{HOST}:{port}")
            return
        time.sleep(0.1)

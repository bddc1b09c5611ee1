"""The app: `streamlit run app.py`, or `charlm app`."""

import importlib
import os
import threading
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st

from charlm import paths
from charlm.experiments import trials
from charlm.runs import worker
from charlm.talks.slides import PAGES
from charlm.talks.store import slides_using
from viz import parts
from viz.ui import shell
from viz.ui.guard import MIDDLEWARE
from viz.ui.routes import ROUTES
from viz.ui.sockets import send_without_delay

LOGO = paths.app_root() / ".streamlit" / "logo.svg"

first_page_done = threading.Event()


def main() -> None:
    load_pandas()
    shell.run((*PAGES, "talk"), LOGO)
    first_page_done.set()


def load_pandas() -> None:
    """Tables need it. It comes before any figure: plotly fails while another thread is importing it."""
    importlib.import_module("pandas")


def warm_up() -> None:
    """Pay for the slow imports before a click needs them."""
    load_pandas()
    parts.token_heatmap([[1.0]], ["a"], ["a"]).to_json()
    # Importing torch holds the GIL for seconds, which would slow down every file that the first picture needs.
    first_page_done.wait(timeout=5)
    time.sleep(0.5)
    torch = importlib.import_module("torch")
    cores = torch.get_num_threads()
    torch.set_num_threads(1)  # more would starve the training worker
    importlib.import_module("charlm.pretrained.model").CausalLM.threads = lambda: (
        1 if worker.worker().queue() else cores
    )


@asynccontextmanager
async def lifespan(_: st.App) -> AsyncIterator[None]:
    # While the browser has one thread's core, torch's others should sleep, and not spin on theirs. Also in the worker.
    os.environ.setdefault("GOMP_SPINCOUNT", "4000")  # read when torch loads
    send_without_delay()
    threading.Thread(target=warm_up, daemon=True).start()
    with worker.serving():
        yield
    trials.forget_all(slides_using)


app = st.App(main, routes=ROUTES, middleware=MIDDLEWARE, lifespan=lifespan, on_script_error=shell.show_error)

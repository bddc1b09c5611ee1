"""Make the README's pictures in docs/images, from the real app on a new workspace: `make screenshots`."""

import io
import itertools
import os
import tempfile
import time

from PIL import Image
from playwright.sync_api import Page

from benchmarks.browser import running_app, visit
from benchmarks.commands import charlm
from charlm import paths

FOLDER = paths.app_root() / "docs" / "images"
VIEWS = {
    "flow": "/flow?run=names-transformer",
    "attention": "/attention?run=gpt2",
    "sound": "/sound",
    "own": "/attention?run=my-model",
}
FRAME_SECONDS = 0.15
MOST_FRAMES = 25  # each takes about 50 kB


def picture(png: bytes) -> Image.Image:
    return Image.open(io.BytesIO(png)).convert("RGB")


def film_training(page: Page) -> None:
    """One click on Train, played back in the time that it took."""
    train, finished = page.locator(".st-key-train button"), page.get_by_text("step (finished)")
    visit(page, "/")
    shots = []
    train.click()
    finished.wait_for(state="detached")
    while not finished.count():
        shots.append((time.monotonic(), page.screenshot()))
        page.wait_for_timeout(1000 * max(0, shots[-1][0] + FRAME_SECONDS - time.monotonic()))
    shots = shots[:: -(-len(shots) // MOST_FRAMES)]
    end = time.monotonic()
    page.wait_for_timeout(500)
    shots.append((end, page.screenshot()))

    first, *rest = (picture(png) for _, png in shots)
    durations = [1000 * (later - at) for (at, _), (later, _) in itertools.pairwise(shots)]
    first.save(FOLDER / "train.gif", save_all=True, append_images=rest, duration=[*durations, 3000], loop=0)


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(CHARLM_HOME=home, OMP_NUM_THREADS="1")  # filming needs a core of its own
        charlm("pull", "openai-community/gpt2")
        charlm("new", f"{home}/my_model.py")
        charlm("train", f"{home}/my_model.py", "--name", "my-model")
        with running_app() as (page, _, _):
            for name, view in VIEWS.items():
                visit(page, view)
                page.wait_for_function("document.querySelector('.chart[data-drawn]')")
                page.wait_for_function("!document.querySelector('[data-testid=stSkeleton]')")  # widgets load late
                page.wait_for_timeout(1000)
                picture(page.screenshot()).save(FOLDER / f"{name}.png", optimize=True)
            film_training(page)  # last, when the worker is warm


if __name__ == "__main__":
    main()

"""The Compare page: a sweep's overhead, and a crowded workspace."""

import shutil
import time

import numpy as np
from playwright.sync_api import Page

from benchmarks import browser
from benchmarks.report import row, table
from charlm.experiments import store as experiments
from charlm.runs import metrics, store
from charlm.runs.record import update_record

RUNS, LONG_RUNS, LONG_STEPS = 200, 20, 200_000


def sweep(page: Page) -> None:
    browser.visit(page, "/compare?tab=sweeps&from=mlp&vary=lr&vary2=n_hidden&seeds=2")
    page.locator(".st-key-start button").click()
    start = time.time()
    page.get_by_text("18 of 18 runs done").wait_for(timeout=600_000)
    runs = experiments.runs_of(experiments.listed("sweep")[0]).values()
    whole = max((run.folder / "run.json").stat().st_mtime for run in runs) - start
    training = sum(run.record.train_seconds for run in runs)
    row("A sweep of 3 x 3 x 2 seeds of `mlp`", f"{whole:.1f} s, {whole / training - 1:.0%} over its training time")


def crowd() -> list[str]:
    """Fill the workspace with copies of an example, and give some of them long made-up curves. Returns their ids."""
    example, draw = store.open_run("names-bigram"), np.random.default_rng(0)
    for i in range(RUNS):
        folder = shutil.copytree(example.folder, store.runs_folder() / f"copy-{i}")
        update_record(folder, id=f"copy-{i}")
        if i < LONG_RUNS:
            (folder / metrics.METRICS).unlink()
            for step in range(0, LONG_STEPS + 1, 500):
                loss = draw.normal(2, 0.2, min(step, 500)).round(4).tolist()
                metrics.append(folder, {"step": step, "seconds": step / 1000, "loss": loss, "val_loss": 2.0})
    return [f"copy-{i}" for i in range(LONG_RUNS)]


def opening(page: Page) -> float:
    """From a click in the navigation to the drawn chart."""
    browser.visit(page, "/softmax")
    page.get_by_role("link", name="Compare").click()
    start = time.perf_counter()
    page.locator(".st-key-chart-runs .chart[data-drawn]").wait_for()
    return time.perf_counter() - start


def main() -> None:
    with browser.running_app() as (page, _, _):
        page.wait_for_timeout(8000)  # the worker warms up
        table("On Compare", "Measured")
        sweep(page)
        long = crowd()
        row(f"Opening it with {RUNS} runs", f"{opening(page):.2f} s")
        start = time.perf_counter()
        page.goto(f"/compare?loss=batch&runs={','.join(long)}")
        page.locator(".chart[data-drawn]").wait_for()
        row(f"Loading a link to {LONG_RUNS} runs of {LONG_STEPS:,} steps", f"{time.perf_counter() - start:.2f} s")

"""Rebuild the example results in `data/experiments`: all of them, or those named on the command line."""

import os
import sys
import tempfile

from charlm import paths
from charlm.data.sources import load_corpus
from charlm.experiments import ladders, store, sweeps
from charlm.experiments.design import Design
from charlm.experiments.noise import climbs
from charlm.files import write_atomic
from charlm.presets import PRESETS
from charlm.runs.foreground import resume


def design(name: str) -> Design:
    if name in ladders.LADDERS:
        return ladders.ladder(name, load_corpus(ladders.LADDERS[name].data), device="cpu")
    grid = {setting: sweeps.suggest(PRESETS["mlp"].settings, setting) for setting in ("lr", "n_hidden")}
    return sweeps.sweep("mlp", load_corpus("names"), grid, seeds=2, device="cpu")


def main(names: list[str]) -> None:
    with tempfile.TemporaryDirectory() as workspace:
        os.environ["CHARLM_HOME"] = workspace
        for name in names or ("wavenet", "gpt", "sweep"):
            experiment, runs = design(name).create()
            for run in runs:
                resume(run)
            result = store.measured(experiment).model_copy(update={"id": f"example-{name}", "example": True})
            write_atomic(paths.bundled() / "experiments" / f"{name}.json", result.model_dump_json().encode())
            print(f"{result.title}: {sum(cell.seconds for cell in result.cells):.0f} s of training")
            for point, climb in zip(result.points, climbs(result.points), strict=True):
                tie = ", a tie with the one before" if climb and not climb.real else ""
                print(f"  {point.label}: {point.mean:.3f}, spread {point.spread:.3f}{tie}")


if __name__ == "__main__":
    main(sys.argv[1:])

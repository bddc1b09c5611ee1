"""Record the built-in talks' live trainings that no example stands for: their losses and samples, and no weights."""

import os
import shutil
import tempfile
from typing import Any

import charlm
from charlm import paths
from charlm.talks import store

SLIDES = {  # by the name of the run
    "gpt-names": ("built-in", "train-gpt"),
    "gpt-shakespeare": ("next-word", "train"),
    "shakespeare-tuned": ("next-word", "fine-tune"),
}


def record(name: str, talk_id: str, slide_id: str) -> None:
    [params] = [slide.params for slide in store.read(talk_id).slides if slide.id == slide_id]
    changes: dict[str, Any] = {key: value for key, value in params.items() if key not in ("preset", "data", "run")}
    preset = params["preset"]
    start = charlm.finetune if preset.startswith("run-") else charlm.train
    run = start(preset.removeprefix("run-"), params["data"], name=name, device="cpu", **changes)
    target = paths.bundled() / "recordings" / name
    target.mkdir(parents=True, exist_ok=True)
    for file in ("run.json", "metrics.jsonl"):
        shutil.copy(run.folder / file, target)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as workspace:
        os.environ["CHARLM_HOME"] = workspace
        for name, slide in SLIDES.items():
            record(name, *slide)

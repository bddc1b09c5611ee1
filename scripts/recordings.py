"""Record the fine-tuning of the talk `next-word` in `data/recordings`: its losses and samples, and no weights."""

import os
import shutil
import tempfile
from typing import Any

import charlm
from charlm import paths
from charlm.talks import store

NAME = "shakespeare-tuned"


def main() -> None:
    [params] = [slide.params for slide in store.read("next-word").slides if slide.id == "fine-tune"]
    changes: dict[str, Any] = {name: int(params[name]) for name in ("steps", "batch_size")}
    run = charlm.finetune(params["preset"].removeprefix("run-"), params["data"], name=NAME, device="cpu", **changes)
    target = paths.bundled() / "recordings" / NAME
    target.mkdir(parents=True, exist_ok=True)
    for file in ("run.json", "metrics.jsonl"):
        shutil.copy(run.folder / file, target)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as workspace:
        os.environ["CHARLM_HOME"] = workspace
        main()

"""Print Markdown tables of timings. It needs a quiet machine, the lecture corpora, and Chromium for `pages`."""

import argparse
import importlib
import os
import platform
import tempfile

USUAL = ("training", "sampling", "commands", "corpora", "pages", "flow", "compare", "pretrained")
LONG = ("sound", "voices", "medium", "lectures", "gpu", "memory")
MODULES = {
    "voices": "sound",
    "medium": "training",
    "lectures": "training",
    "gpu": "training",
    "memory": "pages",
    "flow": "pages",
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"of {', '.join((*USUAL, *LONG))}; default: {', '.join(USUAL)}"
    )
    parts = parser.parse_args().parts or USUAL
    if unknown := set(parts) - {*USUAL, *LONG}:
        parser.error(f"there is no part {unknown.pop()!r}")

    import torch

    from charlm.presets import PRESETS
    from charlm.training.devices import ask_for_large_pages, uses_bf16

    ask_for_large_pages()  # as training would, but before a baseline makes the first tensor

    kind = "fast bf16" if uses_bf16(PRESETS["wavenet"].settings, 27, "cpu") else "fp32"
    cpu = f"{torch.get_num_threads()} threads, {torch.backends.cpu.get_cpu_capability()}, {kind}"
    print(f"torch {torch.__version__}, Python {platform.python_version()}, {cpu}")
    for part in parts:
        with tempfile.TemporaryDirectory() as workspace:
            os.environ["CHARLM_HOME"] = workspace
            module, function = (MODULES[part], part) if part in MODULES else (part, "main")
            getattr(importlib.import_module(f"benchmarks.{module}"), function)()


main()

"""Where a run trains, in which precision, and whether it fits. Only what needs torch imports it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, get_args

from charlm.config import Settings
from charlm.errors import CharlmError
from charlm.sizes import memory_bytes, size

Device = Literal["cpu", "cuda", "mps"]


def available() -> list[Device]:
    import torch

    found: dict[Device, bool] = {
        "cpu": True,
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
    }
    return [device for device, there in found.items() if there]


def resolve(device: str) -> Device:
    """`auto` is CUDA where there is one, and never Apple's MPS, on which others have met wrong results."""
    if device == "cpu":
        return "cpu"
    if device == "auto":
        return "cuda" if "cuda" in available() else "cpu"
    if device not in get_args(Device):
        raise CharlmError(f"device must be auto, cpu, cuda or mps, not {device!r}.")
    for there in available():
        if there == device:
            return there
    raise CharlmError(f"device {device} is not available to PyTorch on this computer: use cpu.")


def uses_bf16(s: Settings, vocab_size: int, device: str) -> bool:
    """bf16 pays for large products on hardware that has it. Emulated, it is many times slower than fp32."""
    import torch

    if s.precision == "fp32" or device == "mps":
        return False
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    limit = os.environ.get("ONEDNN_MAX_CPU_ISA", "ALL").upper()
    allowed = limit in ("ALL", "DEFAULT") or "BF16" in limit or "AMX" in limit or "FP16" in limit
    native = torch.backends.cpu.get_cpu_capability() == "AVX512" and torch.cpu._is_avx512_bf16_supported()
    return allowed and native and size(s, vocab_size).products * s.batch_size > 20e6


@contextmanager
def cpu_threads(s: Settings, vocab_size: int) -> Iterator[None]:
    """No more threads than a step can keep busy: handing out tiny pieces of work costs more than it saves."""
    import torch

    before, work = torch.get_num_threads(), size(s, vocab_size).products * s.batch_size
    # A short step gains less from the last core than it loses when the browser takes that core.
    spare = work < (2e8 if uses_bf16(s, vocab_size, "cpu") else 1e8)
    torch.set_num_threads(max(1, min(before - spare, int((work / 4e6) ** 0.5))))
    try:
        yield
    finally:
        torch.set_num_threads(before)


def check_memory(s: Settings, vocab_size: int, device: str) -> None:
    if device == "cuda":
        import torch

        total = torch.cuda.get_device_properties().total_memory
    else:
        import psutil

        total = psutil.virtual_memory().total
    weights, batch = memory_bytes(s, vocab_size)
    if device == "cuda":
        batch *= 2  # a graph keeps its activations beside those of the warm-up, and of K-FAC's eager steps
    if weights + batch <= 0.7 * total:
        return
    needs = f"about {(weights + batch) / 1e9:,.1f} GB, too much for the {total / 1e9:.0f} GB of memory here ({device})"
    if weights > batch:
        knobs = [name for name in ("n_embd", "n_hidden", "n_layer", "block_size") if s.applies(name)]
        raise CharlmError(
            f"A model of {size(s, vocab_size).parameters:,} parameters needs {needs}: lower {' or '.join(knobs)}."
        )
    raise CharlmError(f"batch_size {s.batch_size:,} with block_size {s.block_size:,} needs {needs}: lower one of them.")

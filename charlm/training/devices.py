"""Where a run trains, in which precision, and whether it fits. Only what needs torch imports it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Literal, get_args

from charlm.config import Settings
from charlm.errors import CharlmError
from charlm.sizes import memory_bytes

Device = Literal["cpu", "cuda", "mps"]

PROCESS_BYTES = 400_000_000  # Python and torch themselves
CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


@cache
def cuda_problem() -> str | None:
    """None once a kernel has really run there: PyTorch also counts a card that is too old for its build."""
    import torch

    if not torch.cuda.is_available():
        return "is not available to PyTorch on this computer"
    try:
        ones = torch.ones(8, 8, device="cuda")
        total = float((ones @ ones).sum())
    except Exception as error:
        return f"cannot run this build of PyTorch ({str(error).strip().partition(chr(10))[0]})"
    return None if total == 8**3 else "gives wrong results with this build of PyTorch"


def available() -> list[Device]:
    import torch

    found: dict[Device, bool] = {
        "cpu": True,
        "cuda": cuda_problem() is None,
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
    problem = cuda_problem() if device == "cuda" else "is not available to PyTorch on this computer"
    raise CharlmError(f"device {device} {problem}: use cpu.")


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
    return allowed and native and s.family.size(vocab_size).products * s.batch_size > 20e6


def ask_for_large_pages() -> None:
    """Without them, page faults take half of a step with a large vocabulary. PyTorch looks at its first tensor."""
    if Path("/sys/kernel/mm/transparent_hugepage").exists():
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")


@contextmanager
def cpu_threads(s: Settings, vocab_size: int) -> Iterator[None]:
    """No more threads than a step can keep busy: handing out tiny pieces of work costs more than it saves."""
    import torch

    before, work = torch.get_num_threads(), s.family.size(vocab_size).products * s.batch_size
    # A short step gains less from the last core than it loses when the browser takes that core.
    spare = 1 if work < (2e8 if uses_bf16(s, vocab_size, "cpu") else 1e8) else 0
    torch.set_num_threads(max(1, min(before - spare, int((work / 4e6) ** 0.5))))
    try:
        yield
    finally:
        torch.set_num_threads(before)


def memory_here() -> int:
    """The computer's memory, or less where Linux holds this process to a limit, as in a container."""
    import psutil

    limits = [psutil.virtual_memory().total]
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else ():
        _, controllers, path = line.split(":", 2)  # version 2 names no controller
        group, file = Path(path.lstrip("/")), "memory.limit_in_bytes" if controllers else "memory.max"
        for folder in (group, *group.parents):
            with suppress(OSError, ValueError):  # no such limit, or "max"
                limits.append(int((CGROUPS / controllers / folder / file).read_text()))
    return min(limits)


def check_memory(s: Settings, vocab_size: int, device: str) -> None:
    weights, batch, evaluation = memory_bytes(s, vocab_size, device)
    if device == "cuda":
        import torch

        total, needed = torch.cuda.get_device_properties().total_memory, weights + batch + evaluation
    else:
        total, needed = memory_here(), weights + batch + evaluation + PROCESS_BYTES
    if needed <= 0.7 * total:
        return
    needs = f"about {needed / 1e9:,.1f} GB, too much for the {total / 1e9:.3g} GB of memory here ({device})"
    if weights + evaluation > batch:
        knobs = [name for name in ("n_embd", "n_hidden", "n_layer", "block_size") if s.applies(name)]
        raise CharlmError(
            f"A model of {s.family.size(vocab_size).parameters:,} parameters needs {needs}: lower {' or '.join(knobs)}."
        )
    raise CharlmError(f"batch_size {s.batch_size:,} with block_size {s.block_size:,} needs {needs}: lower one of them.")

"""Tensors on disk: the snapshots, and the state that a run resumes from. No file stays open or mapped."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from charlm.errors import CharlmError
from charlm.files import patiently, write_atomic

if TYPE_CHECKING:
    from torch import Tensor

RESUME = "resume.safetensors"
SNAPSHOTS, SNAPSHOT_BYTES = 18, 50e6


def most_snapshots(parameters: int) -> int:
    return min(SNAPSHOTS, max(2, int(SNAPSHOT_BYTES / (4 * parameters)) - 1))


def snapshot_file(folder: Path, step: int) -> Path:
    return folder / "snapshots" / f"{step:08d}.safetensors"


def stored_steps(folder: Path) -> list[int]:
    return sorted(int(file.stem) for file in (folder / "snapshots").glob("*.safetensors") if file.stem.isdecimal())


def save_tensors(file: Path, tensors: Mapping[str, "Tensor"], durable: bool = False) -> None:
    from safetensors.torch import save

    write_atomic(file, save(dict(tensors)), parents=False, durable=durable)


def load_weights(folder: Path, step: int) -> dict[str, "Tensor"]:
    return load_tensors(snapshot_file(folder, step), f"Step {step} of the run {folder.name!r}")


def load_tensors(file: Path, what: str) -> dict[str, "Tensor"]:
    from safetensors import SafetensorError
    from safetensors.torch import load

    try:
        return load(patiently(file.read_bytes))
    except OSError as error:
        raise CharlmError(f"{what} cannot be read: {error.strerror}.") from None
    except SafetensorError:
        raise CharlmError(f"{what} is damaged: {file.name} is cut short or is not a safetensors file.") from None

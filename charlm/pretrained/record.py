"""What is stored of a pretrained model: where its files are, and enough to list it without loading it."""

import hashlib
import re
import shlex
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from charlm.errors import CharlmError
from charlm.roles import Roles

FORMAT = 1
LONGEST_CONTEXT = 1024  # a trace grows with its square
HUB_ID = re.compile(r"(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}", re.ASCII)
FILE = re.compile(r"\w[\w.-]{0,200}\.(json|safetensors|txt|model|jinja)", re.ASCII)  # never code, and never a pickle

Number = Annotated[int, Field(ge=0, lt=2**63)]
Name = Annotated[str, Field(max_length=200)]


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class Source(_Stored):
    """A model's files: in the Hugging Face cache at a commit, or in a folder of the user's."""

    origin: str = Field(max_length=4096)  # the id on Hugging Face, or the folder's absolute path
    local: bool
    revision: str = Field(pattern="^[0-9a-f]{40}$")  # the commit, or a folder's `fingerprint`
    files: tuple[tuple[str, Number], ...] = Field(min_length=1, max_length=1000)  # with their sizes

    @model_validator(mode="after")
    def _names_no_other_place(self) -> Self:
        if not (self.local or HUB_ID.fullmatch(self.origin)) or not all(FILE.fullmatch(name) for name, _ in self.files):
            raise ValueError("not the name of a model or of its file")
        return self

    @property
    def bytes(self) -> int:
        return sum(size for _, size in self.files)

    @property
    def folder(self) -> Path:
        return Path(self.origin) if self.local else snapshot_folder(self.origin, self.revision)

    @property
    def present(self) -> bool:
        try:
            if self.local:
                return fingerprint(self.folder, [name for name, _ in self.files]) == self.revision
            return all((self.folder / name).stat().st_size == size for name, size in self.files)
        except OSError:
            return False

    def check_present(self, name: str) -> None:
        if self.present:
            return
        command = shlex.join(["charlm", "pull", self.origin, "--name", name])
        if self.local:
            raise CharlmError(f"The folder of {name!r} has changed or is gone: `{command}` reads it again.")
        raise CharlmError(
            f"The files of {name!r} are not in the Hugging Face cache: `{command}` downloads them "
            f"({in_bytes(self.bytes)}), as does the button Pretrained in the app."
        )


class Design(_Stored):
    """The architecture, as it was measured when the model was pulled."""

    architecture: Name
    parameters: Number
    vocab_size: int = Field(ge=1, le=2_000_000)
    block_size: int = Field(ge=1, le=LONGEST_CONTEXT)
    n_embd: Number
    roles: Roles
    branches: bool  # as `Family` has it
    classes: tuple[Name, ...]  # of a block and its parts, in `transformers`
    departures: tuple[Name, ...]

    @model_validator(mode="after")
    def _has_sane_heads(self) -> Self:
        heads = self.roles.heads
        if not len(heads) == len(self.roles.attention) == len(self.roles.scales) or not all(
            0 < n < 1000 for n in heads
        ):
            raise ValueError("not the heads of a model")
        return self


class Record(_Stored):
    format: int = Field(default=FORMAT, ge=1, le=FORMAT)
    id: str = Field(pattern="^[0-9a-z-]{1,64}$")
    created: float = Field(ge=0, le=9e9)  # Unix time
    source: Source
    design: Design


def snapshot_folder(repo: str, revision: str) -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE) / "--".join(["models", *repo.split("/")]) / "snapshots" / revision


def fingerprint(folder: Path, names: list[str]) -> str:
    """It changes when one of the files does, and reads none of them."""
    stats = [(name, (stat := (folder / name).stat()).st_size, stat.st_mtime_ns) for name in sorted(names)]
    return hashlib.sha256(repr(stats).encode()).hexdigest()[:40]


def in_bytes(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{max(count / 1e6, 1):,.0f} MB"

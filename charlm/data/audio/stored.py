"""A corpus of sound as JSON, for the workspace, a run's archive and a talk's."""

import base64
import json
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Base64Bytes, BaseModel, Field

from charlm.data.audio.corpus import FULL_SCALE, Clip, Sounds
from charlm.data.corpus import Corpus


class _Clip(BaseModel, defer_build=True):
    pcm: Base64Bytes
    labels: tuple[Annotated[str, Field(max_length=1000)], ...] = Field(max_length=2)
    held_out: bool


class _Sounds(BaseModel, defer_build=True):
    name: str = Field(max_length=1000)
    source: str | None = None
    notes: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    clips: list[_Clip] = Field(min_length=1, max_length=100_000)


def to_json(sounds: Corpus) -> bytes:
    assert isinstance(sounds, Sounds)
    clips = [
        {"pcm": base64.b64encode(clip.pcm.tobytes()).decode(), "labels": clip.labels, "held_out": clip.held_out}
        for clip in sounds.clips
    ]
    about = {name: getattr(sounds, name) for name in ("name", "kind", "source", "notes", "files")}
    return json.dumps(about | {"clips": clips}).encode()


def from_fields(fields: Any) -> Sounds:
    """Raises ValueError where it is damaged. The caller compares the hash."""
    stored = _Sounds.model_validate(fields)
    if len({len(clip.labels) for clip in stored.clips}) > 1 or min(len(clip.pcm) for clip in stored.clips) < 64:
        raise ValueError("not clips that were read from files")
    clips = (Clip(np.frombuffer(each.pcm, "<i2") / FULL_SCALE, each.labels, each.held_out) for each in stored.clips)
    return replace(Sounds.of(stored.name, clips, stored.source, stored.notes), files=stored.files)

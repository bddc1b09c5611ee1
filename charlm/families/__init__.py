"""The registry of model families. A new one is a file here, its model in `charlm.models`, and a line in this list."""

from importlib import import_module

from charlm.families.family import Family

_REGISTRY = (
    "bigram.Bigram",
    "window.MLP",
    "window.WaveNet",
    "gated.GatedWaveNet",
    "sound.SoundWaveNet",
    "recurrent.Recurrent",
    "transformer.Transformer",
)


def _load(entry: str) -> type[Family]:
    module, name = entry.split(".")
    return getattr(import_module(f"{__name__}.{module}"), name)


FAMILIES = {family.name: family for family in map(_load, _REGISTRY)}

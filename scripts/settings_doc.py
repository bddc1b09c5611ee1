"""Write docs/settings.md from the settings and presets as they are declared: `python -m scripts.settings_doc`."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from charlm.config import Settings, reference
from charlm.presets import OPTIMIZER_DEFAULTS, PRESETS

FILE = Path(__file__).parent.parent / "docs" / "settings.md"
TEMPLATE = """\
# Presets and settings

<!-- Written by `python -m scripts.settings_doc`, from charlm/config.py and charlm/presets.py. -->

A preset is a named choice of settings. Change any of them with `--set KEY=VALUE`, a keyword of `charlm.train`, or a
control on the Train page. A value that is out of range, or that would have no effect, is refused.

## Presets

The `lecture-*` presets repeat the lectures. The others are tuned for speed; on a small corpus they lower `steps` and
`batch_size` unless you give `steps`, and `gpt-medium` raises `weight_decay` unless you give that. They say so.
Every preset takes any corpus.

{presets}

Choosing another `optimizer` than the preset's also sets these, unless you give them:

{optimizers}

## Settings

{settings}
"""


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def written(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value).lower()


def assignments(values: dict[str, object]) -> str:
    return " ".join(f"`{name}={written(value)}`" for name, value in values.items())


def page() -> str:
    default = Settings()
    presets = []
    for preset in PRESETS.values():
        changed = {name: value for name, value in preset.settings.relevant().items() if value != getattr(default, name)}
        presets.append((f"`{preset.name}`", preset.help, f"`{preset.data}`", assignments(changed)))
    settings = [
        (f"`{row['name']}`", row["help"], row["values"], written(getattr(default, row["name"])), row["applies"].lower())
        for row in reference()
    ]
    optimizers = [(f"`{name}`", assignments(dict(values))) for name, values in OPTIMIZER_DEFAULTS.items()]
    return TEMPLATE.format(
        presets=table(("Preset", "Is", "Default corpus", "Where it leaves the defaults below"), presets),
        optimizers=table(("Optimizer", "Sets"), optimizers),
        settings=table(("Setting", "Means", "Values", "Default", "Applies with"), settings),
    )


if __name__ == "__main__":
    FILE.write_text(page(), encoding="utf-8", newline="\n")

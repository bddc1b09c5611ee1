"""Write docs/settings.md from the settings and presets as they are declared: `python -m scripts.settings_doc`."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from charlm.config import Settings, reference
from charlm.presets import OPTIMIZER_DEFAULTS, PRESETS

FILE = Path(__file__).parent.parent / "docs" / "settings.md"
TEMPLATE = """\
# Presets and settings

<!-- Written by `python -m scripts.settings_doc`, from charlm/config.py and charlm/families/. -->

A preset is a named choice of settings. Change any of them with `--set KEY=VALUE`, a keyword of `charlm.train`, or a
control on the Train page. A value that is out of range, or that would have no effect, is refused.

## Presets

The `lecture-*` presets repeat the lectures. The others are tuned for speed. Every preset takes any corpus.

{presets}

Choosing another `optimizer` than the preset's also sets these, unless you give them:

{optimizers}

## Small corpora

A tuned preset sizes itself to its corpus, so that it does not memorise it, and says what it chose. A setting that you
give always stays as given. In a list with many copies, each item counts once.

- Below 6,000 training tokens, which is about 1,000 names, it becomes a narrow model with a short context, and trains on
  AdamW with strong dropout and weight decay. The less text, the narrower. With a large vocabulary this goes up to 50
  tokens for each entry, and at most to 25,000. Its result is the last step, unless you give `steps`.
- Above that it keeps its model. It lowers `steps` and `batch_size` where it would pass over the corpus too often, and
  `gpt` and `gpt-medium` raise `weight_decay` with the number of passes.

With fewer than 3,000 validation tokens, the loss comes with its 95% interval, as in `2.64 ± 0.21`. It is a t interval
over eight stretches of the split, and says how much the loss would differ on other validation text.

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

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

The `lecture-*` presets repeat the lectures exactly. The others are tuned to learn in seconds. Every preset can be
trained on any corpus.

{presets}

Each optimizer needs a learning rate of its own. So if you choose another `optimizer` than the preset's, these settings
change with it, unless you give them yourself:

{optimizers}

## Small corpora

A model that is too large for its corpus learns it by heart. So a tuned preset fits its size to the corpus, and says
what it chose. A setting that you give always stays as given. In a list with many copies, each item counts once.

- A corpus is small if it has fewer than 6,000 training tokens, which is about 1,000 names. With a large vocabulary the
  limit is higher: 50 training tokens for each token of the vocabulary, up to 25,000.
- On a small corpus the preset becomes a narrow model with a short context, and trains with AdamW, strong dropout and
  weight decay. The less text there is, the narrower the model. Its result is the last step, unless you give `steps`.
- On a larger corpus the model stays as it is. The preset lowers `steps` and `batch_size` if it would otherwise pass
  over the corpus too often, and `gpt` and `gpt-medium` raise `weight_decay` with the number of passes.

With fewer than 3,000 validation tokens, the loss comes with its 95% confidence interval, as in `2.64 ± 0.21`. That says
how much the loss would differ on other validation text. It is a t interval over eight stretches of the split.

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
        presets=table(("Preset", "Is", "Default corpus", "Settings that differ from the defaults"), presets),
        optimizers=table(("Optimizer", "Sets"), optimizers),
        settings=table(("Setting", "Means", "Values", "Default", "Applies only with"), settings),
    )


if __name__ == "__main__":
    FILE.write_text(page(), encoding="utf-8", newline="\n")

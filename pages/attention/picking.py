"""The controls that the Attention page's tabs share, and what a click in their pictures chooses."""

from collections.abc import Iterable

from charlm.analysis.what_if import Changes
from charlm.errors import CharlmError
from charlm.runs.inspectable import Inspectable
from pages.attention.reading import Reading, sharpest
from viz.heads import HEAD
from viz.ui import controls, page, runs, texts, url
from viz.ui.chart import Click

MOST_TOKENS, MOST_WITH_MANY_HEADS = 512, 128


def opening(run: Inspectable) -> str:
    """As much of the run's example as fits its context."""
    room = max(1, run.settings.block_size - (run.tokenizer.boundary is not None))
    return run.decode(run.encode(texts.example(run))[:room]).replace("\ufffd", "")


def pick_reading(width: int = 250) -> Reading:
    """The controls for the run and the text."""
    run = runs.pick_model(lambda run: bool(run.roles.attention), example="reverse-transformer")
    codec = run.tokenizer
    lines = 2 if codec.knows("\n") and codec.unit == "character" else 1
    room = width if codec.unit == "character" or codec.boundary is not None else "stretch"
    text = texts.box([codec], opening(run), lines=lines, width=room, on_change=forget_cell)
    reading = Reading(run, codec.chat(text) if texts.chatting(run, on_change=forget_cell) else text)
    _check(reading)
    return reading


def _check(reading: Reading) -> None:
    """Refuse a text that cannot be drawn, and note what the pictures alone would not tell."""
    run, seen = reading.run, len(reading.tokens)
    if seen > (most := MOST_WITH_MANY_HEADS if reading.large else MOST_TOKENS):
        raise CharlmError(f"This page draws at most {most} tokens, and the text has {seen:,}.")
    notes = []
    if (length := len(run.context(reading.text))) > seen:
        notes.append(f"The model sees only the last {seen} of these {length:,} tokens.")
    if not url.presenting() and (found := run.settings.family.departures(run.tokenizer.boundary is not None)):
        rotated = " q and k are shown after their rotation." * ("rotary positions" in found)
        notes.append(f"Unlike in the lecture: {', '.join(found)}.{rotated}")
    if notes:
        page.note(" ".join(notes))


def pick_head(reading: Reading) -> tuple[int, int]:
    """The layer and the head; until the user chooses, the one that ends up sharpest on this text."""
    counts, (layer, head) = reading.run.roles.heads, chosen_head(reading)
    controls.select("Layer", "layer", range(len(counts)), layer, width=76)
    return layer, controls.select("Head", "head", range(counts[layer]), head, width=76)


def head_choices(reading: Reading, layer: int, head: int) -> dict[str, tuple[Iterable[int], int]]:
    """Those two controls, for `foresee`: the layers that have this head, and this layer's heads."""
    counts = reading.run.roles.heads
    return {
        "layer": ([i for i, count in enumerate(counts) if head < count], layer),
        "head": (range(counts[layer]), head),
    }


def chosen_head(reading: Reading, default: tuple[int, int] | None = None) -> tuple[int, int]:
    """The same without controls, for a picture in which a head is chosen by a click."""
    counts, (layer, head) = reading.run.roles.heads, default or sharpest(reading, reading.run.result_step)
    layer, _ = controls.choice("layer", range(len(counts)), layer)
    return layer, controls.choice("head", range(counts[layer]), head)[0]


def pick_token(label: str, key: str, pieces: list[str], default: int) -> int:
    return controls.select(label, key, {i: f"{i}: {piece}" for i, piece in enumerate(pieces)}, default)


def pick_lecture() -> None:
    controls.toggle("The lecture's head", "lecture", on_change=forget_cell)


def pick_changes(run: Inspectable) -> Changes:
    roles = run.roles
    mask = controls.toggle("Mask", "mask", True)
    scaling = controls.toggle("Scaling", "scaling", True) if any(scale != 1 for scale in roles.scales) else True
    heads = {f"{i}.{j}": (i, j) for i, count in enumerate(roles.heads) for j in range(count)}
    names = {name: f"layer {i} head {j}" for name, (i, j) in heads.items()}
    silenced = controls.multiselect("Silence heads", "silence", names, placeholder="None")
    return Changes(mask, scaling, tuple(sorted(heads[name] for name in silenced)))


def forget_cell() -> None:
    url.update(query=None, key=None)


def forget_head() -> None:
    url.update(layer=None, head=None)


def choose_cell(click: Click) -> None:
    """A trace's `meta` says what its rows and columns stand for."""
    if click.meta == HEAD:
        url.update(**dict(zip(("layer", "head"), click.custom.split("."), strict=True)))
    chosen = {
        "cell": {"query": click.y, "key": click.x},
        "query": {"query": click.y},
        "key": {"key": click.y},
        "column": {"key": click.x},
        "position": {"query": click.x},
    }
    url.update(**chosen.get(click.meta, {}))

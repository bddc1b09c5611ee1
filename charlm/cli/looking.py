"""The commands that look at a run, a model or a corpus, and change nothing."""

from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

from charlm.cli.common import (
    Changes,
    Column,
    Data,
    Encoding,
    Header,
    Json,
    Kind,
    PresetName,
    RunName,
    Step,
    named,
    pairs,
    print_json,
    print_table,
    say,
    tell,
)
from charlm.errors import CharlmError


def evaluate(
    run: RunName,
    split: Annotated[str, Option(help="The part of the corpus to measure on: train, val or test.")] = "val",
    step: Step = None,
    json: Json = False,
) -> None:
    """Measure a run's loss on a whole split of its corpus."""
    from charlm.runs.outcome import loss_text
    from charlm.runs.store import open_run
    from charlm.training.devices import ask_for_large_pages

    ask_for_large_pages()
    opened = open_run(run)
    loss, tokens = opened.evaluate(split, step)
    bits = opened.bits_per_character(loss, split)
    if json:
        print_json({"loss": loss, "tokens": tokens, "bits_per_character": bits})
    else:
        print(
            f"{split} loss {loss_text(loss, 4)} over {tokens:,} tokens ({loss_text(bits)} bits per {opened.data.unit})"
        )


def score(run: RunName, text: Annotated[str, Argument(metavar="TEXT")], step: Step = None, json: Json = False) -> None:
    """Print the loss on a text, and each token's probability."""
    from charlm.data.tokenizers import label
    from charlm.data.typed import fit_whole
    from charlm.runs.pulled import open_model

    opened = open_model(run)
    if opened.settings.family.hears:
        raise CharlmError(f"{opened.name!r} makes sound, and cannot score a text. `charlm eval` gives its loss.")
    lines = [text] if opened.tokenizer.boundary is None else text.splitlines()  # each is an item
    fitted = [fit_whole(opened.tokenizer, line) for line in lines]
    tell(*dict.fromkeys(each.note for each in fitted if each.note))
    scored = opened.score("\n".join(each.text for each in fitted), step)
    if json:
        print_json({"loss": scored.loss, "tokens": scored.tokens})
        return
    chances = ("given" if each["probability"] is None else f"{each['probability']:.4g}" for each in scored.tokens)
    print_table(("token", "probability"), zip((label(piece.encode()) for piece in scored.pieces), chances, strict=True))
    bits = f"{scored.bits_per_character:.3f} bits per character"
    say(f"loss {scored.loss:.4f} over {len(scored.targets):,} tokens ({bits})")


def shapes(
    preset: PresetName,
    data: Data = None,
    batch: Annotated[int | None, Option(help="Rows in the batch. Default: the preset's batch_size.")] = None,
    changes: Changes = None,
    kind: Kind = None,
    column: Column = None,
    encoding: Encoding = None,
    header: Header = None,
    json: Json = False,
) -> None:
    """Print each layer's output shape and number of parameters."""
    from charlm.analysis.shapes import untrained_shapes
    from charlm.presets import find_preset
    from charlm.runs.planning import corpus_for, plan

    if batch is not None and batch < 1:
        raise CharlmError(f"--batch must be 1 or more, not {batch}.")
    recipe, given = find_preset(preset), pairs(changes)
    corpus = corpus_for(preset, named(data), kind, column, encoding, header)
    p = plan(preset, corpus, {**given, "batch_size": 2}, "cpu", run_code=True)
    tokenizer, batch = p.dataset.tokenizer, batch or recipe.settings.changed(given).batch_size
    layers = untrained_shapes(p.settings, tokenizer.vocab_size, batch, tokenizer.boundary)
    if json:
        print_json({"parameters": p.parameters, "layers": [asdict(layer) for layer in layers]})
    else:
        rows = [(layer.name, layer.type, layer.shape, layer.parameters) for layer in layers]
        print_table(("layer", "type", "output", "parameters"), [*rows, ("total", "", "", p.parameters)])


def data(
    data: Annotated[list[str], Argument(metavar="DATA...", help="A built-in corpus, a folder, or files.")],
    kind: Kind = None,
    column: Column = None,
    encoding: Encoding = None,
    header: Header = None,
    tokenizer: Annotated[str, Option(help="How to cut the text into tokens: char, bpe or gpt2.")] = "char",
    json: Json = False,
) -> None:
    """Show how charlm reads a corpus. A built-in one is downloaded if need be."""
    from charlm.data.audio.corpus import Sounds
    from charlm.data.audio.summary import describe_sound
    from charlm.data.dataset import describe, prepare
    from charlm.data.sources import load_corpus

    corpus = load_corpus(named(data) or "", kind, column, encoding, header)
    if isinstance(corpus, Sounds) and tokenizer != "char":
        raise CharlmError(f"--tokenizer is for text, and {corpus.name} is sound.")
    facts = describe_sound(corpus) if isinstance(corpus, Sounds) else describe(prepare(corpus, tokenizer))
    tell(*facts["notes"])
    if json:
        print_json(facts)
        return
    for name, value in facts.items():
        if isinstance(value, dict):
            value = ", ".join(f"{part} {round(number, 1):,}" for part, number in value.items())
        if value is not None and not isinstance(value, list):
            shown = repr(value[:300]) if name == "alphabet" else f"{value:,}" if isinstance(value, int) else value
            say(f"{name:<13} {shown}")

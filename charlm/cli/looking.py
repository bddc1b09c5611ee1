"""The commands that look at a run, a model or a corpus, and change nothing."""

from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

from charlm.cli.common import (
    Changes,
    Column,
    Data,
    Encoding,
    Json,
    Kind,
    PresetName,
    RunName,
    Step,
    pairs,
    print_json,
    print_table,
    say,
    tell,
    write,
)
from charlm.errors import CharlmError


def evaluate(
    run: RunName,
    split: Annotated[str, Option(help="train, val or test.")] = "val",
    step: Step = None,
    json: Json = False,
) -> None:
    """The loss on every target of a split."""
    from charlm.runs.outcome import loss_text
    from charlm.runs.store import open_run

    opened = open_run(run)
    loss, tokens = opened.evaluate(split, step)
    bits = opened.bits_per_character(loss, split)
    if json:
        print_json({"loss": loss, "tokens": tokens, "bits_per_character": bits})
    else:
        print(f"{split} loss {loss_text(loss, 4)} over {tokens:,} tokens ({loss_text(bits)} bits per character)")


def sample(
    run: RunName,
    prompt: Annotated[str, Option(help="How each sample starts.")] = "",
    n: Annotated[int | None, Option("-n", help="How many. Default: 10 items, or one text.")] = None,
    max_tokens: Annotated[int | None, Option(help="New tokens in a sample, at most.")] = None,
    temperature: Annotated[float, Option(help="0 always takes the likeliest token.")] = 1.0,
    top_k: Annotated[int | None, Option(help="Draw from only so many tokens.")] = None,
    top_p: Annotated[float | None, Option(help="Draw from the fewest tokens that reach this probability.")] = None,
    seed: Annotated[int | None, Option(help="Default: a new one each time.")] = None,
    step: Step = None,
    json: Json = False,
) -> None:
    """Write text with a run's model."""
    import codecs

    from charlm.analysis.novelty import longest_copies
    from charlm.data.typed import fit_whole
    from charlm.runs.store import open_run

    opened = open_run(run)
    fitted = fit_whole(opened.tokenizer, prompt)
    prompt = fitted.text
    tell(*filter(None, [fitted.note]))
    items = opened.data.kind == "items"
    n = (10 if items else 1) if n is None else n
    if n == 1 and not items and not json:  # one text is printed as it is made
        decoder, shown = codecs.getincrementaldecoder("utf-8")("replace"), 0
        for (ids,) in opened.stream(n, prompt, max_tokens, temperature, top_k, top_p, seed, step):
            write(decoder.decode(b"".join(map(opened.tokenizer.token_bytes, ids[shown:]))) if ids else prompt)
            shown = len(ids)
        write(decoder.decode(b"", final=True) + "\n")
        texts = [prompt + opened.decode(ids)]
    else:
        texts = opened.sample(n, prompt, max_tokens, temperature, top_k, top_p, seed, step)
        seen = opened.seen_in(texts)
        if json:
            print_json({"samples": [{"text": text, "seen_in": where} for text, where in zip(texts, seen, strict=True)]})
            return
        write(("\n" if items else "\n\n---\n").join(texts) + "\n")
        if items and "unknown" not in seen:
            tell(f"{seen.count(None):,} of {n:,} are new.")
    if not items and opened.corpus():
        copies = longest_copies([text[len(prompt) :] for text in texts], opened.dataset().train_text)
        longest = max(end - start for start, end in copies)
        tell(f"The longest passage copied from the training text has {longest:,} characters.")


def shapes(
    preset: PresetName,
    data: Data = None,
    batch: Annotated[int | None, Option(help="Rows in the batch. Default: the preset's batch_size.")] = None,
    changes: Changes = None,
    kind: Kind = None,
    column: Column = None,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Each layer's output shape and parameters."""
    from charlm.analysis.shapes import untrained_shapes
    from charlm.presets import find_preset
    from charlm.runs.planning import corpus_for, plan

    if batch is not None and batch < 1:
        raise CharlmError(f"--batch must be 1 or more, not {batch}.")
    recipe, given = find_preset(preset), pairs(changes)
    corpus = corpus_for(preset, data, kind, column, encoding)
    p = plan(preset, corpus, {**given, "batch_size": 2}, "cpu")
    tokenizer, batch = p.dataset.tokenizer, batch or recipe.settings.changed(given).batch_size
    layers = untrained_shapes(p.settings, tokenizer.vocab_size, batch, tokenizer.boundary)
    if json:
        print_json({"parameters": p.parameters, "layers": [asdict(layer) for layer in layers]})
    else:
        rows = [(layer.name, layer.type, layer.shape, layer.parameters) for layer in layers]
        print_table(("layer", "type", "output", "parameters"), [*rows, ("total", "", "", p.parameters)])


def data(
    data: Annotated[str, Argument(metavar="DATA", help="A built-in corpus or a file.")],
    kind: Kind = None,
    column: Column = None,
    encoding: Encoding = None,
    tokenizer: Annotated[str, Option(help="char, bpe or gpt2.")] = "char",
    json: Json = False,
) -> None:
    """What charlm understands of a corpus. This also downloads one."""
    from charlm.data.dataset import describe, prepare
    from charlm.data.sources import load_corpus

    facts = describe(prepare(load_corpus(data, kind, column, encoding), tokenizer))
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

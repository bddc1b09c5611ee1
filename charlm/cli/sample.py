"""`charlm sample`."""

import codecs
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from charlm import waiting
from charlm.cli.common import Json, RunName, Step, print_json, tell, write
from charlm.cli.speaking import say_aloud
from charlm.errors import CharlmError

if TYPE_CHECKING:
    from charlm.runs.inspectable import Inspectable
    from charlm.sampling import Sample


def sample(
    run: RunName,
    prompt: Annotated[str, Option(help="How each sample starts.")] = "",
    n: Annotated[int | None, Option("-n", help="How many samples. Default: 10 items, or one text.")] = None,
    max_tokens: Annotated[int | None, Option(help="The most tokens to add to the prompt.")] = None,
    temperature: Annotated[
        float | None,
        Option(help="Lower is safer, higher is more varied. 0 takes the likeliest. Default: 1, or 0.95 for sound."),
    ] = None,
    top_k: Annotated[int | None, Option(help="Draw only from this many of the likeliest tokens.")] = None,
    top_p: Annotated[float | None, Option(help="Draw only from the likeliest tokens that add up to this.")] = None,
    seed: Annotated[int | None, Option(help="The same seed gives the same text. Default: a new one.")] = None,
    chat: Annotated[bool, Option("--chat", help="Put the prompt into the model's chat template.")] = False,
    stop: Annotated[str | None, Option(help="End a sample before this string.")] = None,
    only_new: Annotated[bool, Option("--only-new", help="Leave out repeats, and items of the data.")] = False,
    label: Annotated[list[str] | None, Option(help="For sound: a word to say, or a voice. Repeat it for more.")] = None,
    seconds: Annotated[float | None, Option(help="For sound: a clip's length. Default: as in training.")] = None,
    wav: Annotated[Path | None, Option(metavar="FOLDER", help="For sound: where the WAV files go.")] = None,
    step: Step = None,
    json: Json = False,
) -> None:
    """Write text, or make sound, with a run's model."""
    from charlm.data.typed import fit_whole
    from charlm.runs.pulled import open_model

    opened = open_model(run)
    if opened.settings.family.hears or label or wav or seconds is not None:
        if opened.settings.family.hears and (prompt or max_tokens is not None or chat or stop is not None or only_new):
            raise CharlmError("--prompt, --max-tokens, --chat, --stop and --only-new are for text, and this is sound.")
        how = {"temperature": temperature, "top_k": top_k, "top_p": top_p, "seed": seed, "step": step}
        say_aloud(opened, label or [], wav, json, seconds=seconds, n=1 if n is None else n, **how)
        return
    temperature = 1.0 if temperature is None else temperature
    fitted = fit_whole(opened.tokenizer, opened.tokenizer.chat(prompt) if chat else prompt)
    tell(*filter(None, [fitted.note]))
    items = opened.tokenizer.boundary is not None
    n = (10 if items else 1) if n is None else n
    growing = opened.stream(n, fitted.text, max_tokens, temperature, top_k, top_p, seed, step, stop, only_new)
    length = 1 if items else max_tokens or opened.tokenizer.sample_length  # an item ends soon after it begins
    live = n == 1 and not items and not json and not stop
    *_, samples = _written_as_it_grows(opened, growing) if live else _under_a_bar(growing, n, length)
    if len(samples) < n:
        tell(f"It found only {len(samples):,} new items: a higher temperature gives more.")
    if json:
        found = zip(samples, _seen_in(opened, samples), strict=True)
        print_json({"samples": [{"text": each.text, "seen_in": where, "cut": each.cut} for each, where in found]})
    elif items:
        write("".join(each.text + "…" * each.cut + opened.tokenizer.separator for each in samples))
        tell(*_about_items(opened, samples))
    else:
        write("\n" if live else "\n\n---\n".join(each.text for each in samples) + "\n")
        tell(*_about_texts(opened, [each.text[len(fitted.text) :] for each in samples]))


def _written_as_it_grows(run: "Inspectable", growing: Iterator[list["Sample"]]) -> Iterator[list["Sample"]]:
    decoder, shown = codecs.getincrementaldecoder("utf-8")("replace"), 0  # a token can be part of a character
    for samples in growing:
        ids = samples[0].lead + samples[0].ids
        write(decoder.decode(b"".join(map(run.tokenizer.token_bytes, ids[shown:]))))
        shown = len(ids)
        yield samples
    write(decoder.decode(b"", final=True))


def _under_a_bar(growing: Iterator[list["Sample"]], n: int, length: int) -> Iterator[list["Sample"]]:
    """A sample counts as written once it has `length` tokens. A hundred samples stand for all."""
    for samples in growing:
        shares = [min(len(each.ids) / length, 1) for each in samples[:: len(samples) // 100 + 1]]
        waiting.report("Writing", min(sum(shares) / len(shares) * len(samples) / n, 0.99))
        yield samples
    waiting.report("", 1)


def _seen_in(run: "Inspectable", samples: list["Sample"]) -> list[str | None]:
    """A cut item and an empty one are neither new nor seen."""
    seen = run.seen_in(each.text for each in samples)
    return ["unknown" if each.cut or not each.text else where for each, where in zip(samples, seen, strict=True)]


def _about_items(run: "Inspectable", samples: list["Sample"]) -> Iterator[str]:
    if judged := [where for where in _seen_in(run, samples) if where != "unknown"]:
        yield f"{judged.count(None):,} of {len(judged):,} are new."
    if cut := [each for each in samples if each.cut]:
        yield f"{len(cut):,} reached the limit of {len(cut[0].ids):,} tokens (marked with …). --max-tokens raises it."
    if empty := sum(not each.text for each in samples):
        yield f"Empty: {empty:,}."


def _about_texts(run: "Inspectable", written: list[str]) -> Iterator[str]:
    from charlm.analysis.novelty import longest_copies

    if run.corpus():
        longest = max(end - start for start, end in longest_copies(written, run.dataset().train_text))
        yield f"The longest passage copied from the training text has {longest:,} characters."

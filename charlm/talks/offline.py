"""Getting everything that charlm would otherwise download."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from charlm.data.bpe import GPT2_FILES
from charlm.data.downloads import Download, fetch
from charlm.data.sources import SOURCES, load_corpus
from charlm.errors import CharlmError
from charlm.pretrained.offered import OFFERED
from charlm.pretrained.record import in_bytes
from charlm.runs import pulled
from charlm.talks.slides import Slide


class Lack(NamedTuple):
    name: str  # with its size
    fetch: Callable[[Callable[[int, int], object]], object]  # it is given where to tell its progress
    model: bool = False  # a pretrained one, which is large


def fetch_all() -> dict[str, str | None]:
    """Fetch and check the built-in corpora and GPT-2's tokenizer: for each, None or what went wrong."""
    wanted = {name: [source.origin] for name, source in SOURCES.items() if isinstance(source.origin, Download)}
    problems: dict[str, str | None] = {}
    for name, files in (wanted | {"GPT-2's tokenizer": list(GPT2_FILES)}).items():
        try:
            fetch(*files)
            problems[name] = None
        except CharlmError as error:
            problems[name] = str(error)
    return problems


def lacking(*slides: Slide) -> list[Lack]:
    """What these slides show that has yet to be downloaded."""
    values = dict.fromkeys(value for slide in slides for value in slide.values)
    found = [
        Lack(f"{offer.title} ({offer.megabytes} MB)", partial(pulled.pull, origin, None), model=True)
        for origin, offer in OFFERED.items()
        if origin in values
    ]
    found += [
        Lack(f"{model.name} ({in_bytes(source.bytes)})", partial(pulled.pull, source.origin, model.name), model=True)
        for model in pulled.listed()
        if model.id in values and not (source := model.source).present and not source.local
    ]
    for name in dict.fromkeys(slide.params.get("data", "") for slide in slides):
        if name in SOURCES and not SOURCES[name].available:
            found.append(Lack(f"the corpus {name} ({SOURCES[name].megabytes} MB)", partial(_corpus, name)))
    cut = any(slide.params.get("tab") == "tokens" or slide.params.get("tokenizer") == "gpt2" for slide in slides)
    if cut and not all(file.present for file in GPT2_FILES):
        found.append(Lack("GPT-2's tokenizer (2 MB)", lambda _: fetch(*GPT2_FILES)))
    return found


def _corpus(name: str, _: object) -> None:
    load_corpus(name)


def fetch_lacking(lacks: list[Lack], progress: Callable[[str, int, int], object]) -> dict[str, str | None]:
    """For each, None or what went wrong. `progress` gets its name, the bytes so far, and in all."""
    problems: dict[str, str | None] = {}
    for lack in lacks:
        try:
            lack.fetch(partial(progress, lack.name))
            problems[lack.name] = None
        except CharlmError as error:
            problems[lack.name] = str(error)
    return problems

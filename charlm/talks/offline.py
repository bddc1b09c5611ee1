"""Getting everything that charlm would otherwise download."""

from collections.abc import Callable
from functools import partial

from charlm.data.bpe import GPT2_FILES
from charlm.data.downloads import Download, fetch
from charlm.data.sources import SOURCES
from charlm.errors import CharlmError
from charlm.runs import pulled
from charlm.talks.shown import shown
from charlm.talks.slides import Talk


def fetch_all() -> dict[str, str | None]:
    """Fetch and check the lecture corpora and GPT-2's tokenizer: for each, None or what went wrong."""
    wanted = {name: [source.origin] for name, source in SOURCES.items() if isinstance(source.origin, Download)}
    problems: dict[str, str | None] = {}
    for name, files in (wanted | {"GPT-2's tokenizer": list(GPT2_FILES)}).items():
        try:
            fetch(*files)
            problems[name] = None
        except CharlmError as error:
            problems[name] = str(error)
    return problems


def fetch_models(talk: Talk, progress: Callable[[str, int, int], object] = lambda *_: None) -> dict[str, str | None]:
    """The same for the pretrained models that a talk shows. `progress` gets a name, the bytes so far, and in all."""
    problems: dict[str, str | None] = {}
    for model in shown(*talk.slides).pretrained:
        try:
            if not model.source.present:
                pulled.pull(model.source.origin, model.name, partial(progress, model.name))
            problems[model.name] = None
        except CharlmError as error:
            problems[model.name] = str(error)
    return problems

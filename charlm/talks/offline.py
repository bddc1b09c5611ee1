"""Getting everything that charlm would otherwise download."""

from charlm.data.bpe import GPT2_FILES
from charlm.data.downloads import Download, fetch
from charlm.data.sources import SOURCES
from charlm.errors import CharlmError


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

"""The corpora that runs were trained on, kept in the workspace by hash."""

import json
import re
from dataclasses import asdict
from pathlib import Path

from charlm import paths
from charlm.data.corpus import Corpus
from charlm.files import drop_scratch, patiently, write_atomic, writing


def keep(corpus: Corpus) -> None:
    """Store the clean text, so that a run no longer depends on the user's file."""
    if kept(corpus.hash) is None:
        write_atomic(_path(corpus.hash), json.dumps(asdict(corpus), ensure_ascii=False).encode(), durable=True)


def kept(hash: str) -> Corpus | None:
    """The stored corpus, or None if it is missing or damaged."""
    try:
        fields = json.loads(patiently(_path(hash).read_bytes))
        corpus = Corpus(**{**fields, "notes": tuple(fields["notes"])})
        return corpus if corpus.hash == hash else None
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        return None


def forget(hash: str) -> None:
    """Delete the stored corpus, if there is one."""
    if _is_hash(hash):
        with writing(_path(hash)):
            patiently(lambda: _path(hash).unlink(missing_ok=True))


def keep_only(used: set[str]) -> None:
    """Delete all other corpora, and any that was half written. Nobody may be storing one meanwhile."""
    for hash in set(hashes()) - used:
        forget(hash)
    drop_scratch(paths.home() / "corpora")


def _is_hash(hash: str) -> bool:
    """A hash may come from a URL or from someone else's archive, and becomes a file name."""
    return re.fullmatch("[0-9a-f]{64}", hash) is not None


def _path(hash: str) -> Path:
    if not _is_hash(hash):
        raise ValueError(f"not a corpus hash: {hash!r}")
    return paths.home() / "corpora" / f"{hash}.json"


def hashes() -> list[str]:
    """Those of all stored corpora."""
    return [file.stem for file in (paths.home() / "corpora").glob("*.json")]

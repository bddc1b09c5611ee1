"""The corpora that runs were trained on or that slides show, kept in the workspace by hash."""

import json
import re
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path

from charlm import paths
from charlm.data.corpus import Corpus
from charlm.files import drop_scratch, patiently, write_atomic, writing

KEY_LENGTH = 12  # so much of its hash names a corpus in a URL, and so on a slide


def keep(corpus: Corpus) -> None:
    """Store the clean text or sound, so that a run no longer depends on the user's file."""
    if kept(corpus.hash) is None:
        write_atomic(_path(corpus.hash), _to_json(corpus), durable=True)


def _to_json(corpus: Corpus) -> bytes:
    if corpus.kind != "sound":
        return json.dumps(asdict(corpus), ensure_ascii=False).encode()
    from charlm.data.audio import stored

    return stored.to_json(corpus)


def kept(hash: str) -> Corpus | None:
    """The stored corpus, or None if it is missing or damaged."""
    try:
        stat = patiently(_path(hash).stat)
        corpus = _parse(_path(hash), stat.st_mtime_ns, stat.st_size, stat.st_ino)
        return corpus if corpus.hash == hash else None
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        return None


@lru_cache(maxsize=3)
def _parse(file: Path, *_version: int) -> Corpus:
    fields = json.loads(patiently(file.read_bytes))
    if fields["kind"] == "sound":
        from charlm.data.audio import stored

        return stored.from_fields(fields)
    return Corpus(**{**fields, "notes": tuple(fields["notes"]), "files": tuple(fields.get("files", ()))})


def forget(hash: str) -> None:
    """Delete the stored corpus, if there is one."""
    if _is_hash(hash):
        with writing(_path(hash)):
            patiently(lambda: _path(hash).unlink(missing_ok=True))


def keep_only(used: set[str]) -> None:
    """Delete the other corpora that no slide shows, and any half written one. Nobody may be storing one meanwhile."""
    for hash in set(hashes()) - used:
        if not _on_a_slide(hash):
            forget(hash)
    drop_scratch(paths.home() / "corpora")


def _on_a_slide(hash: str) -> bool:
    """By the talks' bytes, so that a talk that is damaged, too new or unreadable for the moment loses nothing."""
    naming = re.compile(rf'"data":\s*"{hash[:KEY_LENGTH]}'.encode())
    try:
        return any(naming.search(patiently(file.read_bytes)) for file in (paths.home() / "talks").glob("*.json"))
    except OSError:
        return True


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

"""Another corpus in a trained model's tokens. Its new characters are added, and no merge is learned anew."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from charlm.data.audio.corpus import Sounds
from charlm.data.audio.dataset import prepare_sound
from charlm.data.audio.mu_law import MuLaw
from charlm.data.corpus import BREAK, Corpus, quoted
from charlm.data.dataset import Dataset, Split
from charlm.data.splits import cut
from charlm.data.tokenizers import Tokenizer
from charlm.data.tokenizing import code_points, longest_item, tally
from charlm.errors import CharlmError

LINE, BLANK_LINE = b"\n", b"\n\n"


def prepare_with(corpus: Corpus, known: Tokenizer) -> Dataset:
    """As `prepare`. The known tokens keep their ids, unless a list needs its boundary in front of them."""
    if isinstance(corpus, Sounds) and isinstance(known, MuLaw):
        _check_labels(corpus, known)
        return prepare_sound(corpus, known.vocab_size, tuple(known.words.items()))
    return _text_with(corpus, known)


def _check_labels(corpus: Sounds, known: MuLaw) -> None:
    """The model has a vector for each label, and no others."""
    kinds = ("no labels", "words as labels", "speakers and words as labels")
    if (depth := len(corpus.clips[0].labels)) != len(known.names):
        raise CharlmError(
            f"{corpus.name} has {kinds[depth]}, and this model needs sound with {kinds[len(known.names)]}."
        )
    for kind, names in enumerate(known.names):
        if new := sorted({clip.labels[kind] for clip in corpus.clips} - set(names)):
            knows = f"this model knows only {quoted(names, 20)}, and cannot gain labels"
            raise CharlmError(f"{corpus.name} has {quoted(new)}, but {knows}.")


@lru_cache(maxsize=3)
def _text_with(corpus: Corpus, known: Tokenizer) -> Dataset:
    parts, items = cut(corpus), corpus.kind == "items"
    needed = {each.replace(BREAK, "\n").encode() for each in set(corpus.text)}
    if known.kind != "char":
        needed = {bytes([byte]) for each in needed for byte in each}
    paragraphs = items and (BREAK in corpus.text or known.tokens[0] == BLANK_LINE)
    boundary = [BLANK_LINE if paragraphs else LINE] * items
    inner = known.tokens[1:] if items and known.boundary is not None else known.tokens
    tokens = tuple(dict.fromkeys([*boundary, *inner, *sorted(needed)]))

    reader = replace(known, tokens=tokens, boundary=None)  # it reads the corpus as that is stored, with the items' ends
    if paragraphs:
        stored = [tuple(each.replace(LINE, BREAK.encode()) for each in some) for some in (tokens[1:], known.merges)]
        reader = replace(reader, tokens=(LINE, *stored[0]), merges=stored[1])
    ids = {name: _ids(reader, part.text) for name, part in parts.items()}
    tokenizer = replace(
        known,
        tokens=tokens,
        boundary=0 if items else None,
        counts=tuple(tally(ids["train"], len(tokens)).tolist()),
        longest_item=max(longest_item(ids.values()), known.longest_item or 0) if items else None,
    )
    pad = np.array([tokenizer.pad], np.int32)
    splits = {name: Split(np.concatenate([pad, ids[name]]), part) for name, part in parts.items()}
    return Dataset(corpus, tokenizer, splits)


def former_ids(old: Tokenizer, new: Tokenizer) -> list[int | None]:
    """For each token, its id before; None if it is new. A list's boundary stays that, however it is written out."""
    first = int(old.boundary is not None and new.boundary is not None)
    ids = {token: id for id, token in enumerate(old.tokens) if id >= first}
    return [*[0] * first, *map(ids.get, new.tokens[first:])]


def _ids(reader: Tokenizer, text: str) -> np.ndarray:
    if reader.kind != "char":
        return np.array(reader.encode(text), np.int32)
    ids = {ord(token.decode()): id for id, token in enumerate(reader.tokens) if len(token.decode()) == 1}
    by_code = np.zeros(max(ids) + 1, np.int32)
    by_code[list(ids)] = list(ids.values())
    return by_code[code_points(text)]

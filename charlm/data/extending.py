"""Another corpus in a trained model's tokens. Its new characters are added, and no merge is learned anew."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from charlm.data.corpus import Corpus
from charlm.data.dataset import Dataset, Split
from charlm.data.splits import cut
from charlm.data.tokenizers import Tokenizer, code_points, tally


@lru_cache(maxsize=3)
def prepare_with(corpus: Corpus, known: Tokenizer) -> Dataset:
    """As `prepare`. The known tokens keep their ids, unless a list needs its boundary in front of them."""
    parts, items = cut(corpus), corpus.kind == "items"
    characters = set().union(*(part.text for part in parts.values()))
    needed = {each.encode() for each in characters}
    if known.kind != "char":
        needed = {bytes([byte]) for each in needed for byte in each}
    tokens = tuple(dict.fromkeys([*[b"\n"] * items, *known.tokens, *sorted(needed)]))
    reader = replace(known, tokens=tokens, boundary=None)  # which reads the newline too
    ids = {name: _ids(reader, part.text) for name, part in parts.items()}
    lengths = (np.diff(np.flatnonzero(each == 0), prepend=-1).max(initial=1) - 1 for each in ids.values())
    tokenizer = replace(
        reader,
        boundary=0 if items else None,
        counts=tuple(tally(ids["train"], len(tokens)).tolist()),
        longest_item=max(int(max(lengths)), known.longest_item or 0) if items else None,
    )
    pad = np.array([tokenizer.pad], np.int32)
    splits = {name: Split(np.concatenate([pad, ids[name]]), part) for name, part in parts.items()}
    return Dataset(corpus, tokenizer, splits)


def _ids(reader: Tokenizer, text: str) -> np.ndarray:
    if reader.kind != "char":
        return np.array(reader.encode(text), np.int32)
    codes = [ord(token.decode()) for token in reader.tokens]
    by_code = np.zeros(max(codes) + 1, np.int32)
    by_code[codes] = np.arange(len(codes))
    return by_code[code_points(text)]

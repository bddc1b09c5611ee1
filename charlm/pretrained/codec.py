"""A pretrained model's own tokenizer, as a codec."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from charlm.arguments import typed
from charlm.data.codec import Codec, Ending
from charlm.data.tokenizers import label
from charlm.errors import CharlmError

_SURROGATE = re.compile("[\ud800-\udfff]")


class PretrainedCodec(Codec):
    """It puts nothing before a text but what the tokenizer itself would: for GPT-2 and SmolLM2, nothing."""

    boundary = None
    unit = "token"
    example = "When Mary and John went to the store, John gave a drink to"
    sample_length = 60
    whole_share = 0.05

    def __init__(self, folder: Path, vocab_size: int) -> None:
        from transformers import AutoTokenizer, GenerationConfig

        self._inner: Any = AutoTokenizer.from_pretrained(folder, local_files_only=True, trust_remote_code=False)
        self._fast, self._size = self._inner.backend_tokenizer, vocab_size
        self._fast.no_truncation()
        self._fast.no_padding()
        if max(self._fast.get_vocab().values()) >= vocab_size:
            raise ValueError(f"its tokenizer has more tokens than the model's {vocab_size:,}")
        ends = None
        if (folder / "generation_config.json").exists():
            ends = GenerationConfig.from_pretrained(folder, local_files_only=True).eos_token_id
        ends = [self._inner.eos_token_id, *(ends if isinstance(ends, list) else [ends])]
        self._stops = sorted({id for id in ends if id is not None and id < vocab_size})
        self.prompt = "What is the capital of France?" if self.chats else "The Eiffel Tower is in the city of"
        framed = self._fast.encode("a")
        self._prefix: list[int] = framed.ids[: framed.special_tokens_mask.index(0)]

    @property
    def vocab_size(self) -> int:
        return self._size

    @property
    def pad(self) -> int:
        return next(id for id in (self._inner.bos_token_id, *self._stops, 0) if id is not None)

    @property
    def stops(self) -> list[int]:
        return self._stops

    @property
    def prefix(self) -> list[int]:
        return self._prefix

    @property
    def chats(self) -> bool:
        return bool(self._inner.chat_template)

    @typed
    def chat(self, message: str) -> str:
        if not self.chats:
            return super().chat(message)
        try:
            turns = [{"role": "user", "content": message}]
            return self._inner.apply_chat_template(turns, tokenize=False, add_generation_prompt=True)
        except Exception as error:  # the template is a stranger's, and runs in Jinja's sandbox
            raise CharlmError(f"This model's chat template fails: {error}") from None

    @cached_property
    def tokens(self) -> list[bytes]:
        """By id. A model can have more rows than its tokenizer has tokens, and those spell nothing."""
        from transformers.convert_slow_tokenizer import bytes_to_unicode

        by_letter = {ord(letter): byte for byte, letter in bytes_to_unicode().items()}
        byte_level, added = "ByteLevel" in repr(self._fast.decoder), self._fast.get_added_tokens_decoder()

        def spelling(id: int) -> bytes:
            piece = self._fast.id_to_token(id) or ""
            if id in added:
                return piece.encode()
            if byte_level:  # each letter stands for a byte
                return piece.translate(by_letter).encode("latin-1", "replace")
            if re.fullmatch("<0x[0-9A-F]{2}>", piece):  # SentencePiece's way to write one
                return bytes.fromhex(piece[3:5])
            return piece.replace("▁", " ").encode()

        return [spelling(id) for id in range(self._size)]

    @cached_property
    def labels(self) -> list[str]:
        found: dict[str, None] = {}
        for id, token in enumerate(self.tokens):
            name = label(token)
            found[name if name and name not in found else f"{name}‹#{id}›"] = None
        return list(found)

    def token_bytes(self, id: int) -> bytes:
        return self.tokens[id]

    def knows(self, character: str) -> bool:
        return not _SURROGATE.match(character)

    def encode(self, text: str) -> list[int]:
        if _SURROGATE.search(text):
            raise CharlmError("The text holds bytes that are not UTF-8.")
        return self._fast.encode(text, add_special_tokens=False).ids

    def decode(self, ids: Iterable[int]) -> str:
        ids = list(ids)
        for id in ids:
            if not 0 <= id < self._size:
                raise CharlmError(f"There is no token {id} in a vocabulary of {self._size:,}.")
        return self._fast.decode(ids, skip_special_tokens=False)

    def context(self, ids: list[int]) -> list[int]:
        led = ids[: len(self._prefix)] == self._prefix  # a chat template spells it out
        return (ids if led else [*self._prefix, *ids]) or [self.pad]

    def endings(self, text: str) -> list[Ending]:
        """Only the last token is opened again: each further one would cost passes of a large model."""
        *lead, last = self.encode(text) or [0]
        if not (lead and (start := self.tokens[last])) or last in self._fast.get_added_tokens_decoder():
            return []
        first, end = (bisect_left(self._sorted, each, key=self.token_bytes) for each in (start, start + b"\xff\xff"))
        return [Ending(lead, self._sorted[first:end])]

    @cached_property
    def _sorted(self) -> list[int]:
        return sorted(range(self._size), key=self.tokens.__getitem__)

"""Choosing a tokenizer, and how much of its vocabulary a chart shows."""

from charlm.data.tokenizers import Tokenizer
from viz.ui import controls

TOKENIZER_NAMES = {"char": "Characters", "bpe": "BPE", "gpt2": "GPT-2"}


def pick_tokenizer(default: str = "char") -> str:
    return controls.select("Tokenizer", "tokenizer", TOKENIZER_NAMES, default, width=170)


def pick_tokens(tokenizer: Tokenizer, usual: int = 28, most: int = 66) -> list[int]:
    """The ids to draw, in order: all of a small vocabulary, and of a large one as many as a slider says."""
    count = size = tokenizer.vocab_size
    if size > usual:
        count = controls.slider(f"Tokens shown, of {size:,}", "tokens", 8, min(size, most), usual, width=220)
    return sorted(tokenizer.commonest(count))

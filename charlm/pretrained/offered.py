"""The models that the app offers by name. Any other causal language model can be typed."""

import re
from typing import NamedTuple


class Offer(NamedTuple):
    title: str
    about: str
    parameters: int
    megabytes: int  # of the weights' file


OFFERED = {
    "openai-community/gpt2": Offer("GPT-2", "OpenAI's model of 2019", 124_439_808, 548),
    "distilbert/distilgpt2": Offer("distilgpt2", "GPT-2 with half the layers", 81_912_576, 353),
    "HuggingFaceTB/SmolLM2-135M": Offer("SmolLM2-135M", "A small Llama: RMSNorm, RoPE and SwiGLU", 134_515_008, 269),
    "HuggingFaceTB/SmolLM2-135M-Instruct": Offer("SmolLM2-135M-Instruct", "The same, tuned to chat", 134_515_008, 269),
}


def full_id(typed: str) -> str:
    """The id behind a model's address, or behind an offered one's short name. The cache and talks know only that."""
    page = re.match(r"(?:https?://)?(?:huggingface|hf)\.co/([^/?#]+(?:/[^/?#]+)?)", typed.strip())
    given = page[1] if page else typed.strip()
    names = {name.lower(): id for id, offer in OFFERED.items() for name in (id, id.partition("/")[2], offer.title)}
    return names.get(given.lower(), given)

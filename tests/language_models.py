"""Tiny random language models, saved as `transformers` saves them."""

import torch

TEXT = "The Eiffel Tower is in the city of Paris. The cat sat on the floor, and the king and the queen sat there too."
SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 4, "max_position_embeddings": 48}
ARCHITECTURES = {
    "gpt2": {},
    "llama": {"num_key_value_heads": 2, "intermediate_size": 24},
    "gpt_neox": {"intermediate_size": 24, "rotary_pct": 0.5},
}
TEMPLATE = "{% for m in messages %}<|end|>{{ m['content'] }}{% endfor %}<|end|>"


def save_tiny(folder, kind="gpt2", **changes):
    """The Llama has a chat template."""
    import transformers
    from tokenizers import ByteLevelBPETokenizer

    pieces = ByteLevelBPETokenizer()
    pieces.train_from_iterator([TEXT], 400, min_frequency=1, special_tokens=["<|end|>"], show_progress=False)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=pieces._tokenizer, eos_token="<|end|>")
    tokenizer.chat_template = TEMPLATE if kind == "llama" else None
    tokenizer.save_pretrained(folder)
    given = {"vocab_size": len(tokenizer) + 3, "bos_token_id": 0, "eos_token_id": 0, "initializer_range": 0.4}
    config = transformers.AutoConfig.for_model(kind, **SIZES | given | ARCHITECTURES.get(kind, {}) | changes)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return folder


def eager(folder):
    """What charlm has to equal."""
    from transformers import AutoModelForCausalLM

    return AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32, attn_implementation="eager").eval()

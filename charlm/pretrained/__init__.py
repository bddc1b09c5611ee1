"""Causal language models from Hugging Face. `transformers` is imported only when one is pulled or used."""

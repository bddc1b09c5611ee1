"""From a file to token ids: corpora, tokenizers, splits and batches."""

"""What a model's configuration tells before any weight is read: whether charlm can use it, and what it is like."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from charlm.errors import CharlmError
from charlm.modules import count_parameters
from charlm.pretrained import memory
from charlm.pretrained.record import FILE, LONGEST_CONTEXT, in_bytes
from charlm.training.devices import memory_here


def check_config(folder: Path, name: str) -> Any:
    """The configuration of a causal language model that `transformers` knows, and that fits the memory."""
    with reading(name):
        import transformers
        from transformers import AutoConfig, AutoModelForCausalLM

        stated = json.loads((folder / "config.json").read_bytes())
        if stated.get("model_type") not in transformers.CONFIG_MAPPING:
            kind = f"{name} is of a kind that `transformers` does not know ({stated.get('model_type')!r:.60})"
            raise CharlmError(f"{kind}, and code that comes with a model is never run.")
        config = AutoConfig.from_pretrained(folder, local_files_only=True, trust_remote_code=False)
        _check_causal(config, name)
        if stated.get("quantization_config"):
            raise CharlmError(f"{name} is quantized: pull the model that it was made from.")
        _check_shards(folder, stated, name)
        with torch.device("meta"):
            empty = AutoModelForCausalLM.from_config(config, trust_remote_code=False, attn_implementation="eager")
    if not memory.fits(4 * (count := count_parameters(empty))):
        needs = f"{count:,} parameters and needs about {in_bytes(memory.needed(4 * count))}"
        raise CharlmError(f"{name} has {needs}, too much for the {in_bytes(memory_here())} of memory here.")
    return config


def _check_causal(config: Any, name: str) -> None:
    """`transformers` would also put a new, random head on an encoder or a classifier, and call that causal."""
    from transformers import MODEL_FOR_CAUSAL_LM_MAPPING, MODEL_FOR_MASKED_LM_MAPPING

    if getattr(config, "is_encoder_decoder", False):
        kind = "an encoder-decoder"
    elif type(config) in MODEL_FOR_MASKED_LM_MAPPING and not getattr(config, "is_decoder", False):
        kind = "an encoder, which reads a whole text at once"
    elif type(config) not in MODEL_FOR_CAUSAL_LM_MAPPING or any("Classif" in a for a in config.architectures or ()):
        kind = f"a {(config.architectures or [config.model_type])[0]:.60}"
    else:
        return
    raise CharlmError(f"{name} is {kind}: charlm needs a causal language model, one that predicts the next token.")


def _check_shards(folder: Path, stated: dict[str, Any], name: str) -> None:
    """A configuration and an index can both name the files that the weights are read from."""
    index = folder / "model.safetensors.index.json"
    named = set(json.loads(index.read_bytes())["weight_map"].values()) if index.exists() else set()
    for file in (*named, stated.get("transformers_weights") or "model.safetensors"):
        if not (FILE.fullmatch(file) and file.endswith((".safetensors", ".safetensors.index.json"))):
            raise CharlmError(f"{name} keeps weights in {file!r:.60}, and only safetensors in its own folder are read.")


def context_length(config: Any) -> int:
    return min(getattr(config, "max_position_embeddings", None) or LONGEST_CONTEXT, LONGEST_CONTEXT)


def departures(config: Any, model: torch.nn.Module) -> tuple[str, ...]:
    """Where it is not the lecture's transformer, in ways that the pages show."""
    classes = " ".join({type(layer).__name__ for layer in model.modules()})
    shared, heads = (getattr(config, name, None) for name in ("num_key_value_heads", "num_attention_heads"))
    found = {
        "rotary positions": "Rotary" in classes,
        "RMSNorm": "RMSNorm" in classes,
        "SwiGLU": getattr(config, "hidden_act", None) == "silu",
        f"{heads} heads that share {shared} keys and values": bool(shared) and shared != heads,
    }
    return tuple(what for what, differs in found.items() if differs)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """A stranger's files can fail in any way inside `transformers`, which also keeps quiet here."""
    from transformers.utils import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except CharlmError:
        raise
    except Exception as error:
        why = str(error).strip().partition("\n")[0][:200].rstrip(".") or type(error).__name__
        raise CharlmError(f"{name} cannot be loaded: {why}.") from error
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()

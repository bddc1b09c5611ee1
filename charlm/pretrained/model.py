"""A pretrained model as charlm's own: ids to logits, with roles and taps."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from charlm.analysis.heads import silencing
from charlm.analysis.trace import trace
from charlm.analysis.what_if import logit_lens
from charlm.errors import CharlmError
from charlm.foreign.wrapper import Foreign
from charlm.modules import count_parameters
from charlm.pretrained.architecture import check_config, context_length, departures, reading
from charlm.pretrained.record import Design, Source


class CausalLM(Foreign):
    """Its `model` is the one of `transformers`, in fp32."""

    # A server keeps to one thread for its small models, and sets how many these may have.
    threads: Callable[[], int] = staticmethod(torch.get_num_threads)

    def forward(self, ids: Tensor, **options: Any) -> Tensor:
        with more_threads():
            return super().forward(ids, **options)


@contextmanager
def more_threads() -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(max(before, CausalLM.threads()))
    try:
        yield
    finally:
        torch.set_num_threads(before)


def load(source: Source, name: str) -> CausalLM:
    """From safetensors alone, with no code of the model's and no network. Weights in fp32 stay mapped from the file."""
    config = check_config(source.folder, name)
    with reading(name), torch.inference_mode(False):
        from transformers import MODEL_FOR_CAUSAL_LM_MAPPING

        kind: Any = MODEL_FOR_CAUSAL_LM_MAPPING[type(config)]
        text = config.get_text_config()
        fused = kind._supports_sdpa and not getattr(text, "attn_logit_softcapping", None)
        text.use_cache = False  # but for the decoder, which asks
        model, report = kind.from_pretrained(
            source.folder,
            config=config,
            dtype=torch.float32,
            attn_implementation="sdpa" if fused else "eager",
            use_safetensors=True,
            local_files_only=True,
            output_loading_info=True,
        )
        if lacking := sorted(report["missing_keys"]):  # they would be drawn at random
            raise CharlmError(f"{name} lacks {len(lacking)} of a language model's weights, such as {lacking[0]}.")
        return CausalLM(model.eval(), text.vocab_size, min(7, context_length(text)))


def measure(model: CausalLM, name: str) -> Design:
    """What it is like. One that sees the future is refused, whatever its configuration says."""
    inner: Any = model.model
    config, roles = inner.config.get_text_config(), replace(model.roles, axes={}, activations={})
    with reading(name):
        values = trace(model, torch.tensor([[1, 2, 3, 4], [1, 2, 3, 5]]))
    logits = values["logits"]
    if not torch.allclose(logits[0, :3], logits[1, :3], atol=1e-3, rtol=1e-3):
        raise CharlmError(f"{name} is no causal language model: what it predicts depends on later tokens.")
    if roles.stream and not (
        roles.output and torch.allclose(logit_lens(model, values)[-1], logits[0].softmax(-1), 1e-2)
    ):
        roles = replace(roles, stream=[])  # it does more after its blocks than the logit lens would
    return Design(
        architecture=type(inner).__name__,
        parameters=count_parameters(model),
        vocab_size=logits.shape[-1],
        block_size=context_length(config),
        n_embd=inner.get_input_embeddings().embedding_dim,
        roles=roles,
        branches=_branches(model),
        classes=tuple(
            dict.fromkeys(
                type(layer).__name__ for name in roles.blocks[:1] for layer in model.get_submodule(name).modules()
            )
        ),
        departures=departures(config, inner),
    )


def _branches(model: CausalLM) -> bool:
    """Some architectures prepare a bias for each row before the first block, and then fail with more rows."""
    heads = [(0, 0), (len(model.roles.heads) - 1, 0)]
    try:
        branched, plain = (silencing(model, [1, 2, 3], heads, branching) for branching in (True, False))
        return torch.allclose(branched, plain, rtol=1e-3)
    except Exception:
        return False

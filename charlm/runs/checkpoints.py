"""A PyTorch checkpoint as a run: nanoGPT's, or any state dict with the file that builds its model."""

import math
import pickle
import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from charlm.data.batches import Rows
from charlm.data.corpus import Corpus
from charlm.errors import CharlmError
from charlm.own import files
from charlm.presets import find_preset
from charlm.runs import metrics, outputs, store
from charlm.runs.planning import Plan, create, plan
from charlm.runs.record import update_record
from charlm.runs.run import Run
from charlm.runs.snapshots import save_tensors, snapshot_file
from charlm.training.evaluation import evaluate
from charlm.training.schedule import SUBSET
from charlm.training.trainer import copied

HOLDERS = ("model", "state_dict", "model_state_dict")  # the keys under which a training script keeps the weights
GPT2_VOCABULARY = (50_257, 50_304)  # nanoGPT pads it


def import_checkpoint(
    file: Path,
    corpus: Corpus,
    model: str | None = None,
    changes: Mapping[str, Any] | None = None,
    name: str | None = None,
) -> Run:
    """A finished run whose only step is the checkpoint. Its losses are measured here."""
    checkpoint = _read(file)
    weights, arguments = _weights(checkpoint, file), checkpoint.get("model_args")
    if model is None and not isinstance(arguments, dict):
        raise CharlmError(f"{file.name} is not a nanoGPT checkpoint: name the file that builds its model with --model.")
    if model is not None and not files.is_model(model):
        raise CharlmError(f"--model takes a .py file that defines build, not {model!r}.")
    preset, arguments = model or str(files.template("nanogpt")), arguments if isinstance(arguments, dict) else {}
    base = find_preset(preset).settings
    given = {key: value for key, value in arguments.items() if key in base.declared and base.applies(key)}
    gpt2 = arguments.get("vocab_size") in GPT2_VOCABULARY
    planned = plan(preset, corpus, given | ({"tokenizer": "gpt2"} if gpt2 else {}) | dict(changes or {}), "cpu", True)
    V, notes = planned.dataset.tokenizer.vocab_size, []
    if gpt2:
        weights = _for_corpus(weights, arguments["vocab_size"], planned)
        notes.append(f"Of GPT-2's tokens it keeps the {V:,} that {corpus.name} uses, so its losses are over those.")
    elif arguments.get("vocab_size", V) != V:
        differ = f"{file.name} has {arguments['vocab_size']} tokens, but {corpus.name} has {V:,}"
        raise CharlmError(f"{differ}: --data must be the text that it was trained on.")
    built = planned.settings.family.build(V)
    _fill(built.get_submodule("model"), weights, f"{file.name} does not fit {planned.preset} on {corpus.name}")
    rows = {split: Rows(planned.dataset, split, planned.settings) for split in ("train", "val")}
    (val_loss, targets), train_loss = evaluate(built, rows["val"]), evaluate(built, rows["train"], SUBSET)[0]
    if not math.isfinite(val_loss + train_loss):
        raise CharlmError(f"The model of {file.name} overflows: its loss is not finite.")
    notes.append(_about_loss(checkpoint, file, corpus, val_loss, V))
    run = create(replace(planned, notes=tuple(notes)), 0, name or store.free_name(None, file.stem))
    try:
        save_tensors(snapshot_file(run.folder, 0), copied(built.state_dict()), durable=True)
        n, length = (10, 24) if run.data.listed else (3, 160)
        line = {"val_loss": val_loss, "val_targets": targets, "samples": run.sample(n, max_tokens=length, seed=0)}
        metrics.append(run.folder, {"step": 0, "seconds": 0, "loss": [], **line})
        result = {"result_step": 0, "val_loss": val_loss, "train_loss": train_loss, "outputs": outputs.measure(run, 0)}
        update_record(run.folder, status="finished", owner=None, **result)
    except BaseException:
        shutil.rmtree(run.folder, ignore_errors=True)
        raise
    return run


def _read(file: Path) -> dict[Any, Any]:
    try:
        content = torch.load(file, map_location="cpu", weights_only=True)
    except OSError as error:
        raise CharlmError(f"Cannot read {file}: {error.strerror or error}.") from None
    except pickle.UnpicklingError:
        why = "it is damaged, or holds Python objects, and loading those could run code"
        raise CharlmError(f"{file.name} is refused: {why}. Save model.state_dict() instead.") from None
    except Exception:  # what a damaged file raises depends on where it is cut
        raise CharlmError(f"{file.name} is cut short, or is not a file that torch.save wrote.") from None
    return content if isinstance(content, dict) else {}


def _weights(checkpoint: dict[Any, Any], file: Path) -> dict[str, Tensor]:
    for held in (*map(checkpoint.get, HOLDERS), checkpoint):
        if isinstance(held, dict) and held and all(isinstance(each, Tensor) for each in held.values()):
            return {str(name).replace("_orig_mod.", ""): each for name, each in held.items()}  # of torch.compile
    raise CharlmError(f"{file.name} holds no state dict, neither alone nor under {', '.join(HOLDERS)}.")


def _for_corpus(weights: dict[str, Tensor], size: int, planned: Plan) -> dict[str, Tensor]:
    """Only the rows of the tokens that the corpus's vocabulary has, in its order."""
    from charlm.data.bpe import gpt2

    ranks = {token: rank for rank, token in enumerate(gpt2().tokens)}
    rows = [ranks[token] for token in planned.dataset.tokenizer.tokens]
    return {name: each[rows] if each.shape[:1] == (size,) else each for name, each in weights.items()}


def _fill(model: nn.Module, weights: dict[str, Tensor], misfit: str) -> None:
    wanted = model.state_dict()
    for name, tensor in wanted.items():
        if name not in weights:
            raise CharlmError(f"{misfit}: it has no {name}.")
        if (shape := tuple(weights[name].shape)) != tensor.shape:
            way = "--set changes block_size and the keywords of build, and --data the vocabulary"
            raise CharlmError(f"{misfit}: its {name} is {shape}, and the model's is {tuple(tensor.shape)}. {way}.")
    masks = {name for name, each in weights.items() if each.ndim > 1 and _is_mask(each)}
    if extra := [name for name in weights if name not in wanted and name not in masks]:
        raise CharlmError(f"{misfit}: the model has no {extra[0]}.")
    model.load_state_dict({name: weights[name] for name in wanted})
    for name, tensor in model.state_dict().items():
        if not torch.equal(tensor, weights[name].to(tensor.dtype)):
            raise CharlmError(f"{misfit}: its {name} is not finite, or differs from a weight that it is tied to.")


def _is_mask(x: Tensor) -> bool:
    """Some models save their causal mask, and others make it as they go."""
    return torch.equal(x, torch.ones_like(x).tril()) or bool(x.isinf().any())


def _about_loss(checkpoint: dict[Any, Any], file: Path, corpus: Corpus, loss: float, vocab_size: int) -> str:
    own = checkpoint.get("best_val_loss")
    if not isinstance(own, float) and not (isinstance(own, Tensor) and own.numel() == 1):
        return f"It comes from {file.name}. If that was trained on another split, its validation loss is too low."
    if float(own) + 1 < math.log(vocab_size) <= loss:
        worse = (
            f"{file.name} had a loss of {float(own):.2f}, but has {loss:.2f} on {corpus.name}, no better than guessing"
        )
        raise CharlmError(f"{worse}: --data must be the text that it was trained on.")
    estimate = f"which estimates its loss as {float(own):.3f}"
    return f"It comes from {file.name}, {estimate}. On the whole validation split it is {loss:.3f}."

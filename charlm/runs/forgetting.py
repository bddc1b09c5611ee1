"""A fine-tuned model's loss on the corpus that it was trained on before."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from torch import Tensor, nn

from charlm.data.batches import Rows
from charlm.data.extending import prepare_with
from charlm.runs.corpora import find_corpus
from charlm.runs.run import Run
from charlm.training.evaluation import evaluate


@dataclass(frozen=True)
class Earlier:
    model: nn.Module  # its own, since a model reads a list in another way than running text
    val: Rows

    def loss(self, weights: Mapping[str, Tensor], targets: int | None = None) -> float | None:
        self.model.load_state_dict(weights)
        loss = evaluate(self.model, self.val, targets)[0]
        return loss if math.isfinite(loss) else None


def earlier(run: Run) -> Earlier | None:
    """None if the run has known no other corpus, or that is not on this computer, or no longer fits its tokens."""
    record, family = run.record, run.settings.family
    if not record.earlier or (corpus := find_corpus(record.earlier[0])) is None:
        return None
    dataset = prepare_with(corpus, run.tokenizer)
    tokenizer = dataset.tokenizer
    if tokenizer.tokens != run.tokenizer.tokens:  # a line break cannot be both inside an item and its end
        return None
    model = family.build(tokenizer.vocab_size, tokenizer.boundary, tokenizer.pad, seed=None)
    return Earlier(family.faster(model.to(record.device)).eval(), Rows(dataset, "val", run.settings, record.device))

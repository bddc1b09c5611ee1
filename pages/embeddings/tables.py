"""What the Embeddings page's tabs share: the model, and its tables."""

import numpy as np

from charlm.runs.inspectable import Inspectable
from viz.ui import runs


def pick() -> Inspectable:
    needs = "a model with a table of tokens"
    return runs.pick_model(lambda run: bool(run.roles.embedding), needs, "names-vowels", opens_on_example=True)


def table(run: Inspectable, step: int, layer: str | None = None) -> np.ndarray:
    embedding = run.shared_model(step).get_submodule(layer or run.roles.embedding)
    return embedding.get_parameter("weight").detach().numpy()

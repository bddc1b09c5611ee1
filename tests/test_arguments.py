import numpy as np
import pytest
import torch

import charlm
from viz.attention import all_heads


@pytest.fixture
def run():
    return charlm.open_run("names-transformer")


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda run: run.sample("emma"), "n must be a whole number, not 'emma' (str)."),
        (lambda run: run.sample(top_k=2.5), "top_k must be a whole number or None, not 2.5 (float)."),
        (lambda run: run.sample(temperature=None), "temperature must be a number, not None (NoneType)."),
        (lambda run: run.stream(stop=["a"]), "stop must be a string or None, not ['a'] (list)."),
        (lambda run: run.encode(5), "text must be a string, not 5 (int)."),
        (lambda run: run.decode("emma"), "ids must be a list, not 'emma' (str)."),
        (lambda run: run.decode([[1, 2]]), "ids[0] must be a whole number, not [1, 2] (list)."),
        (lambda run: run.trace(["emma"]), "text must be a string, not ['emma'] (list)."),
        (lambda run: run.score("emma", step="last"), "step must be a whole number or None, not 'last' (str)."),
        (lambda run: run.model([0]), "step must be a whole number or None, not [0] (list)."),
        (lambda run: run.evaluate(["val"]), "split must be a string, not ['val'] (list)."),
        (lambda run: run.seen_in("emma"), "items must be a list, not 'emma' (str)."),
        (lambda run: all_heads("emma", run.tokenizer.labels), "trace must be a dict, not 'emma' (str)."),
        (lambda run: charlm.open_run(3), "name must be a string, not 3 (int)."),
        (lambda run: charlm.resume(None), "run must be a Run or a string, not None (NoneType)."),
        (lambda run: charlm.finetune(run, name=1), "name must be a string or None, not 1 (int)."),
        (lambda run: charlm.pull(None), "model must be a string or a path, not None (NoneType)."),
        (lambda run: charlm.train("mlp", 7), "data must be a string or a path or a list or None, not 7 (int)."),
        (lambda run: charlm.train("mlp", ["a", None]), "data[1] must be a string or a path, not None (NoneType)."),
        (lambda run: charlm.train("mlp", header="maybe"), "header must be True or False or None, not 'maybe' (str)."),
    ],
)
def test_a_wrong_type_is_named(run, call, said):
    with pytest.raises(charlm.CharlmError) as error:
        call(run)
    assert str(error.value) == said


def test_numbers_and_lists_come_in_any_form(run):
    ids = run.encode("emma")
    assert {run.decode(each) for each in (torch.tensor(ids), np.array(ids), iter(ids))} == {"emma"}
    assert run.sample(np.int64(3), temperature=np.float32(0.5), seed="1") == run.sample(3, temperature=0.5, seed=1)
    assert run.seen_in(name for name in ["emma"]) == run.seen_in(["emma"])

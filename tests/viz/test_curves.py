import numpy as np
import pytest

import charlm
from viz.curves import smooth, thin
from viz.loss import references


def test_thinning_keeps_spikes_and_ends():
    values = np.random.default_rng(0).normal(size=200_001)
    values[[777, 123_456]] = 50, -50
    kept = thin(values)
    assert len(kept) <= 602 and {0, 777, 123_456, 200_000} <= set(kept)


def test_smoothing_looks_only_back_and_keeps_the_first_loss():
    values = np.random.default_rng(0).normal(size=400)
    mean = smooth(values, 11)
    assert (mean[0], mean[200], mean[-1]) == pytest.approx((values[0], values[190:201].mean(), values[-11:].mean()))


def test_the_lectures_loss_stands_only_beside_its_corpus():
    record = charlm.open_run("names-wavenet").record
    assert "the lecture" not in references(record)
    on_its_corpus = record.model_copy(update={"data": record.data.model_copy(update={"source": "makemore-names"})})
    assert references(on_its_corpus)["the lecture"] == 1.993

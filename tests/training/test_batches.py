import pytest
import torch

from charlm.config import ModelSettings
from charlm.data.batches import IGNORE, Order, Rows
from charlm.data.corpus import Corpus
from charlm.data.dataset import prepare
from charlm.data.sources import load_corpus

ITEMS = prepare(Corpus("list", "items", "\n".join(f"{'ab' * (n % 9)}{n}" for n in range(60))))
TEXT = prepare(Corpus("text", "text", "".join(f"line {n} of it\n" for n in range(40))))


def rows(dataset, model, block_size=4):
    return Rows(dataset, "train", ModelSettings(model=model, block_size=block_size, norm="none"))


@pytest.mark.parametrize("block_size", [1, 5, 64])
@pytest.mark.parametrize("model", ["mlp", "transformer"])
@pytest.mark.parametrize("dataset", [ITEMS, TEXT])
def test_every_target_is_in_one_row(dataset, model, block_size):
    cut = rows(dataset, model, block_size)
    ids, targets = cut.batch(cut.subset())
    flat = dataset.splits["train"].ids.tolist()
    assert targets[targets != IGNORE].tolist() == flat[1:]
    assert ids[:, -targets.shape[1] :][targets != IGNORE].tolist() == flat[:-1]


def test_windows_are_the_lectures():
    expected = []
    for item in ITEMS.train_text.splitlines():
        window = [0] * 4
        for token in [*ITEMS.tokenizer.encode(item), 0]:
            expected.append(window)
            window = [*window[1:], token]
    cut = rows(ITEMS, "mlp")
    assert cut.batch(cut.subset())[0].tolist() == expected


def test_an_item_that_fits_a_row_is_not_cut():
    cut = rows(ITEMS, "transformer", 20)
    assert (cut.batch(cut.subset())[0][:, 0] == 0).all()


def test_each_epoch_takes_every_row_once_and_follows_from_the_step():
    cut = rows(ITEMS, "mlp")
    order = Order(cut, 7, replacement=False, seed=3)
    drawn = torch.cat([order(step)[0] for step in range(1500)])
    for epoch in drawn[: len(drawn) // cut.count * cut.count].view(-1, cut.count):
        assert sorted(epoch.tolist()) == list(range(cut.count))
    assert torch.equal(Order(cut, 7, False, 3)(900)[0], drawn[6300:6307])
    assert not torch.equal(Order(cut, 7, False, 4)(900)[0], drawn[6300:6307])


@pytest.mark.parametrize("replacement", [False, True])
def test_training_rows_of_running_text_start_anywhere(replacement):
    cut = rows(TEXT, "transformer", 8)
    picks = Order(cut, 4000, replacement, seed=0)(0)
    ids, targets = cut.batch(*picks)
    assert set(picks[1].tolist()) == set(range(8))
    assert all(TEXT.tokenizer.decode(row) in "\n" + TEXT.train_text for row in ids[:200].tolist())
    assert (targets[:, 0] == ids[:, 1]).all()


@pytest.mark.parametrize("data", ["names", "python-docs"])
def test_all_models_are_measured_on_nearly_the_same_subset(data):
    dataset = prepare(load_corpus(data))
    windows, sequences = rows(dataset, "mlp"), rows(dataset, "transformer", 32)
    of_windows = set(windows.subset(2560).tolist())
    of_sequences = {at for row in sequences.subset(2560) for at in range(*sequences.edges[row : row + 2].tolist())}
    assert len(of_windows) == 2560 and 2400 < len(of_sequences) <= 2560
    assert len(of_windows & of_sequences) > 2100

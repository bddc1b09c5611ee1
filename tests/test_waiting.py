import pytest

from charlm import waiting


def work(fails=False):
    for share in (0, 0.5):
        waiting.report("Working", share)
    if fails:
        raise ValueError
    waiting.report("", 1)


def test_only_long_work_gets_a_bar_and_several_pieces_share_one(monkeypatch):
    shares = []
    monkeypatch.setattr(waiting, "PATIENCE_SECONDS", 1000)
    with waiting.watched(lambda _, share: shares.append(share)):
        work()
        assert not shares
        monkeypatch.setattr(waiting, "PATIENCE_SECONDS", 0)
        monkeypatch.setattr(waiting, "REDRAW_SECONDS", 0)
        waiting.each(work, [False, False])
    assert shares == [0.25, 0.5, 0.75, 1]
    with pytest.raises(ValueError), waiting.watched(lambda _, share: shares.append(share)):
        work(fails=True)
    assert shares[4:] == [0.5, 1]

import pytest

from charlm import waiting
from charlm.data.sources import load_corpus
from charlm.runs import commands
from charlm.runs.loop import execute
from charlm.runs.planning import create, plan
from pages.train import figures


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


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(waiting, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(waiting, "REDRAW_SECONDS", 0)


def test_a_loop_reports_its_pieces_unless_there_is_only_one(impatient):
    heard = []
    with waiting.watched(lambda *told: heard.append(told)):
        assert list(waiting.along("One", "a")) == ["a"]
        assert list(waiting.along("Four", "abcd")) == list("abcd")
    assert heard == [("Four", 0.25), ("Four", 0.5), ("Four", 0.75), ("", 1)]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("eval made", "Measuring the loss"),
        ("score made " + "emma" * 3000, "Scoring the text"),
        ("sample made -n 300", "Writing"),
        ("train bigram --set tokenizer=bpe --set bpe_size=317 --set steps=1", "Learning tokens"),  # in no cache
    ],
    ids=lambda value: value.split()[0],
)
def test_long_commands_say_how_far_they_are(impatient, tiny, cli, monkeypatch, line, words):
    tiny("mlp", name="made")
    heard = []
    monkeypatch.setattr("charlm.cli.progress_bar", lambda: waiting.watched(lambda *told: heard.append(told)))
    cli(line)
    shares = [share for said, share in heard if said == words]
    assert shares == sorted(shares) and 0 < shares[-1] < 1 and heard[-1][1] == 1


def test_only_the_final_loss_is_reported_through_the_runs_folder(impatient):
    run = create(plan("mlp", load_corpus("names"), {"steps": 20, "keep": "last"}, "cpu"))
    (run.folder / ".measured").write_text("0.5")  # left by a process that was killed
    commands.forget_ending(run.folder)
    in_training, shown = set(), set()

    def look(*_):
        shown.add(figures.of_run(run, "running", run.history(), on_stage=False))

    with waiting.watched(look):
        execute(run, lambda *_: in_training.add(commands.share_measured(run.folder)))
    assert in_training == {None}
    assert len([html for html in shown if "measuring the val loss" in html and "time left" not in html]) > 1
    assert not (run.folder / ".measured").exists()

import pytest

from charlm.errors import CharlmError
from charlm.talks import steps
from charlm.talks.slides import Slide, Step

WALK = Slide(
    title="T",
    note="first",
    page="flow",
    params={"run": "latest", "text": "emma", "step": "0"},
    steps=[
        Step(params={"part": "a"}, note="second"),
        Step(press="play"),
        Step(params={"part": None, "other": "7"}),
    ],
)


def test_each_moment_is_the_whole_view_with_the_last_note():
    assert [(moment.params.get("part"), moment.note, moment.press) for moment in WALK.moments] == [
        (None, "first", None),
        ("a", "second", None),
        ("a", "second", "play"),
        (None, "second", None),
    ]
    assert WALK.with_runs({"7": "8"}).moments[-1].params == WALK.params | {"other": "8"}


def test_what_the_speaker_typed_outlasts_a_step_but_not_taking_back_a_play():
    typed = WALK.params | {"text": "zoe"}
    assert steps.carried(WALK, typed, 0, 1) == typed | {"part": "a"}
    assert steps.carried(WALK, typed | {"part": "a"}, 1, 0) == typed
    assert steps.carried(WALK, typed, 0, 3) == typed | {"other": "7"}
    assert steps.carried(WALK, typed | {"step": "99"}, 2, 1) == WALK.params | {"part": "a"}


def test_a_step_records_what_changed_but_not_which_run_was_the_latest():
    view = {"run": "123", "text": "zoe", "step": "0"}
    assert steps.recorded(WALK, view) == Step(params={"text": "zoe", "other": None})
    assert steps.recorded(WALK, WALK.moments[-1].params, "sound", 2) == Step(press="sound", sound=2)
    with pytest.raises(CharlmError, match="Change it"):
        steps.recorded(WALK, WALK.moments[-1].params)
    with pytest.raises(CharlmError, match="other data"):
        steps.recorded(WALK, view | {"data": "sort"})

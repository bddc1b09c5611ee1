import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from charlm.errors import CharlmError
from charlm.talks import slides, store
from charlm.talks.slides import Slide, Talk


def slide(title, **params):
    return Slide(id=title, title=title, page="softmax", params=params)


def order(talk_id):
    return "".join(slide.title for slide in store.load(talk_id).slides)


def test_slides_are_added_moved_edited_removed_and_put_back():
    assert [store.add_slide(store.FIRST, slide(title)) for title in "abc"] == [1, 2, 3]
    store.move_slide(store.FIRST, "c", -1)
    store.move_slide(store.FIRST, "a", -1)
    store.edit_slide(store.FIRST, "b", title="é")
    assert order(store.FIRST) == "acé"
    removed = store.remove_slide(store.FIRST, "c")
    with pytest.raises(CharlmError, match="deleted"):
        store.edit_slide(store.FIRST, "c", note="from another tab")
    store.add_slide(store.FIRST, *removed)
    assert order(store.FIRST) == "acé"


def test_edits_at_the_same_time_lose_nothing():
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda title: store.add_slide(store.FIRST, slide(title)), "abcdefgh"))
    assert sorted(order(store.FIRST)) == list("abcdefgh")


def test_the_slides_that_use_a_run_are_named():
    store.create(Talk(title="T", slides=[slide("a", run="12"), slide("b", run="123"), slide("c", runs="7,12")]))
    assert store.slides_using("12") == ["T, slide 1: a", "T, slide 3: c"]


def test_a_damaged_talk_is_reported_and_never_overwritten(workspace):
    good = store.create(Talk(title="T"))
    (workspace / "talks" / "mine.json").write_text('{"title": ')
    with pytest.raises(CharlmError, match=r"mine\.json is not a readable talk"):
        store.add_slide(store.FIRST, slide("a"))
    assert (workspace / "talks" / "mine.json").read_text() == '{"title": '
    assert list(store.readable_talks()) == [good]


@pytest.mark.parametrize(("talk_id", "said"), [("../x", "not the id"), ("built-in", "copy"), ("gone", "no longer")])
def test_only_the_users_own_talks_can_be_changed(talk_id, said):
    with pytest.raises(CharlmError, match=said):
        store.retitle(talk_id, "x")


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"format": 3}, "newer charlm"),
        ({"slides": [{"title": "a", "page": "../app"}]}, "slides.0.page"),
        ({"slides": [{"title": "a", "page": "train"}] * 201}, "at most 200"),
        ({"slides": [{"id": "a", "title": "a", "page": "train"}] * 2}, "same id"),
    ],
)
def test_a_bad_file_is_refused_by_cause(fields, said):
    with pytest.raises(CharlmError, match=said):
        slides.parse(json.dumps({"title": "T"} | fields).encode(), "talk.json")

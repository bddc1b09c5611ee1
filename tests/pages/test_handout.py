"""Recording a talk, and what its file holds. tests/browser/test_handout.py opens one."""

import base64
import html
import json
import re
import zlib
from tempfile import TemporaryDirectory

import numpy as np
import pytest
import soundfile

import charlm
from charlm.own import files
from charlm.runs import store as runs
from charlm.runs import worker
from charlm.talks import store
from charlm.talks.slides import Slide, Step, Talk
from pages.talk.handout import recorder
from pages.talk.handout.dialog import contents
from pages.talk.handout.document import document
from tests.pages.driving import figure, open_page
from viz.export import array


@pytest.fixture(autouse=True)
def few_stops(monkeypatch):
    monkeypatch.setattr(recorder, "SCENES_A_SLIDE", 3)
    worker.abstain()


def record(*slides):
    with TemporaryDirectory() as scratch:
        return list(recorder.Recorder(store.create(Talk(title="T", slides=list(slides))), scratch).slides())


def slide(page, controls=(), steps=(), /, **params):
    return Slide(title=page, page=page, params=params, controls=list(controls), steps=list(steps))


def drawn(recorded, scene, key):
    [part] = re.findall(f'data-key="chart-{key}" data-part="(\\w+)"', scene)
    return json.loads(zlib.decompress(base64.b64decode(recorded.parts[part])))["figure"]


def words(scene):
    return re.sub("<[^>]*>", "", scene)


def test_each_stop_of_a_slider_has_what_the_page_draws_there():
    view = {"tab": "score", "run": "names-bigram", "text": "emma"}
    [recorded] = record(slide("sample", ["step", "text"], **view, step="1"))
    [shot] = recorded.shots
    stops, snapshots = shot.film.slider["values"], runs.open_run("names-bigram").snapshots
    assert stops == [str(snapshots[i]) for i in (0, 1, 4, 9)] and shot.film.slider["index"] == 1
    for step, scene in zip(stops, shot.scenes, strict=True):
        app = open_page("sample", **view, step=step)
        assert drawn(recorded, scene, "loss") == figure(app, "loss")
        assert next(each.proto.body for each in app.get("html") if 'class="stats' in each.proto.body) in scene
        assert '<dd class="typed">emma</dd>' in scene


def test_a_slider_that_was_played_stays_at_its_end_until_a_step_moves_it():
    steps = [Step(press="play"), Step(note="Now"), Step(params={"head_size": "4"})]
    [recorded] = record(slide("softmax", ["head_size"], steps, tab="head-size", head_size="2"))
    at = [shot.film.slider["values"][shot.film.slider["index"]] for shot in recorded.shots]
    assert at == ["2", "2", "512", "4"]
    assert ["Now" in shot.heading for shot in recorded.shots] == [False, False, True, True]


def test_a_live_training_is_replayed_and_the_workspace_stays_as_it_was(tiny, workspace):
    own = tiny("bigram", steps=30)
    params = {"preset": "bigram", "steps": "30", "batch_size": "8"}
    same = Slide(title="Live", page="train", params=params, steps=[Step(press="train")])
    before = {file: file.read_bytes() for file in (workspace / "runs").rglob("*") if file.is_file()}
    short, long = (slide("train", preset="bigram", data="sort", steps=steps) for steps in ("7", "200000"))
    mine, example, stand_in, none = record(same, slide("train", preset="gru", lr="0.5"), short, long)
    assert before == {file: file.read_bytes() for file in (workspace / "runs").rglob("*") if file.is_file()}

    untrained, replay = mine.shots
    assert "untrained" in untrained.scenes[0] and replay.press == "train"
    for step, scene in zip(replay.film.slider["values"], replay.scenes, strict=True):
        assert f"{step} / 30" in scene
        assert array(drawn(mine, scene, "loss")["data"][0]["y"]) == pytest.approx(own.history().loss[: int(step)])
    assert [f"{own.val_loss:.3f}" in scene for scene in replay.scenes] == [False, False, True]
    assert mine.own == [f"The run “{own.name}”: its pictures, losses or samples"]

    for scene in example.shots[0].scenes:
        assert "names-gru (example)" in scene and "a recording of a similar training" in scene
    assert "7 / 7" in stand_in.shots[0].scenes[-1] and not stand_in.problems
    assert not example.own and "no recording" in none.problems[0]


def test_it_lists_the_users_data_even_where_no_slide_names_it(tiny, tmp_path):
    public = slide("sample", run="names-bigram")
    (diary := tmp_path / "diary.txt").write_text("\n".join(f"secret{n}" for n in range(300)))
    run = tiny("bigram", diary)
    assert contents(record(public))[-1].endswith("but none of your own runs or corpora.")
    assert contents(record(public, slide("sample", run="latest"), slide("compare", tab="runs")))[1:] == [
        "• The corpus “diary.txt”: excerpts, or samples that can quote it (slide 2)",
        f"• The run “{run.name}”: its pictures, losses or samples (slides 2, 3)",
    ]


def test_a_hand_in_has_the_code_that_the_run_was_trained_with(tmp_path):
    files.new(file := tmp_path / "mine.py")
    file.write_text(source := file.read_text() + "# 1 < 2 </script>\n")
    run = charlm.train(file, "names", device="cpu", steps=2, batch_size=4)
    file.write_text("changed")
    [recorded] = record(slide("shapes", model="run", run=run.id, code="true"))
    assert "The code in “mine.py”" in recorded.own
    assert html.unescape(words(recorded.shots[0].scenes[0])).endswith(source)


def test_the_users_recordings_and_their_waveforms_go_in_only_if_asked(tiny, tmp_path):
    soundfile.write(voice := tmp_path / "voice.wav", np.sin(np.arange(80_000) / 5) / 2, 8000)
    run = tiny("wavenet-audio", voice, steps=1, batch_size=1)
    private, public = recorded = record(slide("data", data=run.data.hash), slide("data", data="notes"))
    assert (private.own_sound, public.own_sound) == (True, False)
    assert any(zlib.decompress(base64.b64decode(part)).startswith(b"data:audio/wav") for part in private.parts.values())
    without, whole = document("T", recorded).decode(), document("T", recorded, own_sound=True).decode()
    assert all(part in whole and part not in without for part in private.parts.values())
    assert all(part in without for part in public.parts.values())


def test_speaker_notes_go_in_only_if_asked():
    recorded = record(Slide(title="Title", page="text", body="Body", speaker_notes="Whisper"))
    assert b"Whisper" not in document("T", recorded) and b"Whisper" in document("T", recorded, speaker_notes=True)


def test_the_apps_links_and_its_address_stay_out():
    file = document("T", record(slide("softmax", scale="8"))).decode()
    assert "chart-scale" in file and "data-view" not in file and 'href=\\"/' not in file

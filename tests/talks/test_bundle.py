import io
import zipfile

import pytest

import charlm
from charlm.errors import CharlmError
from charlm.experiments import store as experiments
from charlm.experiments import sweeps
from charlm.runs import store as runs
from charlm.talks import bundle, store
from charlm.talks.shown import own_experiments
from charlm.talks.slides import Slide, Step, Talk
from tests.corpora import read_corpus


def talk_of(*run_ids):
    return Talk(title="T", slides=[Slide(title="s", page="shapes", params={"run": run_id}) for run_id in run_ids])


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file


def members_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture
def move(monkeypatch, tmp_path):
    return lambda: monkeypatch.setenv("CHARLM_HOME", str(tmp_path / "another computer"))


def test_a_talk_moves_with_just_the_runs_that_it_needs(tiny, move):
    shown, _ = tiny("mlp"), tiny("bigram")
    talk, samples = talk_of(shown.id, "latest", "names-wavenet"), shown.sample(5, seed=1)
    content = bundle.pack(talk)
    move()
    namesake = tiny("mlp", seed=5)
    ids = {bundle.unpack(io.BytesIO(content), "t.zip") for _ in range(2)}
    talk.slides[0] = talk.slides[0].model_copy(update={"names": {shown.id: shown.name}})
    assert [store.load(talk_id) for talk_id in ids] == [talk, talk]
    assert {run.id for run in runs.list_runs()} == {shown.id, namesake.id}
    assert charlm.open_run(shown.id).sample(5, seed=1) == samples


def test_text_notes_and_a_run_that_only_a_step_shows_move_too(tiny, move):
    run = tiny("bigram")
    text = Slide(title="t", page="text", body="$x$", image="data:image/jpeg;base64,/9j/AA==", speaker_notes="Slowly")
    stepped = Slide(
        title="s", page="sample", steps=[Step(params={"run": run.id, "seed": None}, press="play", note="n")]
    )
    talk = Talk(title="T", slides=[text, stepped])
    assert "• The speaker notes" in bundle.contents(talk)
    content = bundle.pack(talk)
    move()
    opened = store.load(bundle.unpack(io.BytesIO(content), "t.zip")).slides
    assert (opened[0], opened[1].steps, [each.id for each in runs.list_runs()]) == (text, stepped.steps, [run.id])


@pytest.mark.parametrize("asked", [False, True])
def test_the_users_corpus_goes_in_only_when_asked_and_its_path_never(tiny, move, tmp_path, asked):
    (tmp_path / "pets.txt").write_text("\n".join(f"secret{i}" for i in range(300)))
    run = tiny("bigram", tmp_path / "pets.txt")
    content = bundle.pack(talk_of(run.id), asked)
    outer = members_of(content)
    everything = b"".join([*outer.values(), *members_of(outer[f"runs/{run.id}.zip"]).values()])
    assert (b"secret298\\nsecret299" in everything) == asked == (b"whole" in outer["contents.txt"])
    assert tmp_path.name.encode() not in everything
    move()
    bundle.unpack(io.BytesIO(content), "t.zip")
    assert (charlm.open_run(run.id).corpus() is not None) == asked
    assert ("• The corpus pets.txt, which is not on this computer" in bundle.contents(talk_of(run.id), True)) != asked


def test_a_corpus_that_only_a_slide_names_travels_or_is_named_as_left_out(move):
    pets = read_corpus("\n".join(f"pet{i}" for i in range(40)).encode(), "pets.txt")
    store.add_slide(store.FIRST, Slide(title="s", page="data", params={"data": pets.hash[:12]}), corpus=pets)
    without, whole = (bundle.pack(store.load(store.FIRST), asked) for asked in (False, True))
    assert members_of(without)["contents.txt"].decode().endswith("It leaves out:\n• The corpus pets.txt")
    assert b"pet39" not in b"".join(members_of(without).values())
    move()
    talk = store.load(bundle.unpack(io.BytesIO(without), "t.zip"))
    with pytest.raises(CharlmError, match=r"came without its data, pets\.txt"):
        store.open_corpus(pets.hash[:12])
    assert bundle.contents(talk, True)[-1] == "• pets.txt (slide 1), which is not on this computer"
    bundle.unpack(io.BytesIO(whole), "t.zip")
    assert store.open_corpus(pets.hash[:12]) == pets


def test_a_sweep_travels_with_its_runs_and_opening_it_again_adds_their_corpus(move):
    pets = read_corpus("\n".join(f"pet{i}" for i in range(40)).encode(), "pets.txt")
    sweep, cells = sweeps.sweep("bigram", pets, {"lr": ["0.1", "0.3"]}, 1, {"steps": 3}, "cpu").create()
    losses = [charlm.resume(cell).val_loss for cell in cells]
    talk = Talk(title="T", slides=[Slide(title="s", page="compare", params={"tab": "sweeps", "sweep": sweep.id})])
    without, whole = bundle.pack(talk), bundle.pack(talk, True)
    move()
    for content, has_corpus in ((without, False), (whole, True)):
        bundle.unpack(io.BytesIO(content), "t.zip")
        [arrived] = own_experiments()
        assert [cell.loss for cell in experiments.measured(arrived).cells] == losses
        assert [run.corpus() is not None for run in runs.list_runs(cells=True)] == [has_corpus] * 2
        assert runs.list_runs() == []  # cells stay out of the lists


def test_a_deleted_run_is_named_as_left_out(tiny):
    run = tiny("bigram", name="gone")
    for slide in talk_of(run.id, run.id).slides:
        store.add_slide(store.FIRST, slide)
    runs.delete(run)
    assert bundle.contents(store.load(store.FIRST))[-1] == "• gone (slides 1, 2), which is not on this computer"


@pytest.mark.parametrize("member", [f"corpora/{'0' * 64}.json", "experiments/a.json"])
def test_a_damaged_corpus_or_experiment_adds_nothing(member):
    with pytest.raises(CharlmError, match="not a whole charlm talk"):
        bundle.unpack(zipped(members_of(bundle.pack(talk_of("latest"))) | {member: "{}"}), "t.zip")
    assert not store.own_talks()


def test_a_damaged_run_leaves_nothing_behind(tiny, move):
    members = members_of(bundle.pack(talk_of(tiny("bigram").id)))
    move()
    with pytest.raises(CharlmError):
        bundle.unpack(zipped(members | {"runs/bad.zip": zipped({"run.json": "{}"}).getvalue()}), "t.zip")
    assert not runs.list_runs() and not store.own_talks()


@pytest.mark.parametrize("file", [io.BytesIO(b""), io.BytesIO(b"PK\x03\x04 cut off"), zipped({"run.json": "{}"})])
def test_another_kind_of_file_is_refused(file):
    with pytest.raises(CharlmError, match=r"t\.zip is not a whole charlm talk"):
        bundle.unpack(file, "t.zip")


def test_a_file_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(bundle, "MAX_BYTES", 1000)
    with pytest.raises(CharlmError, match="the limit"):
        bundle.unpack(zipped({"talk.json": " " * 1001}), "t.zip")


def test_oversized_slides_are_refused_before_they_are_parsed(monkeypatch):
    monkeypatch.setattr(bundle, "MAX_TALK_BYTES", 10)
    with pytest.raises(CharlmError, match=r"talk\.json takes .* more than the limit"):
        bundle.unpack(io.BytesIO(bundle.pack(Talk(title="A title"))), "long.zip")

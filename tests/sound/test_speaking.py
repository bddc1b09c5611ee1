import math
import wave

import numpy as np
import pytest
import torch

import charlm
from charlm.data.audio import alignment
from charlm.data.audio.corpus import Clip, Sounds, wav
from charlm.data.audio.dataset import prepare_sound
from charlm.data.batches import Rows
from charlm.experiments import sweeps
from charlm.models import conditions
from charlm.runs import reproduce
from charlm.runs.finetuning import plan_finetune
from charlm.runs.foreground import resume
from charlm.runs.planning import create, plan
from viz.ui import speaking

PITCHES = {"low": 400, "High": 1600}
TINY = {"n_embd": 12, "n_hidden": 12, "n_layer": 2, "block_size": 64, "batch_size": 8, "levels": 32}


def tone(pitch, take, length=300):
    """Only the label tells what will come out of the silence at its start."""
    time = (np.arange(length) - 16).clip(0) / 8000
    return np.sin(2 * np.pi * pitch * time) * (1 - take * time / 5)


def tones(*speakers):
    voices = [(speaker,) for speaker in speakers] or [()]
    takes = [(voice, word, take) for voice in voices for word in PITCHES for take in range(10)]
    return Sounds.of("tones", [Clip(tone(PITCHES[word], take), (*voice, word)) for voice, word, take in takes])


def trained(corpus, steps=2, **changes):
    return resume(create(plan("wavenet-audio", corpus, TINY | {"steps": steps} | changes, "cpu")))


def pitch(speech):
    return np.abs(np.fft.rfft(speech.samples, 8000))[100:].argmax() + 100


def test_it_learns_to_say_what_it_is_asked():
    run = trained(tones(), steps=150)
    assert run.val_loss < run.data.bigram_loss - 0.5
    for speech in run.speak(n=3, seed=0):
        assert len(speech.ids) == 300
        assert pitch(speech) == pytest.approx(PITCHES[speech.labels[0]], rel=0.1)


def test_a_context_stack_is_measured_on_the_same_samples():
    assert trained(tones(), context_stack=True).evaluate()[1] == 600


def test_the_loss_is_that_of_one_pass_over_the_whole_split():
    run = trained(tones(), steps=10)
    split = run.dataset().splits["val"]
    logits = run.model()(torch.from_numpy(split.inputs[:-1])[None])[0]
    whole = torch.nn.functional.cross_entropy(logits, torch.from_numpy(split.ids[1:]).long())
    assert run.evaluate() == (pytest.approx(whole.item(), abs=2e-3), 600)
    assert run.bits_per_character(run.val_loss) == pytest.approx(run.val_loss / math.log(2))


@pytest.mark.parametrize("context_stack", [False, True])
def test_the_probabilities_of_a_moment_are_those_that_it_was_drawn_from(context_stack):
    run = trained(tones(), steps=10, context_stack=context_stack)
    (speech,) = run.speak("low", temperature=0)
    for at in (0, 1, 150, 299):
        assert run.heard(speech, at).argmax() == speech.ids[at]


def test_a_clip_follows_from_the_seed_and_its_place_alone():
    run = trained(tones())
    alone, together = run.speak("low", seed=1)[0], run.speak(["low", "high"], seed=1)[0]
    assert (alone.ids == together.ids).all()
    assert (alone.ids != run.speak("low", seed=2)[0].ids).any()


def test_labels_choose_words_and_voices():
    run = trained(tones("ann", "bo"))

    def said(*labels):
        return [speech.labels for speech in run.speak(labels, seconds=0.01)]

    assert said() == [("ann", "low"), ("ann", "High")]
    assert said("HIGH", "bo", "low") == [("bo", "High"), ("bo", "low")]
    assert said(("bo", "low")) == [("bo", "low")]
    with pytest.raises(charlm.CharlmError, match=r"no label 'middle', only 'ann', 'bo', 'low', 'High'"):
        said("middle")
    with pytest.raises(charlm.CharlmError, match="no clip labelled 'bo', '7'"):
        said(("bo", 7))
    with pytest.raises(charlm.CharlmError, match="other levels or labels"):
        run.heard(charlm.open_run("notes").speak("C4", seconds=0.01)[0], at=9)


def test_a_recording_without_labels_trains_like_running_text():
    run = trained(Sounds.of("long", [Clip(tone(440, 0, 4000))]))
    assert run.data.splits == {"train": 3600, "val": 400, "test": 0}
    assert not run.settings.global_conditioning
    assert [len(speech.ids) for speech in run.speak(seconds=0.05)] == [400]


def test_copies_of_a_take_stay_on_one_side():
    corpus = Sounds.of("twice", tones().clips * 2)
    train, val = ({clip.pcm.tobytes() for clip in prepare_sound(corpus).splits[s].clips} for s in ("train", "val"))
    assert (len(train), len(val), train & val) == (18, 2, set())


def test_takes_are_aligned_by_what_is_said_and_not_by_the_clock():
    changes = (1400, 2300, 3300)
    takes = [Clip(np.r_[tone(400, 0, at), tone(1600, 0, 4700 - at)]) for at in changes]
    found = alignment.progress(takes[:2], takes[2:])
    before, after = ([each[at // 100 + side] for at, each in zip(changes, found, strict=True)] for side in (-3, 3))
    assert max(before) < min(after)
    assert all(each[0] == 0 and each[-1] == 1 and (np.diff(each) >= 0).all() for each in found)
    assert np.array_equal(alignment.progress(takes[:2]), found[:2])


def test_the_command_writes_wav_files_and_replaces_none(cli, tmp_path):
    trained(tones())
    line = f"sample latest --label low --seconds 0.02 --wav {tmp_path / 'out'} --json"
    first, second = (cli(line)["samples"][0] for _ in range(2))
    assert first["labels"] == ["low"]
    assert first["path"] != second["path"]
    with wave.open(first["path"]) as file:
        assert (file.getframerate(), file.getnchannels(), file.getnframes()) == (8000, 1, 160)
    assert "--wav FOLDER" in cli("sample latest", 2)
    assert "not a file's name" in cli(f"sample latest --wav {tmp_path}/low.wav", 2)
    assert "seconds must be" in cli(f"sample latest --seconds 999 --wav {tmp_path}", 2)
    assert "cannot score a text" in cli("score latest hello", 2)
    with pytest.raises(charlm.CharlmError, match="cannot score a text"):
        charlm.open_run("latest").score("1 2 3")
    assert "writes text" in cli(f"sample names-bigram --wav {tmp_path}", 2)


def test_sound_and_text_are_not_mixed_up(cli):
    assert "names is text" in cli("train wavenet-audio --data names", 2)
    assert "use the preset wavenet-audio" in cli("train gpt --data notes", 2)


@pytest.mark.parametrize("given", [{"seconds": "long"}, {"n": 1.5}, {"seed": "a"}])
def test_a_wrong_type_is_named(given):
    with pytest.raises(charlm.CharlmError, match=f"{next(iter(given))} must be a (whole )?number"):
        charlm.open_run("notes").speak("C4", **given)


def test_numbers_are_converted_and_a_list_is_no_clip():
    run = charlm.open_run("digits-local")
    clips = run.speak(np.int64(7), seconds="0.01", n=np.int64(2))
    assert [clip.labels for clip in clips] == [("7",)] * 2
    with pytest.raises(charlm.CharlmError, match="one of the clips that speak returns, not list"):
        run.heard(clips, at=0)


def test_all_rows_of_a_split_share_its_inputs():
    planned = plan("wavenet-audio", tones(), TINY, "cpu")
    first, second = (Rows(planned.dataset, "train", planned.settings) for _ in range(2))
    assert first.ids.data_ptr() == second.ids.data_ptr()


def test_the_first_estimate_is_near_the_measured_16_to_20_seconds():
    assert 16 <= plan("wavenet-audio", tones(), {}, "cpu").seconds() <= 20


def test_fine_tuning_takes_some_of_the_labels_in_any_order():
    parent = trained(tones("ann", "bo"), steps=10)
    only_bo = Sounds.of("bo", [clip for clip in parent.corpus().clips if clip.labels[0] == "bo"][::-1])
    child = resume(create(plan_finetune(parent, only_bo, {"steps": 1})))
    assert child.mu_law.names == parent.mu_law.names
    assert conditions.labels(child.dataset().splits["train"].inputs[0]) == (2, 4)  # bo and High, as the parent has them
    assert speaking.stage_words(child) == [("bo", "low"), ("bo", "High")]
    assert child.history().earlier_loss[0] == pytest.approx(parent.val_loss, abs=1e-3)
    with pytest.raises(charlm.CharlmError, match="tones has 'cy', but this model knows only 'ann', 'bo'"):
        plan_finetune(parent, tones("cy"))
    with pytest.raises(charlm.CharlmError, match="needs sound with speakers and words"):
        plan_finetune(parent, tones())


def test_the_command_that_repeats_a_run_on_ones_own_sound_does(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my song.wav").write_bytes(wav(tone(440, 0, 17_000)))
    run = charlm.train("wavenet-audio", "my song.wav", steps=1, device="cpu", **TINY)
    assert cli(reproduce.command(run).removeprefix("charlm") + " --json")["val_loss"] == run.val_loss


def test_conditioning_that_is_asked_for_is_not_dropped_in_silence():
    design = sweeps.sweep(
        "wavenet-audio",
        Sounds.of("long", [Clip(tone(440, 0, 4000))]),
        {"local_conditioning": [False, True]},
        device="cpu",
    )
    assert [bool(planned) for _, planned in design.points] == [True, False]
    assert "needs sound with labels" in design.points[1][0].problem

import io
import zipfile

import numpy as np
import pytest
import soundfile

from charlm.data import store
from charlm.data.audio import pauses, phrases, reading, voice
from charlm.data.audio.corpus import RATE, wav
from charlm.data.audio.dataset import prepare_sound
from charlm.data.audio.summary import describe_sound
from charlm.data.sources import SOURCES, load_corpus
from charlm.errors import CharlmError


def tone(seconds=2.5, pitch=440, rate=RATE):
    return 0.3 * np.sin(2 * np.pi * pitch * np.arange(int(seconds * rate)) / rate)


def write(path, samples=None, rate=RATE, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, tone() if samples is None else samples, rate, **options)
    return path


def pitch(samples):
    return np.abs(np.fft.rfft(samples)).argmax() * RATE / len(samples)


def spoken(times, noise=0.002):
    words = np.tile(np.pad(tone(0.3), RATE // 4), times)
    return words + np.random.default_rng(0).normal(0, noise, len(words))


@pytest.mark.parametrize(
    ("name", "rate", "gains", "subtype"),
    [
        ("a.wav", 44_100, [1, 0.5], "PCM_24"),
        ("a.WAV", 4000, [1], "PCM_U8"),
        ("a.wav", 16_000, [1, -1], "FLOAT"),  # the mean of these is silence
        ("a.flac", 96_000, [0, 0, 1, 0, 0, 0], None),
        ("a.ogg", 22_050, [1], None),
        ("a.mp3", 48_000, [1, 1], None),
    ],
)
def test_any_rate_depth_and_channels_become_the_same_tone(tmp_path, name, rate, gains, subtype):
    corpus = load_corpus(write(tmp_path / name, tone(rate=rate)[:, None] * gains, rate, subtype=subtype))
    [clip] = corpus.clips
    assert (corpus.kind, corpus.notes, clip.labels, len(clip.samples)) == ("sound", (), (), 20_000)
    assert (pitch(clip.samples), np.abs(clip.samples).max()) == pytest.approx((440, 0.9), abs=1e-3)


def test_what_lies_above_4_khz_does_not_fold_back(tmp_path):
    [clip] = load_corpus(write(tmp_path / "a.wav", tone(rate=48_000) + 2 * tone(2.5, 7000, 48_000), 48_000)).clips
    spectrum = np.abs(np.fft.rfft(clip.samples))
    assert spectrum[2500] < spectrum[1100] / 1000  # at 1,000 Hz, and at 440


@pytest.mark.parametrize("suffix", ["wav", "flac", "ogg", "mp3", "aiff"])
def test_a_cut_file_is_read_as_far_as_it_goes(tmp_path, suffix):
    path = write(tmp_path / f"a.{suffix}", np.random.default_rng(0).normal(0, 0.1, 12 * RATE))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    corpus = load_corpus(path)
    assert corpus.notes == (f"Cut short, and read as far as possible: 'a.{suffix}'.",)
    assert 3 < corpus.seconds < 6.1


@pytest.mark.parametrize(
    ("name", "content", "sentence"),
    [
        ("a.wav", wav(np.zeros(3 * RATE)), "a.wav is silent; it stays under -60 dB"),
        ("a.wav", wav(np.full(3 * RATE, 0.2)), "a.wav is silent; it stays under -60 dB"),
        ("a.wav", wav(tone(1)), "too short: it has 1.0 of the 2 seconds"),
        ("a.wav", wav(tone())[:60], "a.wav is cut short"),
        ("a.wav", b"emma\nolivia\n", "a.wav is damaged or not a sound file"),
        ("a.m4a", b"\0\0\0 ftypM4A ", "unreadable in this format; save it as WAV"),
    ],
    ids=["zeros", "offset", "short", "header", "text", "m4a"],
)
def test_a_file_without_usable_sound_gets_a_sentence(tmp_path, name, content, sentence):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(CharlmError, match=sentence):
        load_corpus(tmp_path / name)


def test_samples_that_are_not_numbers_and_a_missing_file(tmp_path):
    with pytest.raises(CharlmError, match="not numbers"):
        load_corpus(write(tmp_path / "a.wav", np.append(tone(), np.nan), subtype="FLOAT"))
    with pytest.raises(CharlmError, match="neither a file"):
        load_corpus(tmp_path / "b.wav")


def test_over_30_minutes_are_refused_by_the_headers_alone(tmp_path, monkeypatch):
    for name in "ab":
        write(tmp_path / "long" / f"{name}.wav", tone(16 * 60, 10, 100), 100)
    monkeypatch.setattr(reading, "_read", None)
    with pytest.raises(CharlmError, match="long is longer than the limit of 30 minutes"):
        load_corpus(tmp_path / "long")


def test_subfolders_are_labels_and_words_lose_their_silence(tmp_path):
    for path in ("anna/2/a.wav", "anna/10/a.wav", "bo/2/a.flac", "bo/2/.hidden.wav"):
        write(tmp_path / "voices" / path, np.pad(tone(1), RATE))
    write(tmp_path / "voices/bo/2/quiet.wav", np.zeros(RATE))
    (tmp_path / "voices/README.md").write_text("About these")
    corpus = load_corpus(tmp_path / "voices")
    assert [clip.labels for clip in corpus.clips] == [("anna", "2"), ("anna", "10"), ("bo", "2")]
    assert [len(clip.samples) / RATE for clip in corpus.clips] == [1.06] * 3
    assert corpus.notes == ("Left out as not sound: 'README.md'.", "Left out as silent: 'bo/2/quiet.wav'.")
    assert load_corpus([tmp_path / "voices/anna", tmp_path / "voices/bo"]).hash == corpus.hash
    store.keep(corpus)
    assert store.kept(corpus.hash) == corpus
    assert np.array_equal(store.kept(corpus.hash).clips[2].samples, corpus.clips[2].samples)


@pytest.mark.parametrize(
    ("paths", "sentence"), [(["a.wav", "yes/a.wav"], "different depths"), (["x/a/b/a.wav", "y/a/b/a.wav"], "too deep")]
)
def test_folders_that_are_no_labels(tmp_path, paths, sentence):
    for path in paths:
        write(tmp_path / "voices" / path)
    with pytest.raises(CharlmError, match=sentence):
        load_corpus(tmp_path / "voices")


def test_folders_in_a_list_can_be_strings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for word in ("yes", "no"):
        write(tmp_path / "voices" / word / "a.wav")
    assert load_corpus(["voices/yes", "voices/no/"]).hash == load_corpus("voices").hash
    with pytest.raises(CharlmError, match="voices/noo is neither a file"):
        load_corpus(["voices/yes", "voices/noo"])
    assert load_corpus(["voices", *(f"word {n}" for n in range(99))]).kind == "items"


def test_a_label_is_its_folders_whole_name(tmp_path):
    for label in ("7:30", "8:30", "a\\b"):
        write(tmp_path / "times" / label / "a.wav")
    assert [clip.labels for clip in load_corpus(tmp_path / "times").clips] == [("7:30",), ("8:30",), ("a\\b",)]


def test_an_option_reads_the_text_beside_the_sound(tmp_path):
    write(tmp_path / "both/a.wav")
    with pytest.raises(CharlmError, match="are for text"):
        load_corpus(tmp_path / "both", kind="text")
    (tmp_path / "both/a.txt").write_text("All that was said. " * 9)
    assert (load_corpus(tmp_path / "both").kind, load_corpus(tmp_path / "both", kind="text").kind) == ("sound", "text")


def test_what_editors_and_phones_leave_beside_recordings_is_left_out(tmp_path):
    write(tmp_path / "voices/yes/1.wav")
    for name in ("yes/1.txt", "yes/1.pkf", "yes/peaks/1.wav.reapeaks", "project.rpp", "memo.m4a"):
        (tmp_path / "voices" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "voices" / name).write_text("yes")
    corpus = load_corpus(tmp_path / "voices")
    assert [clip.labels for clip in corpus.clips] == [("yes",)]
    assert corpus.notes[1] == "Left out as unreadable in this format (save it as WAV, FLAC, OGG or MP3): 'memo.m4a'."


def test_films_do_not_outvote_their_transcripts(tmp_path):
    (tmp_path / "a.mp4").write_bytes(b"\0\0\0 ftypisom")
    with pytest.raises(CharlmError, match="save it as WAV"):
        load_corpus(tmp_path)
    (tmp_path / "a.txt").write_text("All that was said. " * 9)
    assert load_corpus(tmp_path).kind == "text"


def test_a_label_is_as_it_would_be_typed(tmp_path):
    for folder in ("anna/ze\u0301ro", "bo/z\u00e9ro "):
        write(tmp_path / folder / "a.wav")
    assert prepare_sound(load_corpus(tmp_path)).tokenizer.choose(["bo", "z\u00e9ro"]) == [("bo", "z\u00e9ro")]
    assert describe_sound(load_corpus(tmp_path))["words"] == {"z\u00e9ro": 2}


def test_a_word_that_is_repeated_in_one_file_is_cut_into_takes_but_a_phrase_is_not(tmp_path):
    write(tmp_path / "again/a.wav", spoken(5))
    for name in "abc":
        write(tmp_path / f"one two three/{name}.wav", spoken(3))
    corpus = load_corpus(tmp_path)
    assert describe_sound(corpus)["words"] == {"again": 5, "one two three": 3}
    assert corpus.notes == ("Cut into takes at the pauses: 'again/a.wav'.",)


def test_failed_takes_are_left_out_but_a_quiet_one_is_not(tmp_path):
    word = np.pad(tone(0.6) * np.hanning(4800) ** 4, 4000)
    takes = dict.fromkeys("abcdefg", word) | {"quiet": word / 50, "slip": tone(0.03)}
    for name, samples in (takes | {"room": spoken(1)[:2000]}).items():
        write(tmp_path / f"yes/{name}.wav", samples)
    corpus = load_corpus(tmp_path)
    assert len(corpus.clips) == 8
    assert corpus.notes == (
        "Left out as only a faint noise: 'yes/room.wav'.",
        "Left out as far shorter than the other takes: 'yes/slip.wav'.",
    )


def test_a_breath_is_no_take():
    breath = np.pad(np.random.default_rng(0).normal(0, 0.01, RATE // 4), RATE // 4)
    assert len(pauses.takes(np.concatenate([breath, spoken(2, 0), breath, spoken(1, 0)]))) == 3


def test_a_long_recording_is_not_validated_on_the_silence_after_it(tmp_path):
    corpus = load_corpus(write(tmp_path / "a.wav", np.pad(tone(), RATE)))
    assert corpus.seconds == pytest.approx(2.56)


def test_a_word_in_any_script_can_be_recorded_and_saved():
    corpus = voice.with_word(load_corpus("sort"), "नमस्ते", wav(spoken(3)))
    assert zipfile.ZipFile(io.BytesIO(voice.as_zip(corpus))).namelist()[0] == "my voice/नमस्ते/1.wav"


def test_the_notes_have_their_pitches(cli):
    pitches = {clip.labels[0]: pitch(clip.samples) for clip in load_corpus("notes").clips}
    assert [pitches[name] for name in ("C4", "A4", "C5")] == pytest.approx([261.6, 440, 523.3], abs=3)
    assert cli("data notes --json")["words"] == dict.fromkeys(pitches, 30)


def test_the_digits_are_split_as_their_makers_ask(users_downloads):
    if not SOURCES["digits"].available:
        pytest.skip("digits has not been downloaded")
    facts = describe_sound(load_corpus("digits"))
    assert facts["splits"] == {"train": 1_864_441, "val": 201_399, "test": 0}
    assert "Zohar Jackson" in facts["credit"]


def test_a_recording_is_cut_into_its_takes_and_a_click_is_none():
    samples = np.append(spoken(1)[:2000], spoken(4))
    samples[100:140] = 0.9
    assert [len(take) / RATE for take in pauses.takes(samples)] == pytest.approx([0.36] * 4, abs=0.04)


def test_a_voice_grows_by_words_and_can_be_saved_and_read_again(tmp_path):
    corpus = voice.with_word(voice.with_word(load_corpus("sort"), " yes ", wav(spoken(4))), "no", wav(spoken(3)))
    assert describe_sound(corpus)["words"] == {"yes": 4, "no": 3}
    assert describe_sound(voice.without_word(corpus, "yes"))["words"] == {"no": 3}
    zipfile.ZipFile(io.BytesIO(voice.as_zip(corpus))).extractall(tmp_path)
    assert describe_sound(load_corpus(tmp_path / "my voice"))["words"] == {"yes": 4, "no": 3}
    with pytest.raises(CharlmError, match="1 of the 3 takes"):
        voice.with_word(corpus, "maybe", wav(spoken(1)))
    with pytest.raises(CharlmError, match="Type the word"):
        voice.with_word(corpus, "../up", wav(spoken(3)))


def test_a_phrase_finds_its_words_and_pauses():
    phrase = phrases.parse("12-1 NO nothing 10", ["1", "2", "10", "no"], most=9)
    assert (phrase.words, phrase.unknown) == (("1", "2", "1", "no", "10"), ("nothing",))
    samples, middles = phrases.parse("12", ["1", "2"], most=9).joined([np.ones(800), np.ones(1600)])
    assert (len(samples), middles) == (2800, [("1", 0.05), ("2", 0.25)])
    assert phrase.gaps[:3] == (0, phrases.GAP, phrases.PAUSE)

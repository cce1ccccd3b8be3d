import tracemalloc

import numpy as np
import pytest
from helpers import changed, message, write_audio

import isogloss
from isogloss.audio.clip import Clip
from isogloss.audio.decode import read


def scottish(prediction):
    return prediction["dialect"].probabilities["Scottish"]


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [
        ("a.wav", "pcm_s16le", 16_000),
        ("a.wav", "pcm_s24le", 44_100),
        ("a.wav", "pcm_s32le", 48_000),
        ("a.wav", "pcm_f32le", 16_000),
        ("a.wav", "pcm_s16le", 8_000),
        ("a.flac", "flac", 44_100),
        ("a.mp3", "libmp3lame", 44_100),
        ("a.opus", "libopus", 48_000),
        ("a.m4a", "aac", 44_100),
        ("video.mp4", "aac", 48_000),
    ],
)
def test_every_format_and_rate_gives_the_same_answer(model, speech, tmp_path, name, codec, rate):
    path = write_audio(tmp_path / name, speech, codec=codec, rate=rate, video="video" in name)
    heard, original = model.predict(path), model.predict(speech, 16_000)
    assert heard["dialect"].label == "Scottish"
    assert scottish(heard) == pytest.approx(scottish(original), abs=0.08)
    assert len(read(Clip(path))) / 16_000 == pytest.approx(6, abs=0.06)


@pytest.mark.parametrize("right", [-1, 0], ids=["inverted", "dead"])
def test_speech_survives_the_mix_to_mono(speech, tmp_path, right):
    path = write_audio(tmp_path / "a.wav", speech, right * speech)
    np.testing.assert_allclose(np.abs(read(Clip(path))), np.abs(speech), atol=1e-4)


def test_a_channel_picks_one_side_of_a_call(model, speech, tmp_path):
    path = write_audio(tmp_path / "call.wav", 0 * speech, speech)
    assert [model.predict(path, channel=side).status for side in (0, "right")] == [
        "no-speech",
        "ok",
    ]
    assert "no channel 2" in model.predict(path, channel=2).message
    (tmp_path / "calls.csv").write_text("path,speaker,channel\ncall.wav,a,left\ncall.wav,b,1\n")
    answers = model.predict_speakers(isogloss.read_corpus(tmp_path / "calls.csv"))
    assert [answer.status for answer in answers] == ["no-speech", "ok"]


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.wav", "pcm_s16le"), ("a.flac", "flac"), ("a.mp3", "libmp3lame"), ("a.opus", "libopus")],
)
def test_a_span_is_that_part_of_the_whole(speech, tmp_path, name, codec):
    path = write_audio(tmp_path / name, speech, codec=codec, rate=48_000)
    part, whole = read(Clip(path, 3.5, 4.5)), read(Clip(path))[56_000:72_000]
    assert np.corrcoef(part, whole)[0, 1] > 0.95


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.wav", "pcm_s16le"),
        ("a.flac", "flac"),
        ("a.mp3", "libmp3lame"),
        ("a.opus", "libopus"),
        ("a.m4a", "aac"),
    ],
)
def test_a_cut_off_file_is_an_error(model, speech, tmp_path, name, codec):
    path = write_audio(tmp_path / name, speech, codec=codec, rate=48_000)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * 0.6)])
    prediction = model.predict(path)
    assert prediction.status == "error"
    assert "cut off" in prediction.message


def test_bad_clips_are_named_and_counted(training, speech, tmp_path):
    bad = [write_audio(tmp_path / f"{ms}ms.wav", speech[8000:][: 16 * ms]) for ms in (0, 10, 200)]
    bad += [tmp_path / name for name in ("cut.wav", "text.wav", "missing.wav")]
    bad[3].write_bytes(write_audio(bad[3], speech).read_bytes()[:50_000])
    bad[4].write_text("not audio")
    paths = list(training.table["path"])
    paths[:24:4] = map(str, bad)

    card = isogloss.train(changed(training, path=paths), targets="dialect").card
    assert (card.left_out, card.clips) == (6, len(training) - 6)
    assert all(path.name in message(card.findings, "too-short") for path in bad[:3])
    assert all(path.name in message(card.findings, "unreadable") for path in bad[3:])


def test_a_speakers_very_short_clips_are_pooled(model, speech, tmp_path):
    write_audio(tmp_path / "a.wav", speech)
    rows = "".join(f"a.wav,s,{at / 5},{at / 5 + 0.2:.1f}\n" for at in range(30))
    (tmp_path / "scraps.csv").write_text("path,speaker,start,end\n" + rows)
    corpus = isogloss.read_corpus(tmp_path / "scraps.csv")
    assert model.predict_speakers(corpus)[0].speech_s > 3


def test_a_playlist_opens_no_other_file(model, speech, tmp_path):
    write_audio(tmp_path / "secret.wav", speech)
    (tmp_path / "list.wav").write_text("ffconcat version 1.0\nfile secret.wav\n")
    assert model.predict(tmp_path / "list.wav").status == "error"


def test_memory_does_not_grow_with_a_recordings_length(model, speech, tmp_path):
    peaks = []
    for minutes in (3, 9):
        path = write_audio(tmp_path / f"{minutes}.wav", np.tile(speech, 10 * minutes))
        tracemalloc.start()
        assert model.predict(path).speech_s > 50 * minutes
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 10e6  # the 6 minutes more would take 23 MB


def test_a_tag_in_a_windows_code_page_does_not_stop_the_reading(speech, tmp_path):
    path = write_audio(tmp_path / "a.wav", speech)
    content = path.read_bytes()
    assert b"Lavf" in content  # the writer's name, in the file's one tag
    path.write_bytes(content.replace(b"Lavf", "Gräz".encode("cp1252"), 1))
    np.testing.assert_allclose(read(Clip(path)), speech, atol=1e-4)

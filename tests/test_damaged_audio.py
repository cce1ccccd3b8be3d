import av
import numpy as np
import pandas as pd
import pytest
from helpers import message, write_audio

import isogloss
from isogloss.audio.clip import Clip
from isogloss.audio.decode import read


def checked(path):
    """Its seconds, and all that `check` says of them."""
    found = isogloss.check(pd.DataFrame({"path": [path], "speaker": "a", "dialect": "x"}))
    said = message(found.findings, "flawed-audio") + message(found.findings, "unreadable")
    return found.hours * 3600, said


@pytest.mark.parametrize("stated", [0, 32_000])
def test_a_stale_header_loses_nothing(speech, tmp_path, stated):
    content = bytearray(write_audio(tmp_path / "a.wav", speech).read_bytes())
    at = content.find(b"data") + 4
    content[4:8], content[at : at + 4] = (n.to_bytes(4, "little") for n in (at + stated, stated))
    (tmp_path / "a.wav").write_bytes(content)
    seconds, said = checked(tmp_path / "a.wav")
    assert seconds == pytest.approx(6, abs=0.01)
    assert "header" in said


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mka", "flac"), ("a.caf", "pcm_s16le"), ("a.w64", "pcm_s16le"), ("a.mpg", "mp2")],
)
def test_a_cut_off_file_of_any_container_is_named(speech, tmp_path, name, codec):
    path = write_audio(tmp_path / name, speech, codec=codec, rate=44_100)
    assert checked(path)[1] == ""
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 5 // 9])
    assert "cut off" in checked(path)[1]


@pytest.mark.parametrize("harm", ["stray", "padded", "joined"])
def test_an_mp3_outlasts_a_bad_packet(speech, tmp_path, harm):
    one = write_audio(tmp_path / "a.mp3", speech, codec="mp3").read_bytes()
    other = write_audio(tmp_path / "b.mp3", speech, speech, codec="mp3", rate=8000).read_bytes()
    harmed = {
        "stray": one[:5000] + bytes(range(77)) + one[5000:],
        "padded": one + bytes(4000),
        "joined": one + other,
    }
    (tmp_path / "a.mp3").write_bytes(harmed[harm])
    seconds, said = checked(tmp_path / "a.mp3")
    assert seconds == pytest.approx(12 if harm == "joined" else 6, abs=0.3)
    assert "could not be decoded" in said


def test_a_late_span_of_an_mpg_is_read(speech, tmp_path):
    path = write_audio(tmp_path / "a.mpg", speech, codec="mp2", rate=44_100)
    assert np.corrcoef(read(Clip(path, 4, 5)), read(Clip(path))[64_000:80_000])[0, 1] > 0.99


def test_speech_on_a_second_track_is_heard(speech, tmp_path):
    with av.open(tmp_path / "a.mov", "w") as file:
        tracks = [file.add_stream("pcm_s16le", 16_000, layout="mono") for _ in range(2)]
        for track, wave in zip(tracks, (0 * speech, speech), strict=True):
            frame = av.AudioFrame.from_ndarray(wave[None], "fltp", "mono")
            frame.sample_rate, frame.pts = 16_000, 0
            file.mux([*track.encode(frame), *track.encode(None)])
    np.testing.assert_allclose(read(Clip(tmp_path / "a.mov")), speech.clip(-1, 1), atol=1e-3)


@pytest.mark.parametrize(("name", "codec"), [("a.flac", "flac"), ("a.mka", "flac")])
def test_what_follows_a_hole_keeps_its_time(speech, tmp_path, name, codec):
    content = bytearray(write_audio(tmp_path / name, speech, codec=codec, rate=44_100).read_bytes())
    content[len(content) // 4 : len(content) // 3] = bytes(len(content) // 3 - len(content) // 4)
    (tmp_path / name).write_bytes(content)
    seconds, said = checked(tmp_path / name)
    assert seconds == pytest.approx(6, abs=0.05)
    assert "became silence" in said

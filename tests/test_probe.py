import json

import numpy as np
import pandas as pd
import pytest
from helpers import browser_page, changed, write_audio, write_table

from isogloss.audio import praat
from isogloss.audio.clip import AudioError, Clip, Samples
from isogloss.audio.decode import read
from isogloss.audio.transforms import Resynthesis
from isogloss.probing.features import measure, speakers_range
from isogloss.probing.manipulations import MANIPULATIONS
from isogloss.probing.verdicts import judge

BY_NAME = {manipulation.name: manipulation for manipulation in MANIPULATIONS}


@pytest.fixture(scope="module")
def range_hz(speech):
    return speakers_range([Clip(Samples.of(speech, 16_000))])


def level_db(wave):
    return 20 * np.log10(measure(wave, "rms", None))


@pytest.mark.parametrize(
    ("name", "value", "tolerance"),
    [
        ("Mean centring", 0, 1e-7),
        ("Offset of -0.1 to 0.1", -0.07, 1e-6),
        ("2.5 to 6 syllables a second", 2.5, 0.2),
        ("4.3 syllables a second", 4.3, 0.3),
        ("Slow: 3 syllables a second", 3, 0.3),
        ("Fast: 6 syllables a second", 6, 0.4),
        ("Pitch of 90 to 160 Hz", 155, 5),
        ("Pitch of 150 Hz", 150, 5),
        ("Monotone", 0, 3),
        ("Spread of 18 Hz", 18, 2),
        ("Spread of 2 to 30 Hz", 6, 1.5),
    ],
)
def test_asking_for_a_value_gives_it(speech, range_hz, name, value, tolerance):
    manipulation, asked = BY_NAME[name], value
    if manipulation.feature == "articulation_rate":
        asked = praat.praat("tempo_for", speech, range_hz, value)
    after = manipulation.make(asked, range_hz)(speech)
    assert measure(after, manipulation.feature, None) == pytest.approx(value, abs=tolerance)


def test_the_other_manipulations_move_their_feature(speech, range_hz):
    def after(name, wave=speech):
        return BY_NAME[name].make(BY_NAME[name].values[0], range_hz)(wave)

    assert level_db(after("RMS of -14 dB")) == pytest.approx(-14, abs=0.01)
    assert level_db(after("RMS of -45 to -15 dB")) == pytest.approx(-45, abs=0.01)
    assert np.abs(after("Peak of -0.2 dB")).max() == pytest.approx(0.977, abs=0.001)
    spreads = [
        measure(wave, "pitch_spread", range_hz) for wave in (speech, after("Half the spread"))
    ]
    assert spreads[1] == pytest.approx(spreads[0] / 2, rel=0.25)
    noisy = after("Noise at 5 to 25 dB")
    assert measure(noisy, "hnr", None) < measure(speech, "hnr", None) - 2
    assert measure(after("noisereduce", noisy), "hnr", None) > measure(noisy, "hnr", None) + 1
    subtracted = after("Praat's spectral subtraction", noisy)
    assert (subtracted - speech).std() < 0.95 * (noisy - speech).std()


def test_each_speaker_gets_their_own_pitch_range(speech, range_hz):
    high = Resynthesis(range_hz, mean_hz=260)(speech)
    low, ceiling = speakers_range([Clip(Samples.of(high, 16_000))])
    assert 150 < low < 260 < ceiling


def test_praat_goes_on_after_a_clip_that_is_unvoiced_or_never_returns(
    speech, range_hz, monkeypatch
):
    with pytest.raises(AudioError, match="no voiced frames"):
        Resynthesis(range_hz)(np.zeros(16_000, np.float32))
    with monkeypatch.context() as patch:
        patch.setattr(praat, "TIMEOUT_S", 0.5)
        with pytest.raises(AudioError, match="hung"):
            praat.praat("run", "while 1\nendwhile")
    np.testing.assert_array_equal(Resynthesis(range_hz)(speech), Resynthesis(range_hz)(speech))


def test_the_probe_finds_the_pitch_range_that_alone_tells_two_classes(cli, accents, tmp_path):
    table = accents.select(accents.table["site"] != "Omaha")
    table = table.select(np.arange(len(table)) % 4 < 2)
    lively, paths = table.table["speaker"].str[-1].astype(int) % 2 == 1, []
    for number, clip in enumerate(table.clips()):
        wave = Resynthesis(
            speakers_range([clip]), mean_hz=140, spread_hz=28 if lively[number] else 2
        )(read(clip))
        paths.append(str(write_audio(tmp_path / f"{number}.wav", wave)))
    corpus = write_table(
        changed(table, path=paths, dialect=lively.map(str)), tmp_path / "corpus.csv"
    )
    features = ("--feature", "pitch_spread", "--feature", "dc_offset", "--feature", "length")
    (recipe := tmp_path / "quick.toml").write_text('base = "fast"\naugment.most_copies = 1')
    options = ("--out", tmp_path / "out", "--monte-carlo", 25, "--recipe", recipe, "--json")
    status, out, _ = cli("probe", corpus, *options, *features)
    result = json.loads(out)
    assert status == 0
    assert {row["feature"]: row["verdict"] for row in result["features"]} == {
        "dc_offset": "irrelevant",
        "pitch_spread": "important",
    }
    assert [row["seconds"] for row in result["lengths"]] == [1, 2]
    assert {
        row["against"] for row in result["manipulations"] if row["feature"] == "pitch_spread"
    } == {"resynthesis"}
    measured = (
        pd.read_csv(tmp_path / "out/features.csv").groupby("dialect")["pitch_spread"].median()
    )
    assert measured[False] < 8 < 20 < measured[True]
    with browser_page() as (page, requests, errors):
        page.goto((tmp_path / "out/report.html").as_uri())
        assert "relies on: Pitch spread" in page.inner_text("header")
        assert page.locator("figure svg").count() == 2
    assert (len(requests), errors) == (1, [])


def test_a_wide_interval_is_undecided_and_not_irrelevant():
    assert judge(0, -0.1, 0.1, 1) == "undecided"
    assert judge(0, -0.01, 0.01, 1) == "irrelevant"
    assert judge(0.1, 0.05, 0.15, 0.01) == "misleading"

from collections import Counter

import numpy as np
import pytest
from helpers import write_audio

import isogloss
from isogloss.audio.praat import praat
from isogloss.audio.transforms import Masks, Noise, ShiftedVoice, Speed, Telephone
from isogloss.embedding.sounds import SoundPooling
from isogloss.recipe.settings import Augment

NOISE = np.random.default_rng(0).normal(0, 0.1, 64_000).astype(np.float32)


def band_db(wave, low, high):
    hertz = np.fft.rfftfreq(len(wave), 1 / 16_000)
    return 10 * np.log10(np.mean(np.abs(np.fft.rfft(wave)[(low < hertz) & (hertz < high)]) ** 2))


def test_the_transforms_do_what_they_say():
    assert len(Speed(1.05)(NOISE)) == pytest.approx(64_000 / 1.05, abs=2)
    assert 20 * np.log10(NOISE.std() / (Noise(10)(NOISE) - NOISE).std()) == pytest.approx(
        10, abs=0.2
    )
    call = Telephone()(NOISE)
    assert band_db(call, 500, 3000) - 25 > max(band_db(call, 0, 100), band_db(call, 4500, 8000))
    assert 0 < np.mean(Masks()(NOISE) == 0) <= 0.1
    np.testing.assert_array_equal(Masks(1)(NOISE), Masks(1)(NOISE))
    assert not np.array_equal(Masks(1)(NOISE), Masks(2)(NOISE))


def test_a_shifted_voice_has_the_references_pitch_and_formants(speech):
    formant = praat("voice_of", speech)[1] * 1.1
    assert praat("voice_of", ShiftedVoice(140, formant)(speech)) == pytest.approx(
        (140, formant), rel=0.07
    )


def test_copies_stay_with_their_speaker_and_every_speaker_gets_every_voice(
    training, unheard, speech, tmp_path, monkeypatch
):
    write_audio(tmp_path / "low.wav", speech)
    write_audio(tmp_path / "high.wav", Speed(1.3)(speech))
    heard, fit = [], SoundPooling.fit
    monkeypatch.setattr(
        SoundPooling, "fit", lambda c, entries, r: heard.extend(entries) or fit(c, entries, r)
    )
    augment = Augment(
        telephone=0.2, noise=0.2, speed=0.2, masks=0.2, voices=0.2, references=str(tmp_path)
    )
    result = isogloss.evaluate(
        training, isogloss.Recipe(augment=augment), test=unheard, targets="dialect"
    )

    speakers = dict(zip(training.table["path"], training.table["speaker"], strict=True))
    copies = [
        (speakers[str(entry.clip.audio)], t) for entry in heard for t in entry.clip.transforms
    ]
    assert {type(t) for _, t in copies} >= {Telephone, Noise, Speed, Masks, ShiftedVoice}
    voices = Counter(pair for pair in copies if isinstance(pair[1], ShiftedVoice))
    assert (len(voices), set(voices.values())) == (2 * 30, {1})
    assert result.scores["accuracy"].min() > 0.85

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import write_audio, write_table

import isogloss


def test_unheard_speakers_are_named_and_placed(model, unheard):
    truth = unheard.table.drop_duplicates("speaker")
    predictions = model.predict_speakers(unheard)
    assert [p.speaker for p in predictions] == list(truth["speaker"])
    answered = [
        (p, row) for p, row in zip(predictions, truth.itertuples(), strict=True) if p.status == "ok"
    ]
    assert len(answered) >= 5
    for prediction, row in answered:
        assert prediction["dialect"].label == row.dialect
        assert sum(prediction["dialect"].probabilities.values()) == pytest.approx(1)
        assert prediction["coordinates"].sites[0].site == row.site


@pytest.mark.parametrize(
    "wave",
    [
        np.zeros(48_000),
        np.random.default_rng(0).normal(0, 1e-3, 48_000),
        0.3 * np.sin(np.arange(48_000) * 2 * np.pi * 440 / 16_000),
    ],
    ids=["silence", "faint noise", "tone"],
)
def test_no_speech_gets_no_answer(model, wave):
    line = model.predict(wave, 16_000).to_dict()
    assert (line["status"], line["dialect"], line["coordinates"]) == ("no-speech", None, None)


def test_a_fifth_of_a_second_is_too_short(model, speech):
    assert model.predict(speech[8000:11_200], 16_000).status == "too-short"


def test_another_language_is_unfamiliar(model, data):
    prediction = model.predict(data / "vispeech/audio/08167.opus")
    assert (prediction.status, prediction["dialect"]) == ("unfamiliar", None)
    assert prediction.known == {"dialect": ["General American", "Scottish", "Southern English"]}


def test_an_answer_depends_on_no_neighbour_or_thread(model, unheard, speech, tmp_path):
    paths = [*unheard.table["path"][:8], write_audio(tmp_path / "long.wav", np.tile(speech, 5))]
    alone = [model.predict(path) for path in paths]
    assert list(model.predict_files(paths)) == alone
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(model.predict, paths))
    assert [p.status for p in together] == [p.status for p in alone]
    for one, other in zip(alone, together, strict=True):
        if one.status == "ok":  # BLAS may share a sum among its own threads, and round otherwise
            assert one["dialect"].probabilities == pytest.approx(
                other["dialect"].probabilities, abs=1e-5
            )


def test_samples_may_be_integers_quiet_or_stereo(model, speech):
    expected = model.predict(speech, 16_000)["dialect"].probabilities
    stereo = np.stack([speech, speech])
    for samples in ((speech * 30_000).astype(np.int16), speech / 100, stereo, stereo.T):
        assert model.predict(samples, 16_000)["dialect"].probabilities == pytest.approx(
            expected, abs=0.03
        )
    with pytest.raises(isogloss.InputError, match="rate"):
        model.predict(speech)


def test_a_prior_multiplies_the_odds(model, speech):
    prior = {"scottish": 1, "Southern English": 30, "General American": 0}
    plain, told = (
        model.predict(speech, 16_000, prior=p)["dialect"].probabilities for p in (None, prior)
    )
    assert told["General American"] == 0
    assert told["Southern English"] / told["Scottish"] == pytest.approx(
        30 * plain["Southern English"] / plain["Scottish"]
    )
    with pytest.raises(isogloss.InputError, match="General American"):
        model.predict(speech, 16_000, prior={"Scottish": 1})


def test_min_confidence_withholds_the_label(model, speech):
    assert model.predict(speech, 16_000, min_confidence=1)["dialect"].label is None


def test_the_command_goes_on_past_an_unreadable_file(cli, model_folder, speech, tmp_path):
    (tmp_path / "a.wav").write_text("not audio")
    write_audio(tmp_path / "b.wav", speech)
    prior = "Scottish=2,Southern English=1,General American=1"
    status, out, _ = cli("predict", model_folder, tmp_path, "--json", "--prior", prior)
    bad, good = map(json.loads, out.splitlines())
    assert (status, bad["status"], good["status"]) == (1, "error", "ok")
    assert good["path"] == str(tmp_path / "b.wav")
    assert good["dialect"]["label"] == "Scottish"
    assert good["coordinates"]["latitude"] == pytest.approx(55.95, abs=0.5)


def test_the_command_answers_for_each_speaker_of_a_corpus(cli, model_folder, unheard, tmp_path):
    status, out, _ = cli(
        "predict", model_folder, write_table(unheard, tmp_path / "new.csv"), "--json"
    )
    assert status == 0
    assert [json.loads(line)["speaker"] for line in out.splitlines()] == list(
        unheard.table["speaker"].unique()
    )


def test_clips_of_one_length_are_heard_whole_as_in_training(cued, encoded):
    model = isogloss.train(cued[0].select(np.arange(40)))
    encoded.clear()
    assert model.predict(cued[1].table["path"][0], min_familiarity=0).speech_s > 1.9
    assert len(encoded) == 1

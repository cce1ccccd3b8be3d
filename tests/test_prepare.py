import json

import numpy as np
import pandas as pd
import pytest
from helpers import changed, textgrid, voice, write_audio
from hypothesis import given
from hypothesis import strategies as st
from pyloudnorm import Meter

import isogloss
from isogloss.audio.clip import Clip
from isogloss.audio.decode import read
from isogloss.base import spans
from isogloss.corpus.annotations import read_tiers
from isogloss.diarization.cutting import Lengths, cut

INFORMANTS = ("arabic21", "bosnian1", "english114")


@pytest.fixture(scope="module")
def tapes(data, tmp_path_factory):
    """The interviewer speaks until 9 s and from 17 to 24 s, which is more than the informant."""
    folder = tmp_path_factory.mktemp("tapes")
    options = read(Clip(data / "accent-archive/audio/afrikaans1.opus"))
    for name in INFORMANTS:
        answer = read(Clip(data / f"accent-archive/audio/{name}.opus"))
        parts = (
            options[:144_000],
            answer[:128_000],
            options[144_000:256_000],
            answer[128_000:208_000],
        )
        write_audio(
            folder / f"{name}.wav", np.concatenate([part / part.std() / 20 for part in parts])
        )
    write_audio(folder / ".sample.wav", options[-100_000:])
    return folder


def informants_share(table):
    kept = spans.union([table[["start", "end"]].to_numpy()])
    return spans.seconds(spans.without(kept, np.array([[0, 9], [17, 24]]))) / spans.seconds(kept)


def test_the_recurring_voice_is_dropped_although_it_talks_most(cli, tapes, tmp_path):
    before = {path: path.read_bytes() for path in tapes.iterdir()}
    status, out, _ = cli("prepare", tapes, "--out", tmp_path / "out", "--lengths", "1-5", "--json")
    assert status == 0
    assert {row["rule"] for row in json.loads(out)["recordings"]} == {"recurring-voice"}
    table = isogloss.read_corpus(tmp_path / "out").table
    assert (table["end"] - table["start"]).between(0.999, 5.001).all()
    for name, own in table.groupby("speaker"):
        assert informants_share(own) > 0.9
        assert (own["end"] - own["start"]).sum() > 8
        assert (
            isogloss.read_corpus(tmp_path / f"out/turns/{name}.rttm").table["tier"].nunique() == 2
        )
    assert {path: path.read_bytes() for path in tapes.iterdir()} == before
    assert not list((tmp_path / "out").rglob("*.flac"))


def test_one_interview_needs_a_sample_or_else_who_talks_most_is_kept(tapes, tmp_path):
    corpus = isogloss.read_corpus(tapes / "arabic21.wav", interviews=True)
    told = isogloss.prepare(corpus, tmp_path / "told", interviewers=[tapes / ".sample.wav"])
    guessed = isogloss.prepare(corpus, tmp_path / "guessed")
    assert [p.recordings["rule"][0] for p in (told, guessed)] == ["sample", "talks-most"]
    assert informants_share(told.corpus.table) > 0.9 > 0.1 > informants_share(guessed.corpus.table)
    assert guessed.findings[0].kind == "informant-guessed"


def test_a_monologue_stays_whole(data, tmp_path):
    corpus = isogloss.read_corpus(data / "accent-archive/audio/bosnian1.opus", interviews=True)
    (row,) = isogloss.prepare(corpus, tmp_path / "out").recordings.itertuples()
    assert (row.voices, row.rule) == (1, "one-voice")
    assert row.kept_s > 0.85 * len(read(corpus.clips()[0])) / 16_000


def test_turns_corrected_in_praat_are_read_back_and_never_overwritten(speech, tmp_path):
    write_audio(tmp_path / "north/anna.wav", speech)
    (tmp_path / "tapes.csv").write_text("path,speaker,dialect\nnorth/anna.wav,A,N\n")
    corpus = isogloss.read_corpus(tmp_path / "tapes.csv")
    isogloss.prepare(corpus, tmp_path / "out", voices=1)
    textgrid(
        tmp_path / "out/turns/anna.TextGrid",
        {"informant": [(2, 4, "ja")], "interviewer": [(0, 2, "?")]},
    )
    again = isogloss.prepare(
        isogloss.read_corpus(tmp_path / "out/recordings.csv"), tmp_path / "again"
    )
    assert again.corpus.table[
        ["speaker", "dialect", "start", "end", "text"]
    ].to_numpy().tolist() == [["A", "N", 2, 4, "ja"]]
    assert [tier.name for tier in read_tiers(tmp_path / "again/turns/anna.TextGrid")] == [
        "informant",
        "interviewer",
    ]
    with pytest.raises(isogloss.InputError, match="has been changed"):
        isogloss.prepare(corpus, tmp_path / "out", voices=1)


def test_predict_answers_for_each_voice_annotated_or_not(
    cli, model_folder, tapes, unheard, tmp_path
):
    out = cli("predict", model_folder, tapes / "arabic21.wav", "--each-voice", "--json")[1]
    assert [json.loads(line)["speaker"] for line in out.splitlines()] == [
        "arabic21/voice 1",
        "arabic21/voice 2",
    ]
    waves = [voice(unheard, f"synthetic-{city}-00")[:128_000] for city in ("edinburgh", "omaha")]
    write_audio(tmp_path / "talk.wav", np.concatenate(waves))
    grid = textgrid(
        tmp_path / "talk.TextGrid", {"Moira": [(0, 8, "aye")], "Hank": [(8, 16, "yep")]}
    )
    lines = map(json.loads, cli("predict", model_folder, grid, "--json")[1].splitlines())
    assert {line["speaker"]: line["dialect"]["label"] for line in lines} == {
        "Moira": "Scottish",
        "Hank": "General American",
    }


def test_cleaning_writes_audio_at_one_loudness_and_with_less_noise(speech, tmp_path):
    noisy = np.append(np.zeros(16_000), speech / 10) + np.random.default_rng(0).normal(
        0, 1e-3, 112_000
    )
    corpus = isogloss.read_corpus(write_audio(tmp_path / "a.wav", noisy), interviews=True)
    table = isogloss.prepare(
        corpus, tmp_path / "out", voices=1, clean=["loudness", "noise"]
    ).corpus.table
    clean = read(Clip(tmp_path / "out/audio/a.flac"))
    assert (set(table["cleaning"]), len(clean)) == ({"noise loudness"}, len(noisy))
    assert Meter(16_000).integrated_loudness(clean) == pytest.approx(-23, abs=0.5)
    assert clean[:12_000].std() / clean.std() < 0.4 * noisy[:12_000].std() / noisy.std()


def test_a_model_repeats_its_corpus_cleaning_once(training, unheard, tmp_path):
    isogloss.train(changed(training, cleaning="noise"), targets="dialect").save(tmp_path / "model")
    model, one = isogloss.load(tmp_path / "model"), unheard.select([8])
    (raw,), (done,) = (model.predict_speakers(changed(one, cleaning=had)) for had in ("", "noise"))
    assert model.card.cleaning == ("noise",)
    assert model.predict(one.table["path"][0]).answers == raw.answers != done.answers


@given(st.floats(0.1, 200), st.floats(0.5, 5), st.floats(0, 8), st.integers(0, 99))
def test_clips_keep_to_their_lengths_and_lose_little(length, shortest, more, seed):
    loudness = np.random.default_rng(seed).random(7000)
    clips = cut(np.array([[3, 3 + length]]), loudness, Lengths(shortest, shortest + more))
    assert ((np.diff(clips) > shortest - 1e-6) & (np.diff(clips) < shortest + more + 1e-6)).all()
    assert (clips[1:, 0] == clips[:-1, 1]).all()
    assert length - spans.seconds(clips) < shortest + 1e-6


def test_a_cut_falls_in_the_pause():
    loudness = np.ones(500)
    loudness[250] = 0
    assert cut(np.array([[0, 14]]), loudness, Lengths(3, 10))[0, 1] == pytest.approx(8.016)


@given(*[st.lists(st.booleans(), min_size=30, max_size=30).map(np.array)] * 2)
def test_spans_behave_like_sets(one, other):
    ours, theirs = spans.runs(one, 1), spans.runs(other, 1)
    np.testing.assert_array_equal(spans.union([ours, theirs]), spans.runs(one | other, 1))
    np.testing.assert_array_equal(spans.without(ours, theirs), spans.runs(one & ~other, 1))


def test_a_model_of_prepared_interviews_does_not_answer_for_the_interviewer(
    tapes, training, tmp_path, monkeypatch
):
    assert set(isogloss.prepare(tapes, tmp_path / "out").corpus.table["cleaning"]) == {
        "interviewer"
    }
    training = training.select(np.arange(0, len(training), 4))
    prepared = changed(training, start=0.0, end=2.0, cleaning="interviewer")
    isogloss.train(prepared).save(tmp_path / "model")
    model = isogloss.load(tmp_path / "model")
    monkeypatch.setattr(
        "isogloss.diarization.segmentation.published_segmentation", None
    )  # it has its own
    tape = read(Clip(tapes / "arabic21.wav"))
    whole = isogloss.train(changed(training, start=0.0, end=2.0)).predict(tape, 16_000)
    alone = model.predict(np.append(tape[:144_000], tape[272_000:384_000]), 16_000)
    assert abs(model.predict(tape, 16_000).speech_s - alone.speech_s) < 2 < whole.speech_s - 20
    assert model.predict(tmp_path / "missing.wav").status == "error"


def test_predict_leaves_out_the_interviewer_who_talks_most(tapes, training, model):
    prepared = isogloss.train(changed(training, start=0.0, end=2.0, cleaning="interviewer"))
    among_files = list(prepared.predict_files(sorted(tapes.glob("[a-z]*.wav"))))
    by_sample = model.predict(tapes / "arabic21.wav", interviewers=tapes / ".sample.wav")
    for prediction in [*among_files, by_sample]:
        (other,) = prediction.to_dict()["left_out"]
        assert (other["voice"], other["role"]) == ("voice 1", "interviewer")
        assert 8 < prediction.speech_s < 14


def test_a_lone_informants_roles_are_swapped_by_tier_or_by_role(tapes, tmp_path):
    corpus = isogloss.read_corpus(tapes / "arabic21.wav", interviews=True)
    isogloss.prepare(corpus, tmp_path / "out")
    table = pd.read_csv(path := tmp_path / "out/recordings.csv")
    assert list(table["tier"]) == ["informant", "interviewer"]
    for name, cells in ("tier", "interviewer"), ("role", ["interviewer", "informant"]):
        table.assign(**{name: cells}).to_csv(path, index=False)
        again = isogloss.prepare(path, tmp_path / name).corpus.table
        assert set(again["speaker"]) == {"arabic21"}
        assert informants_share(again) > 0.9

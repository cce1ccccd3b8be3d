import json
import shutil
from difflib import SequenceMatcher

import numpy as np
import pandas as pd
import pytest
from helpers import changed, without_torch, write_audio, write_table
from hypothesis import given
from hypothesis import strategies as st

import isogloss
from isogloss.asr.folders import converted
from isogloss.asr.voting import align, elect, fit_weights
from isogloss.asr.words import Word, comparable
from isogloss.base.hub import fetch
from isogloss.corpus.annotations import read_tiers
from isogloss.evaluation.error_rates import score_texts

WHISPER, CTC = "openai/whisper-tiny", "facebook/wav2vec2-base-960h"


@pytest.fixture(scope="module")
def spoken(accents):
    return accents.select(accents.table["site"] == "Omaha").select(np.arange(0, 24, 4))


def words(text, confidence=0.9):
    return [Word(word, at, at + 1, confidence) for at, word in enumerate(text.split())]


def test_recognisers_are_scored_fused_and_compared_without_pytorch(spoken, tmp_path):
    table = write_table(spoken, tmp_path / "spoken.csv")
    options = ["--recogniser", WHISPER, "--recogniser", CTC, "--language", "en", "--json"]
    result = json.loads(without_torch("transcribe", table, "--score", *options).stdout)
    assert list(result["systems"]) == [WHISPER, CTC, "fused"]
    assert len(result["comparisons"]) == 3
    for scores in result["systems"].values():
        assert scores["characters"]["error_rate"] < 0.4
        assert scores["by"]["dialect"]["General American"]["words"] == scores["words"]
        assert scores["latency"]["median_s"] > 0


def test_int8_writes_what_float_does(spoken):
    few = spoken.select(np.arange(4))
    exact = changed(few, text=[t.text for t in isogloss.transcribe(few, CTC, int8=False)])
    assert isogloss.word_errors(exact, CTC).systems[CTC]["characters"]["error_rate"] < 0.12


def test_noise_raises_the_error(spoken):
    (scores,) = isogloss.word_errors(spoken.select(np.arange(2)), CTC, noise=True).systems.values()
    assert [point["snr_db"] for point in scores["noise"]] == [0, 5, 10, 15, 20]
    assert scores["noise"][0]["characters"] > scores["noise"][-1]["characters"]


@pytest.mark.parametrize("recogniser", [WHISPER, CTC])
def test_a_long_recording_keeps_its_times_in_every_format(recogniser, speech, cli, tmp_path):
    pause = np.zeros(20 * 16_000, np.float32)
    path = write_audio(tmp_path / "talk.wav", np.concatenate([speech, pause, np.tile(speech, 5)]))
    formats = [f"--format={name}" for name in ("text", "json", "srt", "textgrid", "elan", "corpus")]
    status, output, _ = cli(
        "transcribe",
        path,
        "--recogniser",
        recogniser,
        "--out",
        tmp_path / "out",
        "--json",
        *formats,
    )
    answer = json.loads(output)
    starts = np.array([word["start_s"] for word in answer["words"]])
    assert (status, answer["path"]) == (0, str(path))
    assert (np.diff(starts) >= 0).all()
    assert starts.min() < 2
    assert starts.max() > 50
    assert not ((starts > 6.5) & (starts < 25.5)).any()
    for suffix in (".TextGrid", ".eaf"):
        phrases, single = read_tiers(tmp_path / f"out/talk{suffix}")
        assert " ".join(turn.text for turn in phrases.turns) == answer["text"]
        assert [turn.start_s for turn in single.turns] == pytest.approx(starts, abs=0.1)
    assert (tmp_path / "out/talk.txt").read_text("utf-8").split() == answer["text"].split()
    assert (tmp_path / "out/talk.srt").read_text("utf-8").startswith("1\n00:00:0")
    corpus = isogloss.read_corpus(tmp_path / "out", no_speakers=True)
    assert corpus.table["text"][0] == answer["text"]
    assert path.samefile(corpus.table["path"][0])


def test_silence_gives_no_text_and_a_broken_file_stops_nothing(speech, cli, tmp_path):
    tone = 0.3 * np.sin(np.arange(48_000, dtype=np.float32) / 8)
    for name, wave in (("a-silence", 0 * tone), ("b-tone", tone), ("d-speech", speech)):
        write_audio(tmp_path / f"{name}.wav", wave)
    (tmp_path / "c-broken.wav").write_text("no audio")
    status, output, _ = cli("transcribe", tmp_path, "--recogniser", WHISPER, "--json")
    answers = [json.loads(line) for line in output.splitlines()]
    assert status == 1
    assert [a["status"] for a in answers] == ["no-speech", "no-speech", "error", "ok"]
    assert [bool(a["text"]) for a in answers] == [False, False, False, True]


def test_ready_made_weights_run_and_a_corpus_keeps_its_own_text(spoken, cli, tmp_path):
    ready = shutil.copytree(converted(WHISPER, True), tmp_path / "ready")
    table = write_table(spoken.select(np.arange(2)), tmp_path / "spoken.csv")
    cli("transcribe", table, "--recogniser", ready, "--out", tmp_path / "out", "--format", "corpus")
    written = isogloss.read_corpus(tmp_path / "out").table
    assert list(written["reference"]) == list(spoken.table["text"][:2])
    assert list(written["text"]) == [t.text for t in isogloss.transcribe(table, WHISPER)]
    assert list(written["speaker"]) == list(spoken.table["speaker"][:2])


def test_a_checkpoint_of_weights_and_configuration_alone_runs(spoken, tmp_path):
    for name in ("config.json", "model.safetensors"):
        (tmp_path / name).symlink_to(fetch(WHISPER, name))
    (bare,), (whole,) = (
        isogloss.transcribe(spoken.table["path"][0], n) for n in (tmp_path, WHISPER)
    )
    assert bare.text == whole.text != ""


def test_a_wrong_language_or_number_of_weights_is_named(spoken):
    with pytest.raises(isogloss.InputError, match="no language 'German'"):
        isogloss.transcribe(spoken, WHISPER, language="German")
    with pytest.raises(isogloss.InputError, match="Give 2 weights"):
        isogloss.transcribe(spoken, [WHISPER, CTC], weights=[1])


@pytest.mark.parametrize("base", ["recognised-text", "audio-text"])
def test_a_model_of_recognised_text_never_reads_the_given_text(base, cued, tmp_path):
    corpus = cued[0].select(np.arange(0, 72, 12))
    corpus = changed(corpus, dialect=["a", "b"] * 3)
    recipe = {"base": base, "recognition": {"recognisers": [CTC]}}
    model = isogloss.train(corpus, recipe)
    told = isogloss.train(changed(corpus, text=corpus.table["dialect"]), recipe)
    told.save(tmp_path / "model")
    path = corpus.table["path"][1]
    assert model.predict(path)["dialect"].probabilities.keys() == {"a", "b"}
    assert isogloss.load(tmp_path / "model").predict(path) == model.predict(path)


def test_errors_are_counted_by_kind_and_vowel_signs_count():
    table = pd.DataFrame(
        {"speaker": ["a", "b"], "text": ["Eins, zwei drei vier!", "నేను వెళ్ళాను। कल"]}
    )
    systems, _ = score_texts(table, {"x": ["eins zwai drei", "నేనె వెళ్ళాను कल भी"]})
    scores = systems["x"]["words"]
    assert [scores[key] for key in ("n", "substitutions", "deletions", "insertions")] == [
        7,
        2,
        1,
        1,
    ]
    assert {"said": "ు", "written": "ె", "count": 1} in systems["x"]["characters"]["confusions"]


def test_buckwalter_keeps_its_signs_and_its_case_when_asked():
    assert comparable("Al$ams *ahab >an |mn }y,", keep_case=True) == [
        "Al$ams",
        "*ahab",
        ">an",
        "|mn",
        "}y",
    ]
    assert comparable("我们 Gehen") == ["我", "们", "gehen"]


def test_the_paired_test_finds_a_real_gap_and_no_other():
    table = pd.DataFrame({"speaker": list("abcdefghijkl"), "text": "a b c d"})
    systems = {"good": ["a b c d"] * 12, "bad": ["a x c"] * 12, "alike": ["a b c d"] * 11 + ["a"]}
    assert [c["better"] for c in score_texts(table, systems)[1]] == ["good", None, "alike"]


def test_two_agreeing_recognisers_outvote_a_third_and_weights_are_fitted():
    truth = "please call stella and ask her"
    said = [
        "please fall stella and ask her",
        "please call stella ask her",
        "oh please call cellar and ask her",
    ]
    places = align([words(text) for text in said])
    assert " ".join(word.text for word in elect(places, [1, 1, 1])) == truth
    assert " ".join(word.text for word in elect(places, fit_weights([places], [truth], 3))) == truth
    assert fit_weights([places], [said[2]], 3) == [0, 0, 1]


@given(st.lists(st.lists(st.sampled_from("abcde"), max_size=8), min_size=2, max_size=4), st.data())
def test_a_lone_vote_gives_its_own_words_whatever_the_others_say(texts, data):
    chosen = data.draw(st.integers(0, len(texts) - 1))
    places = align([words(" ".join(text)) for text in texts])
    assert [w.text for w in elect(places, np.eye(len(texts))[chosen])] == texts[chosen]


def test_a_checkpoint_may_set_its_own_language(speech, tmp_path):
    for name in ("config.json", "model.safetensors", "tokenizer.json"):
        (tmp_path / name).symlink_to(fetch(WHISPER, name))
    settings = json.loads(fetch(WHISPER, "generation_config.json").read_bytes())
    (tmp_path / "generation_config.json").write_text(json.dumps(settings | {"language": "german"}))
    path = write_audio(tmp_path.with_suffix(".wav"), speech[:32_000])
    own, told, overridden = (
        next(isogloss.transcribe(path, name, language=language, beams=1)).text
        for name, language in ((tmp_path, None), (WHISPER, "de"), (tmp_path, "en"))
    )
    assert own == told != overridden


def test_sparse_padding_writes_what_the_whole_padding_does(spoken, tmp_path):
    base = "openai/whisper-base"
    whole = shutil.copytree(converted(base, True), tmp_path / "whole")
    (whole / "encoder.onnx").unlink()
    ours, theirs = (
        " ".join(one.text for one in isogloss.transcribe(spoken, name, language="en"))
        for name in (base, whole)
    )
    assert SequenceMatcher(None, ours, theirs, autojunk=False).ratio() > 0.85
    assert len(ours.split()) > 40

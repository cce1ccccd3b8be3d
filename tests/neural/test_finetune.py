import json
from dataclasses import replace

import numpy as np
import pytest
import tiny
import transformers
from helpers import changed, message, write_table

import isogloss
from isogloss.asr.correction import Corrector
from isogloss.asr.ctc import read_symbols
from isogloss.asr.prompt import CODES, prompt_of
from isogloss.asr.words import Word
from isogloss.base.checkpoint import Checkpoint


@pytest.fixture(scope="module")
def said(cued):
    """Six speakers, who all say the same in Telugu letters."""
    return changed(cued[0].select(np.arange(0, 24, 2)), text="నా మాట")


@pytest.mark.parametrize("family", ["xlsr", "hubert"])
def test_ctc_learns_a_new_script_and_is_distilled(family, said, cli, tmp_path):
    tiny.wav2vec(tmp_path / "start", family)
    tuned = isogloss.finetune(
        said, tmp_path / "tuned", tmp_path / "start", learning_rate=0.01, epochs=6, batch=4
    )
    assert tuned.epochs[-1].training < tuned.epochs[0].training / 2
    assert list(tuned.systems) == ["after", "after, in int8"]
    tokenizer = transformers.AutoProcessor.from_pretrained(tmp_path / "tuned").tokenizer
    assert tokenizer.decode(tokenizer("నా మాట").input_ids) == "నా మాట"

    table = write_table(said, tmp_path / "said.csv")
    plain = ["--optimiser", "sgd", "--schedule", "constant", "--clip", 0, "--epochs", 1, "--json"]
    start = ["finetune", table, "--out", tmp_path / "small", "--layers", 2, *plain, "--recogniser"]
    sizes = [
        s["megabytes"] for s in json.loads(cli(*start, tmp_path / "tuned")[1])["systems"].values()
    ]
    assert sizes == sorted(set(sizes), reverse=True)
    assert transformers.AutoConfig.from_pretrained(tmp_path / "small").num_hidden_layers == 2
    assert "Fine-tune it first" in cli(*start, tmp_path / "start")[2]


def test_whisper_is_distilled_and_a_text_past_its_limit_is_named_not_cut(said, tmp_path):
    said = said.select(np.arange(6))
    said = changed(said, text=["నేను వెళ్ళాను " * 30, "hello there"] * 3)
    with pytest.raises(isogloss.InputError, match="--language"):
        isogloss.finetune(said, tmp_path / "out", "openai/whisper-tiny")
    options = {"language": "en", "layers": 1, "epochs": 1, "frozen_layers": 1}
    tuned = isogloss.finetune(said, tmp_path / "out", "openai/whisper-tiny", **options)
    assert tuned.clips == 2
    assert "the model takes 448" in message(tuned.findings, "too-long")
    assert tuned.systems["after, in int8"]["megabytes"] < tuned.systems["before"]["megabytes"] / 4
    assert "Word error" in (tmp_path / "out/report.html").read_text("utf-8")
    (transcript,) = isogloss.transcribe(said.table["path"][0], tmp_path / "out", language="en")
    assert transcript.status == "ok"


def test_correction_changes_only_unsure_words_into_like_ones(tmp_path):
    sureness = {"stove": 0.9, "stoar,": 0.2, "xyz": 0.2}
    words = [Word(text, 0, 1, confidence) for text, confidence in sureness.items()]
    corrected = Corrector(str(tiny.bert(tmp_path)))(words)
    assert [word.text for word in corrected] == ["stove", "store,", "xyz"]


def test_a_student_learns_its_teachers_words_and_keeps_its_encoder(unheard, tmp_path):
    corpus = unheard.select(~unheard.table["speaker"].duplicated())
    corpus = replace(corpus, table=corpus.table.drop(columns="text", errors="ignore"))
    options = {"language": "en", "layers": 3, "epochs": 1}
    tuned = isogloss.finetune(corpus, tmp_path / "out", "openai/whisper-tiny", **options)
    assert "6 clips is model-labelled" in message(tuned.findings, "model-labelled")
    student, teacher = Checkpoint(str(tmp_path / "out")), Checkpoint("openai/whisper-tiny")
    assert (student.config["encoder_layers"], student.config["decoder_layers"]) == (4, 3)
    for name, is_same in ("encoder.layers.3.fc1.bias", True), ("decoder.layers.0.fc1.bias", False):
        assert np.array_equal(student[name], teacher[name]) == is_same
    assert prompt_of(student) == ("en", "transcribe")


def test_the_blank_is_the_configurations_whatever_it_is_called(tmp_path):
    config = {"model_type": "wav2vec2", "vocab_size": 4, "pad_token_id": 3}
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "vocab.json").write_text(json.dumps({"a": 0, "b": 1, "|": 2, "_": 3}))
    assert read_symbols(Checkpoint(str(tmp_path))) == ["a", "b", " ", ""]


def test_the_names_of_languages_are_those_of_transformers():
    assert transformers.models.whisper.tokenization_whisper.TO_LANGUAGE_CODE == CODES

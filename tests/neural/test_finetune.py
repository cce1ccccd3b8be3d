import json

import numpy as np
import pytest
import tiny
import transformers
from helpers import changed, message, write_table

import isogloss
from isogloss.asr.correction import Corrector
from isogloss.asr.words import Word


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

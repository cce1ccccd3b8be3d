"""Files that an earlier isogloss saved, from the synthetic corpora. They are never remade."""

import json
import shutil
import zlib
from pathlib import Path

import pytest

import isogloss
from isogloss.audio.decode import read
from isogloss.audio.silero import silero_vad

FORMATS = sorted(Path(__file__).with_name("stored").iterdir())


def with_detector(folder, copy):
    """The speech detector is a plain ONNX graph, and too large to keep here."""
    graph = silero_vad().graph
    index = json.loads((shutil.copytree(folder, copy) / "model.json").read_bytes())
    index["crc32"]["speech.onnx"] = zlib.crc32(graph)
    (copy / "speech.onnx").write_bytes(graph)
    (copy / "model.json").write_text(json.dumps(index))
    return copy


@pytest.mark.parametrize("stored", FORMATS, ids=lambda folder: folder.name)
def test_saved_models_give_the_answers_that_they_gave(stored, accents, tmp_path):
    audio = isogloss.load(with_detector(stored / "audio", tmp_path / "audio"))
    found = {
        "audio": audio.predict(read(accents.clips()[0]), 16_000),
        "text": isogloss.load(stored / "text").predict_text("det var ikke mykje fisk i havet"),
    }
    for kind, was in json.loads((stored / "answers.json").read_bytes()).items():
        label, place = found[kind]["dialect"], found[kind]["coordinates"]
        assert label.probabilities == pytest.approx(was["dialect"]["probabilities"], abs=1e-3)
        assert place.latitude == pytest.approx(was["coordinates"]["latitude"], abs=0.05)


@pytest.mark.parametrize("stored", FORMATS, ids=lambda folder: folder.name)
def test_a_saved_evaluation_has_the_scores_that_it_had(stored):
    targets = json.loads((stored / "evaluation/results.json").read_bytes())["targets"]
    label, place = isogloss.compare(stored / "evaluation", stored / "evaluation")
    assert label["scores"] == pytest.approx([targets["dialect"]["clip"]["accuracy"]] * 2)
    assert place["scores"] == pytest.approx([targets["coordinates"]["clip"]["mean_km"]] * 2)

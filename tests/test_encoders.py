import json

import numpy as np
import pytest
from helpers import changed, kinds, without_torch

import isogloss
from isogloss.base.graph import Graph
from isogloss.recipe.reading import BUILT_IN, read_recipe


@pytest.mark.parametrize("path", sorted(BUILT_IN.glob("*.toml")), ids=lambda path: path.stem)
def test_a_built_in_recipe_can_be_copied_or_built_on(path, tmp_path):
    (tmp_path / "copy.toml").write_bytes(path.read_bytes())
    (tmp_path / "mine.toml").write_text('base = "copy.toml"\nseed = 5\n[encoder]\nint8 = false')
    built_in, mine = read_recipe(path.stem), read_recipe(tmp_path / "mine.toml")
    assert read_recipe(tmp_path / "copy.toml") == built_in
    assert (mine.seed, mine.encoder.int8) == (5, False)
    assert (mine.encoder.name, mine.network) == (built_in.encoder.name, built_in.network)


def test_another_encoders_layers_are_chosen_and_the_model_is_cut_there(training, speech, tmp_path):
    model = isogloss.train(training, targets="dialect", encoder="openai/whisper-tiny")
    layers = model.card.recipe.encoder.layers
    assert layers in [(1, 2), (1, 2, 3), (2, 3, 4)]
    model.save(tmp_path / "model")
    loaded = isogloss.load(tmp_path / "model")
    assert loaded.embedder.extractor.encoder.layers == layers
    assert loaded.predict(speech, 16_000)["dialect"].label == "Scottish"


def test_test_labels_never_choose_the_layers(training, unheard):
    options = {"targets": "dialect", "encoder": "openai/whisper-tiny"}
    wrong = changed(unheard, dialect=np.roll(unheard.table["dialect"], 8))
    one, other = (isogloss.evaluate(training, test=test, **options) for test in (unheard, wrong))
    assert one.summary.fitted == other.summary.fitted
    assert one.predictions["dialect_confidence"].equals(other.predictions["dialect_confidence"])


def test_any_onnx_embedding_model_serves(cued, tmp_path):
    """Its embedding is the greatest power in each of the warble's bands."""
    graph, times = Graph(), np.arange(256)
    bands = np.cos(np.pi * np.arange(32)[:, None, None] / 32 * times) * np.hanning(256)
    heard = graph("Conv", graph("Unsqueeze", "wave", [1]), bands.astype("f4"), strides=[61])
    peaks = graph("ReduceMax", graph("Abs", heard), axes=[2], keepdims=0)
    graph("Slice", peaks, [11], [16], [1], outputs=["embedding"])
    (tmp_path / "mine.onnx").write_bytes(graph.serialise(["wave"], ["embedding"]))
    isogloss.train(cued[0], encoder=tmp_path / "mine.onnx").save(tmp_path / "model")
    (tmp_path / "mine.onnx").write_text("no model")
    held_out = isogloss.load(tmp_path / "model").card.targets["dialect"].held_out
    assert held_out["accuracy"] > 0.8
    with pytest.raises(isogloss.InputError, match=r"mine\.onnx does not run"):
        isogloss.train(cued[0], encoder=tmp_path / "mine.onnx")


def test_embeddings_computed_elsewhere_lie_beside_the_audio(cued, tmp_path):
    corpus, rng = cued[0], np.random.default_rng(0)
    paths = [tmp_path / f"{row}.wav" for row in range(len(corpus))]
    for path, (source, dialect) in zip(
        paths, corpus.table[["path", "dialect"]].values, strict=True
    ):
        path.hardlink_to(source)
        np.save(path.with_suffix(".npy"), rng.normal(size=8) + 3 * (dialect == "marked"))
    paths[0].with_suffix(".npy").unlink()
    model = isogloss.train(changed(corpus, path=list(map(str, paths))), encoder="precomputed")
    assert "unreadable" in kinds(model.card.findings)
    model.save(tmp_path / "model")
    np.save(paths[0].with_suffix(".npy"), rng.normal(size=(1, 8)) + 3)
    assert isogloss.load(tmp_path / "model").predict(paths[0])["dialect"].label == "marked"


def test_a_model_of_another_kind_or_a_missing_extra_is_named(training, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "mine", "auto_map": {}}))
    with pytest.raises(isogloss.InputError, match="type 'mine'"):
        isogloss.train(training, encoder=tmp_path)
    table = isogloss.demo_corpus().table["path"][0].rpartition("audio")[0] + "synthetic.csv"
    done = without_torch("train", table, "--recipe", "fischbach", "--out", tmp_path / "model")
    assert done.returncode == 1
    assert "`neural` extra" in done.stderr
    assert 'pip install "captum>=' in done.stderr

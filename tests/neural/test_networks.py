import logging

import numpy as np
import pytest
import tiny
import torch
from helpers import spelled_accents, without_torch
from hypothesis import given
from hypothesis import strategies as st

import isogloss
from isogloss.neural import loop
from isogloss.neural.dense import dense, normalised_outputs
from isogloss.recipe.settings import Training

QUICK = {"learning_rate": 3e-3, "batch": 16, "accumulate": 1, "epochs": 15, "held_out": 0.2}
PLAIN = {"noise": 0, "masks": 0}
RECIPES = {
    "fischbach": {"base": "fischbach", "training": QUICK},
    "matos-xlsr": {
        "base": "matos-xlsr",
        "training": QUICK | {"learning_rate": 3e-4},
        "encoder": {"name": "openai/whisper-base"},
    },
}


def right(model, corpus):
    """By the best guess, which a model keeps to itself for unfamiliar speech."""
    truth = corpus.table.drop_duplicates("speaker")["dialect"]
    answers = [p["dialect"] and p["dialect"].label for p in model.predict_speakers(corpus)]
    return np.mean(truth == answers)


@pytest.mark.parametrize("name", RECIPES)
def test_a_frozen_network_learns_and_predicts_without_pytorch(
    name, training, unheard, speech, tmp_path
):
    model = isogloss.train(training, RECIPES[name])
    model.save(tmp_path / "model")
    assert isogloss.load(tmp_path / "model").predict(speech, 16_000) == model.predict(
        speech, 16_000
    )
    assert right(model, unheard) > 0.6
    places = model.card.targets["coordinates"].held_out
    assert places["mean_km"] < places["baseline_km"]
    assert without_torch("predict", tmp_path / "model", unheard.table["path"][0]).returncode == 0


def test_a_tuned_encoder_learns_and_is_saved_without_pickles(tuned, cued, tmp_path):
    assert right(tuned, cued[1]) > 0.8
    tuned.save(tmp_path / "model")
    path = cued[1].table["path"][0]
    assert isogloss.load(tmp_path / "model").predict(path) == tuned.predict(path)
    suffixes = {path.suffix for path in (tmp_path / "model").rglob("[!.]*.*")}
    assert suffixes == {".json", ".md", ".safetensors", ".onnx"}
    assert "`neural` extra" in without_torch("predict", tmp_path / "model", path).stderr


@pytest.mark.parametrize("body", ["cnn-lstm", "wavlm", "ecapa"])
def test_every_body_trains_and_reloads(body, cued, speech, tmp_path):
    recipe = {"base": "matos-cnn-lstm", "training": QUICK | {"epochs": 2}}
    if body != "cnn-lstm":
        tiny.ecapa(tmp_path) if body == "ecapa" else tiny.wav2vec(tmp_path, body)
        recipe |= {"base": "gutscher", "encoder": {"name": str(tmp_path)}, "augment": PLAIN}
    model = isogloss.train(cued[0], recipe)
    assert model.card.epochs[-1].training < model.card.epochs[0].training
    model.save(tmp_path / "model")
    assert isogloss.load(tmp_path / "model").predict(speech, 16_000) == model.predict(
        speech, 16_000
    )


def test_satla_tunes_bert_on_text_of_any_length(tmp_path):
    corpus, bert = (
        spelled_accents(spellings=("blue", "store", "story")),
        tiny.bert(tmp_path / "bert"),
    )
    recipe = {"base": "satla", "training": QUICK | {"patience": 15}}
    model = isogloss.train(corpus, recipe, targets="dialect", encoder=bert)
    assert model.card.targets["dialect"].held_out["accuracy"] > 0.7
    model.save(tmp_path / "model")
    text = " ".join(corpus.table["text"][:12])
    assert isogloss.load(tmp_path / "model").predict_text(text) == model.predict_text(text)


def test_a_network_is_scored_on_the_defaults_folds_with_its_losses(accents, tmp_path):
    options = {"targets": "dialect", "folds": 2}
    network = isogloss.evaluate(accents, RECIPES["fischbach"], out=tmp_path / "out", **options)
    default = isogloss.evaluate(accents, **options)
    assert network.predictions["fold"].equals(default.predictions["fold"])
    assert isogloss.compare(tmp_path / "out", default)[0]["clips"] == len(accents)
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "Held-out speakers" in page
    assert "Adam at a constant rate" in page


def test_a_stopped_run_resumes_to_the_same_weights(training, speech, tmp_path, monkeypatch):
    recipe, steps, step = RECIPES["fischbach"] | {"seed": 7}, [], loop._Run.step

    def counted(self, batches, number):
        steps.append(number)
        if len(steps) == 17:
            raise KeyboardInterrupt
        return step(self, batches, number)

    monkeypatch.setattr(loop, "cache_folder", lambda _: tmp_path)
    whole = isogloss.train(training, recipe)
    next(tmp_path.glob("*/*")).unlink()
    monkeypatch.setattr(loop, "CHECKPOINT_S", 0)
    monkeypatch.setattr(loop._Run, "step", counted)
    with pytest.raises(KeyboardInterrupt):
        isogloss.train(training, recipe)
    resumed = isogloss.train(training, recipe)
    assert steps[15:19] == [15, 16, 16, 17]
    assert resumed.card.epochs == whole.card.epochs
    assert resumed.predict(speech, 16_000) == whole.predict(speech, 16_000)


@pytest.mark.parametrize("optimiser", ["adamw", "adam", "sgd"])
def test_training_stops_early_at_its_best_and_says_how_long(optimiser, monkeypatch, caplog):
    """The held-out examples want a weight of 1, and the others pull on to 2."""

    class Line(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.zeros(()))

        def forward(self, wanted):
            return (self.weight - wanted).square().mean()

    held_out, line = np.arange(40) < 8, Line()
    data = loop.TrainingData(
        np.ones(40), held_out, lambda at, _: [torch.tensor(2.0 - held_out[at])], ""
    )
    settings = Training(optimiser, 0.02, batch=8, accumulate=2, epochs=200, patience=3)
    monkeypatch.setattr(loop, "LONG_S", 0)
    with caplog.at_level(logging.WARNING):
        epochs = loop.fit(line, data, settings, 0, "cpu")
    assert "Training will take up to" in caplog.text
    assert np.argmin([epoch.held_out for epoch in epochs]) == len(epochs) - 4
    assert line.weight.item() == pytest.approx(1, abs=0.15)


@given(st.integers(2, 500), st.floats(0, 0.5))
def test_the_cosine_rate_never_rises_after_warming_up(steps, warm_up):
    rates = [loop.learning_rate(Training(warm_up=warm_up), step, steps) for step in range(steps)]
    assert 0 < min(rates) <= max(rates) <= Training().learning_rate
    assert (np.diff(rates[int(warm_up * steps) + 1 :]) < 0).all()


def test_a_gpu_that_is_not_there_is_named(training):
    if torch.cuda.is_available():
        pytest.skip("there is one")
    with pytest.raises(isogloss.InputError, match="no CUDA GPU"):
        isogloss.train(training, device="cuda")


@pytest.mark.parametrize("activation", ["leaky_relu", "relu", "tanh"])
def test_the_dense_layers_are_pytorchs_own_in_numpy_too(activation):
    torch.manual_seed(0)
    kinds = {
        "leaky_relu": torch.nn.LeakyReLU(0.3),
        "relu": torch.nn.ReLU(),
        "tanh": torch.nn.Tanh(),
    }
    first, last, values = torch.nn.Linear(5, 4), torch.nn.Linear(4, 6), torch.randn(7, 5)
    with torch.no_grad():
        logits = last(kinds[activation](first(values)))
    expected = torch.cat([logits[:, :3].softmax(1), logits[:, 3:]], 1)
    for xp, convert in ((torch, torch.Tensor.detach), (np, lambda t: t.detach().numpy())):
        layers = [(convert(one.weight), convert(one.bias)) for one in (first, last)]
        found = dense(xp, convert(values), layers, activation)
        found = normalised_outputs(xp, found, np.array([[0, 3, 0], [3, 6, 1]]))
        np.testing.assert_allclose(found, expected, atol=1e-6)

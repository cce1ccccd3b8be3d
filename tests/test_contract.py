"""What every built-in recipe must do, on tiny models."""

import pickle
import shutil
from importlib.util import find_spec

import numpy as np
import pytest
from helpers import spelled_accents

import isogloss
from isogloss.recipe.reading import BUILT_IN, read_recipe

TINY = "openai/whisper-tiny"


def case(name):
    if not read_recipe(name).network:
        return name
    missing = pytest.mark.skipif(not find_spec("lightning_fabric"), reason="needs `neural`")
    return pytest.param(name, marks=[pytest.mark.neural, missing])


def tiny_recipe(name, folder):
    recipe = read_recipe(name)
    keys = {"base": name, "encoder": {"name": TINY, "layers": [1, 2]}, "training": {"epochs": 2}}
    if recipe.join:
        keys["join"] = [{"name": TINY, "layers": [3]}]
    if recipe.recognition.recognisers:
        keys["recognition"] = {"recognisers": [TINY], "language": "en", "beams": 1}
    if recipe.network and "whisper" not in recipe.encoder.name:
        import tiny

        tiny.bert(folder) if recipe.hears == "text" else tiny.wav2vec(folder, "xlsr")
        keys["encoder"] |= {"name": str(folder), "int8": False}  # too narrow for 8 bits
    return keys | {"augment": {"most_copies": 2}}


class Subject:
    """A model and an input, which is a file or else a text."""

    def __init__(self, model, given):
        self.model, self.given, self.hears = model, given, model.card.recipe.needs_audio

    def predict(self, model):
        return model.predict(self.given) if self.hears else model.predict_text(self.given)

    def embed(self, given):
        return self.model.embed(given) if self.hears else self.model.embed_text(given)


@pytest.fixture(scope="module", params=[case(path.stem) for path in sorted(BUILT_IN.iterdir())])
def subject(request, accents, tmp_path_factory):
    recipe = tiny_recipe(request.param, tmp_path_factory.mktemp("encoder"))
    if not read_recipe(recipe).needs_audio:
        corpus = spelled_accents()
        return Subject(isogloss.train(corpus, recipe), corpus.table["text"][0])
    corpus = accents.select(accents.table["path"].str.contains(r"-0[0-5]-0\.opus"))
    return Subject(isogloss.train(corpus, recipe), corpus.table["path"][0])


def test_it_answers_for_every_target(subject):
    prediction = subject.predict(subject.model)
    assert prediction.status == "ok"
    assert sorted(prediction["dialect"].probabilities) == subject.model.labels["dialect"]
    assert sum(prediction["dialect"].probabilities.values()) == pytest.approx(1)
    total = sum(site.probability for site in prediction["coordinates"].sites)
    assert total == pytest.approx(1) or "`coordinates`" in prediction.caveats[-1]


def test_it_answers_the_same_once_saved_or_pickled(subject, tmp_path):
    expected = subject.predict(subject.model)
    subject.model.save(tmp_path / "model")
    loaded = isogloss.load(tmp_path / "model")
    assert subject.predict(loaded) == expected
    suffixes = {path.suffix for path in (tmp_path / "model").rglob("[!.]*.*")}
    assert suffixes <= {
        ".json",
        ".md",
        ".safetensors",
        ".onnx",
        ".bin",
    }  # the last is CTranslate2's own

    pickled = pickle.dumps(loaded)
    shutil.rmtree(tmp_path / "model")
    travelled = pickle.loads(pickled)
    assert subject.predict(travelled) == expected
    travelled.save(tmp_path / "again")
    assert subject.predict(isogloss.load(tmp_path / "again")) == expected


def test_its_embedding_is_what_the_heads_read(subject):
    vector, head = subject.embed(subject.given), subject.model.heads["dialect"]
    best = head.names[np.argmax(head.weights @ vector + head.offsets)]
    assert best == subject.predict(subject.model)["dialect"].label
    np.testing.assert_allclose(subject.embed([subject.given] * 2), [vector] * 2, atol=1e-6)


def test_it_explains_its_score(subject):
    given = {"audio" if subject.hears else "text": subject.given}
    (clip,) = isogloss.explain(subject.model, steps=4, recogniser=None, **given).clips
    head = subject.model.heads["dialect"]
    score = (head.weights @ subject.embed(subject.given) + head.offsets).max()
    assert clip.answer == subject.predict(subject.model)["dialect"].label
    # A network's gradients come from PyTorch, and its answers from ONNX and NumPy.
    assert clip.attribution.score == pytest.approx(score, abs=0.02)
    assert len(clip.attribution.shares) or clip.attribution.words

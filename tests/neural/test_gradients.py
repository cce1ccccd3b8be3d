import numpy as np
import pytest
import tiny
from helpers import spelled_accents

import isogloss


def test_integrated_gradients_find_the_cue(tuned, cued):
    marked = cued[1].select(cued[1].table["dialect"] == "marked").select(np.arange(5))
    explanation = isogloss.explain(
        tuned, marked, label="marked", method="integrated-gradients", recogniser=None
    )
    cues = zip(explanation.clips, marked.table["cue"].astype(float), strict=True)
    assert (
        np.mean([bool(c.peaks) and abs(c.peaks[0].time_s - cue) <= 0.1 for c, cue in cues]) >= 0.8
    )


def test_many_steps_run_in_small_batches_and_converge_better(tuned, cued):
    path, sizes = cued[1].table["path"][5], []
    with tuned.embedder.poolings[0].body.register_forward_pre_hook(
        lambda _, given: sizes.append(given[0].numel())
    ):
        (clip,) = isogloss.explain(tuned, path, steps=200, recogniser=None).clips
    assert max(sizes) <= 20 * 16_000 < sum(sizes) / 10
    assert (
        clip.attribution.error
        < isogloss.explain(tuned, path, steps=3, recogniser=None).clips[0].attribution.error
    )


def test_gradients_pass_through_a_frozen_encoder(cued):
    recipe = {"base": "fischbach", "encoder": {"name": "openai/whisper-tiny", "layers": [1, 2]}}
    model = isogloss.train(cued[0], recipe | {"network": {"pooling": "statistics"}})
    path = cued[1].table["path"][5]
    (clip,) = isogloss.explain(model, path, steps=10, recogniser=None).clips
    embedding, _ = model.embedder.embed(clip.clip)
    assert clip.attribution.score == pytest.approx(
        model.heads["dialect"].read([embedding])[0].max(), abs=0.05
    )


def test_bert_is_explained_by_its_words_and_its_attention(tmp_path):
    corpus = spelled_accents(spellings=("blue", "store", "story"))
    recipe = {
        "base": "satla",
        "training": {"learning_rate": 3e-3, "epochs": 15, "patience": 15, "batch": 16},
    }
    model = isogloss.train(corpus, recipe, targets="dialect", encoder=tiny.bert(tmp_path / "bert"))
    (clip,) = isogloss.explain(model, text=corpus.table["text"][1], out=tmp_path / "out").clips
    assert max(clip.attribution.words, key=lambda pair: pair[1])[0] == "blue"
    tokens, weights = clip.attribution.attention
    assert "blue" in tokens
    np.testing.assert_allclose(weights.sum(axis=1), np.ones(len(tokens)), rtol=1e-4)
    assert "Attended to" in (tmp_path / "out/report.html").read_text("utf-8")

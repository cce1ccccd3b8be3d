import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import changed
from hypothesis import given
from hypothesis import strategies as st

import isogloss
from isogloss.heads.matrices import QuantisedMatrix
from isogloss.heads.ridge import INTERCEPT, Ridge

RECIPES = {
    "default": None,
    "regression": isogloss.Recipe(places="regression"),
    "sites": isogloss.Recipe(places="sites"),
    "few examples": isogloss.Recipe(most_examples=40),
}


@pytest.mark.parametrize("recipe", RECIPES.values(), ids=RECIPES)
def test_each_kind_of_map_learns_and_reloads(recipe, training, speech, tmp_path):
    model = isogloss.train(training, recipe)
    model.save(tmp_path / "model")
    prediction = model.predict(speech, 16_000)
    assert isogloss.load(tmp_path / "model").predict(speech, 16_000) == prediction
    assert prediction["dialect"].label == "Scottish"
    assert prediction["coordinates"].longitude == pytest.approx(-3.2, abs=25)
    assert model.card.targets["dialect"].held_out["accuracy"] > 0.85


def test_a_moved_model_predicts_in_a_new_process_with_nothing_else(
    model, model_folder, unheard, tmp_path
):
    moved, clip = shutil.copytree(model_folder, tmp_path / "moved"), unheard.table["path"][0]
    bare = {
        "HF_HUB_OFFLINE": "1",
        "HF_HOME": str(tmp_path / "hub"),
        "ISOGLOSS_CACHE": str(tmp_path / "cache"),
    }
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "isogloss",
        "predict",
        moved,
        clip,
        "--json",
    ]
    done = subprocess.run(
        command, env=os.environ | bare, capture_output=True, text=True, check=True
    )
    assert json.loads(done.stdout) == model.predict(clip).to_dict()
    imported = {line.rpartition("| ")[2].strip() for line in done.stderr.splitlines()}
    assert "onnxruntime" in imported
    assert not imported & {"torch", "pandas", "scipy", "huggingface_hub"}
    assert {path.suffix for path in moved.glob("[!.]*")} == {
        ".json",
        ".md",
        ".safetensors",
        ".onnx",
    }


def test_saving_replaces_a_model_and_nothing_else(model, tmp_path):
    model.save(tmp_path / "model")
    model.save(tmp_path / "model")
    (tmp_path / "model/notes.txt").write_text("mine")
    for folder in (tmp_path / "model", tmp_path):
        with pytest.raises(isogloss.InputError, match="would be lost"):
            model.save(folder)
    assert (tmp_path / "model/notes.txt").read_text() == "mine"
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("weights.safetensors", lambda content: content[:-9], "damaged"),
        ("model.json", lambda content: content[:99], "damaged"),
        ("model.json", lambda content: content.replace(b'"format": 2', b'"format": 99'), "newer"),
    ],
)
def test_a_model_that_cannot_be_opened_says_why(model_folder, tmp_path, name, damage, cause):
    path = shutil.copytree(model_folder, tmp_path / "model") / name
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(isogloss.InputError, match=cause):
        isogloss.load(path.parent)


def test_a_second_run_encodes_nothing_even_after_a_move(model, training, encoded, speech, tmp_path):
    copies = [
        shutil.copy(path, tmp_path / f"{n}.opus") for n, path in enumerate(training.table["path"])
    ]
    again = isogloss.train(changed(training, path=list(map(str, copies))))
    assert not encoded
    assert again.predict(speech, 16_000) == model.predict(speech, 16_000)


def test_the_cache_resumes_heals_and_keeps_its_cap(model, unheard, encoded, monkeypatch, tmp_path):
    monkeypatch.setenv("ISOGLOSS_CACHE", str(tmp_path))
    model.predict_speakers(unheard.select(np.arange(10)))
    damaged = next(tmp_path.glob("frames/*/*"))
    damaged.write_bytes(damaged.read_bytes()[:2000])
    monkeypatch.setenv("ISOGLOSS_CACHE_GB", "0.0001")
    model.predict_speakers(unheard)
    assert len(encoded) == len(unheard) + 1
    assert 0 < sum(path.stat().st_size for path in tmp_path.glob("frames/*/*")) <= 100_000


def test_a_missing_encoder_or_a_wrong_recipe_is_named(training, tmp_path):
    with pytest.raises(isogloss.InputError, match="has no config"):
        isogloss.train(training, encoder=tmp_path)
    Path(tmp_path / "mine.toml").write_text("unitz = 3")
    with pytest.raises(isogloss.InputError, match="unitz"):
        isogloss.train(training, tmp_path / "mine.toml")


def test_an_encoder_that_cannot_be_fetched_is_named_with_the_remedy(tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "ISOGLOSS_CACHE": str(tmp_path)}
    command = [sys.executable, "-m", "isogloss", "demo", "--out", tmp_path / "demo"]
    done = subprocess.run(command, env=os.environ | offline, capture_output=True, text=True)
    assert done.returncode == 1
    assert "openai/whisper-base" in done.stderr
    assert "name its folder" in done.stderr
    assert "Traceback" not in done.stderr


@given(st.integers(0, 999), st.floats(0.05, 5), st.booleans())
def test_closed_form_hold_out_equals_real_refits(seed, penalty, drop):
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(12), rng.integers(1, 5, 12))
    classes = np.array([0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2])[groups]  # class 0 has two speakers
    classes[drop & np.isin(groups, [3, 7])] = -1
    features = rng.normal(size=(len(groups), 20)) / 4
    solution = Ridge((features @ features.T).astype(np.float32), penalty).solve(classes, groups)

    design, used = np.c_[features, np.full(len(groups), INTERCEPT**0.5)], classes >= 0

    def refit(rows):
        targets = np.eye(3)[classes[rows]]
        system = design[rows].T @ design[rows] + penalty * np.eye(21)
        return design @ np.linalg.solve(system, design[rows].T @ (targets - targets.mean(axis=0)))

    np.testing.assert_allclose(design @ design.T @ solution.dual, refit(used), atol=1e-3)
    for group in np.unique(groups[used]):
        own = groups == group
        np.testing.assert_allclose(solution.held_out[own[used]], refit(used & ~own)[own], atol=1e-3)


@given(st.integers(0, 999), st.integers(1, 450), st.integers(1, 70), st.sampled_from([0, 1e-6, 50]))
def test_rounded_features_multiply_as_the_exact_ones_do(seed, count, width, size):
    rng = np.random.default_rng(seed)
    signs = rng.choice([-1, 1], (count, width))  # the extremes would overflow first
    features = (size * signs * rng.random((count, width)) ** (seed % 3)).astype(np.float32)
    block = QuantisedMatrix(count, width)
    for at, row in enumerate(features):
        block.put(at, row)
    kept = block.sums(np.eye(count, dtype=np.float32))
    np.testing.assert_allclose(kept, features, atol=size / 179)
    np.testing.assert_allclose(block.gram(), kept @ kept.T, atol=1e-5 * width * size**2)

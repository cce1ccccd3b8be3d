"""Joined encoders, and targets that help each other."""

from copy import replace

import numpy as np
import pytest
from helpers import write_audio

import isogloss
from isogloss.base.graph import Graph
from isogloss.heads.calibration import HeldOut, LabelCalibration
from isogloss.heads.place_calibration import PlaceCalibration
from isogloss.heads.places import Site


def test_held_out_speakers_weigh_joined_encoders_and_the_shares_add_up(training, speech, tmp_path):
    noise = np.random.default_rng(0).normal(size=(1, 40)).astype("f4")
    graph = Graph()
    level = graph("Reshape", graph("ReduceMean", graph("Abs", "wave")), [1, 1])
    (deaf := tmp_path / "deaf.onnx").write_bytes(
        graph.serialise(["wave"], [graph("Mul", level, noise)])
    )
    recipe = {"units": 16, "join": [{"name": str(deaf)}], "augment": {"most_copies": 1}}
    isogloss.train(training, recipe, targets="dialect").save(tmp_path / "model")
    deaf.unlink()

    model, path = isogloss.load(tmp_path / "model"), write_audio(tmp_path / "clip.wav", speech)
    weights = model.card.targets["dialect"].layers
    assert set(weights) == {"whisper-base 2", "whisper-base 3", "whisper-base 4", "deaf.onnx 1"}
    assert weights["deaf.onnx 1"] < 0.1
    (clip,) = isogloss.explain(model, path, recogniser=None).clips
    assert (clip.answer, clip.attribution.error < 1e-3) == ("Scottish", True)


def test_a_stack_is_for_ridge_regression_on_audio(training):
    with pytest.raises(isogloss.InputError, match="`join` and `stack`"):
        isogloss.train(training, {"base": "fischbach", "stack": True})


def held_out(scores, classes, shares):
    count = len(classes)
    return HeldOut(scores, shares, classes, np.arange(count), np.ones(count), np.ones(count, bool))


def test_a_rare_class_does_not_win_where_two_common_ones_tie():
    rng, shares = np.random.default_rng(0), np.array([0.46, 0.46, 0.08])
    classes = rng.choice(3, 600, p=shares)
    scores = 0.3 * (np.eye(3)[classes] - shares)
    scores[:, :2] += rng.normal(0, 0.2, (600, 1)) * [1, -1]
    scores[:, 2] += rng.normal(0, 0.03, 600)
    calibration = LabelCalibration(
        held_out(scores, classes, np.tile(shares, (600, 1))), "abc", shares
    )
    head, scaling, _ = calibration.finish()
    tie = np.array([[0.0, 0.0, -0.02]]) @ scaling, np.ones(1)
    plain = replace(head, rarity_cost=None)
    assert head.probabilities(*tie)[0, 2] < 0.7 * plain.probabilities(*tie)[0, 2]


def test_dialects_help_the_map_only_where_they_say_something():
    """Each speaker sounds like other sites of their dialect, whose sites mingle with another's."""
    rng, count = np.random.default_rng(0), 80
    kin = np.arange(count) % 4
    positions = np.column_stack(
        [50 + kin // 2 * 3 + kin % 2 * 0.4, np.full(count, 5)]
    ) + rng.normal(0, 0.15, (count, 2))
    sites = [Site(str(n), *at, 1 / count) for n, at in enumerate(positions.tolist())]
    others = 1 - np.eye(count)
    scores = ((kin[:, None] == kin) - 0.25 + rng.normal(0, 0.5, (count, count))) * others / count
    sample = held_out(scores.astype("f4"), np.arange(count), others / (count - 1))
    none, true, random = (
        PlaceCalibration(sample, sites, np.full(count, 1 / count), "map", dialects).loss
        for dialects in (np.zeros((count, 0)), np.eye(4)[kin], np.eye(4)[rng.permutation(kin)])
    )
    assert true < 0.99 * none
    assert random == pytest.approx(none, rel=0.01)

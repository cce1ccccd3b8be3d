"""Scores a table of predictions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from isogloss.base.arrays import Array
from isogloss.corpus.corpus import COORDINATES, is_known
from isogloss.evaluation.bootstrap import Bootstrap
from isogloss.heads.places import LEAST_GAIN

LEVELS = ("clip", "speaker")
BINS = 10
THRESHOLDS = (0, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)

type Scores = dict[str, Any]


def score_targets(
    predictions: pd.DataFrame, targets: Sequence[str], by: Sequence[str] = ()
) -> Scores:
    results: Scores = {}
    for target in targets:
        known = predictions[is_known(predictions, target)]
        results[target] = {
            level: _score(known[known["level"] == level], target, by) for level in LEVELS
        }
    return results


def _score(rows: pd.DataFrame, target: str, by: Sequence[str]) -> Scores:
    scores = _place_scores(rows) if target == COORDINATES else _label_scores(rows, target)
    if rows["run"].nunique() > 1:
        runs = pd.DataFrame([_brief(part, target) for _, part in rows.groupby("run")]).drop(
            columns="n"
        )
        scores["runs"] = {
            name: {"mean": values.mean(), "sd": values.std(), "values": values.tolist()}
            for name, values in runs.items()
        }
    columns = dict.fromkeys(["site", *by] if target == COORDINATES else by)
    scores["by"] = {
        column: {str(value): _brief(part, target) for value, part in rows.groupby(column)}
        for column in columns
    }
    return scores


def _brief(rows: pd.DataFrame, target: str) -> Scores:
    if target == COORDINATES:
        errors = rows["error_km"]
        return {
            "n": rows["row"].nunique(),
            "mean_km": float(errors.mean()),
            "median_km": float(errors.median()),
            "coverage": float(rows["in_region"].mean()),
        }
    _, truth, guess = label_codes(rows[target], rows[f"{target}_predicted"])
    size = max(truth.max(), guess.max()) + 1
    tallies = (
        np.bincount(codes, minlength=size) for codes in (truth[truth == guess], truth, guess)
    )
    return {"n": rows["row"].nunique(), **{k: float(v) for k, v in agreement(*tallies).items()}}


def label_codes(truth: pd.Series, guess: pd.Series) -> tuple[list[str], Array, Array]:
    codes, names = pd.factorize(pd.concat([truth, guess]), sort=True)
    return list(names), codes[: len(truth)], codes[len(truth) :]


def agreement(right: Array, true: Array, said: Array) -> dict[str, Array]:
    """From the counts of each class on the last axis."""
    total = np.maximum(true.sum(axis=-1), 1)
    f1, accuracy = 2 * right / (true + said).clip(1), right.sum(axis=-1) / total
    luck = (true * said).sum(axis=-1) / total**2
    return {
        "accuracy": accuracy,
        "balanced_accuracy": (right / np.maximum(true, 1)).sum(axis=-1)
        / np.maximum((true > 0).sum(axis=-1), 1),
        "macro_f1": f1.sum(axis=-1) / np.maximum((true + said > 0).sum(axis=-1), 1),
        "weighted_f1": (f1 * true).sum(axis=-1) / total,
        "kappa": (accuracy - luck) / np.maximum(1 - luck, 1e-12),
    }


def drawn_agreement(
    bootstrap: Bootstrap, truth: Array, guess: Array, rows: Array | None = None
) -> dict[str, Array]:
    rows = np.ones(len(truth), bool) if rows is None else rows
    size = max(truth.max(), guess.max()) + 1
    tallies = (truth, rows & (truth == guess)), (truth, rows), (guess, rows)
    return agreement(*(bootstrap.counts(codes, among, size) for codes, among in tallies))


def _label_scores(rows: pd.DataFrame, target: str) -> Scores:
    names, truth, guess = label_codes(rows[target], rows[f"{target}_predicted"])
    bootstrap, commonest = Bootstrap(rows["group"]), np.bincount(truth).argmax()
    drawn = drawn_agreement(bootstrap, truth, guess)
    baseline = drawn_agreement(bootstrap, truth, np.full_like(truth, commonest))
    beats = {
        name: bootstrap.is_positive(drawn[name] - baseline[name])
        for name in ("accuracy", "balanced_accuracy")
    }
    intervals = {name: bootstrap.share_interval(values) for name, values in drawn.items()}
    if not (truth == guess).all():  # kappa may be negative
        ends = bootstrap.interval(drawn["kappa"])
        intervals["kappa"] = np.clip(ends, -1, 1).tolist() if ends and ends[0] < ends[1] else None

    confusion = np.bincount(truth * len(names) + guess, minlength=len(names) ** 2).reshape(
        len(names), -1
    )
    right, true, said = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    classes = pd.DataFrame(
        {
            "n": true,
            "precision": right / said.clip(1),
            "recall": right / true.clip(1),
            "f1": 2 * right / (true + said),
        },
        index=names,
    )
    derived = [
        column
        for column in rows
        if column in (f"{target}_from_site", f"{target}_from_{COORDINATES}")
    ]
    return {
        "n": rows["row"].nunique(),
        **{name: float(values[0]) for name, values in drawn.items()},
        **_sureness(rows[f"{target}_confidence"].to_numpy(), truth == guess),
        "baseline_label": names[commonest],
        "baseline_accuracy": float(baseline["accuracy"][0]),
        "baseline_balanced_accuracy": float(baseline["balanced_accuracy"][0]),
        "groups": bootstrap.count,
        "beats_baseline": all(beats.values()),
        "beats_chance": beats["balanced_accuracy"],
        "intervals": intervals,
        "classes": classes.to_dict("index"),
        "confusion": confusion.tolist(),
        "derived_accuracy": {
            c.rpartition("_from_")[2]: float((rows[c] == rows[target]).mean()) for c in derived
        },
    }


def _sureness(confidence: Array, right: Array) -> Scores:
    """Calibration, and the accuracy of the answers that reach each confidence."""
    table = pd.DataFrame({"confidence": confidence, "accuracy": right})
    bins = table.groupby(np.minimum(confidence * BINS, BINS - 1).astype(int))
    calibration = bins.mean().assign(share=bins.size() / len(table))
    kept = {threshold: confidence >= threshold for threshold in THRESHOLDS}
    return {
        "ece": float(
            (calibration["accuracy"] - calibration["confidence"]).abs() @ calibration["share"]
        ),
        "calibration": calibration.to_dict("records"),
        "answered": [
            {
                "min_confidence": least,
                "share": float(rows.mean()),
                "accuracy": float(right[rows].mean()),
            }
            for least, rows in kept.items()
            if rows.any()
        ],
    }


def _place_scores(rows: pd.DataFrame) -> Scores:
    bootstrap = Bootstrap(rows["group"])
    error, centre, inside = (
        bootstrap.mean(rows[c]) for c in ("error_km", "centre_km", "in_region")
    )
    return {
        **_brief(rows, COORDINATES),
        "baseline_km": float(centre[0]),
        "baseline_median_km": float(rows["centre_km"].median()),
        "median_area_km2": float(rows["region_km2"].median()),
        "groups": bootstrap.count,
        "beats_baseline": bootstrap.is_positive((1 - LEAST_GAIN) * centre - error),
        "intervals": {
            "mean_km": bootstrap.interval(error),
            "coverage": bootstrap.share_interval(inside),
        },
    }

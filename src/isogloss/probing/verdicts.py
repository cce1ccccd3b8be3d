"""Decides what each manipulation, and so each feature, means to the model."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu

from isogloss.base.arrays import Array
from isogloss.evaluation.bootstrap import ALPHA, Bootstrap, holm
from isogloss.evaluation.scores import agreement, drawn_agreement, label_codes
from isogloss.probing.manipulations import CONTROL, Manipulation

NEARLY_ALWAYS_WRONG, MOSTLY_RIGHT = 0.95, 0.65
MARGIN = 0.03  # of weighted F1: a feature is irrelevant only if the whole interval lies within it


def split_by_success(share_right: pd.Series, values: pd.Series) -> dict[str, Any]:
    """The paper's Figure 1: normalise a feature that differs between wrong and right clips."""
    wrong, right = (
        values[rows].dropna()
        for rows in (1 - share_right >= NEARLY_ALWAYS_WRONG, share_right >= MOSTLY_RIGHT)
    )
    p = float(mannwhitneyu(wrong, right).pvalue) if len(wrong) and len(right) else np.nan
    return {
        "wrong_clips": len(wrong),
        "right_clips": len(right),
        "wrong_median": wrong.median(),
        "right_median": right.median(),
        "p": p,
        "action": "normalise" if p < ALPHA else "distort",
    }


def contrast(reference: pd.DataFrame, changed: pd.DataFrame) -> dict[str, Any]:
    """Weighted F1 on the recordings that both conditions could use."""
    pair = pd.concat([reference.assign(second=False), changed.assign(second=True)])
    pair = pair[pair.groupby("source")["second"].transform("nunique") == 2]
    bootstrap, second, run = (
        Bootstrap(pair["group"]),
        pair["second"].to_numpy(),
        pair["run"].to_numpy(),
    )
    _, truth, guess = label_codes(pair["truth"], pair["guess"])
    before, after = (
        drawn_agreement(bootstrap, truth, guess, rows)["weighted_f1"] for rows in (~second, second)
    )
    low, high = bootstrap.interval(after - before) or (-1, 1)
    runs = [_by_run(run[rows], truth[rows], guess[rows]) for rows in (~second, second)]
    return {
        "reference_f1": float(before[0]),
        "weighted_f1": float(after[0]),
        "difference": float(after[0] - before[0]),
        "low": low,
        "high": high,
        "p": bootstrap.p_value(after - before),
        "mann_whitney_p": float(mannwhitneyu(*runs).pvalue),
    }


def _by_run(run: Array, truth: Array, guess: Array) -> Array:
    tallies = np.zeros((3, run.max() + 1, max(truth.max(), guess.max()) + 1))
    for tally, codes, counts in zip(
        tallies, (truth, truth, guess), (truth == guess, 1, 1), strict=True
    ):
        np.add.at(tally, (run, codes), counts)
    return agreement(*tallies)["weighted_f1"]


def judge(difference: float, low: float, high: float, p_holm: float) -> str:
    """A change that is sure but tiny counts as none."""
    if low >= -MARGIN and high <= MARGIN:
        return "irrelevant"
    if p_holm < ALPHA:
        return "important" if difference < 0 else "misleading"
    return "undecided"


def overall(rows: list[dict[str, Any]]) -> str:
    """Any normalising or distorting can show an effect. Only those chosen can show none."""
    effects = {r["verdict"] for r in rows if r["action"] != "fix"} & {"important", "misleading"}
    if len(effects) == 1:
        return str(effects.pop())
    chosen = {row["verdict"] for row in rows if row["decides"]}
    return "irrelevant" if chosen == {"irrelevant"} and not effects else "undecided"


def describe(
    manipulation: Manipulation, splits: dict[str, Any], controlled: bool
) -> dict[str, Any]:
    return {
        "manipulation": manipulation.name,
        "feature": manipulation.feature,
        "action": manipulation.action,
        "decides": manipulation is not CONTROL
        and manipulation.action == splits[manipulation.feature]["action"],
        "against": "resynthesis" if controlled else "original",
    }


def decide(rows: list[dict[str, Any]], splits: dict[str, Any]) -> tuple[pd.DataFrame, pd.DataFrame]:
    for row, p in zip(rows, holm([row["p"] for row in rows]), strict=True):
        row |= {"p_holm": p, "verdict": judge(row["difference"], row["low"], row["high"], p)}
    features = [
        {
            "feature": name,
            **split,
            "verdict": overall([row for row in rows if row["feature"] == name]),
        }
        for name, split in splits.items()
    ]
    return pd.DataFrame(rows), pd.DataFrame(features)

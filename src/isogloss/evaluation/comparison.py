"""Is one evaluation really better than another?"""

import warnings
from collections.abc import Mapping
from pathlib import PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd

from isogloss.base.arrays import Array
from isogloss.base.errors import InputError
from isogloss.base.names import composed
from isogloss.corpus.corpus import COORDINATES, is_known
from isogloss.corpus.splits import linked
from isogloss.evaluation.bootstrap import ALPHA, FEWEST_GROUPS, Bootstrap, holm
from isogloss.evaluation.results import Results
from isogloss.evaluation.scores import drawn_agreement, label_codes

type Comparison = dict[str, Any]


def compare_results(named: Mapping[str, Results], other_tests: bool) -> list[Comparison]:
    """Each evaluation against the first, on the clips that both tested."""
    (first_name, first), *others = named.items()
    comparisons = []
    for name, other in others:
        targets = [target for target in first.summary.targets if target in other.summary.targets]
        if not targets:
            raise InputError(f"{first_name} and {name} share no target. Evaluate the same one.")
        for target in targets:
            pair = _pair(
                first.level("clip"), other.level("clip"), target, f"{first_name} and {name}"
            )
            caveats = (
                []
                if first.summary.split == other.summary.split
                else [
                    f"Their splits differ ({first.summary.split} and {other.summary.split}), "
                    "which may be the cause."
                ]
            )
            comparisons.append(
                {
                    "a": first_name,
                    "b": name,
                    "target": target,
                    **compare_clips(pair, target, other_tests),
                    "caveats": caveats,
                }
            )
    for comparison, p in zip(comparisons, holm([c["p"] for c in comparisons]), strict=True):
        if comparison["groups"] < FEWEST_GROUPS:
            comparison["caveats"].append("So few speakers or sites cannot show any difference.")
        gain = comparison["difference"] * (-1 if comparison["target"] == COORDINATES else 1)
        comparison |= {
            "p_adjusted": p,
            "better": comparison["b" if gain > 0 else "a"] if p < ALPHA else None,
        }
    return comparisons


def _pair(first: pd.DataFrame, second: pd.DataFrame, target: str, names: str) -> pd.DataFrame:
    """Both tables' rows for the shared clips. Folders and formats of the files may differ."""
    sides = []
    for side, rows in enumerate((first, second)):
        rows = rows[is_known(rows, target)]
        clips = rows.drop_duplicates("row").sort_values("row").set_index("row")
        stems = (
            clips["path"].map(lambda p: composed(PureWindowsPath(p).stem))
            if "path" in clips
            else None
        )
        key = clips["speaker"] + "/" + (clips["text"] if stems is None else stems)
        key += "/" + key.groupby(key).cumcount().astype(str)
        group = f"{side}/" + rows["group"].astype(str)
        sides.append(rows.assign(side=side, clip=rows["row"].map(key), group=group))
    pair = pd.concat(sides, ignore_index=True)
    pair = pair[pair.groupby("clip")["side"].transform("nunique") == 2]
    if pair.empty:
        raise InputError(f"{names} share no test clip. Evaluate both on the same corpus.")
    truth = "site" if target == COORDINATES else target
    if pair.groupby("clip")[truth].nunique().max() > 1:
        raise InputError(f"{names} give the same clips different `{truth}`. Use the same labels.")
    return pair.assign(group=linked(pair["group"], pair["speaker"]))


def compare_clips(pair: pd.DataFrame, target: str, other_tests: bool = True) -> Comparison:
    """`pair` holds the rows of sides 0 and 1. Differences are the second less the first."""
    bootstrap, second = Bootstrap(pair["group"]), pair["side"].to_numpy() == 1
    if target == COORDINATES:
        measure, values = "mean_km", pair["error_km"]
        drawn = [{measure: bootstrap.mean(values, rows)} for rows in (~second, second)]
    else:
        _, truth, guess = label_codes(pair[target], pair[f"{target}_predicted"])
        measure, values = "accuracy", pd.Series(truth == guess, pair.index)
        drawn = [drawn_agreement(bootstrap, truth, guess, rows) for rows in (~second, second)]
    differences = {name: drawn[1][name] - drawn[0][name] for name in drawn[0]}
    tests = {
        name: {
            "difference": float(d[0]),
            "interval": bootstrap.interval(d),
            "p": bootstrap.p_value(d),
        }
        for name, d in differences.items()
    }
    # The papers test the scores of runs where there are many, and else of speakers or sites.
    runs = pair.groupby("side")["run"].nunique()
    unit = "run" if runs.min() == runs.max() >= 10 else "group"
    samples = values.groupby([pair["side"], pair[unit]]).mean().unstack().to_numpy(float)
    return {
        "measure": measure,
        "scores": [float(side[measure][0]) for side in drawn],
        **tests.pop(measure),
        "clips": pair["clip"].nunique(),
        "groups": pair["group"].nunique(),
        "other_measures": tests,
        "other_tests": {"over": f"{unit}s", **_paper_tests(*samples)} if other_tests else None,
    }


def _paper_tests(first: Array, second: Array) -> dict[str, float]:
    from scipy import stats  # which takes longer to load than all the rest takes to run

    # SciPy's own choice of method is exact for few pairs, with ties too.
    tests = {
        "wilcoxon": stats.wilcoxon,
        "mann_whitney": stats.mannwhitneyu,
        "paired_t": stats.ttest_rel,
    }
    if len(first) < 2 or np.array_equal(first, second):
        return dict.fromkeys(tests, 1.0)
    with warnings.catch_warnings(action="ignore"):  # SciPy warns of ties and of small samples
        return {name: float(test(first, second).pvalue) for name, test in tests.items()}

"""Looks for what would let a model score well without hearing the dialect."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from isogloss.audio.inspection import Inspection
from isogloss.base.arrays import Array
from isogloss.base.errors import Finding
from isogloss.base.wording import listing
from isogloss.corpus.corpus import COORDINATES, NOT_LABELS, is_known
from isogloss.corpus.duplicates import duplicate_findings
from isogloss.corpus.splits import held_out_unit, k_fold, linked

CONDITIONS = {
    "bandwidth_hz": "bandwidth",
    "loudness_db": "loudness",
    "noise_floor_db": "noise floor",
    "duration_s": "duration",
}
SAMPLE = 1500
INTERVIEW_S = 300
FALSE_ALARMS = 0.002
TELLING_AUC = 0.7  # how often a class's speaker must rank above another's


def audit(
    table: pd.DataFrame, inspections: Sequence[Inspection], originals: Array, targets: Sequence[str]
) -> list[Finding]:
    """`inspections` is empty for a corpus without audio."""
    findings = duplicate_findings(table, originals)
    findings += _whole_recordings(table, inspections)
    conditions = pd.DataFrame(
        [
            [getattr(i.conditions, name) if i.speech_s else np.nan for name in CONDITIONS]
            for i in inspections
        ],
        columns=list(CONDITIONS.values()),
    ).dropna()
    others = [c for c in table if c not in {*NOT_LABELS, *targets, "site", "recording"}]
    for target in (target for target in targets if target != COORDINATES):
        unit = held_out_unit(table, [target])
        rows = pd.DataFrame(
            {"label": table[target], "group": linked(table["speaker"], table[unit])}
        )
        rows = rows[is_known(table, target)].sample(frac=1, random_state=0)
        rows = rows.iloc[
            np.argsort(rows.groupby("group").cumcount().to_numpy(), kind="stable")[:SAMPLE]
        ]
        findings += _condition_findings(rows[rows.index.isin(conditions.index)], conditions, target)
        for column in others:
            codes = _categories(table[column][rows.index])
            if told := _told_apart(rows, codes[:, None], is_category=True):
                message = (
                    f"`{column}` predicts `{target}` ({listing(told)}), so a model may learn the "
                    "one for the other. Balance the corpus, or check the scores with `--by "
                    f"{column}`."
                )
                findings.append(Finding("confounded-column", message))
    return findings


def _whole_recordings(table: pd.DataFrame, inspections: Sequence[Inspection]) -> list[Finding]:
    long = [row for row, i in enumerate(inspections) if i.conditions.duration_s > INTERVIEW_S]
    rows = table.reindex(columns=["path", "end"]).iloc[long]
    if not len(paths := rows["path"][rows["end"].isna()]):
        return []
    message = (
        f"These long recordings are used whole: {listing(paths, 3)}. If an interviewer speaks in "
        "them, a model would learn that voice too. Run `isogloss prepare` first."
    )
    return [Finding("whole-recordings", message)]


def _condition_findings(rows: pd.DataFrame, conditions: pd.DataFrame, target: str) -> list[Finding]:
    measured = conditions.loc[rows.index]
    told = _told_apart(rows, measured.to_numpy(), is_category=False)
    if not told:
        return []
    ranks = measured.rank(pct=True)
    named = [
        f"{name}, mostly by {(ranks[rows['label'] == name].mean() - 0.5).abs().idxmax()}"
        for name in told
    ]
    message = (
        f"Recording conditions alone predict `{target}` ({'; '.join(named[:5])}). A model may be "
        "hearing the recorder and not the speaker. Test it on other recordings with --test."
    )
    return [Finding("recording-conditions", message)]


def _categories(values: pd.Series) -> Array:
    """Many different numbers, such as ages, fall into a few ranges."""
    numbers = pd.to_numeric(values.str.replace(",", "."), errors="coerce")
    if numbers.nunique() > 12 and numbers.notna().sum() >= 0.9 * (values != "").sum():
        return np.asarray(pd.qcut(numbers.rank(), 6, labels=False, duplicates="drop").fillna(-1))
    return np.asarray(pd.factorize(values)[0])


def _told_apart(rows: pd.DataFrame, features: Array, *, is_category: bool) -> list[str]:
    """The classes that these features pick out among held-out groups, the clearest first."""
    labels, names = pd.factorize(rows["label"])
    groups = rows["group"].to_numpy()
    sizes = rows.groupby(labels)["group"].nunique().to_numpy()
    tested = sizes[sizes > 2].tolist()
    # With few groups, not even a perfect ranking could pass, and the libraries load slowly.
    least_p = math.erfc(math.sqrt(max(sizes.sum() - 1, 0) / 2)) / 2
    if len(tested) < 2 or least_p * len(tested) >= FALSE_ALARMS:
        return []
    from scipy.stats import mannwhitneyu
    from sklearn.ensemble import ExtraTreesClassifier
    from sklearn.tree import DecisionTreeClassifier

    classifier = (
        DecisionTreeClassifier(random_state=0)
        if is_category
        else ExtraTreesClassifier(
            30, min_samples_leaf=3, max_features=None, class_weight="balanced", random_state=0
        )
    )
    labels = np.where(sizes[labels] > 2, labels, len(names))  # the tiny classes become one
    gains = np.zeros((len(rows), len(names) + 1))
    for split in k_fold(groups, labels, 5, seed=0):
        classifier.fit(features[split.train], labels[split.train])
        gains[np.ix_(split.test, classifier.classes_)] = classifier.predict_proba(
            features[split.test]
        )
    by_group = pd.DataFrame(gains).groupby([groups, labels]).mean()
    found = {}
    for label in np.flatnonzero(sizes > 2):
        own = by_group.index.get_level_values(1) == label
        test = mannwhitneyu(by_group[label][own], by_group[label][~own], alternative="greater")
        auc = test.statistic / (own.sum() * (~own).sum())
        if auc >= TELLING_AUC and test.pvalue * (sizes > 2).sum() < FALSE_ALARMS:
            found[names[label]] = auc
    return sorted(found, key=lambda name: -found[name])

"""Measures a study's clips, before and after each manipulation."""

from collections.abc import Sequence

import pandas as pd

from isogloss.base.arrays import spread_over
from isogloss.base.progress import track
from isogloss.base.threads import parallel
from isogloss.features.feature_set import FeatureSet
from isogloss.probing.features import FEATURES, Range, measure_all, speakers_range
from isogloss.probing.manipulations import Manipulation
from isogloss.probing.study import Condition

REMEASURED = 100  # clips, after each manipulation


def own_ranges(sources: FeatureSet) -> list[Range]:
    speakers = sources.table.groupby("speaker").indices
    found = parallel(
        lambda rows: speakers_range([sources.entries[r].clip for r in rows]), speakers.values()
    )
    by_speaker = dict(
        zip(speakers, track(found, "Finding pitch ranges", len(speakers), "speaker"), strict=True)
    )
    return [by_speaker[speaker] for speaker in sources.table["speaker"]]


def measured(plain: Condition, ranges: Sequence[Range], target: str) -> pd.DataFrame:
    table, clips, answers = (
        plain.features.table,
        [e.clip for e in plain.features.entries],
        plain.answers,
    )
    own = [ranges[source] for source in table["source"]]
    facts = table[["path", "speaker", target]].assign(
        start=[clip.start_s for clip in clips],
        end=[
            c.start_s + i.conditions.duration_s
            for c, i in zip(clips, plain.features.inspections, strict=True)
        ],
        pitch_floor=[low for low, _ in own],
        pitch_ceiling=[high for _, high in own],
        share_right=(answers["truth"] == answers["guess"]).groupby(answers["row"]).mean(),
    )
    return facts.join(measure_all(clips, own, list(FEATURES)))


def measured_after(
    changed: Condition, manipulation: Manipulation, ranges: Sequence[Range]
) -> pd.Series:
    features, feature = changed.features, manipulation.feature
    rows = spread_over(len(features.entries), REMEASURED)
    # A clip whose pitch was moved has left its speaker's range.
    own = [
        None if feature == "pitch_mean" else ranges[source]
        for source in features.table["source"][rows]
    ]
    return measure_all([features.entries[row].clip for row in rows], own, [feature])[
        feature
    ].dropna()
